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

// Writes a row scaled, and returns its squared length. Squares go to four running sums on every
// target, as in the rule for sparse rows.
template <typename In>
NEARMEAN_INLINE double scale_row(const Scaling& scaling, const In* row, const In* ahead,
                                 double* out) {
  using Quad = double __attribute__((vector_size(32)));
  constexpr int kWidth = kLanesOf<double>;
  const int dims = scaling.dims;
  Quad sums{};
  const auto add_eight = [&](int first, auto read) NEARMEAN_LAMBDA {
    Doubles squares[8 / kWidth];
    NEARMEAN_UNROLL
    for (int v = 0; v < 8 / kWidth; ++v) {
      const int j = first + v * kWidth;
      const Doubles values = (read(row, j) - read(scaling.offsets, j)) * read(scaling.factors, j);
      if (j < dims) store_converted(out + j, values, dims - j);
      squares[v] = values * values;
    }
    Quad quads[2];
    __builtin_memcpy(quads, squares, sizeof quads);
    sums = sums + quads[0] + quads[1];
  };
  int first = 0;
  for (; first + 8 <= dims; first += 8) {
    __builtin_prefetch(ahead + first);
    add_eight(first,
              [](const auto* from, int j) NEARMEAN_LAMBDA { return load_doubles(from + j); });
  }
  if (first < dims) {
    add_eight(first, [=](const auto* from, int j)
                         NEARMEAN_LAMBDA { return load_first_doubles(from + j, dims - j); });
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Up to a vector's worth of rows. Returns a bit for each half of an ordinary lane.
template <typename In>
NEARMEAN_INLINE uint32_t unit_lines(const Scaling& scaling, const Rows& rows, int first, int count,
                                    double* out) {
  constexpr int kWidth = kLanesOf<double>;
  const int64_t dims = scaling.dims;
  double each[kWidth] = {};
  for (int lane = 0; lane < count; ++lane) {
    const int row = rows.index[first + lane];
    const In* ahead = row_values<In>(rows, rows.index[lesser(first + lane + 2, rows.count - 1)]);
    each[lane] = scale_row(scaling, row_values<In>(rows, row), ahead, out + row * dims);
  }
  const Doubles squares = load_singly(each);
  const Doubles inverse = inverse_lengths(squares);
  for (int lane = 0; lane < count; ++lane) {
    double* const line = out + rows.index[first + lane] * dims;
    int64_t j = 0;
    for (; j + kWidth <= dims; j += kWidth) store(line + j, load(line + j) * inverse[lane]);
    for (; j < dims; ++j) line[j] *= inverse[lane];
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
