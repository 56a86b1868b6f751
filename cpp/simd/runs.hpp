// Labels among many centres of few features, where ranking the costs would take as long as
// computing them. Only the least cost of each run of centres is ranked.
#pragma once

#include "simd/one_row.hpp"
#include "simd/top_two.hpp"

namespace nearmean::simd {
namespace {

constexpr int kRunCenters = kRunVectors * kLanes;
static_assert(kRunCenters % kTileItems == 0);

NEARMEAN_INLINE bool runs_pay(const ScreenView& screen) {
  const int dims = screen.geometry.dims;
  return screen.geometry.words == 0 && dims <= most_panel_width(Form::dot) &&
         screen.centers.count >= 160 + 16 * dims;
}

template <Form F>
NEARMEAN_OUTLINE void rank_runs(const ScreenView& screen, const float* panel,
                                TopTwo<F> (&runs)[2]) {
  const Geometry numbers{};
  const FrameView frame = screen.frame;
  const int count = screen.centers.count;
  for (int start = 0; start < count; start += kRunCenters) {
    Floats least[2] = {splat(kInfinity), splat(kInfinity)};
    for (int first = start; first < lesser(start + kRunCenters, count); first += kTileItems) {
      Floats costs[kTileItems][2];
      fill_tile<F>(
          numbers, frame, panel, InterleavedItems{screen.tiles + int64_t{first} * frame.slots},
          [&](int item, int) NEARMEAN_LAMBDA { return splat(screen.bias[first + item]); }, costs);
      NEARMEAN_UNROLL
      for (int i = 0; i < 2 * kTileItems; ++i)
        least[i % 2] = cheaper<F>(least[i % 2], costs[i / 2][i % 2]);
    }
    for (int half = 0; half < 2; ++half) runs[half].offer(least[half], start);
  }
}

// The positions of a run that one row of the panel screens at `limit` or less.
template <Form F>
NEARMEAN_INLINE uint64_t close_in_run(const ScreenView& screen, const float* lane, int start,
                                      float limit) {
  uint64_t close = 0;
  NEARMEAN_UNROLL
  for (int v = 0; v < kRunVectors; ++v) {
    const int first = start + v * kLanes;
    Floats costs[1][1];
    fill_tile<F>(
        Geometry{}, screen.frame, screen.panels + int64_t{first} * screen.frame.slots,
        PanelItem{lane}, [&](int, int) NEARMEAN_LAMBDA { return load(screen.bias + first); },
        costs);
    close |= uint64_t{lane_bits(costs[0][0] <= limit)} << v * kLanes;
  }
  return close;
}

template <Form F>
NEARMEAN_OUTLINE bool label_by_runs(const ScreenView& screen, const Rows& rows, const Panel& panel,
                                    int32_t* labels) {
  TopTwo<F> runs[2];
  rank_runs<F>(screen, panel.values, runs);
  for (int half = 0; half < 2; ++half) {
    const Interval<F> interval(screen.frame, panel.norms[half]);
    const Floats limits = interval.most_screened(interval.upper(runs[half].best));
    const Ints alone = (runs[half].second > limits) & (panel.norms[half] < kLargestNorm);
    for (int lane = 0; lane < lesser(kLanes, panel.count - half * kLanes); ++lane) {
      const int start = runs[half].position[lane];
      const int row = panel.index[half * kLanes + lane];
      const uint64_t close =
          close_in_run<F>(screen, panel.values + half * kLanes + lane, start, limits[lane]);
      if (alone[lane] != 0 && close != 0 && (close & (close - 1)) == 0) {
        labels[row] = screen.center_at[start + __builtin_ctzll(close)];
        continue;
      }
      stage_values(screen.geometry, rows, row);
      labels[row] = label_one(screen, rows, row);
      if (labels[row] < 0) return false;
    }
  }
  return true;
}

}  // namespace
}  // namespace nearmean::simd
