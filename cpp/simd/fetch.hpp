// Rows picked by bounds are scattered, so the processor cannot guess which one comes next.
#pragma once

#include "simd/scope.hpp"
#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

class RowFetcher {
 public:
  static constexpr int kMostBytes = 256;  // a longer burst would stall

  NEARMEAN_INLINE RowFetcher(const Rows& rows, int dims)
      : RowFetcher(rows, rows.values, rows.stride, dims, rows.single ? 4 : 8) {}
  // Fetches the packed rows, if there are any.
  NEARMEAN_INLINE RowFetcher(const ScreenView& screen, const Rows& rows)
      : RowFetcher(rows, screen.geometry.dims) {
    const int64_t width = packed_width(screen.geometry, screen.frame);
    if (are_columns(rows)) bytes_ = 1;
    if (are_packed(rows)) *this = RowFetcher(rows, rows.packed, width, width, 4);
  }

  [[nodiscard]] NEARMEAN_INLINE const char* start(int i) const {
    return values_ + index_[lesser(i, count_ - 1)] * stride_;
  }
  [[nodiscard]] NEARMEAN_INLINE int64_t bytes() const { return bytes_; }

  // Fetches the start of each row.
  NEARMEAN_INLINE void fetch(int first, int count) const {
    // Short rows share lines, and the processor follows the shortest by itself.
    if (bytes_ <= 16) return;
    if (bytes_ < 32) return __builtin_prefetch(start(first + 4 * count));
    const int64_t last_byte = lesser<int64_t>(bytes_, kMostBytes) - 1;
    for (int i = first; i < lesser(first + count, count_); ++i) {
      const char* row = values_ + index_[i] * stride_;
      for (int offset = 0; offset < last_byte; offset += 64) __builtin_prefetch(row + offset);
      __builtin_prefetch(row + last_byte);
    }
  }

  // A loop over row i fetches the same places of a later row as it goes. This starts on that row.
  template <typename T>
  [[nodiscard]] NEARMEAN_INLINE const T* ahead_of(int i) const {
    const char* row = start(i + lead_);
    __builtin_prefetch(row + bytes_ - 1);
    return reinterpret_cast<const T*>(row);
  }
  // Fetches the rows that no loop will.
  NEARMEAN_INLINE void begin() const { fetch(0, lead_); }

 private:
  NEARMEAN_INLINE RowFetcher(const Rows& rows, const void* values, int64_t stride, int64_t width,
                             int size)
      : values_(static_cast<const char*>(values)),
        index_(rows.index),
        stride_(stride * size),
        bytes_(greater<int64_t>(1, width * size)),
        count_(rows.count),
        lead_(2 + 8192 / static_cast<int>(lesser<int64_t>(bytes_, 8192) + 96)) {}

  const char* values_;
  const int32_t* index_;
  int64_t stride_;
  int64_t bytes_;
  int count_;
  int lead_;
};

// Brings in the next panel's rows, if they are long, a few lines at a time while this one is swept.
class PanelFetcher {
 public:
  NEARMEAN_INLINE PanelFetcher(const ScreenView& screen, const Rows& rows, int first)
      : rows_(screen, rows),
        next_(lesser(first, rows.count)),
        end_(rows_.bytes() <= RowFetcher::kMostBytes ? next_ : lesser(first + kPanel, rows.count)) {
    if (next_ == end_) return;
    const int64_t tiles = (screen.centers.count + kTileItems - 1) / kTileItems;
    terms_ = greater<int64_t>(
        4, screen.frame.slots * tiles * kLines * 64 / (kPanel * (rows_.bytes() + kLines * 32)));
  }

  NEARMEAN_INLINE int64_t advance() {
    if (next_ == end_) return INT32_MAX;
    const char* start = rows_.start(next_) + offset_;
    NEARMEAN_UNROLL
    for (int line = 0; line < kLines; ++line) __builtin_prefetch(start + 64 * line, 0, 2);
    offset_ += 64 * kLines;
    if (offset_ >= rows_.bytes()) {
      offset_ = 0;
      ++next_;
    }
    return terms_;
  }

 private:
  static constexpr int kLines = 8;

  const RowFetcher rows_;
  int next_;
  const int end_;
  int64_t terms_ = 0;
  int64_t offset_ = 0;
};

}  // namespace
}  // namespace nearmean::simd
