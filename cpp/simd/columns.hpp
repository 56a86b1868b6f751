// Columns turned into rows, a square of whole vectors at a time.
#pragma once

#include "simd/kernels.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

// The last columns come first, because a short piece spills into the next row.
template <typename T>
void interleave_as(const void* const* columns, int dims, int64_t first, int count, T* out) {
  constexpr int kWidth = kLanesOf<T>;
  for (int j = (dims - 1) / kWidth * kWidth; j >= 0; j -= kWidth) {
    const T* from[kWidth];
    const T* later[kWidth];
    for (int i = 0; i < kWidth; ++i) {
      from[i] = static_cast<const T*>(columns[lesser(j + i, dims - 1)]) + first;
      later[i] = j > 0 ? static_cast<const T*>(columns[j - kWidth + i]) + first
                       : static_cast<const T*>(columns[greater(dims - 1 - i, 0)]) + first + count;
    }
    for (int start = 0; start < count; start += kWidth) {
      const int row = lesser(start, count - kWidth);
      Floats block[kWidth];
      NEARMEAN_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        block[i] = (Floats)load(from[i] + row);
        __builtin_prefetch(later[i] + row, 0, 2);  // a column is too short a stream to foresee
      }
      transpose<T>(block);
      NEARMEAN_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        T* const line = out + int64_t{row + i} * dims;
        store(line + j, (Vec<T>)block[i]);
        __builtin_prefetch(line + greater(j - kWidth, 0), 1);
      }
    }
  }
}

void interleave(const void* const* columns, int dims, bool single, int64_t first, int count,
                void* out) {
  if (single)
    interleave_as(columns, dims, first, count, static_cast<float*>(out));
  else
    interleave_as(columns, dims, first, count, static_cast<double*>(out));
}

}  // namespace
}  // namespace nearmean::simd
