// A panel of rows against all centres: screened in float32, with near ties settled exactly.
#pragma once

#include "simd/leasts.hpp"
#include "simd/pack.hpp"

namespace nearmean::simd {
namespace {

template <Form F, int Items>
NEARMEAN_INLINE void sweep_tile(const ScreenView& screen, const float* panel, int64_t first,
                                float* costs, PanelFetcher& fetcher) {
  const float* bias = screen.bias + first;
  fill_tile<F>(
      screen.geometry, screen.frame, panel,
      InterleavedItems{screen.tiles + first * (screen.frame.slots + screen.geometry.words)},
      [=](int item, int) NEARMEAN_LAMBDA { return splat(bias[item]); },
      *reinterpret_cast<Floats(*)[Items][2]>(costs + first * kPanel), fetcher);
}

// Writes the screened costs of a panel as [position][kPanel], and some infinite padding.
template <Form F>
NEARMEAN_OUTLINE void sweep_centers(const ScreenView& screen, const float* panel,
                                    float* __restrict costs, const Rows& rows, int next_row) {
  PanelFetcher fetcher(screen, rows, next_row);
  const int count = screen.centers.count;
  int first = 0;
  for (; count - first > 4; first += kTileItems)
    sweep_tile<F, kTileItems>(screen, panel, first, costs, fetcher);
  if (count - first > 2)
    sweep_tile<F, 4>(screen, panel, first, costs, fetcher);
  else if (first < count)
    sweep_tile<F, 2>(screen, panel, first, costs, fetcher);
}

// Half of a panel after the sweep: kLanes rows, and their costs.
template <Form F>
struct SweptRows {
  const ScreenView& screen;
  const Rows& rows;
  const int32_t* index;
  int count;
  float* costs;
  int entries;  // of each row: a cost for each centre, or the least of each tile
  Interval<F> interval;

  struct Settled {
    int position;  // -1: no finite cost
    float upper;
    float lower;
  };

  [[nodiscard]] NEARMEAN_INLINE bool by_tiles() const { return entries < screen.centers.count; }

  // Rescores exactly the centres that could be nearest.
  NEARMEAN_OUTLINE Settled settle(int lane, float upper) const {
    const float limit = interval.most_screened(splat(upper))[lane];
    stage_values(screen.geometry, rows, index[lane]);
    Shortlist shortlist(screen, rows, index[lane]);
    Floats others = splat(kInfinity);
    const int count = entries;
    const int span = by_tiles() ? kTileItems : 1;
    for (int first = 0; first < count; first += kLanes) {
      const Floats found = vector_of<float>([&](int i) NEARMEAN_LAMBDA {
        return costs[int64_t{lesser(first + i, count - 1)} * kPanel + lane];
      });
      const Ints beyond = found > limit;
      others = lesser(others, beyond ? found : splat(kInfinity));
      for_each_bit(~lane_bits(beyond) & first_bits(lesser(kLanes, count - first)),
                   [&](int i) NEARMEAN_LAMBDA {
                     const int start = (first + i) * span;
                     const int end = lesser(start + span, screen.centers.count);
                     for (int position = start; position < end; ++position)
                       shortlist.add(screen.center_at[position]);
                   });
    }
    const Nearest winner = shortlist.nearest();
    return {winner.center < 0 ? -1 : screen.position_of[winner.center],
            exact_radius(screen.frame, winner.cost, true),
            lesser(exact_radius(screen.frame, winner.second, false),
                   interval.lower(least_lane(others))[lane])};
  }

  [[nodiscard]] NEARMEAN_INLINE bool adjacent() const {
    return index[kLanes - 1] - index[0] == kLanes - 1 && count == kLanes;
  }

  template <typename T>
  NEARMEAN_INLINE void scatter(T* to, Vec<T> values) const {
    if (adjacent()) return store(to + index[0], values);
    simd::scatter(to, index, values);
  }

