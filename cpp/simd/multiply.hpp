// Products of small float32 matrices.
#pragma once

#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

struct MatrixRows {
  const float* rows[kTileItems];
  int64_t step;
  NEARMEAN_INLINE const float* at(int item, int64_t j) const { return rows[item] + j * step; }
};

void multiply(const MatrixView& a, const MatrixView& b, float* out, int64_t out_stride,
              float* panel) {
  FrameView terms{};
  terms.slots = a.columns;
  for (int column = 0; column < b.columns; column += kPanel) {
    const int columns = lesser(kPanel, b.columns - column);
    for (int64_t j = 0; j < b.rows; ++j) {
      const float* from = b.values + j * b.row_step + column * b.column_step;
      for (int lane = 0; lane < kPanel; ++lane)
        panel[j * kPanel + lane] = from[lesser(lane, columns - 1) * b.column_step];
    }
    for (int row = 0; row < a.rows; row += kTileItems) {
      MatrixRows items{{}, a.column_step};
      for (int i = 0; i < kTileItems; ++i)
        items.rows[i] = a.values + lesser(row + i, a.rows - 1) * a.row_step;
      Floats sums[kTileItems][2];
      fill_tile<Form::dot>(
          Geometry{}, terms, panel, items, [](int, int) NEARMEAN_LAMBDA { return Floats{}; }, sums);
      for (int i = 0; i < lesser(kTileItems, a.rows - row); ++i)
        __builtin_memcpy(out + (row + i) * out_stride + column, sums[i], sizeof(float) * columns);
    }
  }
}

}  // namespace
}  // namespace nearmean::simd
