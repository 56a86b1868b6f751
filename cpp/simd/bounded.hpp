// Distance bounds over groups of centres: Ding et al., "Yinyang K-Means" (2015), without its
// per-centre filter. One group gives Hamerly's method, and groups of one give Elkan's.
#pragma once

#include "simd/assign.hpp"
#include "simd/lines.hpp"

namespace nearmean::simd {
namespace {

// Centres in lanes, one group at a time, against the rows whose bound on that group fails.
template <Form F>
class GroupSearch {
 public:
  GroupSearch(const ScreenView& screen, const Rows& rows, const Assignment& out, float* scratch)
      : screen_(screen),
        rows_(rows),
        out_(out),
        width_(packed_width(screen.geometry, screen.frame)),
        span_(rows.index[rows.count - 1] + 1),
        packed_(rows.packed) {
    const int64_t size = out.stride + kMaxPanel;
    norm_ = scratch;
    best_ = scratch + size;
    limit_ = scratch + 2 * size;
    position_ = reinterpret_cast<int32_t*>(scratch + 3 * size);
    list_ = position_ + size;
    starts_ = list_ + size;
    costs_ = scratch + 6 * size;
    if (packed_ == nullptr) {
      float* const room = costs_ + int64_t{out.group_size} * kBatch;
      pack_block(screen, rows, room, room + (size * width_ + kMaxLanes) / kMaxLanes * kMaxLanes);
      packed_ = room;
    }
  }

  bool run() {
    if (!tighten()) return false;
    for (int group = 0; group < out_.groups; ++group) {
      const int size = list_failures(group);
      for (int first = 0; first < size; first += kBatch)
        search(group, list_ + first, lesser(kBatch, size - first));
    }
    finish();
    return true;
  }

 private:
  static constexpr int kTileRows = 8;
  static constexpr int kChunk = kLanes > kTileRows ? kLanes : kTileRows;
  static constexpr int kBatch = kSearchBatch;

  float& lower(int group, int row) const { return out_.lower[group * out_.stride + row]; }
  Interval<F> interval(int row) const { return {screen_.frame, splat(norm_[row])}; }

  const float* packed(int row) const { return packed_ + row * width_; }

