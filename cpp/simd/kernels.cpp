// Compiled once for each instruction set. Each object exports only its table.
#include "simd/kernels.hpp"

#include "simd/assign.hpp"
#include "simd/columns.hpp"
#include "simd/exact.hpp"
#include "simd/framing.hpp"
#include "simd/similarity.hpp"
#include "simd/unit.hpp"
#ifndef NEARMEAN_SCORING_ONLY
#include "simd/bounded.hpp"
#include "simd/counts.hpp"
#include "simd/distances.hpp"
#include "simd/improve.hpp"
#include "simd/moments.hpp"
#include "simd/multiply.hpp"
#include "simd/pairs.hpp"
#include "simd/sketch.hpp"
#include "simd/sparse_assign.hpp"
#include "simd/stale.hpp"
#include "simd/sums.hpp"
#endif

#define NEARMEAN_QUOTE(name) #name
#define NEARMEAN_NAME(name) NEARMEAN_QUOTE(name)

namespace nearmean::simd {
namespace {

// Calls the sparse kernel for sparse rows, which are the second argument, and else the dense one.
template <auto Dense, auto Sparse, typename First, typename... Rest>
auto either(First first, const Rows& rows, Rest... rest) {
  return (rows.spans == nullptr ? Dense : Sparse)(first, rows, rest...);
}

#ifndef NEARMEAN_SCORING_ONLY
bool assign_dense(const ScreenView& screen, const Rows& rows, const Assignment& out,
                  float* scratch) {
  if (label_short_rows(screen, rows, out)) return true;
  return (out.steps.lower == nullptr ? assign_sketched : assign_in_steps)(screen, rows, out,
                                                                          scratch);
}

bool reassign(const ScreenView& screen, const Rows& rows, const Drift& drift, const Assignment& out,
              float* scratch) {
  if (!can_screen(screen, rows) || rows.count == 0) return assign_dense(screen, rows, out, scratch);
  if (out.steps.lower != nullptr) return PairSearch(screen, rows, drift, out, scratch).run();
  return with_form(screen.frame.form, [&](auto tag) {
    return GroupSearch<decltype(tag)::kForm>(screen, rows, out, scratch).run();
  });
}
#endif

constexpr Kernels make_table() {
  Kernels table{};
  table.name = NEARMEAN_NAME(NEARMEAN_TARGET);
  table.lanes = kLanes;
  table.fast_integers = kFastIntegers;
  table.row_costs = row_costs;
  table.exact_cost = exact_cost;
  table.interleave = interleave;
  table.find_middles = find_middles;
  table.frame_center = frame_center;
  table.unit_rows = unit_rows;
  table.assign_directions = assign_directions;
  table.label_one = label_one;
  table.sum_similarities = sum_similarities;
#ifdef NEARMEAN_FAST_BYTES
  table.round_centers = round_centers;
#endif
#ifdef NEARMEAN_SCORING_ONLY  // the C library leaves out three quarters of the code this way
  table.assign = assign;
#else
  table.own_costs = either<own_costs, own_costs_sparse>;
  table.assign = either<assign_dense, assign_sparse>;
  table.pack = pack_block;
  table.sketch = sketch_lines;
  table.column_sums = column_sums;
  table.count_bytes = count_bytes;
  table.multiply = multiply;
  table.stale_rows = stale_rows;
  table.changed_rows = changed_rows;
  table.reassign = reassign;
  table.improvements = either<improvements, improvements_sparse>;
  table.accumulate = either<accumulate, accumulate_sparse>;
  table.sparse_costs = sparse_costs;
  table.sparse_cost = sparse_cost;
  table.rough_products = rough_products;
  table.spread_singles = spread_singles;
  table.sparse_products = sparse_products;
  table.pack_targets = pack_targets;
  table.distances = distances;
  table.distance_sums = distance_sums;
  table.list_similarities = list_similarities;
#endif
  return table;
}

}  // namespace

namespace NEARMEAN_TARGET {
extern const Kernels kKernels;
constexpr Kernels kKernels = make_table();
}  // namespace NEARMEAN_TARGET

}  // namespace nearmean::simd
