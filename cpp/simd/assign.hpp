// Rows in lanes against all centres: screened in float32, with near ties settled exactly.
#pragma once

#include "simd/pack.hpp"
#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

template <Form F, int Items, typename Visit>
NEARMEAN_INLINE void visit_tile(const ScreenView& screen, const float* panel, int first,
                                Visit& visit) {
  const Geometry& geometry = screen.geometry;
  Floats costs[Items][2];
  NEARMEAN_UNROLL
  for (int b = 0; b < Items; ++b) costs[b][0] = costs[b][1] = splat(screen.bias[first + b]);
  const InterleavedItems items{screen.tiles + int64_t{first} * (geometry.dims + geometry.words)};
  add_tile<F>(geometry, screen.frame.cost_unit, panel, items, costs);
  NEARMEAN_UNROLL
  for (int half = 0; half < 2; ++half) {
    NEARMEAN_UNROLL
    for (int b = 0; b < Items; ++b) visit(first + b, half, costs[b][half]);
  }
}

// Calls visit(position, half of the panel, screened costs) for every centre, and some padding.
template <Form F, typename Visit>
NEARMEAN_INLINE void sweep_centers(const ScreenView& screen, const float* panel, Visit visit) {
  const int count = screen.centers.count;
  int first = 0;
  for (; count - first > 4; first += kTileItems) {
    visit_tile<F, kTileItems>(screen, panel, first, visit);
  }
  if (first < count) visit_tile<F, 4>(screen, panel, first, visit);
}

NEARMEAN_INLINE bool can_screen(const ScreenView& screen, const Rows& rows) {
  return screen.usable && (!rows.single || screen.frame.shift32 != nullptr);
}

NEARMEAN_INLINE void set_label(Assignment& out, int row, int label) {
  if (out.moves != nullptr) {
    out.moves[out.moved] = {row, out.labels[row]};
    out.moved += static_cast<int>(out.labels[row] != label);
  }
  out.labels[row] = label;
}

// For a row that the screen cannot take. Its bounds prove nothing, so it comes back every pass.
NEARMEAN_OUTLINE bool assign_unscreened(const ScreenView& screen, const Rows& rows, int row,
                                        Assignment& out) {
  const int label = nearest(screen.geometry, rows, row, screen.centers);
  if (label < 0) return false;
  set_label(out, row, label);
  if (out.upper != nullptr) {
    out.upper[row] = kInfinity;
    for (int group = 0; group < out.groups; ++group) out.lower[group * out.stride + row] = 0;
  }
  return true;
}

struct TopTwo {
  Floats best = splat(kInfinity);
  Floats second = splat(kInfinity);
  Ints position = {};

  NEARMEAN_INLINE void offer(Floats cost, int at) {
    position = cost < best ? splat(at) : position;
    second = lesser(second, greater(best, cost));
    best = lesser(best, cost);
  }
};

// Half of a panel after the sweep: kLanes rows, and their costs as [position][kPanel].
template <Form F>
struct SweptRows {
  const ScreenView& screen;
  const Rows& rows;
  const int32_t* index;
  int count;
  float* costs;
  Interval<F> interval;

  // Rescores the centres that could be nearest. Returns the winner's position, or -1.
  NEARMEAN_OUTLINE int settle(int lane, float upper) const {
    const float limit = F == Form::absolute ? upper : upper * upper * (1 + interval.margin);
    const float below = interval.below[lane];
    Nearest winner;
    for (int position = 0; position < screen.centers.count; ++position) {
      if ((costs[int64_t{position} * kPanel + lane] + below) * (1 - interval.margin) > limit) continue;
      const int center = screen.center_at[position];
      winner.offer(exact_cost(screen.geometry, rows, index[lane], screen.centers, center), center);
    }
    return winner.center < 0 ? -1 : screen.position_of[winner.center];
  }

