// Rows brought to unit length, for the cosine metric.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

// Squares go to four running sums on every target, as in the rule for sparse rows.
template <typename In>
bool unit_row_as(const Scaling scaling, const In* row, const In* ahead, double* out) {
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
  if (!(squares >= 1 / kMostSquares && squares <= kMostSquares)) return false;
  const double inverse = 1 / __builtin_sqrt(squares);
  constexpr int kWidth = kLanesOf<double>;
  for (j = 0; j + kWidth <= dims / 4 * 4; j += kWidth) store(out + j, load(out + j) * inverse);
  for (; j < dims; ++j) out[j] *= inverse;
  return true;
}

bool unit_row(const Scaling& scaling, const void* row, const void* ahead, bool single,
              double* out) {
  return single ? unit_row_as(scaling, static_cast<const float*>(row),
                              static_cast<const float*>(ahead), out)
                : unit_row_as(scaling, static_cast<const double*>(row),
                              static_cast<const double*>(ahead), out);
}

}  // namespace
}  // namespace nearmean::simd