  // Measures each row against its own centre. Only these rows get a limit.
  bool tighten() {
    Rows packed_rows = rows_;
    packed_rows.packed = packed_;
    const RowFetcher fetcher(screen_, packed_rows);
    fetcher.begin();
    for (int first = 0; first < span_; first += kLanes) store(best_ + first, splat(-kInfinity));
    for (int first = 0; first < rows_.count; first += kLanes) {
      const int count = lesser(kLanes, rows_.count - first);
      int32_t index[kLanes];
      LineCosts<F> lines(screen_);
      for (int i = 0; i < count; ++i) {
        const int row = index[i] = rows_.index[first + i];
        position_[row] = screen_.position_of[out_.labels[row]];
        norm_[row] = packed(row)[width_ - 1];
        lines.set(i, packed(row), fetcher.ahead_of<float>(first + i), position_[row]);
      }
      for (int i = count; i < kLanes; ++i) index[i] = index[0];
      scatter(best_, index, lines.costs(count));
    }
    for (int first = 0; first < span_; first += kLanes) {
      const Floats norms = load(norm_ + first);
      const Floats best = load(best_ + first);
      const Ints listed = best != -kInfinity;
      const Ints searched = listed & (norms < kLargestNorm);
      store(limit_ + first,
            searched ? Interval<F>(screen_.frame, norms).upper(best) : splat(-1.0F));
      starts_[vectors_] = first;
      vectors_ += static_cast<int>(lane_bits(searched) != 0);
    }
    for (int i = 0; i < rows_.count; ++i) {
      const int row = rows_.index[i];
      if (limit_[row] < 0 && !assign_alone(screen_, rows_, row, out_)) return false;
    }
    return true;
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
    for (int i = 0; i < Items; ++i) items[i] = packed(list[i]);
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

  NEARMEAN_INLINE void measure_chunk(int start, int stop, const int32_t* list, int count,
                                     float* costs, float* rivals) const {
    Floats least[kChunk];
    NEARMEAN_UNROLL
    for (Floats& each : least) each = splat(kInfinity);
    NEARMEAN_UNROLL
    for (int offset = 0; offset < kChunk; offset += kTileRows) {
      float* const part = costs + int64_t{offset} * out_.group_size;
      if (count - offset > 4)
        measure<kTileRows>(start, stop, list + offset, part, least + offset);
      else if (count - offset > 2)
        measure<4>(start, stop, list + offset, part, least + offset);
      else if (count - offset > 0)
        measure<2>(start, stop, list + offset, part, least + offset);
    }
    NEARMEAN_UNROLL
    for (int offset = 0; offset < kChunk; offset += kLanes) {
      store(rivals + offset, reduce_each(least + offset, [](Floats a, Floats b) NEARMEAN_LAMBDA {
              return lesser(a, b);
            }));
    }
  }

  // Each stage runs over the whole batch, so that none waits for the one before.
  NEARMEAN_INLINE void search(int group, const int32_t* list, int count) {
    const int start = group * out_.group_size;
    const int stop = lesser(start + out_.group_size, screen_.centers.count);
    float rivals[kBatch];
    for (int first = 0; first < count; first += kChunk) {
      measure_chunk(start, stop, list + first, count - first, costs_of(first), rivals + first);
    }
    int32_t close[kBatch + kLanes];
    int size = 0;
    for (int first = 0; first < count; first += kLanes) {
      const Floats rival = load(rivals + first);
      const Floats bound = Interval<F>(screen_.frame, gather(norm_, list + first)).lower(rival);
      const uint32_t fails = lane_bits(bound <= gather(limit_, list + first));
      scatter(&lower(group, 0), list + first, bound);
      size = append_lanes(fails & first_bits(count - first), first, close, size);
    }
    for (int i = 0; i < size; ++i)
      consider(group, list[close[i]], costs_of(close[i]), stop - start);
  }

  float* costs_of(int item) const { return costs_ + int64_t{item} * out_.group_size; }

  // Sets the row's bound on the group from its costs there, unless one of them is its new least.
  NEARMEAN_INLINE void consider(int group, int row, const float* costs, int count) {
    Floats least = load(costs);
    for (int i = kLanes; i < count; i += kLanes) least = lesser(least, load(costs + i));
    least = least_lane(least);
    const float bound = interval(row).lower(least)[0];
    doubted_[row / kLanes] |= bound <= limit_[row];
    if (least[0] < best_[row])
      adopt(group, row, costs, count);
    else
      lower(group, row) = bound;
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

  // A bound that still fails is a near tie. Only the centres in it are scored exactly.
  NEARMEAN_OUTLINE void settle(int row) {
    stage_values(screen_.geometry, rows_, row);
    const auto cost_at = [&](int position) {
      return exact_cost(screen_.geometry, rows_, row, screen_.centers, screen_.center_at[position]);
    };
    double best = cost_at(position_[row]);
    const auto challenge = [&](int position) {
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
    };
    for (int group = 0; group < out_.groups; ++group) {
      const float limit = exact_radius(screen_.frame, best, true);
      if (lower(group, row) > limit) continue;
      const int start = group * out_.group_size;
      const int stop = lesser(start + out_.group_size, screen_.centers.count);
      const int own = position_[row];
      const int32_t pair[] = {row, row};
      Floats least[] = {splat(kInfinity), splat(kInfinity)};
      measure<2>(start, stop, pair, costs_, least);
      lower(group, row) = kInfinity;
      for (int first = start; first < stop; first += kLanes) {
        const Floats bounds = interval(row).lower(load(costs_ + first - start));
        for (int lane = 0; lane < lesser(kLanes, stop - first); ++lane) {
          if (bounds[lane] > limit)
            lower(group, row) = lesser(lower(group, row), bounds[lane]);
          else if (first + lane != own)
            challenge(first + lane);
        }
      }
    }
    limit_[row] = exact_radius(screen_.frame, best, true);
  }

  void finish() {
    for (int v = 0; v < vectors_; ++v) {
      const int first = starts_[v];
      if (!doubted_[first / kLanes]) continue;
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
      out_.labels[row] = screen_.center_at[position_[row]];
    }
  }

  const ScreenView& screen_;
  const Rows& rows_;
  const Assignment& out_;
  const int64_t width_;
  const int span_;
  // By row:
  const float* packed_;
  float* norm_;
  float* best_;   // screened cost at the nearest centre so far
  float* limit_;  // its upper bound; negative for rows that are not searched
  int32_t* position_;

  int32_t* starts_;  // of the vectors that hold searched rows
  int vectors_ = 0;
  bool doubted_[kMostBlockRows / kLanes] = {};  // by vector: a rival came within a limit
  int32_t* list_;
  float* costs_;  // of the batch in hand, as [row][centre of the group]
};

}  // namespace
}  // namespace nearmean::simd
