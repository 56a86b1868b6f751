// Distance bounds over groups of centres: Ding et al., "Yinyang K-Means" (2015), without its
// per-centre filter. One group gives Hamerly's method, and groups of one give Elkan's.
#pragma once

#include "simd/assign.hpp"

namespace nearmean::simd {
namespace {

// Each update rounds outwards by more than float32 can round inwards.
constexpr float kGrow = 1 + 0x1p-22F;
constexpr float kShrink = 1 - 0x1p-22F;

NEARMEAN_INLINE Floats loosened(Floats lower, Floats drift) {
  return greater((lower - drift) * kShrink, Floats{});
}

int stale_rows(const Drift& drift, int count, Assignment& block, int32_t* stale) {
  const Assignment bounds = block;
  constexpr int kVectors = 4;  // each group's bounds are read a few cache lines at a time
  int size = 0;
  for (int start = 0; start < count; start += kVectors * kLanes) {
    const int vectors = lesser(kVectors, (count - start + kLanes - 1) / kLanes);
    Floats least[kVectors];
    NEARMEAN_UNROLL
    for (Floats& each : least) each = splat(kInfinity);
    for (int group = 0; group < bounds.groups && bounds.groups > 1; ++group) {
      float* const lower = bounds.lower + group * bounds.stride + start;
      const float step = drift.by_group[group];
      __builtin_prefetch(lower + 2 * kVectors * kLanes);
      __builtin_prefetch(lower + 2 * kVectors * kLanes + 16);
      NEARMEAN_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if (v == vectors) break;
        Floats bound = load(lower + v * kLanes);
        if (step > 0) store(lower + v * kLanes, bound = loosened(bound, splat(step)));
        least[v] = lesser(least[v], bound);
      }
    }
    NEARMEAN_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      if (v == vectors) break;
      const int first = start + v * kLanes;
      Floats seen[4];
      gather_quads(&drift.by_cluster->own, bounds.labels + first, seen);
      const auto [own, rivals, neighbours, reach] = seen;
      const Floats upper = (load(bounds.upper + first) + own) * kGrow;
      store(bounds.upper + first, upper);
      if (bounds.groups == 1) {
        const Floats lower = load(bounds.lower + first);
        least[v] = greater(loosened(lower, rivals),
                           lesser(loosened(lower, neighbours), loosened(reach, upper)));
        store(bounds.lower + first, least[v]);
      }
      size = append_lanes(~lane_bits(upper < least[v]) & first_bits(lesser(kLanes, count - first)),
                          first, stale, size);
    }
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
    starts_ = list_ + size;
    own_costs_ = reinterpret_cast<double*>(scratch + 8 * size);
    packed_ = scratch + 10 * size;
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
    finish();
    return true;
  }

 private:
  static constexpr int kTileRows = 8;
  static constexpr int kChunk = kLanes > kTileRows ? kLanes : kTileRows;

  float& lower(int group, int row) const { return out_.lower[group * out_.stride + row]; }
  Interval<F> interval(int row) const { return {screen_.frame, splat(norm_[row])}; }

  // Measures each row against its own centre, and packs it. Only these rows get a limit.
  bool tighten() {
    for (int first = 0; first < span_; first += kLanes) store(limit_ + first, splat(-1.0F));
    for (int first = 0; first < rows_.count; first += kLanes) {
      Rows some = rows_;
      some.index += first;
      some.count = lesser(kLanes, rows_.count - first);
      const Floats norms = pack_rows(screen_.geometry, screen_.frame, rows_, first, some.count,
                                     packed_ + first * width_, width_);
      own_costs(screen_, some, out_.labels, own_costs_);
      for (int i = 0; i < some.count; ++i) {
        const int row = some.index[i];
        if (norms[i] < kLargestNorm && own_costs_[row] < __builtin_inf())
          enter(row, first + i, norms[i]);
        else if (!assign_unscreened(screen_, rows_, row, out_))
          return false;
      }
    }
    return true;
  }

  NEARMEAN_INLINE void enter(int row, int slot, float norm) {
    const auto framed_cost = static_cast<float>(own_costs_[row] * screen_.frame.cost_unit);
    norm_[row] = norm;
    slot_[row] = slot;
    position_[row] = screen_.position_of[out_.labels[row]];
    best_[row] = is_product(F) ? framed_cost - norm : framed_cost;
    limit_[row] = exact_radius(screen_.frame, own_costs_[row], true);
    const int first = row / kLanes * kLanes;
    starts_[vectors_] = first;
    vectors_ += static_cast<int>(vectors_ == 0 || starts_[vectors_ - 1] != first);
  }

  int list_failures(int group) const {
    const float* const bounds = &lower(group, 0);
    const float* const limits = limit_;
    const int32_t* const starts = starts_;
    int32_t* const list = list_;
    int size = 0;
    for (int v = 0, count = vectors_; v < count; ++v) {
      const int first = starts[v];
      size =
          append_lanes(lane_bits(load(bounds + first) <= load(limits + first)), first, list, size);
    }
    for (int i = 0; size > 0 && i < kChunk; i += kLanes)
      store(list + size + i, splat(list[size - 1]));
    return size;
  }

