#include "score/sparse_rows.hpp"

#include <stdexcept>
#include <string>

#include "score/strip.hpp"

namespace nearmean {
namespace {

template <typename T>
bool aligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % alignof(T) == 0;
}

template <typename T>
struct Unaligned {
  std::byte bytes[sizeof(T)];
  operator T() const { return value_at<T>(bytes); }
};

[[noreturn]] void refuse(const std::string& reason, int64_t row) {
  throw std::invalid_argument("the sparse matrix is malformed: " + reason + " in line " +
                              std::to_string(row));
}

// Returns whether the columns of one row rise.
template <typename Index>
bool check_columns(const SparseRows& sparse, int64_t start, int64_t end, int64_t row) {
  const auto column = [bytes = static_cast<const std::byte*>(sparse.columns)](int64_t i) {
    return value_at<Index>(bytes + i * sizeof(Index));
  };
  const auto inside = [&](int64_t i) { return column(i) >= 0 && column(i) < sparse.width; };
  Index falls = 0;
  for (int64_t i = start + 1; i < end; ++i) falls |= column(i) <= column(i - 1) ? 1 : 0;
  // Of rising columns, only the first and the last can be out of range.
  for (int64_t i = start; i < end; i = falls != 0 ? i + 1 : std::max(i + 1, end - 1)) {
    if (!inside(i)) refuse("an index is out of range", row);
  }
  return falls == 0;
}

int64_t index_at(const void* indexes, bool wide, int64_t i) {
  const auto* bytes = static_cast<const std::byte*>(indexes);
  return wide ? value_at<int64_t>(bytes + 8 * i) : value_at<int32_t>(bytes + 4 * i);
}

}  // namespace

bool check_sparse(const SparseRows& sparse, int64_t rows) {
  bool canonical = true;
  int64_t start = index_at(sparse.starts, sparse.wide_starts, 0);
  if (start != 0) refuse("indptr does not start at 0", 0);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t end = index_at(sparse.starts, sparse.wide_starts, row + 1);
    if (end < start || end > sparse.entries) refuse("indptr falls, or passes the last entry,", row);
    canonical &= (sparse.wide_columns ? check_columns<int64_t>
                                      : check_columns<int32_t>)(sparse, start, end, row);
    start = end;
  }
  return canonical;
}

bool kernels_can_read(const SparseRows& sparse) {
  return sparse.type == Dtype::f64 && !sparse.wide_columns && aligned<double>(sparse.values) &&
         aligned<int32_t>(sparse.columns);
}

simd::Span span_of(const SparseRows& sparse, int64_t row) {
  const int64_t start = index_at(sparse.starts, sparse.wide_starts, row);
  return {start, static_cast<int>(index_at(sparse.starts, sparse.wide_starts, row + 1) - start)};
}

simd::Span SparseStaging::append(const SparseRows& sparse, int64_t row) {
  const simd::Span span = span_of(sparse, row);
  const auto first = static_cast<int64_t>(values.size());
  const auto extend = [=](auto& to, const void* from, auto zero) {
    const auto* entries = static_cast<const Unaligned<decltype(zero)>*>(from) + span.first;
    to.insert(to.end(), entries, entries + span.size);
  };
  if (sparse.wide_columns)
    extend(columns, sparse.columns, int64_t{});
  else
    extend(columns, sparse.columns, int32_t{});
  with_type(sparse.type, [&](auto zero) { extend(values, sparse.values, zero); });
  return {first, span.size};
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
