// Distance matrices by the exact cost, for a few targets or for categories that no tile can count.
#pragma once

#include "simd/exact.hpp"
#include "simd/exponential.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

template <typename T>
NEARMEAN_INLINE Vec<T> respond(Response response, Vec<T> scaled) {
  if (response == Response::root) return square_root(scaled);
  return response == Response::decay ? exponential<T>(-scaled) : scaled;
}

// The exact costs of as many rows as there are lanes, summed in the order of `ordered_sum`. Its
// running sums have features in lanes, and its tail has rows in lanes.
template <typename In>
class ExactLanes {
 public:
  NEARMEAN_INLINE ExactLanes(int dims, const Rows& rows, int first) : body_(dims / 8 * 8) {
    NEARMEAN_UNROLL
    for (int lane = 0; lane < kWidth; ++lane)
      lines_[lane] = row_values<In>(rows, lesser(first + lane, rows.count - 1));
    for (int j = body_; j < dims; ++j) tail_[j - body_] = feature_of(lines_, j);
  }

  [[nodiscard]] NEARMEAN_INLINE Doubles costs(const Geometry& geometry,
                                              const double* center) const {
    const double* const factors = geometry.factors;
    if (factors != nullptr) {
      return sum(geometry.dims, center, [&](Doubles difference, auto read) NEARMEAN_LAMBDA {
        difference *= read(factors);
        return geometry.absolute ? magnitude(difference) : difference * difference;
      });
    }
    return geometry.absolute ? sum(geometry.dims, center,
                                   [](Doubles gap, auto) NEARMEAN_LAMBDA { return magnitude(gap); })
                             : sum(geometry.dims, center,
                                   [](Doubles gap, auto) NEARMEAN_LAMBDA { return gap * gap; });
  }

 private:
  static constexpr int kWidth = kLanesOf<double>;
  static constexpr int kVectors = 8 / kWidth;

  template <typename Penalty>
  NEARMEAN_INLINE Doubles sum(int dims, const double* center, Penalty penalty) const {
    Doubles total{};
    if (body_ > 0) {
      Doubles sums[kVectors][kWidth];
      const auto term = [&](int i, int first) NEARMEAN_LAMBDA {
        const int j = first + i / kWidth * kWidth;
        const auto read = [=](const double* from) NEARMEAN_LAMBDA { return load(from + j); };
        return penalty(load_doubles(lines_[i % kWidth] + j) - read(center), read);
      };
      NEARMEAN_UNROLL
      for (int i = 0; i < 8; ++i) sums[i / kWidth][i % kWidth] = term(i, 0);
      for (int j = 8; j < body_; j += 8) {
        NEARMEAN_UNROLL
        for (int i = 0; i < 8; ++i) sums[i / kWidth][i % kWidth] += term(i, j);
      }
      const auto part = [&](int v) NEARMEAN_LAMBDA {
        return reduce_each(sums[v], [](Doubles a, Doubles b) NEARMEAN_LAMBDA { return a + b; });
      };
      total = part(0);
      if constexpr (kVectors > 1) total += part(1);
      if constexpr (kVectors > 2) total += part(2) + part(3);
    }
    for (int j = body_; j < dims; ++j) {
      const auto read = [=](const double* from) NEARMEAN_LAMBDA { return splat(from[j]); };
      total += penalty(tail_[j - body_] - read(center), read);
    }
    return total;
  }

  const int body_;
  const In* lines_[kWidth];
  Doubles tail_[7];
};

NEARMEAN_OUTLINE Doubles exact_costs(const Geometry& geometry, const Rows& rows, int first,
                                     int count, const CenterView& centers, int center) {
  double costs[kLanesOf<double>] = {};
  with_exact_cost(geometry, rows, centers, [&](const auto& cost) {
    for (int lane = 0; lane < count; ++lane) costs[lane] = cost(first + lane, center);
  });
  return load_singly(costs);
}

template <typename In, typename Out>
bool write_exactly_as(const TargetView& targets, const Rows& rows, int first, int last, Out* out,
                      int64_t stride) {
  constexpr int kWidth = kLanesOf<double>;
  const Geometry geometry = targets.geometry;
  const CenterView centers = targets.centers;
  Doubles faults{};
  for (int row = 0; row < rows.count; row += kWidth, out += kWidth * stride) {
    const int count = lesser(kWidth, rows.count - row);
    const ExactLanes<In> lanes(geometry.dims, rows, row);
    for (int target = first; target < last; ++target) {
      const Doubles costs =
          geometry.words == 0
              ? lanes.costs(geometry, centers.values + int64_t{target} * geometry.dims)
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

template <typename Out>
bool write_exactly(const TargetView& targets, const Rows& rows, int first, int last, Out* out,
                   int64_t stride) {
  return (rows.single ? write_exactly_as<float, Out>
                      : write_exactly_as<double, Out>)(targets, rows, first, last, out, stride);
}

}  // namespace
}  // namespace nearmean::simd
