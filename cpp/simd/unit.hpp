// Rows brought to unit length, for the cosine metric.
#pragma once

#include "simd/exact.hpp"

namespace nearmean::simd {
namespace {

NEARMEAN_INLINE auto is_ordinary(Doubles squares) {
  return (squares >= 1 / kMostSquares) & (squares <= kMostSquares);
}

NEARMEAN_INLINE Doubles inverse_lengths(Doubles squares) {
  return is_ordinary(squares) ? 1 / square_root(squares) : splat(1.0);
}

// One vector of a row, scaled. Unless it is Whole, only `count` values are read.
template <bool Whole, typename In>
NEARMEAN_INLINE Doubles scaled(const Scaling& scaling, const In* row, int j, int count = 0) {
  const auto read = [=](const auto* from) NEARMEAN_LAMBDA {
    return Whole ? load_doubles(from + j) : load_doubles_until(from, j, j + count);
  };
  return (read(row) - read(scaling.offsets)) * read(scaling.factors);
}

// Squares go to four running sums on every target, as in the rule for sparse rows.
template <typename In>
NEARMEAN_INLINE double squared_length(const Scaling& scaling, const In* row, const In* ahead) {
  using Quad = double __attribute__((vector_size(32)));
  constexpr int kWidth = kLanesOf<double>;
  constexpr int kStep = kWidth < 4 ? 4 : kWidth;
  Quad sums{};
  const auto add = [&](auto values_at) NEARMEAN_LAMBDA {
    Doubles squares[kStep / kWidth];
    NEARMEAN_UNROLL
    for (int v = 0; v < kStep / kWidth; ++v)
      squares[v] = values_at(v * kWidth) * values_at(v * kWidth);
    Quad quads[kStep / 4];
    __builtin_memcpy(quads, squares, sizeof quads);
    NEARMEAN_UNROLL
    for (const Quad& quad : quads) sums += quad;
  };
  int j = 0;
  for (; j + kStep <= scaling.dims; j += kStep) {
    __builtin_prefetch(ahead + j);
    add([&](int i) NEARMEAN_LAMBDA { return scaled<true>(scaling, row, j + i); });
  }
  if (j < scaling.dims)
    add([&](int i)
            NEARMEAN_LAMBDA { return scaled<false>(scaling, row, j + i, scaling.dims - j - i); });
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Up to a vector's worth of rows. Returns a bit for each half of an ordinary lane.
template <typename In>
NEARMEAN_INLINE uint32_t unit_lines(const Scaling& scaling, const Rows& rows, int first, int count,
                                    double* out) {
  constexpr int kWidth = kLanesOf<double>;
  const int dims = scaling.dims;
  const auto row = [&](int lane) NEARMEAN_LAMBDA {
    return row_values<In>(rows, rows.index[lesser(first + lane, rows.count - 1)]);
  };
  double each[kWidth] = {};
  for (int lane = 0; lane < count; ++lane)
    each[lane] = squared_length(scaling, row(lane), row(lane + 2));
  const Doubles squares = load_singly(each);
  const Doubles inverse = inverse_lengths(squares);
  for (int lane = 0; lane < count; ++lane) {
    const In* const values = row(lane);
    const double factor = inverse[lane];
    double* const line = out + int64_t{rows.index[first + lane]} * dims;
    if (dims < kWidth) {
      store_converted(line, scaled<false>(scaling, values, 0, dims) * factor, dims);
      continue;
    }
    // The last vector overlaps, and is read before anything is written.
    const Doubles last = scaled<true>(scaling, values, dims - kWidth) * factor;
    for (int j = 0; j + kWidth < dims; j += kWidth)
      store(line + j, scaled<true>(scaling, values, j) * factor);
    store(line + dims - kWidth, last);
  }
  return lane_bits((Ints)is_ordinary(squares));
}

// The same bits for short rows, in lanes.
constexpr int kMostUnitLaneDims = 12;
template <typename In>
NEARMEAN_INLINE uint32_t unit_lanes(const Scaling& scaling, const Rows& rows, const int32_t* index,
                                    double* out) {
  constexpr int kWidth = kLanesOf<double>;
  int32_t places[kWidth];
  const In* lines[kWidth];
  NEARMEAN_UNROLL
  for (int lane = 0; lane < kWidth; ++lane) {
    places[lane] = index[lane] * scaling.dims;
    lines[lane] = row_values<In>(rows, index[lane]);
  }
  Doubles features[kMostUnitLaneDims];
  Doubles sums[4] = {};
  for (int first = 0; first < scaling.dims; first += 4) {
    NEARMEAN_UNROLL
    for (int chain = 0; chain < 4; ++chain) {
      const int j = first + chain;
      if (j == scaling.dims) break;
      features[j] = (feature_of(lines, j) - scaling.offsets[j]) * scaling.factors[j];
      sums[chain] += features[j] * features[j];
    }
  }
  const Doubles squares = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  const Doubles inverse = inverse_lengths(squares);
  for (int j = 0; j < scaling.dims; ++j) scatter(out + j, places, features[j] * inverse);
  return lane_bits((Ints)is_ordinary(squares));
}

template <typename In>
int unit_rows_as(const Scaling scaling, const Rows rows, double* out, int32_t* odd) {
  constexpr int kWidth = kLanesOf<double>;
  int odd_count = 0;
  for (int first = 0; first < rows.count; first += kWidth) {
    const int count = lesser(kWidth, rows.count - first);
    const uint32_t ordinary = count == kWidth && scaling.dims <= kMostUnitLaneDims
                                  ? unit_lanes<In>(scaling, rows, rows.index + first, out)
                                  : unit_lines<In>(scaling, rows, first, count, out);
    for_each_bit(~ordinary & first_bits(2 * count) & 0x5555U,
                 [&](int bit) NEARMEAN_LAMBDA { odd[odd_count++] = rows.index[first + bit / 2]; });
  }
  return odd_count;
}

int unit_rows(const Scaling& scaling, const Rows& rows, double* out, int32_t* odd) {
  return (rows.single ? unit_rows_as<float> : unit_rows_as<double>)(scaling, rows, out, odd);
}

}  // namespace
}  // namespace nearmean::simd