  NEARMEAN_OUTLINE void write_group_bounds(Ints positions, Floats least_bound,
                                           const Assignment& out) const {
    for (int lane = 0; lane < count; ++lane)
      costs[int64_t{positions[lane]} * kPanel + lane] = kInfinity;
    const SweptRows self = *this;
    const bool adjacent = self.adjacent();
    const int64_t centers = screen.centers.count;
    const int64_t size = out.group_size;
    const int64_t stride = out.stride;
    float* lower = out.lower + (adjacent ? index[0] : 0);
    for (int64_t start = 0; start < centers; start += size, lower += stride) {
      Floats least = load(self.costs + start * kPanel);
      for (int64_t position = start + 1; position < lesser(start + size, centers); ++position)
        least = lesser(least, load(self.costs + position * kPanel));
      const Floats bound = greater(self.interval.lower(least), least_bound);
      adjacent ? store(lower, bound) : simd::scatter(lower, self.index, bound);
    }
  }

  [[nodiscard]] NEARMEAN_INLINE Ranking rank(const float* lanes) const {
    const Ranking top = find_top_two<F>(costs, entries);
    if (!by_tiles()) return top;
    const Ranking within = open_tiles(screen, lanes, top.position);
    return {within.best, lesser(top.second, within.second), within.position};
  }

  NEARMEAN_INLINE bool finish(Ranking top, const Assignment& out) const {
    const uint32_t present = first_bits(count);
    const uint32_t outside = ~lane_bits(interval.norms < kLargestNorm) & present;
    const uint32_t close = screen.lossless ? 0 : interval.in_doubt(top.best, top.second, present);
    if (!keeps_bounds(out) && !screen.reordered && (close | outside) == 0) {
      scatter(out.labels, top.position);
      return true;
    }
    Floats upper = interval.upper(top.best);
    Floats lower = interval.lower(top.second);
    Ints positions = top.position;
    for (uint32_t left = close | outside; left != 0; left &= left - 1) {
      const int lane = __builtin_ctz(left);
      const Settled settled =
          (outside >> lane & 1) == 0 ? settle(lane, upper[lane]) : unscreened(lane);
      if (settled.position < 0) return false;
      const Ints here = lane_numbers() == lane;
      positions = here ? splat(settled.position) : positions;
      upper = here ? splat(settled.upper) : upper;
      lower = here ? splat(settled.lower) : lower;
    }
    if (keeps_bounds(out)) {
      scatter(out.upper, upper);
      if (out.groups == 1)
        scatter(out.lower, lower);
      else
        write_group_bounds(positions, lower, out);
    }
    Ints labels = positions;
    for (int lane = 0; screen.reordered && lane < count; ++lane)
      labels[lane] = screen.center_at[positions[lane]];
    scatter(out.labels, labels);
    return true;
  }

  // The screened costs of a row outside the frame mean nothing, and must give no bound.
  NEARMEAN_OUTLINE Settled unscreened(int lane) const {
    for (int64_t position = 0; position < entries; ++position)
      costs[position * kPanel + lane] = -kInfinity;
    stage_values(screen.geometry, rows, index[lane]);
    const int center = nearest(screen.geometry, rows, index[lane], screen.centers);
    return {center < 0 ? -1 : screen.position_of[center], kInfinity, 0};
  }
};

NEARMEAN_INLINE void pad_costs(float* costs, int64_t entries) {
  for (int i = 0; i < 2 * kGridColumns; ++i)
    store(costs + entries * kPanel + i * kLanes, splat(kInfinity));
}

// What the errors of these rows grow with. A direction whose squares vanish is scored exactly, as
// is one that is too long.
template <Form F>
NEARMEAN_INLINE Floats reach_of(const ScreenView& screen, Floats norms) {
  if (!is_product(F) || screen.frame.reach == 0) return norms;
  return norms > 0x1p-60F ? square_root(norms) * screen.frame.reach : splat(kInfinity);
}

// The costs are ranked here, unless `tops` has that done for both halves.
template <Form F>
NEARMEAN_INLINE bool finish_half(const ScreenView& screen, const Rows& rows, const Panel& panel,
                                 int half, float* costs, int entries, const Assignment& out,
                                 const Ranking* tops = nullptr) {
  const int offset = half * kLanes;
  const Floats norms = reach_of<F>(screen, panel.norms[half]);
  const SweptRows<F> lanes{
      screen,         rows,    panel.index + offset, lesser(kLanes, panel.count - offset),
      costs + offset, entries, {screen.frame, norms}};
  return lanes.finish(tops != nullptr ? tops[half] : lanes.rank(panel.values + offset), out);
}

}  // namespace
}  // namespace nearmean::simd
