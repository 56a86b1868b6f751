// The screen for a row that comes alone, and would leave the lanes of a panel empty.
#pragma once

#include "simd/lines.hpp"
#include "simd/pack.hpp"

namespace nearmean::simd {
namespace {

constexpr int kMostLoneWidth = 4200;  // the packed row lies on the stack

// Writes the screened costs of `count` positions from `first`, and pads them to whole vectors.
template <Form F>
NEARMEAN_OUTLINE void screen_row(const ScreenView& screen, const float* row, int first, int count,
                                 float* costs) {
  const int64_t width = screen.frame.slots + screen.geometry.words;
  for (int start = first; start < first + count; start += kLanes, costs += kLanes) {
    const int size = lesser(kLanes, first + count - start);
    Floats found[1][1];
    if (width <= most_panel_width(F)) {
      fill_tile<F>(
          screen.geometry, screen.frame, screen.panels + start * width, ListedItems<float>{&row},
          [&](int, int) NEARMEAN_LAMBDA { return load(screen.bias + start); }, found);
    } else {
      LineCosts<F> lines(screen);
      for (int lane = 0; lane < size; ++lane) lines.set(lane, row, row, start + lane);
      found[0][0] = lines.costs(size);
    }
    store(costs, lane_numbers() < size ? found[0][0] : splat(kInfinity));
  }
}

// Centres are screened in runs that fit the stack. A lone candidate needs no exact cost.
template <Form F>
int nearest_packed(const ScreenView& screen, const Rows& rows, int row, const float* packed,
                   float norm) {
  constexpr int kRun = 1024;
  const Interval<F> interval(screen.frame, splat(norm));
  float costs[kRun];
  float upper = kInfinity;
  Shortlist shortlist(screen, rows, row);
  for (int first = 0; first < screen.centers.count; first += kRun) {
    const int count = lesser(kRun, screen.centers.count - first);
    screen_row<F>(screen, packed, first, count, costs);
    Floats least = load(costs);
    for (int i = kLanes; i < count; i += kLanes) least = lesser(least, load(costs + i));
    upper = lesser(upper, interval.upper(least_lane(least))[0]);
    for (int i = 0; i < count; i += kLanes) {
      const uint32_t close = lane_bits(load(costs + i) <= interval.most_screened(splat(upper)));
      for_each_bit(close, [&](int lane) { shortlist.add(screen.center_at[first + i + lane]); });
    }
  }
  return shortlist.sole() >= 0 ? shortlist.sole() : shortlist.nearest().center;
}

NEARMEAN_OUTLINE int nearest_by_screen(const ScreenView& screen, const Rows& rows, int row) {
  alignas(64) float packed[kMostLoneWidth];
  const int32_t index = 0;
  Rows alone = rows;
  alone.values = static_cast<const char*>(rows.values) + row * rows.stride * (rows.single ? 4 : 8);
  alone.words = rows.words + int64_t{row} * screen.geometry.words;
  alone.index = &index;
  alone.count = 1;
  pack_block(screen, alone, packed, packed);
  const float norm = packed[packed_width(screen.geometry, screen.frame) - 1];
  if (!(norm < kLargestNorm)) return nearest(screen.geometry, rows, row, screen.centers);
  return with_form(screen.frame.form, [&](auto tag) {
    return nearest_packed<decltype(tag)::kForm>(screen, rows, row, packed, norm);
  });
}

NEARMEAN_INLINE bool can_screen(const ScreenView& screen, const Rows& rows) {
  return screen.usable && (!rows.single || screen.frame.shift32 != nullptr);
}

int label_one(const ScreenView& given, const Rows& rows, int row) {
  const ScreenView& screen = given.lone == nullptr ? given : *given.lone;
  const int64_t width = padded_width(screen.geometry);
  const int64_t saved = int64_t{screen.centers.count - 4} * (screen.geometry.dims + 24);
  return saved > 900 && width <= kMostLoneWidth && can_screen(screen, rows)
             ? nearest_by_screen(screen, rows, row)
             : nearest(screen.geometry, rows, row, screen.centers);
}

// For a row of a block that no panel has settled. False if it has no finite cost.
NEARMEAN_INLINE bool label_alone(const ScreenView& screen, const Rows& rows, int row,
                                 int32_t* labels) {
  stage_values(screen.geometry, rows, row);
  labels[row] = label_one(screen, rows, row);
  return labels[row] >= 0;
}

}  // namespace
}  // namespace nearmean::simd
