// Rows brought to unit length, for the cosine metric.
#pragma once

#include <type_traits>

#include "simd/exact.hpp"
#include "simd/scope.hpp"

namespace nearmean::simd {
namespace {

NEARMEAN_INLINE auto is_ordinary(Doubles squares) {
  return (squares >= 1 / kMostSquares) & (squares <= kMostSquares);
}

NEARMEAN_INLINE Doubles inverse_lengths(Doubles squares) {
  return is_ordinary(squares) ? 1 / square_root(squares) : splat(1.0);
}

// One vector of a row, scaled unless it is Plain. Unless it is Whole, only `count` values are read.
template <bool Plain, bool Whole, typename In>
NEARMEAN_INLINE Doubles scaled(const Scaling& scaling, const In* row, int64_t j,
                               int64_t count = 0) {
  const auto read = [=](const auto* from) NEARMEAN_LAMBDA {
    return Whole ? load_doubles(from + j) : load_doubles_until(from, j, j + count);
  };
  return Plain ? read(row) : (read(row) - read(scaling.offsets)) * read(scaling.factors);
}

// Squares go to four running sums on every target, as in the rule for sparse rows. Several rows at
// once hide how long an addition takes.
template <bool Plain, int Count, typename Row>
NEARMEAN_INLINE void find_squared_lengths(const Scaling& scaling, Row row, double* lengths) {
  using Quad = double __attribute__((vector_size(32)));
  constexpr int kWidth = kLanesOf<double>;
  constexpr int kStep = kWidth < 4 ? 4 : kWidth;
  constexpr int kRowsAhead = Count == 1 ? 2 : Count;
  decltype(row(0)) lines[Count];
  decltype(row(0)) ahead[Count];
  NEARMEAN_UNROLL
  for (int i = 0; i < Count; ++i) {
    lines[i] = row(i);
    ahead[i] = row(i + kRowsAhead);
  }
  Quad sums[Count] = {};
  const auto add = [&](int64_t j, auto whole) NEARMEAN_LAMBDA {
    NEARMEAN_UNROLL
    for (int i = 0; i < Count; ++i) {
      __builtin_prefetch(ahead[i] + j);
      Doubles squares[kStep / kWidth];
      NEARMEAN_UNROLL
      for (int v = 0; v < kStep / kWidth; ++v) {
        const int64_t at = j + int64_t{v} * kWidth;
        squares[v] = scaled<Plain, whole()>(scaling, lines[i], at, scaling.dims - at);
        squares[v] *= squares[v];
      }
      Quad quads[kStep / 4];
      __builtin_memcpy(quads, squares, sizeof quads);
      NEARMEAN_UNROLL
      for (const Quad& quad : quads) sums[i] += quad;
    }
  };
  int64_t j = 0;
  for (; j + kStep <= scaling.dims; j += kStep) add(j, std::true_type{});
  if (j < scaling.dims) add(j, std::false_type{});
  NEARMEAN_UNROLL
  for (int i = 0; i < Count; ++i)
    lengths[i] = (sums[i][0] + sums[i][1]) + (sums[i][2] + sums[i][3]);
}

// Up to a vector's worth of rows. Returns a bit for each half of an ordinary lane.
template <bool Plain, typename In>
NEARMEAN_INLINE uint32_t unit_lines(const Scaling& scaling, const Rows& rows, int first, int count,
                                    double* out) {
  constexpr int kWidth = kLanesOf<double>;
  constexpr int kTogether = kWidth < 4 ? 1 : 4;
  const int dims = scaling.dims;
  const auto row = [&](int lane) NEARMEAN_LAMBDA {
    return row_values<In>(rows, rows.index[lesser(first + lane, rows.count - 1)]);
  };
  double each[kWidth] = {};
  int done = 0;
  const auto later = [&](int i) NEARMEAN_LAMBDA { return row(done + i); };
  for (; !kScoringOnly && done + kTogether <= count; done += kTogether)
    find_squared_lengths<Plain, kTogether>(scaling, later, each + done);
  for (; done < count; ++done) find_squared_lengths<Plain, 1>(scaling, later, each + done);
  const Doubles squares = load_singly(each);
  const Doubles inverse = inverse_lengths(squares);
  for (int lane = 0; lane < count; ++lane) {
    const In* const values = row(lane);
    const double factor = inverse[lane];
    double* const line = out + int64_t{rows.index[first + lane]} * dims;
    if (dims < kWidth) {
      store_converted(line, scaled<Plain, false>(scaling, values, 0, dims) * factor, dims);
      continue;
    }
    // The last vector overlaps, and is read before anything is written.
    const Doubles last = scaled<Plain, true>(scaling, values, dims - kWidth) * factor;
#pragma GCC unroll 2
    for (int64_t j = 0; j + kWidth < dims; j += kWidth)
      store(line + j, scaled<Plain, true>(scaling, values, j) * factor);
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
                              : !kScoringOnly && scaling.plain
                                  ? unit_lines<true, In>(scaling, rows, first, count, out)
                                  : unit_lines<false, In>(scaling, rows, first, count, out);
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
