// Distance bounds over groups of centres: Ding et al., "Yinyang K-Means" (2015), without its
// per-centre filter. One group gives Hamerly's method, and groups of one give Elkan's.
#pragma once

#include "simd/assign.hpp"

namespace nearmean::simd {
namespace {

// Each update rounds outwards by more than float32 can round inwards.
constexpr float kGrow = 1 + 0x1p-22F;
constexpr float kShrink = 1 - 0x1p-22F;

int stale_rows(const Drift& drift, int count, Assignment& block, int32_t* stale) {
  const Assignment bounds = block;
  int size = 0;
  for (int first = 0; first < count; first += kLanes) {
    const int32_t* labels = bounds.labels + first;
    const Floats upper = (load(bounds.upper + first) + gather(drift.by_center, labels)) * kGrow;
    store(bounds.upper + first, upper);
    Floats least = splat(kInfinity);
    for (int group = 0; group < bounds.groups; ++group) {
      float* at = bounds.lower + group * bounds.stride + first;
      const Floats step =
          bounds.groups == 1 ? gather(drift.by_rivals, labels) : splat(drift.by_group[group]);
      const Floats lower = greater((load(at) - step) * kShrink, Floats{});
      store(at, lower);
      least = lesser(least, lower);
    }
    size = append_lanes(~lane_bits(upper < least) & first_bits(lesser(kLanes, count - first)),
                        first, stale, size);
  }
  return size;
}

// Centres in lanes, one group at a time, against the rows whose bound on that group fails.
template <Form F>
class GroupSearch {
 public:
  GroupSearch(const ScreenView& screen, const Rows& rows, Assignment& out, float* scratch)
      : screen_(screen),
        rows_(rows),
        out_(out),
        width_(padded_width(screen.geometry)),
        span_(rows.index[rows.count - 1] + 1) {
    const int64_t size = out.stride + kMaxPanel;
    norm_ = scratch;
    best_ = scratch + size;
    limit_ = scratch + 2 * size;
    position_ = reinterpret_cast<int32_t*>(scratch + 3 * size);
    slot_ = position_ + size;
    list_ = slot_ + size;
    packed_ = scratch + 8 * size;
    costs_ = packed_ + width_ * size;
  }

  bool run() {
    if (!tighten()) return false;
    for (int group = 0; group < out_.groups; ++group) {
      const int size = list_failures(group);
      for (int first = 0; first < size; first += kChunk) {
        search(group, list_ + first, lesser(kChunk, size - first));
      }
    }
    return finish();
  }

 private:
  static constexpr int kTileRows = 8;
  static constexpr int kChunk = kLanes > kTileRows ? kLanes : kTileRows;

  float& lower(int group, int row) const { return out_.lower[group * out_.stride + row]; }
  Interval<F> interval(int row) const { return {screen_.frame, splat(norm_[row])}; }

  // Measures each row against its own centre, and packs it. Only these rows get a limit.
  bool tighten() {
    for (int first = 0; first < span_; first += kLanes) store(limit_ + first, splat(-1.0F));
    for (int i = 0; i < rows_.count; ++i) {
      prefetch_row(rows_, i + 2, screen_.geometry.dims);
      const int row = rows_.index[i];
      const int label = out_.labels[row];
      norm_[row] = pack_row(screen_.geometry, screen_.frame, rows_, row, packed_ + i * width_);
      const double cost = exact_cost(screen_.geometry, rows_, row, screen_.centers, label);
      if (!(norm_[row] < kLargestNorm && cost < __builtin_inf())) {
        if (!assign_unscreened(screen_, rows_, row, out_)) return false;
        continue;
      }
      const auto framed_cost = static_cast<float>(cost * screen_.frame.cost_unit);
      slot_[row] = i;
      position_[row] = screen_.position_of[label];
      best_[row] = F == Form::dot ? framed_cost - norm_[row] : framed_cost;
      limit_[row] = interval(row).upper(splat(best_[row]))[0];
    }
    return true;
  }

  int list_failures(int group) const {
    int size = 0;
    for (int first = 0; first < span_; first += kLanes) {
      const Ints fails = load(&lower(group, first)) <= load(limit_ + first);
      size = append_lanes(lane_bits(fails), first, list_, size);
    }
    for (int i = 0; size > 0 && i < kChunk; ++i) list_[size + i] = list_[size - 1];
    return size;
  }

