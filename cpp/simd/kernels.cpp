// Compiled once for each instruction set. Each object exports only its table.
#include "simd/kernels.hpp"

#include "simd/assign.hpp"
#include "simd/bounded.hpp"
#include "simd/distances.hpp"
#include "simd/exact.hpp"
#include "simd/improve.hpp"
#include "simd/similarity.hpp"
#include "simd/sparse.hpp"
#include "simd/sums.hpp"

#define NEARMEAN_QUOTE(name) #name
#define NEARMEAN_NAME(name) NEARMEAN_QUOTE(name)

namespace nearmean::simd {
namespace {

void any_own_costs(const ScreenView& screen, const Rows& rows, const int32_t* labels,
                   double* costs) {
  if (rows.spans != nullptr)
    own_costs_sparse(screen, rows, labels, costs);
  else
    pair_costs(screen.geometry, rows, screen.centers, labels, costs);
}

bool any_assign(const ScreenView& screen, const Rows& rows, Assignment& out, float* scratch) {
  return (rows.spans != nullptr ? assign_sparse : assign)(screen, rows, out, scratch);
}

int any_improvements(const ScreenView& screen, const Rows& rows, const double* costs,
                     Improvement* out, float* scratch) {
  return (rows.spans != nullptr ? improvements_sparse : improvements)(screen, rows, costs, out,
                                                                      scratch);
}

void any_accumulate(const Geometry& geometry, const Rows& rows, const Term* terms,
                    const double* anchors, double* sums) {
  if (rows.spans != nullptr)
    accumulate_sparse(geometry, rows, terms, sums);
  else
    accumulate(geometry, rows, terms, anchors, sums);
}

}  // namespace

namespace NEARMEAN_TARGET {

extern const Kernels kKernels;
const Kernels kKernels = {NEARMEAN_NAME(NEARMEAN_TARGET),
                          kLanes,
                          kFastIntegers,
                          any_own_costs,
                          row_costs,
                          nearest,
                          any_assign,
                          stale_rows,
                          reassign,
                          any_improvements,
                          any_accumulate,
                          sparse_costs,
                          distances,
                          distance_sums,
                          sum_similarities,
                          list_similarities};

}  // namespace NEARMEAN_TARGET
}  // namespace nearmean::simd
