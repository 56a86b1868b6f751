#include "batch/sparse_order.hpp"

#include <atomic>
#include <numeric>

#include "runtime/team.hpp"
#include "score/sparse_rows.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

template <typename Body>
void for_each_run_of_rows(const SparseRows& sparse, int64_t rows, double entry_work,
                          const Execution& execution, Body body) {
  constexpr int64_t kRun = 256;
  const double work =
      4.0 * static_cast<double>(rows) + entry_work * static_cast<double>(sparse.entries);
  Team(execution, work).run(1 + rows / kRun, work, [&](int64_t task, int) {
    body(task * kRun, std::min(rows, (task + 1) * kRun));
  });
}

// Sorts without a branch that depends on the columns, since none could be foreseen.
class ColumnSorter {
 public:
  explicit ColumnSorter(int64_t width) {
    int bits = 1;
    while (width > int64_t{1} << bits) ++bits;
    digits_ = static_cast<int>(ceil_div(bits, kMostDigitBits));
    digit_bits_ = static_cast<int>(ceil_div(bits, digits_));
  }

  // The places of the columns, from the least.
  const int32_t* order(const int32_t* columns, int size) {
    return size <= kMostRanked ? by_ranks(columns, size) : by_digits(columns, size);
  }

 private:
  static constexpr int kMostRanked = 128;  // times any column, it fits in 31 bits
  static constexpr int kMostDigitBits = 8;

  const int32_t* by_ranks(const int32_t* columns, int size) {
    int32_t keys[kMostRanked];
    for (int i = 0; i < size; ++i) keys[i] = columns[i] * kMostRanked + i;  // so that none tie
    const int padded = (size + 3) & ~3;
    std::fill(keys + size, keys + padded, INT32_MAX);
    int32_t* const places = places_.reserve(kMostRanked);
    for (int i = 0; i < size; ++i) {
      int rank = 0;
      for (int other = 0; other < padded; ++other) rank += static_cast<int>(keys[other] < keys[i]);
      places[rank] = i;
    }
    return places;
  }

  const int32_t* by_digits(const int32_t* columns, int size) {
    int32_t* from = places_.reserve(int64_t{2} * size);
    int32_t* to = from + size;
    std::iota(from, to, 0);
    const int count = 1 << digit_bits_;
    for (int shift = 0; shift < digits_ * digit_bits_; shift += digit_bits_) {
      const auto digit_at = [=](int i) { return columns[i] >> shift & (count - 1); };
      int32_t starts[1 << kMostDigitBits];
      std::fill_n(starts, count, 0);
      for (int i = 0; i < size; ++i) ++starts[digit_at(i)];
      std::exclusive_scan(starts, starts + count, starts, 0);
      for (int i = 0; i < size; ++i) to[starts[digit_at(from[i])]++] = from[i];
      std::swap(from, to);
    }
    return from;
  }

  int digits_;
  int digit_bits_;
  Buffer<int32_t> places_;
};

template <size_t Bytes>
void copy_in_order(const std::byte* from, const int32_t* order, int size, std::byte* to) {
  for (int i = 0; i < size; ++i) std::memcpy(to + i * Bytes, from + order[i] * Bytes, Bytes);
}

}  // namespace

bool is_canonical(const SparseRows& sparse, int64_t rows, const Execution& execution) {
  std::atomic<bool> canonical{true};
  for_each_run_of_rows(sparse, rows, 0.3, execution, [&](int64_t first, int64_t last) {
    if (!check_sparse(sparse, first, last)) canonical = false;
  });
  return canonical;
}

void sort_entries(const SparseRows& sparse, int64_t rows, void* values, int32_t* columns,
                  const Execution& execution) {
  const int64_t bytes = size_of(sparse.type);
  const auto copy = with_type(sparse.type, [](auto zero) { return &copy_in_order<sizeof zero>; });
  for_each_run_of_rows(sparse, rows, 5, execution, [&](int64_t first, int64_t last) {
    ColumnSorter sorter(sparse.width);
    UnclearedVector<int32_t> given;
    for (int64_t row = first; row < last; ++row) {
      const auto [start, size] = span_of(sparse, row);
      given.clear();
      append_columns(sparse, start, size, given);
      const int32_t* const order = sorter.order(given.data(), size);
      for (int i = 0; i < size; ++i) columns[start + i] = given[order[i]];
      copy(static_cast<const std::byte*>(sparse.values) + start * bytes, order, size,
           static_cast<std::byte*>(values) + start * bytes);
    }
  });
}

}  // namespace nearmean