  NEARMEAN_INLINE void search(int group, const int32_t* list, int count) {
    const Geometry& geometry = screen_.geometry;
    const int start = group * out_.group_size;
    const int stop = lesser(start + out_.group_size, screen_.centers.count);
    Floats least[kChunk];
    for (int offset = 0; offset < kChunk; offset += kTileRows) {
      const float* items[kTileRows];
      NEARMEAN_UNROLL
      for (int i = 0; i < kTileRows; ++i) {
        items[i] = packed_ + slot_[list[offset + i]] * width_;
        least[offset + i] = splat(kInfinity);
      }
      for (int first = start; first < stop && offset < count; first += kLanes) {
        Floats costs[kTileRows][1];
        NEARMEAN_UNROLL
        for (auto& cost : costs) cost[0] = load(screen_.bias + first);
        add_tile<F>(geometry, screen_.frame.cost_unit,
                    screen_.panels + int64_t{first} * (geometry.dims + geometry.words),
                    ListedItems<float>{items}, costs);
        NEARMEAN_UNROLL
        for (int i = 0; i < kTileRows; ++i) {
          const Ints own = lane_numbers() + first == position_[list[offset + i]];
          const Floats rivals = own ? splat(kInfinity) : costs[i][0];
          store(costs_ + int64_t{offset + i} * out_.group_size + (first - start), rivals);
          least[offset + i] = lesser(least[offset + i], rivals);
        }
      }
    }
    for (int offset = 0; offset < count; offset += kLanes) {
      const int32_t* lanes = list + offset;
      const Floats nearest_rival = least_of_each(least + offset);
      const Floats bound = Interval<F>(screen_.frame, gather(norm_, lanes)).lower(nearest_rival);
      float* const bounds = &lower(group, 0);
      NEARMEAN_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        if (offset + lane < count) bounds[lanes[lane]] = bound[lane];
      }
      const uint32_t better = lane_bits(nearest_rival < gather(best_, lanes));
      for_each_bit(better & first_bits(count - offset), [&](int lane) {
        adopt(group, lanes[lane], costs_ + int64_t{offset + lane} * out_.group_size, stop - start);
      });
    }
  }

  // The group holds a nearer centre: it becomes the row's, and the old one becomes a rival.
  NEARMEAN_OUTLINE void adopt(int group, int row, const float* costs, int count) {
    int winner = 0;
    float best = kInfinity;
    float second = kInfinity;
    for (int i = 0; i < count; ++i) {
      winner = costs[i] < best ? i : winner;
      second = lesser(second, greater(best, costs[i]));
      best = lesser(best, costs[i]);
    }
    lower(group, row) = interval(row).lower(splat(second))[0];
    switch_to(row, group * out_.group_size + winner);
    best_[row] = best;
    limit_[row] = interval(row).upper(splat(best))[0];
  }

  void switch_to(int row, int position) {
    float& bound = lower(position_[row] / out_.group_size, row);
    bound = lesser(bound, interval(row).lower(splat(best_[row]))[0]);
    position_[row] = position;
  }

  // A bound that still fails is a near tie, so its group is scored exactly.
  NEARMEAN_OUTLINE void settle(int row) {
    Nearest winner;
    const auto offer = [&](int position) {
      const int center = screen_.center_at[position];
      winner.offer(exact_cost(screen_.geometry, rows_, row, screen_.centers, center), center);
    };
    offer(position_[row]);
    for (int group = 0; group < out_.groups; ++group) {
      if (lower(group, row) > limit_[row]) continue;
      const int stop = lesser((group + 1) * out_.group_size, screen_.centers.count);
      for (int position = group * out_.group_size; position < stop; ++position) offer(position);
    }
    const int position = screen_.position_of[winner.center];
    if (position != position_[row]) switch_to(row, position);
  }

  bool finish() {
    for (int first = 0; first < span_; first += kLanes) {
      const Floats limit = load(limit_ + first);
      const uint32_t searched = lane_bits(limit >= 0);
      if (searched == 0) continue;
      Floats least = splat(kInfinity);
      for (int group = 0; group < out_.groups; ++group) {
        least = lesser(least, load(&lower(group, first)));
      }
      for_each_bit(lane_bits(least <= limit), [&](int lane) { settle(first + lane); });
      for_each_bit(searched, [&](int lane) {
        const int row = first + lane;
        out_.upper[row] = limit_[row];
        set_label(out_, row, screen_.center_at[position_[row]]);
      });
    }
    return true;
  }

  const ScreenView& screen_;
  const Rows& rows_;
  Assignment& out_;
  const int64_t width_;
  const int span_;
  // By row:
  float* norm_;
  float* best_;   // screened cost at the nearest centre so far
  float* limit_;  // its upper bound; negative for rows that are not searched
  int32_t* position_;
  int32_t* slot_;  // where the row is in packed_

  int32_t* list_;
  float* packed_;
  float* costs_;  // of the chunk in hand, as [row][centre of the group]
};

bool reassign(const ScreenView& screen, const Rows& rows, Assignment& out, float* scratch) {
  if (!can_screen(screen, rows) || rows.count == 0) return assign(screen, rows, out, scratch);
  return with_form(screen.frame.form, [&](auto tag) {
    return GroupSearch<decltype(tag)::kForm>(screen, rows, out, scratch).run();
  });
}

}  // namespace
}  // namespace nearmean::simd
