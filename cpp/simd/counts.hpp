// Categories of one byte each: counts of their values, and labels for rows of a few of them.
#pragma once

#include "simd/tile.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

void count_bytes(uint32_t* words, int count, int values, uint32_t* found) {
  store(words + count, splat(~0U));
  for (int first = 0; first < values; first += kLanes) {
    Ints tallies[kLanes] = {};
    for (int i = 0; i < count; i += kLanes) {
      const Bytes bytes = (Bytes)load(words + i) - static_cast<uint8_t>(first);
      NEARMEAN_UNROLL
      for (int value = 0; value < kLanes; ++value)
        tallies[value] =
            (Ints)((Vec<int8_t>)tallies[value] - (bytes == static_cast<uint8_t>(value)));
    }
    store(found + first, (Words)sum_each(tallies));
  }
}

// A key's top byte counts the matches, and the rest falls with the centre's number.
template <int Width = 4>
NEARMEAN_INLINE void label_lanes(const ScreenView& screen, const uint32_t* rows, int32_t* labels) {
  if constexpr (Width > 1) {
    if (screen.geometry.words < Width) return label_lanes<Width - 1>(screen, rows, labels);
  }
  constexpr int32_t kLastCenter = 0xFFFFFF;
  Words fields[4];
  transpose_adjacent<Width>(rows, Width, fields);
  const CenterView centers = screen.centers;
  Ints best{};
  for (int center = 0; center < centers.count; ++center) {
    Words matches{};
    NEARMEAN_UNROLL
    for (int w = 0; w < Width; ++w)
      matches = tally<8>(matches, fields[w], splat(centers.words[center * Width + w]));
    best = greater(best, tallied<8>(matches) << 24 | (kLastCenter - center));
  }
  store(labels, ~best & kLastCenter);
}

// Labels rows of up to 16 categories, all of one weight, where no bounds are kept. Returns false if
// the rows are of another kind.
NEARMEAN_OUTLINE bool label_short_rows(const ScreenView& screen, const Rows& rows,
                                       const Assignment& out) {
  const Geometry& geometry = screen.geometry;
  if (!screen.lossless || geometry.words > 4 || geometry.run_count > 1 ||
      geometry.runs[0].bits != 8 || out.upper != nullptr || rows.count < kLanes ||
      rows.index[rows.count - 1] != rows.count - 1) {
    return false;
  }
  for (int start = 0; start < rows.count; start += kLanes) {
    const int64_t first = lesser(start, rows.count - kLanes);
    label_lanes(screen, rows.words + first * geometry.words, out.labels + first);
  }
  return true;
}

}  // namespace
}  // namespace nearmean::simd