  NEARMEAN_INLINE void scatter(float* to, Floats values) const {
    if (index[kLanes - 1] - index[0] == kLanes - 1 && count == kLanes) return store(to + index[0], values);
    for (int lane = 0; lane < count; ++lane) to[index[lane]] = values[lane];
  }

  void write_group_bounds(const int32_t* positions, Assignment& out) const {
    for (int lane = 0; lane < count; ++lane) {
      costs[int64_t{positions[lane]} * kPanel + lane] = kInfinity;
    }
    for (int group = 0; group < out.groups; ++group) {
      const int last = lesser((group + 1) * out.group_size, screen.centers.count);
      Floats least = splat(kInfinity);
      for (int64_t position = group * out.group_size; position < last; ++position) {
        least = lesser(least, load(costs + position * kPanel));
      }
      scatter(out.lower + group * out.stride, interval.lower(least));
    }
  }

  NEARMEAN_INLINE bool finish(TopTwo top, Floats norms, Assignment& out) const {
    const uint32_t present = first_bits(count);
    const uint32_t outside = ~lane_bits(norms < kLargestNorm) & present;
    Floats upper = interval.upper(top.best);
    Floats lower = interval.lower(top.second);
    int32_t positions[kLanes];
    store(positions, top.position);

    const uint32_t close = screen.lossless ? 0 : ~lane_bits(upper < lower) & present & ~outside;
    for (uint32_t left = close; left != 0; left &= left - 1) {
      const int lane = __builtin_ctz(left);
      positions[lane] = settle(lane, upper[lane]);
      if (positions[lane] < 0) return false;
      lower[lane] = interval.lower(top.best)[lane];
    }
    if (out.upper != nullptr) {
      scatter(out.upper, upper);
      if (out.groups == 1) scatter(out.lower, lower);
      else write_group_bounds(positions, out);
    }
    Assignment local = out;  // keeps the count of moves in a register
    for (int lane = 0; lane < count; ++lane) {
      if (__builtin_expect((outside >> lane & 1) == 0, 1)) {
        set_label(local, index[lane], screen.center_at[positions[lane]]);
        continue;
      }
      out.moved = local.moved;
      if (!assign_unscreened(screen, rows, index[lane], out)) return false;
      local.moved = out.moved;
    }
    out.moved = local.moved;
    return true;
  }
};

template <Form F>
bool assign_screened(const ScreenView& view, const Rows& rows, Assignment& out, float* scratch) {
  const ScreenView screen = view;
  Panel panel{scratch};
  float* const costs = scratch + padded_width(screen.geometry) * kPanel;
  for (int first = 0; first < rows.count; first += kPanel) {
    panel.pack(view, rows, first);
    TopTwo top[2];
    sweep_centers<F>(screen, scratch, [&](int position, int half, Floats cost) NEARMEAN_LAMBDA {
      store(costs + int64_t{position} * kPanel + half * kLanes, cost);
      top[half].offer(cost, position);
    });
    const TopTwo swept[2] = {top[0], top[1]};
    for (int half = 0; half < 2 && half * kLanes < panel.count; ++half) {
      const int offset = half * kLanes;
      const SweptRows<F> lanes{view,           rows,
                               panel.index + offset, lesser(kLanes, panel.count - offset),
                               costs + offset, {screen.frame, panel.norms[half]}};
      if (!lanes.finish(swept[half], panel.norms[half], out)) return false;
    }
  }
  return true;
}

bool assign(const ScreenView& screen, const Rows& rows, Assignment& out, float* scratch) {
  constexpr int kFewestRows = 3;  // fewer leave too many lanes empty; bounds repay the waste
  if (can_screen(screen, rows) && (rows.count >= kFewestRows || out.upper != nullptr)) {
    return with_form(screen.frame.form, [&](auto tag) {
      return assign_screened<decltype(tag)::kForm>(screen, rows, out, scratch);
    });
  }
  for (int i = 0; i < rows.count; ++i) {
    if (!assign_unscreened(screen, rows, rows.index[i], out)) return false;
  }
  return true;
}

}  // namespace
}  // namespace nearmean::simd
