// Labels among many centres of up to eight features. Runs of centres are the leaves of a k-d tree,
// and a row meets only those whose boxes are near.
#pragma once

#include "simd/one_row.hpp"
#include "simd/top_two.hpp"

namespace nearmean::simd {
namespace {

constexpr int kRunCenters = kRunVectors * kLanes;

// The screened costs of one row of a panel at a run.
template <Form F>
NEARMEAN_INLINE void screen_run(const ScreenView& screen, const float* lane, int start,
                                Floats (&costs)[kRunVectors]) {
  NEARMEAN_UNROLL
  for (int v = 0; v < kRunVectors; ++v) {
    const int first = start + v * kLanes;
    Floats found[1][1];
    fill_tile<F>(
        Geometry{}, screen.frame, screen.panels + int64_t{first} * screen.frame.slots,
        PanelItem{lane}, [&](int, int) NEARMEAN_LAMBDA { return load(screen.bias + first); },
        found);
    costs[v] = found[0][0];
  }
}

// The positions of a run that one row of the panel screens at `limit` or less.
template <Form F>
NEARMEAN_INLINE uint64_t close_in_run(const ScreenView& screen, const float* lane, int start,
                                      float limit) {
  Floats costs[kRunVectors];
  screen_run<F>(screen, lane, start, costs);
  uint64_t close = 0;
  NEARMEAN_UNROLL
  for (int v = 0; v < kRunVectors; ++v)
    close |= uint64_t{lane_bits(costs[v] <= limit)} << v * kLanes;
  return close;
}

// The two runs of least cost for half of a panel, of those whose boxes are near enough to matter.
// Rounding is monotonic, so a box screens no higher than any of its centres.
template <Form F>
NEARMEAN_OUTLINE Ranking rank_near_runs(const ScreenView& screen, const float* lanes, Floats norms,
                                        float* __restrict bounds) {
  const int dims = screen.frame.slots;
  const int runs = (screen.centers.count + kRunCenters - 1) / kRunCenters;
  TopTwo<F> boxes;
  const float* box = screen.boxes;
  for (int run = 0; run < runs; ++run) {
    Floats bound{};
    for (int64_t j = 0; j < dims; ++j, box += 2) {
      const Floats value = load(lanes + j * kPanel);
      bound = add_term<F>(bound, value, lesser(greater(value, splat(box[0])), splat(box[1])));
    }
    store(bounds + run * kLanes, bound);
    boxes.offer(bound, run * kRunCenters);
  }
  const auto least_in = [&](int lane, int start) NEARMEAN_LAMBDA {
    Floats costs[kRunVectors];
    screen_run<F>(screen, lanes + lane, start, costs);
    return lesser(lesser(costs[0], costs[1]), costs[2]);
  };
  Floats nearest[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) nearest[lane] = least_in(lane, boxes.position[lane]);
  TopTwo<F> ranked{
      {reduce_each(nearest, [](Floats a, Floats b) NEARMEAN_LAMBDA { return lesser(a, b); }),
       splat(kInfinity), boxes.position}};
  const Interval<F> interval(screen.frame, norms);
  const Floats limits = interval.most_screened(interval.upper(ranked.best));

  // Listed first, since a branch for each box could not be foreseen.
  constexpr int kRunsAtOnce = 64;
  for (int first = 0; first < runs; first += kRunsAtOnce) {
    int32_t pairs[kRunsAtOnce * kLanes + 8];
    int size = 0;
    for (int run = first; run < lesser(first + kRunsAtOnce, runs); ++run) {
      const Ints near =
          (load(bounds + run * kLanes) <= limits) & (boxes.position != run * kRunCenters);
      size = append_lanes(lane_bits(near), run * kLanes, pairs, size);
    }
    for (int i = 0; i < size; ++i) {
      const int lane = pairs[i] & (kLanes - 1);
      const int start = pairs[i] / kLanes * kRunCenters;
      ranked.offer(lane_numbers() == lane ? least_lane(least_in(lane, start)) : splat(kInfinity),
                   start);
    }
  }
  return ranked;
}

template <Form F>
NEARMEAN_OUTLINE bool label_by_boxes(const ScreenView& screen, const Rows& rows, const Panel& panel,
                                     int32_t* labels, float* scratch) {
  for (int half = 0; half < 2; ++half) {
    const Ranking runs =
        rank_near_runs<F>(screen, panel.values + half * kLanes, panel.norms[half], scratch);
    const Interval<F> interval(screen.frame, panel.norms[half]);
    const Floats limits = interval.most_screened(interval.upper(runs.best));
    const Ints alone = (runs.second > limits) & (panel.norms[half] < kLargestNorm);
    for (int lane = 0; lane < lesser(kLanes, panel.count - half * kLanes); ++lane) {
      const int start = runs.position[lane];
      const int row = panel.index[half * kLanes + lane];
      const uint64_t close =
          close_in_run<F>(screen, panel.values + half * kLanes + lane, start, limits[lane]);
      if (alone[lane] != 0 && close != 0 && (close & (close - 1)) == 0) {
        labels[row] = screen.center_at[start + __builtin_ctzll(close)];
      } else if (!label_alone(screen, rows, row, labels)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace
}  // namespace nearmean::simd
