// Distance matrices by the exact cost, for a few targets or for categories that no tile can count.
#pragma once

#include "simd/exact.hpp"
#include "simd/exponential.hpp"

namespace nearmean::simd {
namespace {

template <typename T>
NEARMEAN_INLINE Vec<T> respond(Response response, Vec<T> scaled) {
  if (response == Response::root) return square_root(scaled);
  return response == Response::decay ? exponential<T>(-scaled) : scaled;
}

// Rows in lanes, for costs that are summed in the order of the exact one.
class NarrowLanes {
 public:
  template <typename In>
  NEARMEAN_INLINE void read(int dims, const Rows& rows, int first) {
    const In* lines[kLanesOf<double>];
    NEARMEAN_UNROLL
    for (int lane = 0; lane < kLanesOf<double>; ++lane)
      lines[lane] = row_values<In>(rows, lesser(first + lane, rows.count - 1));
    for (int j = 0; j < dims; ++j) features_[j] = feature_of(lines, j);
  }

  [[nodiscard]] NEARMEAN_INLINE Doubles costs(const Geometry& geometry,
                                              const double* center) const {
    const auto sum = [&](auto penalty) NEARMEAN_LAMBDA {
      const auto term = [&](int j) NEARMEAN_LAMBDA { return penalty(features_[j] - center[j], j); };
      Doubles total{};
      int j = 0;
      if (geometry.dims >= 8) {
        Doubles sums[8] = {};
        for (; j + 8 <= geometry.dims; j += 8) {
          NEARMEAN_UNROLL
          for (int chain = 0; chain < 8; ++chain) sums[chain] += term(j + chain);
        }
        total = ((sums[0] + sums[1]) + (sums[2] + sums[3])) +
                ((sums[4] + sums[5]) + (sums[6] + sums[7]));
      }
      for (; j < geometry.dims; ++j) total += term(j);
      return total;
    };
    const double* const factors = geometry.factors;
    if (factors != nullptr) {
      return sum([&](Doubles difference, int j) NEARMEAN_LAMBDA {
        difference *= factors[j];
        return geometry.absolute ? magnitude(difference) : difference * difference;
      });
    }
    return geometry.absolute
               ? sum([](Doubles difference, int) NEARMEAN_LAMBDA { return magnitude(difference); })
               : sum([](Doubles difference, int)
                         NEARMEAN_LAMBDA { return difference * difference; });
  }

 private:
  Doubles features_[kMostNarrowDims];
};

NEARMEAN_OUTLINE Doubles exact_costs(const Geometry& geometry, const Rows& rows, int first,
                                     int count, const CenterView& centers, int center) {
  double costs[kLanesOf<double>] = {};
  with_exact_cost(geometry, rows, centers, [&](const auto& cost) {
    for (int lane = 0; lane < count; ++lane) costs[lane] = cost(first + lane, center);
  });
  return load_singly(costs);
}

template <typename Out>
bool write_exactly(const TargetView& targets, const Rows& rows, int first, int last, Out* out,
                   int64_t stride) {
  constexpr int kWidth = kLanesOf<double>;
  const Geometry geometry = targets.geometry;
  const CenterView centers = targets.centers;
  const bool narrow = is_narrow(geometry);
  NarrowLanes lanes;
  Doubles faults{};
  for (int row = 0; row < rows.count; row += kWidth, out += kWidth * stride) {
    const int count = lesser(kWidth, rows.count - row);
    if (narrow && rows.single) lanes.read<float>(geometry.dims, rows, row);
    if (narrow && !rows.single) lanes.read<double>(geometry.dims, rows, row);
    for (int target = first; target < last; ++target) {
      const Doubles costs =
          narrow ? lanes.costs(geometry, centers.values + int64_t{target} * geometry.dims)
                 : exact_costs(geometry, rows, row, count, centers, target);
      faults += costs * 0;
      Out results[kWidth];
      store_converted(results, respond<double>(targets.response, costs * targets.scale), kWidth);
      __asm__("" : "+m"(results));  // loads are cheaper than the shuffles that GCC would use
      NEARMEAN_UNROLL
      for (int lane = 0; lane < kWidth; ++lane) {
        if (lane < count) out[lane * stride + target] = results[lane];
      }
    }
  }
  return lane_bits((Ints)(faults != 0)) == 0;
}

}  // namespace
}  // namespace nearmean::simd
