// Groups whose bounds fail for a few rows, which they meet with features in lanes. Several groups
// share a queue, in runs of half a vector, so that a short list costs little.
#pragma once

#include "simd/contest.hpp"

namespace nearmean::simd {
namespace {

class GroupQueue {
 public:
  static constexpr int kRun = kLanes / 2;
  static constexpr int kLong = 256;
  static constexpr int kRoom = kLong + kMostBlockRows + 2 * kMaxLanes;

  struct Room {
    int32_t rows[kRoom];
    int32_t first_members[kRoom / kRun + kMaxLanes];  // by run
  };

  GroupQueue(const Coarse& coarse, const Assignment& out, Contest& contest, Room& room,
             float* scratch)
      : coarse_(coarse),
        out_(out),
        contest_(contest),
        room_(room),
        terms_(coarse.screen.frame.slots - 1),
        padded_terms_((terms_ + kLanes - 1) / kLanes * kLanes),
        most_members_(queued_members(out)),
        lines_(scratch),
        products_(reinterpret_cast<int32_t*>(lines_ + int64_t{most_members_} * padded_terms_)),
        members_(reinterpret_cast<Member*>(products_ + int64_t{out.group_size} * kBatch)),
        rivals_(reinterpret_cast<uint64_t*>(members_ + most_members_)) {}

  // Write a group's rows here, then add the group.
  [[nodiscard]] int32_t* end() const { return room_.rows + size_; }

  NEARMEAN_INLINE void add(int group, int rows) {
    store(end() + rows, splat(end()[rows - 1]));  // the last row fills its run
    const int runs = (rows + kRun - 1) / kRun;
    int32_t* const first_members = room_.first_members + size_ / kRun;
    for (int run = 0; run < runs; run += kLanes) store(first_members + run, splat(copied_));
    size_ += runs * kRun;
    for (int m = 0; m < out_.group_size; ++m) copy_member(group, group * out_.group_size + m);
    if (size_ >= kLong || copied_ + out_.group_size > most_members_) search();
  }

  NEARMEAN_OUTLINE void search() {
    if (size_ == 0) return;
    // The last row also fills its vector, and the runs that are fetched ahead.
    room_.first_members[size_ / kRun] = room_.first_members[size_ / kRun - 1];
    store(end(), splat(end()[-1]));
    for (int first = 0; first < size_; first += kBatch) {
      const Batch batch{room_.rows + first, room_.first_members + first / kRun,
                        lesser(kBatch, size_ - first)};
      for (int m = 0; m < out_.group_size; m += 2) multiply(batch, m);
      judge(batch);
    }
    size_ = 0;
    copied_ = 0;
  }

 private:
  static constexpr int kBatch = kSearchBatch;

  struct Member {
    float step;
    float bias;
    float credit;
    int32_t group;
  };
  struct Batch {
    const int32_t* rows;
    const int32_t* first_members;
    int size;
  };

  // The copy ends in zeros, so that whatever follows a row's integers counts for nothing.
  NEARMEAN_INLINE void copy_member(int group, int position) {
    const float* const line = coarse_.line(position);
    const float* const next = line + out_.group_size * line_width(terms_ + 1);
    float* const copy = lines_ + int64_t{copied_} * padded_terms_;
    const int last = padded_terms_ - kLanes;
    for (int j = 0; j < last; j += kLanes) {
      __builtin_prefetch(next + j);
      store(copy + j, load(line + j));
    }
    store(copy + last, load_until(line, last, terms_));
    members_[copied_++] = {line[terms_], coarse_.bias(position), out_.steps.credits[group], group};
  }

