// Rows brought to about unit length in float32, which is enough for most cosine labels.
//
// A lane sums at most dims / 4 + 1 squares, and the lanes add four more roundings. The root halves
// that error, and fewer than ten other roundings remain: hence rough_unit_error.
#pragma once

#include "simd/exact.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

// From feature j, with zeros past the last.
template <bool Whole, typename In>
NEARMEAN_INLINE Floats singles_at(const In* row, int j, int dims) {
  const auto read = [=](int at) NEARMEAN_LAMBDA {
    return Whole ? load(row + at) : load_first(row + at, dims - at);
  };
  if constexpr (sizeof(In) == 4)
    return read(j);
  else
    return narrow(read(j), read(j + kLanes / 2));
}

template <typename In>
bool rough_units_as(const Rows rows, int dims, float* out) {
  const int body = dims / kLanes * kLanes;
  for (int first = 0; first < rows.count; first += kLanes) {
    const In* lines[kLanes];
    Floats sums[kLanes];
    NEARMEAN_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      lines[lane] = row_values<In>(rows, lesser(first + lane, rows.count - 1));
      const Floats tail = singles_at<false>(lines[lane], body, dims);
      sums[lane] = tail * tail;
    }
    for (int j = 0; j < body; j += kLanes) {
      NEARMEAN_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const Floats values = singles_at<true>(lines[lane], j, dims);
        sums[lane] = multiply_add(values, values, sums[lane]);
      }
    }
    const Floats squares =
        reduce_each(sums, [](Floats a, Floats b) NEARMEAN_LAMBDA { return a + b; });
    if (lane_bits((squares > 0x1p-60F) & (squares < 0x1p100F)) != first_bits(kLanes)) return false;
    float inverses[kLanes];
    store(inverses, 1 / square_root(squares));
    for (int lane = 0; lane < lesser(kLanes, rows.count - first); ++lane, out += dims) {
      const In* const row = lines[lane];
      const In* const ahead = row + kLanes * rows.stride;
      const float inverse = inverses[lane];
      for (int j = 0; j < body; j += kLanes) {
        __builtin_prefetch(ahead + j);
        store(out + j, singles_at<true>(row, j, dims) * inverse);
      }
      if (body < dims) store(out + body, singles_at<false>(row, body, dims) * inverse);
    }
  }
  return true;
}

bool rough_units(const Rows& rows, int dims, float* out) {
  return (rows.single ? rough_units_as<float> : rough_units_as<double>)(rows, dims, out);
}

}  // namespace
}  // namespace nearmean::simd
