#include "score/sparse_rows.hpp"

#include <stdexcept>
#include <string>
#include <type_traits>

#include "score/strip.hpp"

namespace nearmean {
namespace {

template <typename T>
bool aligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % alignof(T) == 0;
}

template <typename In, typename Out>
void extend(UnclearedVector<Out>& to, const void* from, int64_t first, int64_t count) {
  to.resize(to.size() + static_cast<size_t>(count));
  Out* __restrict const out = to.data() + to.size() - count;
  const std::byte* const in = static_cast<const std::byte*>(from) + first * sizeof(In);
  for (int64_t i = 0; i < count; ++i) out[i] = static_cast<Out>(value_at<In>(in + i * sizeof(In)));
}

void append_values(const SparseRows& sparse, int64_t first, int64_t count,
                   UnclearedVector<double>& to) {
  with_type(sparse.type,
            [&](auto zero) { extend<decltype(zero)>(to, sparse.values, first, count); });
}

bool has_plain_columns(const SparseRows& sparse) {
  return !sparse.wide_columns && aligned<int32_t>(sparse.columns);
}

[[noreturn]] void refuse(const std::string& reason, int64_t row) {
  throw std::invalid_argument("the sparse matrix is malformed: " + reason + " in line " +
                              std::to_string(row));
}

int64_t index_at(const void* indexes, bool wide, int64_t i) {
  const auto* bytes = static_cast<const std::byte*>(indexes);
  return wide ? value_at<int64_t>(bytes + 8 * i) : value_at<int32_t>(bytes + 4 * i);
}

// Columns rise within rows if they fall only where a row starts. Counting the falls of all rows at
// once needs no branch.
template <typename Index>
bool check_rows(const SparseRows& sparse, int64_t first_row, int64_t last_row) {
  const auto column = [bytes = static_cast<const std::byte*>(sparse.columns)](int64_t i) {
    return value_at<Index>(bytes + i * sizeof(Index));
  };
  const auto start_of = [&](int64_t row) {
    return index_at(sparse.starts, sparse.wide_starts, row);
  };
  const auto falls_at = [&](int64_t i) { return column(i) <= column(i - 1) ? 1U : 0U; };
  constexpr int64_t kRowsAtOnce = 64;
  if (start_of(0) != 0) refuse("indptr does not start at 0", 0);
  bool canonical = true;
  for (int64_t first = first_row; first < last_row; first += kRowsAtOnce) {
    const int64_t last = std::min(last_row, first + kRowsAtOnce);
    for (int64_t row = first; row < last; ++row) {
      if (start_of(row) < 0 || start_of(row + 1) < start_of(row) ||
          start_of(row + 1) > sparse.entries)
        refuse("indptr falls, or passes the last entry,", row);
    }
    const int64_t begin = start_of(first);
    std::make_unsigned_t<Index> falls = 0;
    for (int64_t i = begin + 1, end = start_of(last); i < end; ++i) falls += falls_at(i);
    for (int64_t row = first; row < last; ++row) {
      const int64_t start = start_of(row);
      if (begin < start && start < start_of(row + 1)) falls -= falls_at(start);
    }
    canonical = canonical && falls == 0;
    // Of rising columns, only the first and the last can be out of range.
    for (int64_t row = first; row < last; ++row) {
      const int64_t end = start_of(row + 1);
      for (int64_t i = start_of(row); i < end; i = falls != 0 ? i + 1 : std::max(i + 1, end - 1)) {
        if (column(i) < 0 || column(i) >= sparse.width) refuse("an index is out of range", row);
      }
    }
  }
  return canonical;
}

}  // namespace

bool check_sparse(const SparseRows& sparse, int64_t first, int64_t last) {
  return (sparse.wide_columns ? check_rows<int64_t> : check_rows<int32_t>)(sparse, first, last);
}

void append_columns(const SparseRows& sparse, int64_t first, int64_t count,
                    UnclearedVector<int32_t>& to) {
  (sparse.wide_columns ? extend<int64_t, int32_t> : extend<int32_t, int32_t>)(to, sparse.columns,
                                                                              first, count);
}

bool kernels_can_read(const SparseRows& sparse) {
  return sparse.type == Dtype::f64 && aligned<double>(sparse.values) && has_plain_columns(sparse);
}

simd::Span span_of(const SparseRows& sparse, int64_t row) {
  const int64_t start = index_at(sparse.starts, sparse.wide_starts, row);
  return {start, static_cast<int>(index_at(sparse.starts, sparse.wide_starts, row + 1) - start)};
}

simd::Span SparseStaging::append(const SparseRows& sparse, int64_t row) {
  const auto [start, size] = span_of(sparse, row);
  append_columns(sparse, start, size, columns);
  append_values(sparse, start, size, values);
  return {static_cast<int64_t>(values.size()) - size, size};
}

const int32_t* SparseStaging::hold(const SparseRows& sparse, int64_t first, int64_t count,
                                   simd::Span* places) {
  const int64_t start = index_at(sparse.starts, sparse.wide_starts, first);
  const int64_t size = index_at(sparse.starts, sparse.wide_starts, first + count) - start;
  for (int64_t i = 0; i < count; ++i) {
    places[i] = span_of(sparse, first + i);
    places[i].first -= start;
  }
  clear();
  append_values(sparse, start, size, values);
  if (has_plain_columns(sparse)) return static_cast<const int32_t*>(sparse.columns) + start;
  append_columns(sparse, start, size, columns);
  return columns.data();
}

simd::Span SparseStaging::append_prepared(const Layout& layout, const SparseRows& sparse,
                                          int64_t row) {
  const simd::Span span = append(sparse, row);
  double* const entries = values.data() + span.first;
  const int32_t* const features = columns.data() + span.first;
  for (int i = 0; i < span.size && !layout.fills.empty(); ++i) {
    if (std::isnan(entries[i])) entries[i] = layout.fills[features[i]];
  }
  if (!layout.cosine()) return span;
  for (int i = 0; i < span.size; ++i) entries[i] *= layout.factors[features[i]];
  if (normalize(entries, span.size, features)) return span;
  columns.push_back(0);
  values.push_back(std::nan(""));
  return {static_cast<int64_t>(values.size()) - 1, 1};
}

}  // namespace nearmean
