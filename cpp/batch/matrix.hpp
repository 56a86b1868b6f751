// The little linear algebra that finding directions takes, in float32.
#pragma once

#include "batch/pass.hpp"

namespace nearmean {

// Owns its values, row by row.
struct Matrix {
  Matrix(int rows, int columns) : rows(rows), columns(columns), values(int64_t{rows} * columns) {}

  [[nodiscard]] float* row(int64_t i) const { return values.data() + i * columns; }
  [[nodiscard]] simd::MatrixView view() const { return {values.data(), rows, columns, columns, 1}; }
  [[nodiscard]] simd::MatrixView transposed() const {
    return {values.data(), columns, rows, 1, columns};
  }

  int rows;
  int columns;
  Buffer<float> values;
};

float dot(const float* a, const float* b, int count);
Matrix product(Crew& crew, const simd::Kernels& kernels, const simd::MatrixView& a,
               const simd::MatrixView& b);
// Gram and Schmidt's method. A row that the earlier ones nearly span becomes zero.
void orthonormalize(Team& team, const Matrix& vectors);

}  // namespace nearmean
