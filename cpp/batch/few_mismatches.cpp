#include "batch/few_mismatches.hpp"

#include "runtime/buffer.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

template <typename T>
Buffer<T> by_columns(const Table& table) {
  const Strip& matrix = table.numbers[0];
  Buffer<T> values(table.rows * matrix.columns);
  convert_strip(
      matrix, 0, matrix.columns, static_cast<int>(table.rows), [](int row) { return row; },
      [start = values.data()](int row) { return start + row; }, table.rows);
  return values;
}

// T is unsigned, and as wide as the values.
template <typename T>
void count_as(const Table& rows, const Table& targets, double* out) {
  constexpr int kMostInByte = 255;
  const int64_t n = rows.rows;
  const int dims = rows.numbers[0].columns;
  const Buffer<T> own = by_columns<T>(rows);
  const Buffer<T> others = by_columns<T>(targets);
  const Buffer<T> tallies(n);
  T* __restrict const counts = tallies.data();
  for (int64_t target = 0; target < targets.rows; ++target) {
    for (int first = 0; first < dims; first += kMostInByte) {
      std::fill_n(counts, n, T{0});
      for (int j = first; j < std::min(first + kMostInByte, dims); ++j) {
        const T* const column = &own[j * n];
        const T value = others[j * targets.rows + target];
        for (int64_t row = 0; row < n; ++row) counts[row] += static_cast<T>(column[row] != value);
      }
      for (int64_t row = 0; row < n; ++row) {
        double& entry = out[row * targets.rows + target];
        entry = (first == 0 ? 0 : entry) + static_cast<int>(counts[row]);
      }
    }
  }
}

}  // namespace

bool mismatches_are_few(const Table& rows, const Table& targets) {
  const Strip& matrix = rows.numbers[0];
  const double dims = matrix.columns;
  // Nanoseconds, roughly.
  const double comparing = static_cast<double>(targets.rows) * dims *
                           (2 + static_cast<double>(rows.rows * size_of(matrix.type)) / 12);
  return matrix.type == targets.numbers[0].type && rows.rows > 0 && targets.rows > 0 &&
         dims <= 4096 && comparing <= 20e3 + 1e3 * dims;
}

void count_few_mismatches(const Table& rows, const Table& targets, double* out) {
  const auto size = size_of(rows.numbers[0].type);
  (size == 1   ? count_as<uint8_t>
   : size == 2 ? count_as<uint16_t>
   : size == 4 ? count_as<uint32_t>
               : count_as<uint64_t>)(rows, targets, out);
}

}  // namespace nearmean
