// The search of wide rows: groups of very few centres, as in Elkan, "Using the Triangle Inequality
// to Accelerate k-Means" (2003). Centres come in pairs, so a group need not fill a vector.
#pragma once

#include "simd/crowded.hpp"
#include "simd/queue.hpp"

namespace nearmean::simd {
namespace {

// Some of a block's rows, in words of 64.
struct RowSet {
  static constexpr int kMostWords = kMostBlockRows / 64;

  NEARMEAN_INLINE void add(int row, bool wanted) { bits[row / 64] |= uint64_t{wanted} << row % 64; }
  // Leaves out the empty words. No row may be added afterwards.
  void close() {
    for (int i = 0; i < kMostWords; ++i) {
      firsts[words] = 64 * i;
      bits[words] = bits[i];
      words += static_cast<int>(bits[i] != 0);
    }
  }

  int words = 0;
  int firsts[kMostWords] = {};
  uint64_t bits[kMostWords] = {};
};

// One group at a time, against the rows whose bound on it fails.
class PairSearch {
 public:
  PairSearch(const ScreenView& screen, const Rows& rows, const Drift& drift, const Assignment& out,
             float* scratch)
      : screen_(screen),
        rows_(rows),
        drift_(drift),
        out_(out),
        scratch_(scratch),
        sketched_(screen.sketch != nullptr && rows.sketches != nullptr),
        room_(*reinterpret_cast<Room*>(scratch)),
        coarse_{sketched_ ? screen.sketch->screen : screen, room_.coarse},
        products_room_(scratch + kPairSearchRoom),
        contest_(screen, rows, out, room_.contest, products_room_ + products_scratch(screen, out)) {
  }

  bool run() {
    if (many_bounds_fail()) return assign_in_steps(screen_, rows_, out_, scratch_);
    if (!begin()) return false;
    for (int first = 0; first < out_.groups; first += kMostGroups)
      sweep_crowded(search_uncrowded(first, lesser(first + kMostGroups, out_.groups)));
    contest_.decide();
    return true;
  }

 private:
  static constexpr int kMostGroups = 1024;     // at a time
  static constexpr float kLoose = 1.0F / 128;  // a drift by this share of its bound has a row read

  struct Room {
    Contest::Room contest;
    const float* coarse[kMostBlockRows];
    GroupQueue::Room queue;
    int32_t crowded[kMostGroups];
  };
  static_assert(sizeof(Room) <= sizeof(float) * kPairSearchRoom);

  [[nodiscard]] float own_drift(int row) const { return drift_.by_cluster[out_.labels[row]].own; }

  [[nodiscard]] bool unbounded(int row) const { return !(out_.upper[row] < kInfinity); }

  // Rows that have a sketch and a useful upper bound are not read yet.
  NEARMEAN_OUTLINE bool begin() {
    for (int i = 0; i < rows_.count; ++i) {
      const int row = rows_.index[i];
      searched_.add(row, true);
      displaced_.add(row, (own_drift(row) > 0) | unbounded(row));
    }
    searched_.close();
    displaced_.close();
    if (!sketched_) {
      if (!contest_.read(rows_.index, rows_.count)) return false;
      for (int i = 0; i < rows_.count; ++i)
        room_.coarse[rows_.index[i]] = room_.contest.lines[rows_.index[i]];
      return true;
    }
    constexpr int kAhead = 16;
    const int64_t width = coarse_.screen.frame.slots;
    int32_t* const list = room_.queue.rows;
    int loose = 0;
    for (int i = 0; i < rows_.count; ++i) {
      const float* later =
          rows_.sketches + rows_.index[lesser(i + kAhead, rows_.count - 1)] * width;
      for (int j = 0; j < width; j += 16) __builtin_prefetch(later + j);
      const int row = list[loose] = rows_.index[i];
      loose += static_cast<int>((own_drift(row) > out_.upper[row] * kLoose) | unbounded(row));
      room_.coarse[row] = rows_.sketches + row * width;
      contest_.enter(row, room_.coarse[row][width - 1]);
    }
    return contest_.read(list, loose);
  }

  // Then a sweep over all centres is quicker. Rows are taken to be as near their centres as before.
  [[nodiscard]] bool many_bounds_fail() const {
    constexpr int kSampled = 128;
    if (rows_.count < 4 * kPanel) return false;
    int failed = 0;
    for (int64_t i = 0; i < kSampled; ++i) {
      const int row = rows_.index[i * rows_.count / kSampled];
      const uint8_t steps = steps_of(out_, static_cast<int>(i * out_.groups / kSampled))[row];
      failed +=
          static_cast<int>(!(radius_of(out_.steps, steps) > out_.upper[row] - own_drift(row)));
    }
    return 5 * failed > 2 * kSampled;
  }

  // Returns how many groups it has left in the list of crowded ones.
  NEARMEAN_OUTLINE int search_uncrowded(int first, int last) {
    GroupQueue queue(coarse_, out_, contest_, room_.queue, products_room_);
    // A quarter of the rows is a crowd, unless products are so long that little else counts.
    const int crowd = coarse_.screen.frame.slots > 128 ? kMostBlockRows : 16 * searched_.words;
    int crowded = 0;
    for (int group = first; group < last; ++group) {
      // If neither the group nor a row's own centre has moved, the last pass still holds.
      const RowSet& open = drift_.by_group[group] > 0 ? searched_ : displaced_;
      uint64_t failed[RowSet::kMostWords];
      int total = 0;
      for (int i = 0; i < open.words; ++i) {
        failed[i] = contest_.failures(group, open.firsts[i]) & open.bits[i];
        total += __builtin_popcountll(failed[i]);
      }
      if (total > crowd) {
        room_.crowded[crowded++] = group;
      } else if (total > 0) {
        list_rows(open, failed, total, queue.end());
        queue.add(group, total);
      }
    }
    queue.search();
    return crowded;
  }

  void sweep_crowded(int count) {
    if (count == 0) return;
    CrowdedSweep sweep(coarse_, out_, contest_, products_room_);
    for (int i = 0; i < searched_.words; ++i)
      sweep.run(room_.crowded, count, searched_.firsts[i], searched_.bits[i]);
  }

  static NEARMEAN_INLINE void list_rows(const RowSet& open, uint64_t* failed, int total,
                                        int32_t* list) {
    int size = 0;
    if (total > 2 * open.words) {
      for (int i = 0; i < open.words; ++i)
        size = append_bits<64>(failed[i], open.firsts[i], list, size);
      return;
    }
    // So few that it is quicker to take them one by one.
    uint32_t occupied = 0;
    for (int i = 0; i < open.words; ++i) occupied |= static_cast<uint32_t>(failed[i] != 0) << i;
    while (size < total) {
      const int i = __builtin_ctz(occupied);
      list[size++] = open.firsts[i] + __builtin_ctzll(failed[i]);
      occupied &= occupied - static_cast<uint32_t>((failed[i] &= failed[i] - 1) == 0);
    }
  }

  const ScreenView& screen_;
  const Rows& rows_;
  const Drift& drift_;
  const Assignment out_;
  float* const scratch_;
  const bool sketched_;
  RowSet searched_;
  RowSet displaced_;  // those whose centre or label has changed
  Room& room_;
  const Coarse coarse_;
  float* const products_room_;
  Contest contest_;
};

}  // namespace
}  // namespace nearmean::simd