  // Takes each listed row's least cost in the group, but for its own centre, into `least`.
  template <int Items>
  NEARMEAN_INLINE void measure(int start, int stop, const int32_t* list, float* all_costs,
                               Floats* least) const {
    const float* items[Items];
    NEARMEAN_UNROLL
    for (int i = 0; i < Items; ++i) items[i] = packed_ + slot_[list[i]] * width_;
    const int64_t group_size = out_.group_size;
    for (int first = start; first < stop; first += kLanes) {
      Floats costs[Items][1];
      fill_listed_tile<F>(
          screen_.geometry, screen_.frame,
          screen_.panels + int64_t{first} * (screen_.frame.slots + screen_.geometry.words), items,
          screen_.bias + first, costs);
      NEARMEAN_UNROLL
      for (int i = 0; i < Items; ++i) {
        const Floats rivals =
            lane_numbers() + first == position_[list[i]] ? splat(kInfinity) : costs[i][0];
        store(all_costs + i * group_size + (first - start), rivals);
        least[i] = lesser(least[i], rivals);
      }
    }
  }

  NEARMEAN_INLINE void search(int group, const int32_t* list, int count) {
    const int start = group * out_.group_size;
    const int stop = lesser(start + out_.group_size, screen_.centers.count);
    Floats least[kChunk];
    NEARMEAN_UNROLL
    for (Floats& each : least) each = splat(kInfinity);
    NEARMEAN_UNROLL
    for (int offset = 0; offset < kChunk; offset += kTileRows) {
      float* const costs = costs_ + int64_t{offset} * out_.group_size;
      if (count - offset > 4)
        measure<kTileRows>(start, stop, list + offset, costs, least + offset);
      else if (count - offset > 2)
        measure<4>(start, stop, list + offset, costs, least + offset);
      else if (count - offset > 0)
        measure<2>(start, stop, list + offset, costs, least + offset);
    }
    NEARMEAN_UNROLL
    for (int offset = 0; offset < kChunk; offset += kLanes) {
      if (offset >= count) break;
      const int32_t* lanes = list + offset;
      const Floats nearest_rival = reduce_each(
          least + offset, [](Floats a, Floats b) NEARMEAN_LAMBDA { return lesser(a, b); });
      const Floats bound = Interval<F>(screen_.frame, gather(norm_, lanes)).lower(nearest_rival);
      const uint32_t better = lane_bits(nearest_rival < gather(best_, lanes));
      float* const bounds = &lower(group, 0);
      // Backwards, so that the last row's own bound overwrites those of the padding.
      NEARMEAN_UNROLL
      for (int lane = kLanes - 1; lane >= 0; --lane) bounds[lanes[lane]] = bound[lane];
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
    float& old_group = lower(position_[row] / out_.group_size, row);
    old_group = lesser(old_group, interval(row).lower(splat(best_[row]))[0]);
    position_[row] = group * out_.group_size + winner;
    best_[row] = best;
    limit_[row] = interval(row).upper(splat(best))[0];
  }

  // A bound that still fails is a near tie. Its group is scored exactly, and gets an exact bound.
  NEARMEAN_OUTLINE void settle(int row) {
    const auto cost_at = [&](int position) {
      return exact_cost(screen_.geometry, rows_, row, screen_.centers, screen_.center_at[position]);
    };
    const int own = position_[row];
    double best = cost_at(own);
    for (int group = 0; group < out_.groups; ++group) {
      if (lower(group, row) > exact_radius(screen_.frame, best, true)) continue;
      lower(group, row) = kInfinity;
      const int stop = lesser((group + 1) * out_.group_size, screen_.centers.count);
      for (int position = group * out_.group_size; position < stop; ++position) {
        if (position == position_[row]) continue;
        int loser = position;
        double cost = cost_at(position);
        if (cost < best ||
            (cost == best && screen_.center_at[position] < screen_.center_at[position_[row]])) {
          loser = position_[row];
          position_[row] = position;
          const double beaten = best;
          best = cost;
          cost = beaten;
        }
        float& bound = lower(loser / out_.group_size, row);
        bound = lesser(bound, exact_radius(screen_.frame, cost, false));
      }
    }
    limit_[row] = exact_radius(screen_.frame, best, true);
  }

  void finish() {
    for (int v = 0; v < vectors_; ++v) {
      const int first = starts_[v];
      const Floats limit = load(limit_ + first);
      Floats least = splat(kInfinity);
      for (int group = 0; group < out_.groups; ++group)
        least = lesser(least, load(&lower(group, first)));
      for_each_bit(lane_bits(least <= limit), [&](int lane) { settle(first + lane); });
    }
    for (int i = 0; i < rows_.count; ++i) {
      const int row = rows_.index[i];
      if (limit_[row] < 0) continue;
      out_.upper[row] = limit_[row];
      set_label(out_, row, screen_.center_at[position_[row]]);
    }
  }

  const ScreenView& screen_;
  const Rows& rows_;
  Assignment& out_;
  const int64_t width_;
  const int span_;
  // By row:
  double* own_costs_;
  float* norm_;
  float* best_;   // screened cost at the nearest centre so far
  float* limit_;  // its upper bound; negative for rows that are not searched
  int32_t* position_;
  int32_t* slot_;  // where the row is in packed_

  int32_t* starts_;  // of the vectors that hold searched rows
  int vectors_ = 0;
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