  // For this member of each group, and the next.
  NEARMEAN_OUTLINE void multiply(Batch batch, int64_t member) const {
    const int64_t terms = padded_terms_;
    const float* const member_lines = lines_ + member * terms;
    int32_t* const products = products_ + member * kBatch;
    const float* const* const rows = coarse_.rows;
    for (int first = 0; first < batch.size; first += kRun) {
      const float* const lines = member_lines + *batch.first_members++ * terms;
      const float* items[kRun];
      NEARMEAN_UNROLL
      for (int i = 0; i < kRun; ++i) items[i] = rows[batch.rows[first + i]];
      NEARMEAN_UNROLL
      for (int i = 0; i < 3 * kRun; ++i)
        __builtin_prefetch(rows[batch.rows[first + kLanes + i / 3]] + i % 3 * 16);
      Ints sums[kLanes] = {};
      int64_t j = 0;
      do {
        NEARMEAN_UNROLL
        for (int i = 0; i < kRun; ++i) {
          const auto item = (Ints)load(items[i] + j);
          NEARMEAN_UNROLL
          for (int m = 0; m < 2; ++m) {
            sums[m * kRun + i] =
                add_pair_products(sums[m * kRun + i], item, (Ints)load(lines + m * terms + j));
          }
        }
      } while ((j += kLanes) < terms);
      int32_t totals[kLanes];
      store(totals, sum_each(sums));
      NEARMEAN_UNROLL
      for (int m = 0; m < 2; ++m)
        __builtin_memcpy(products + m * kBatch + first, totals + m * kRun, sizeof(int32_t) * kRun);
    }
  }

  // Members that cannot be ruled out become challenges, and the others set the group's bound.
  NEARMEAN_OUTLINE void judge(const Batch batch) {
    const Standing* const standings = contest_.standings();
    const Member* const members = members_;
    const int32_t* const products = products_;
    uint64_t* const rivals = rivals_;
    const Assignment out = out_;
    const float margin = coarse_.screen.frame.margin;
    const auto by_run = [](auto low, auto high) NEARMEAN_LAMBDA {
      return lane_numbers() < kRun ? splat(low) : splat(high);
    };
    int32_t found[kBatch];
    int32_t places[kBatch];
    uint64_t repeats = 0;  // rows that the next one repeats
    for (int m = 0; m < out.group_size; m += 2) rivals[m] = rivals[m + 1] = 0;
    for (int first = 0; first < batch.size; first += kLanes) {
      const Member* const low = members + batch.first_members[first / kRun];
      const Member* const high = members + batch.first_members[first / kRun + 1];
      const int32_t* const rows = batch.rows + first;
      Floats seen[4];
      transpose_quads([&](int lane) NEARMEAN_LAMBDA { return standings + rows[lane]; }, seen);
      const auto& [step, below, most, position] = seen;
      Floats least = splat(kInfinity);
      for (int64_t pair = 0; pair < out.group_size; pair += 2) {
        NEARMEAN_UNROLL
        for (int i = 0; i < 2; ++i) {
          const int64_t m = pair + i;
          const Floats product =
              __builtin_convertvector(load(products + m * kBatch + first), Floats);
          const Floats costs = multiply_add(product * step, by_run(low[m].step, high[m].step),
                                            by_run(low[m].bias, high[m].bias));
          rivals[m] |= uint64_t{sift(costs, most, least)} << first;
        }
      }
      store(found + first, in_steps(Interval<Form::integer>::lower(margin, below, least),
                                    out.steps.per_step, by_run(low->credit, high->credit)));
      store(places + first, by_run(low->group, high->group) * out.stride + load(rows));
      repeats |= uint64_t{lane_bits(load(rows) == load(rows + 1))} << first;
    }
    for (int first = 0; first < batch.size; first += kRun) {
      NEARMEAN_UNROLL
      for (int i = 0; i < kRun; ++i)
        out.steps.lower[places[first + i]] = static_cast<uint8_t>(found[first + i]);
    }
    constexpr uint64_t kRunStarts = ~uint64_t{0} / ((1U << kRun) - 1);
    const uint64_t distinct =
        (kRunStarts | ~(repeats << 1)) & ~uint64_t{0} >> (kBatch - batch.size);
    for (int m = 0; m < out.group_size; ++m) {
      contest_.challenge(rivals[m] & distinct, [=](unsigned i) NEARMEAN_LAMBDA {
        const int group = members[batch.first_members[i / kRun]].group;
        return Contest::Challenge{batch.rows[i], group * out.group_size + m};
      });
    }
  }

  const Coarse& coarse_;
  const Assignment out_;
  Contest& contest_;
  Room& room_;
  const int terms_;
  const int padded_terms_;
  const int most_members_;
  float* const lines_;       // of the members
  int32_t* const products_;  // of the batch in hand, as [member][row]
  Member* const members_;
  uint64_t* const rivals_;  // by member: the batch's rows that it may be nearest to
  int size_ = 0;
  int copied_ = 0;  // members
};

}  // namespace
}  // namespace nearmean::simd
