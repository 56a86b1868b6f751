// A view of the caller's data. Nothing here is copied, owned or written.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace nearmean {

// A boolean is a byte, and any but 0 counts as 1.
enum class Dtype : uint8_t { f32, f64, i8, u8, i16, u16, i32, u32, i64, u64, boolean, f16 };

// Columns of one type, in any memory order. Strides are in bytes.
struct Strip {
  const void* data;
  Dtype type;
  int64_t row_stride;
  int64_t column_stride;
  int columns;
};

constexpr int32_t kUnknownCode = -1;

// A categorical column: its integer r stands for entry lookup[r - base] of the vocabulary.
struct CodeColumn {
  Strip raw;
  int64_t base;
  const int32_t* lookup;
  int64_t lookup_size;
};

// Compressed sparse rows. Each row's columns must rise, without repeats.
struct SparseRows {
  const void* values;
  Dtype type;
  const void* columns;
  bool wide_columns;  // 64-bit, else 32
  const void* starts;
  bool wide_starts;
  int64_t entries;
  int64_t width;
};

// The numeric and the categorical features of a Space, each kind in the Space's order.
struct Table {
  int64_t rows = 0;
  std::vector<Strip> numbers;
  std::vector<CodeColumn> codes;
  std::optional<SparseRows> sparse{};  // instead of both

  static Table row_major(const float* data, int64_t rows, int columns) {
    return {rows, {{data, Dtype::f32, int64_t{4} * columns, 4, columns}}, {}};
  }
  static Table row_major(const double* data, int64_t rows, int columns) {
    return {rows, {{data, Dtype::f64, int64_t{8} * columns, 8, columns}}, {}};
  }
};

}  // namespace nearmean
