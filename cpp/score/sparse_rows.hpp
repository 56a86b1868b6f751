// Reads compressed sparse rows.
#pragma once

#include <vector>

#include "nearmean/table.hpp"
#include "runtime/buffer.hpp"
#include "score/layout.hpp"

namespace nearmean {

// The stored entries of one sparse row.
struct Entries {
  Entries(const simd::Rows& rows, int row)
      : features(rows.columns + rows.spans[row].first),
        values(static_cast<const double*>(rows.values) + rows.spans[row].first),
        size(rows.spans[row].size) {}

  // Its squared length, once scaled.
  [[nodiscard]] double norm(const Layout& layout) const {
    return sum_of_squares(size, [&](int i) { return values[i] * layout.factor(features[i]); });
  }

  const int32_t* features;
  const double* values;
  int size;
};

// Throws std::invalid_argument unless every index of rows first..last is in range. Returns whether
// the columns of each rise, without repeats.
bool check_sparse(const SparseRows& sparse, int64_t first, int64_t last);

// Whether the values and columns already have the types that SparseStaging would give them.
bool kernels_can_read(const SparseRows& sparse);

simd::Span span_of(const SparseRows& sparse, int64_t row);

// Those of so many entries from the first.
void append_columns(const SparseRows& sparse, int64_t first, int64_t count,
                    UnclearedVector<int32_t>& to);

// Some rows of a block, as the kernels take them.
struct SparseStaging {
  std::vector<simd::Span> spans;
  UnclearedVector<int32_t> columns;
  UnclearedVector<double> values;

  void clear() {
    columns.clear();
    values.clear();
  }
  // Appends one row as it is, and returns its place.
  simd::Span append(const SparseRows& sparse, int64_t row);
  // Holds only these rows, which follow one another, and writes their places. Returns their
  // columns, which are copied only if kernels cannot read them where they lie.
  const int32_t* hold(const SparseRows& sparse, int64_t first, int64_t count, simd::Span* places);
  // Appends one row, and does to it what Layout::prepare does to a dense one.
  simd::Span append_prepared(const Layout& layout, const SparseRows& sparse, int64_t row);
};

}  // namespace nearmean
