// The search of wide rows: groups of very few centres, as in Elkan, "Using the Triangle Inequality
// to Accelerate k-Means" (2003). Features go in the lanes and centres come in pairs, so a group
// need not fill a vector.
#pragma once

#include "simd/contest.hpp"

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
        coarse_(sketched_ ? screen.sketch->screen : screen),
        terms_(coarse_.frame.slots - 1),
        padded_terms_((terms_ + kLanes - 1) / kLanes * kLanes),
        room_(*reinterpret_cast<Room*>(scratch)),
        members_(scratch + kPairSearchRoom),
        products_(
            reinterpret_cast<int32_t*>(members_ + out.group_size * padded_width(screen.geometry))),
        contest_(screen, rows, out, room_.contest,
                 reinterpret_cast<float*>(products_ + int64_t{out.group_size} * kBatch)) {}

  bool run() {
    if (!begin()) return false;
    if (many_bounds_fail()) return assign_in_steps(screen_, rows_, out_, scratch_);
    for (int group = 0; group < out_.groups; ++group) {
      const int size = list_failures(group);
      if (size == 0) continue;
      const int start = group * out_.group_size;
      const int members = lesser(out_.group_size, screen_.centers.count - start);
      copy_members(start, members);
      for (int first = 0; first < size; first += kBatch) {
        const int32_t* list = room_.list + first;
        const int count = lesser(kBatch, size - first);
        for (int m = 0; m < members; m += 2) multiply(m, list, count);
        judge(group, members, list, count);
      }
    }
    contest_.decide();
    return true;
  }

 private:
  static constexpr int kBatch = kSearchBatch;
  static constexpr float kLoose = 1.0F / 128;  // a drift by this share of its bound has a row read

  struct Room {
    Contest::Room contest;
    const float* coarse[kMostBlockRows];  // by row: its sketch, or else its line
    int32_t list[kMostBlockRows + 2 * kMaxLanes];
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
    const int64_t width = coarse_.frame.slots;
    int loose = 0;
    for (int i = 0; i < rows_.count; ++i) {
      const float* later =
          rows_.sketches + rows_.index[lesser(i + kAhead, rows_.count - 1)] * width;
      for (int j = 0; j < width; j += 16) __builtin_prefetch(later + j);
      const int row = room_.list[loose] = rows_.index[i];
      loose += static_cast<int>((own_drift(row) > out_.upper[row] * kLoose) | unbounded(row));
      room_.coarse[row] = rows_.sketches + row * width;
      contest_.enter(row, room_.coarse[row][terms_]);
    }
    return contest_.read(room_.list, loose);
  }

  [[nodiscard]] NEARMEAN_INLINE uint64_t failures(int group, const RowSet& rows, int word) const {
    const uint8_t* const steps = steps_of(out_, group) + rows.firsts[word];
    const uint8_t* const needed = room_.contest.needed + rows.firsts[word];
    uint64_t bits = 0;
    NEARMEAN_UNROLL
    for (int i = 0; i < 64; i += kByteLanes)
      bits |= byte_bits((Bytes)(load(steps + i) < load(needed + i))) << i;
    return bits & rows.bits[word];
  }

  // Then a sweep over all centres is quicker, and renews every bound.
  [[nodiscard]] bool many_bounds_fail() const {
    constexpr int kSampled = 16;
    if (rows_.count < 4 * kPanel) return false;
    int failed = 0;
    for (int i = 0; i < kSampled; ++i) {
      for (int word = 0; word < searched_.words; ++word)
        failed += __builtin_popcountll(failures(i * out_.groups / kSampled, searched_, word));
    }
    return 3 * failed > kSampled * rows_.count;
  }

  NEARMEAN_OUTLINE int list_failures(int group) const {
    // If neither the group nor a row's own centre has moved, the last pass still holds.
    const RowSet& open = drift_.by_group[group] > 0 ? searched_ : displaced_;
    uint64_t failed[RowSet::kMostWords];
    int total = 0;
    for (int i = 0; i < open.words; ++i)
      total += __builtin_popcountll(failed[i] = failures(group, open, i));
    if (total == 0) return 0;
    int32_t* const list = room_.list;
    int size = 0;
    if (total <= 2 * open.words) {  // so few that it is quicker to take them one by one
      uint32_t occupied = 0;
      for (int i = 0; i < open.words; ++i) occupied |= static_cast<uint32_t>(failed[i] != 0) << i;
      while (size < total) {
        const int i = __builtin_ctz(occupied);
        list[size++] = open.firsts[i] + __builtin_ctzll(failed[i]);
        occupied &= occupied - static_cast<uint32_t>((failed[i] &= failed[i] - 1) == 0);
      }
    } else {
      for (int i = 0; i < open.words; ++i)
        size = append_bits<64>(failed[i], open.firsts[i], list, size);
    }
    store(list + size, splat(list[size - 1]));
    return size;
  }

  // The copies end in zeros, so that whatever follows a row's integers counts for nothing.
  NEARMEAN_INLINE void copy_members(int start, int members) const {
    for (int64_t m = 0; m < members; ++m) {
      const float* const line = member_line(start + static_cast<int>(m));
      const float* const next = line + members * line_width(terms_ + 1);
      float* const copy = members_ + m * padded_terms_;
      const int last = padded_terms_ - kLanes;
      for (int j = 0; j < last; j += kLanes) {
        __builtin_prefetch(next + j);
        store(copy + j, load(line + j));
      }
      store(copy + last, load_first(line + last, terms_ - last));
    }
  }

  [[nodiscard]] const float* member_line(int position) const {
    return coarse_.lines + position * line_width(terms_ + 1);
  }

  // For this member and the next, which need not exist.
  NEARMEAN_OUTLINE void multiply(int64_t member, const int32_t* list, int count) const {
    constexpr int kRows = kLanes / 2;
    const int64_t terms = padded_terms_;
    const float* const lines = members_ + member * terms;
    int32_t* const products = products_ + member * kBatch;
    const float* const* const coarse = room_.coarse;
    for (int first = 0; first < count; first += kRows) {
      const float* items[kRows];
      NEARMEAN_UNROLL
      for (int i = 0; i < kRows; ++i) items[i] = coarse[list[first + i]];
      Ints sums[kLanes] = {};
      int64_t j = 0;
      do {
        NEARMEAN_UNROLL
        for (int i = 0; i < kRows; ++i) {
          const auto item = (Ints)load(items[i] + j);
          NEARMEAN_UNROLL
          for (int m = 0; m < 2; ++m) {
            sums[m * kRows + i] =
                add_pair_products(sums[m * kRows + i], item, (Ints)load(lines + m * terms + j));
          }
        }
      } while ((j += kLanes) < terms);
      int32_t totals[kLanes];
      store(totals, sum_each(sums));
      NEARMEAN_UNROLL
      for (int m = 0; m < 2; ++m)
        __builtin_memcpy(products + m * kBatch + first, totals + m * kRows,
                         sizeof(int32_t) * kRows);
    }
  }

  // Members that cannot be ruled out become challenges, and the others set the group's bound.
  NEARMEAN_OUTLINE void judge(int group, int members, const int32_t* list, int count) {
    const int start = group * out_.group_size;
    const Standing* const standings = room_.contest.standings;
    const int vectors = (count + kLanes - 1) / kLanes;
    Floats seen[kBatch / kLanes][4];
    Floats least[kBatch / kLanes];
    for (int v = 0; v < vectors; ++v) {
      transpose_quads([&](int lane) NEARMEAN_LAMBDA { return standings + list[v * kLanes + lane]; },
                      seen[v]);
      least[v] = splat(kInfinity);
    }
    for (int64_t m = 0; m < members; ++m) {
      const Floats member_step = splat(member_line(start + static_cast<int>(m))[terms_]);
      const Floats bias = splat(screen_.bias[start + m]);
      int32_t* const products = products_ + m * kBatch;
      uint64_t rivals = 0;
      for (int v = 0; v < vectors; ++v) {
        const auto& [step, below, most, position] = seen[v];
        const Floats product = __builtin_convertvector(load(products + v * kLanes), Floats);
        const Floats costs = multiply_add(product * step, member_step, bias);
        const Ints close = costs <= most;
        least[v] = lesser(least[v], close ? splat(kInfinity) : costs);
        rivals |= uint64_t{lane_bits(close)} << v * kLanes;
      }
      rivals &= ~uint64_t{0} >> (kBatch - count);
      __builtin_memcpy(products, &rivals, sizeof rivals);  // kept until the bounds are written
    }
    const float margin = screen_.frame.margin;
    const float per_step = out_.steps.per_step;
    const float credit = out_.steps.credits[group];
    int32_t found[kBatch];
    for (int v = 0; v < vectors; ++v) {
      const auto& [step, below, most, position] = seen[v];
      const Floats radii = Interval<Form::integer>::lower(margin, below, least[v]);
      store(found + v * kLanes, in_steps(radii, per_step, credit));
    }
    uint8_t* const steps = steps_of(out_, group);
    // Backwards, so that the last row wins over the padding that repeats it.
    for (int first = (vectors - 1) * kLanes; first >= 0; first -= kLanes) {
      NEARMEAN_UNROLL
      for (int i = kLanes - 1; i >= 0; --i)
        steps[list[first + i]] = static_cast<uint8_t>(found[first + i]);
    }
    for (int64_t m = 0; m < members; ++m) {
      uint64_t rivals = 0;
      __builtin_memcpy(&rivals, products_ + m * kBatch, sizeof rivals);
      contest_.challenge(start + static_cast<int>(m), list, rivals);
    }
  }

  const ScreenView& screen_;
  const Rows& rows_;
  const Drift& drift_;
  const Assignment out_;
  float* const scratch_;
  const bool sketched_;
  const ScreenView& coarse_;  // what groups are measured on: the sketches, if there are any
  const int terms_;
  const int padded_terms_;
  RowSet searched_;
  RowSet displaced_;  // those whose centre or label has changed
  Room& room_;
  float* const members_;     // of the group in hand
  int32_t* const products_;  // of the batch in hand, as [member][row]
  Contest contest_;
};

}  // namespace
}  // namespace nearmean::simd
