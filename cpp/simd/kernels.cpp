// Compiled once for each instruction set. Each object exports only its table.
#include "simd/kernels.hpp"

#include "simd/assign.hpp"
#include "simd/bounded.hpp"
#include "simd/distances.hpp"
#include "simd/exact.hpp"
#include "simd/improve.hpp"
#include "simd/similarity.hpp"
#include "simd/sums.hpp"

#define NEARMEAN_QUOTE(name) #name
#define NEARMEAN_NAME(name) NEARMEAN_QUOTE(name)

namespace nearmean::simd::NEARMEAN_TARGET {

extern const Kernels kKernels;
const Kernels kKernels = {NEARMEAN_NAME(NEARMEAN_TARGET),
                          kLanes, kFastIntegers,
                          pair_costs,
                          row_costs,
                          nearest,
                          assign,
                          stale_rows,
                          reassign,
                          improvements,
                          accumulate,
                          distances, distance_sums, sum_similarities, list_similarities};

}  // namespace nearmean::simd::NEARMEAN_TARGET
