// Reads the values of strips, whatever their type, order and alignment.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "nearmean/table.hpp"

namespace nearmean {

struct Half {
  uint16_t bits;

  // Without branches, so that loops of it are vectorised.
  [[nodiscard]] float widened() const {
    const int32_t size = bits & 0x7FFF;
    const float tiny = static_cast<float>(size) * 0x1p-24F;
    int32_t wide = 0;
    std::memcpy(&wide, &tiny, sizeof wide);
    constexpr int32_t kRebias = (127 - 15) << 23;
    const int32_t normal =
        (size << 13) + kRebias + (-static_cast<int32_t>(size >= 0x7C00) & kRebias);
    wide ^= (wide ^ normal) & -static_cast<int32_t>(size >= 0x0400);
    const uint32_t result = static_cast<uint32_t>(wide) | (bits & 0x8000U) << 16;
    float number = 0;
    std::memcpy(&number, &result, sizeof number);
    return number;
  }
};

// Calls body(T{}) with the C++ type of the strip's values.
template <typename Body>
auto with_type(Dtype type, Body body) {
  switch (type) {  // clang-format off
    case Dtype::f32: return body(float{});
    case Dtype::f64: return body(double{});
    case Dtype::i8: return body(int8_t{});
    case Dtype::u8: return body(uint8_t{});
    case Dtype::i16: return body(int16_t{});
    case Dtype::u16: return body(uint16_t{});
    case Dtype::i32: return body(int32_t{});
    case Dtype::u32: return body(uint32_t{});
    case Dtype::i64: return body(int64_t{});
    case Dtype::boolean: return body(bool{});
    case Dtype::f16: return body(Half{});
    default: return body(uint64_t{});
  }  // clang-format on
}

inline int64_t size_of(Dtype type) {
  return with_type(type, [](auto zero) { return int64_t{sizeof zero}; });
}

template <typename T>
auto value_at(const std::byte* address) {
  if constexpr (std::is_same_v<T, bool>) {
    return std::min(static_cast<uint8_t>(*address), uint8_t{1});  // a bool would not be vectorised
  } else {
    T value;
    std::memcpy(&value, address, sizeof value);
    if constexpr (std::is_same_v<T, Half>)
      return value.widened();
    else
      return value;
  }
}

inline const std::byte* address_of(const Strip& strip, int64_t row, int64_t column) {
  return static_cast<const std::byte*>(strip.data) + row * strip.row_stride +
         column * strip.column_stride;
}

// Converts columns first..last of rows row_at(0..count) to out_at(i)[column - first, in steps].
template <typename RowAt, typename OutAt>
void convert_strip(const Strip strip, int first, int last, int count, RowAt row_at, OutAt out_at,
                   int64_t step) {
  with_type(strip.type, [&](auto zero) {
    using In = decltype(zero);
    using Out = std::remove_pointer_t<decltype(out_at(0))>;
    if (strip.column_stride == sizeof(In) && step == 1 && last - first > 1) {
      for (int i = 0; i < count; ++i) {
        const std::byte* in = address_of(strip, row_at(i), first);
        Out* out = out_at(i);
        for (int64_t j = 0; j < last - first; ++j)
          out[j] = static_cast<Out>(value_at<In>(in + j * sizeof(In)));
      }
      return;
    }
    // A few columns at a time, so that both the reads and the writes stay in the cache.
    constexpr int kColumns = 8;
    int column = first;
    for (; column + kColumns <= last; column += kColumns) {
      uintptr_t line = 0;
      for (int i = 0; i < count; ++i) {
        const std::byte* in = address_of(strip, row_at(i), column);
        // Each column is too short a stream for the processor to follow.
        if (reinterpret_cast<uintptr_t>(in) / 64 != line) {
          line = reinterpret_cast<uintptr_t>(in) / 64;
          for (int j = kColumns; j < 2 * kColumns; ++j)
            __builtin_prefetch(in + j * strip.column_stride);
        }
        Out* out = out_at(i) + (column - first) * step;
        for (int j = 0; j < kColumns; ++j) {
          out[j * step] = static_cast<Out>(value_at<In>(in + j * strip.column_stride));
        }
      }
    }
    for (; column < last; ++column) {
      for (int i = 0; i < count; ++i) {
        out_at(i)[(column - first) * step] =
            static_cast<Out>(value_at<In>(address_of(strip, row_at(i), column)));
      }
    }
  });
}

// The same for columns first..last of several strips side by side.
template <typename RowAt, typename OutAt>
void convert_strips(const Strip* strips, int first, int last, int count, RowAt row_at, OutAt out_at,
                    int64_t step) {
  for (int start = 0; start < last; start += strips++->columns) {
    const int from = std::max(first, start);
    const int to = std::min(last, start + strips->columns);
    if (from >= to) continue;
    const int64_t offset = (from - first) * step;
    convert_strip(
        *strips, from - start, to - start, count, row_at, [=](int i) { return out_at(i) + offset; },
        step);
  }
}

}  // namespace nearmean
