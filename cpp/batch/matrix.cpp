#include "batch/matrix.hpp"

#include <cmath>
#include <numeric>

namespace nearmean {

float dot(const float* a, const float* b, int count) {
  constexpr int kChains = 16;
  float sums[kChains] = {};
  int j = 0;
  for (; j + kChains <= count; j += kChains) {
    for (int chain = 0; chain < kChains; ++chain) sums[chain] += a[j + chain] * b[j + chain];
  }
  for (; j < count; ++j) sums[0] += a[j] * b[j];
  return std::accumulate(sums, sums + kChains, 0.0F);
}

Matrix product(Crew& crew, const simd::Kernels& kernels, const simd::MatrixView& a,
               const simd::MatrixView& b) {
  constexpr int kColumns = simd::kMaxPanel;
  Matrix out(a.rows, b.columns);
  const double work = a.rows / 30.0 * a.columns * b.columns;
  crew.team.run(ceil_div(b.columns, kColumns), work, [&](int64_t task, int worker) {
    const int first = static_cast<int>(task) * kColumns;
    simd::MatrixView part = b;
    part.values += first * b.column_step;
    part.columns = std::min(kColumns, b.columns - first);
    float* scratch = crew.workspaces[worker].scratch.reserve(int64_t{b.rows} * kColumns);
    kernels.multiply(a, part, out.row(0) + first, out.columns, scratch);
  });
  return out;
}

void orthonormalize(Team& team, const Matrix& vectors) {
  for (int i = 0; i < vectors.rows; ++i) {
    team.poll();
    float* const row = vectors.row(i);
    const float before = dot(row, row, vectors.columns);
    const auto take_out_earlier = [&] {
      for (int earlier = 0; earlier < i; ++earlier) {
        const float* other = vectors.row(earlier);
        const float part = dot(row, other, vectors.columns);
        for (int j = 0; j < vectors.columns; ++j) row[j] -= part * other[j];
      }
      return dot(row, row, vectors.columns);
    };
    float after = take_out_earlier();
    if (after < 1e-4F * before) after = take_out_earlier();  // rounding left some of them in
    const float gain = after > 1e-12F * before + 1e-30F ? 1 / std::sqrt(after) : 0;
    for (int j = 0; j < vectors.columns; ++j) row[j] *= gain;
  }
}

}  // namespace nearmean
