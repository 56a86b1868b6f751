// Rows brought to unit length, for the cosine metric.
#pragma once

#include "simd/exact.hpp"

namespace nearmean::simd {
namespace {

template <typename T>
NEARMEAN_INLINE auto is_ordinary(T squares) {
  return (squares >= 1 / kMostSquares) & (squares <= kMostSquares);
}

// Squares go to four running sums on every target, as in the rule for sparse rows.
template <typename In>
NEARMEAN_INLINE bool unit_row(const Scaling& scaling, const In* row, const In* ahead, double* out) {
  using Quad = double __attribute__((vector_size(32)));
  const int dims = scaling.dims;
  Quad sums{};
  int j = 0;
  for (; j + 4 <= dims; j += 4) {
    __builtin_prefetch(ahead + j);
    Quad values{row[j], row[j + 1], row[j + 2], row[j + 3]};
    Quad offsets;
    Quad factors;
    __builtin_memcpy(&offsets, scaling.offsets + j, sizeof offsets);
    __builtin_memcpy(&factors, scaling.factors + j, sizeof factors);
    values = (values - offsets) * factors;
    __builtin_memcpy(out + j, &values, sizeof values);
    sums += values * values;
  }
  Quad tail{};
  NEARMEAN_UNROLL
  for (int i = 0; i < 3; ++i) {
    if (j + i < dims)
      tail[i] = out[j + i] = (row[j + i] - scaling.offsets[j + i]) * scaling.factors[j + i];
  }
  sums += tail * tail;
  const double squares = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  if (!is_ordinary(squares)) return false;
  const double inverse = 1 / __builtin_sqrt(squares);
  constexpr int kWidth = kLanesOf<double>;
  for (j = 0; j + kWidth <= dims / 4 * 4; j += kWidth) store(out + j, load(out + j) * inverse);
  for (; j < dims; ++j) out[j] *= inverse;
  return true;
}

// The same bits for short rows, in lanes. Returns a bit for each half of an ordinary lane.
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
  const Doubles inverse = is_ordinary(squares) ? 1 / square_root(squares) : splat(1.0);
  for (int j = 0; j < scaling.dims; ++j) scatter(out + j, places, features[j] * inverse);
  return lane_bits((Ints)is_ordinary(squares));
}

template <typename In>
int unit_rows_as(const Scaling scaling, const Rows rows, double* out, int32_t* odd) {
  constexpr int kWidth = kLanesOf<double>;
  int odd_count = 0;
  int i = 0;
  for (; i + kWidth <= rows.count && scaling.dims <= kMostUnitLaneDims; i += kWidth) {
    const uint32_t ordinary = unit_lanes<In>(scaling, rows, rows.index + i, out);
    for_each_bit(~ordinary & first_bits(kLanes) & 0x5555U,
                 [&](int bit) NEARMEAN_LAMBDA { odd[odd_count++] = rows.index[i + bit / 2]; });
  }
  for (; i < rows.count; ++i) {
    const int row = rows.index[i];
    const In* ahead = row_values<In>(rows, rows.index[lesser(i + 2, rows.count - 1)]);
    if (!unit_row(scaling, row_values<In>(rows, row), ahead, out + int64_t{row} * scaling.dims))
      odd[odd_count++] = row;
  }
  return odd_count;
}

int unit_rows(const Scaling& scaling, const Rows& rows, double* out, int32_t* odd) {
  return (rows.single ? unit_rows_as<float> : unit_rows_as<double>)(scaling, rows, out, odd);
}

}  // namespace
}  // namespace nearmean::simd
