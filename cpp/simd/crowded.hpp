// Groups whose bounds fail for many of a block's rows. They meet all of its rows, side by side in
// lanes, which costs half as much a row and also renews the bounds that were about to fail.
#pragma once

#include "simd/contest.hpp"

namespace nearmean::simd {
namespace {

class CrowdedSweep {
 public:
  CrowdedSweep(const Coarse& coarse, const Assignment& out, Contest& contest, float* scratch)
      : coarse_(coarse),
        screen_(coarse.screen),
        out_(out),
        contest_(contest),
        panel_size_(padded_width(screen_.geometry) * kPanel),
        panels_(scratch),
        costs_(panels_ + kStepRows / kPanel * panel_size_) {}

  // For the rows first + i whose bit i is set.
  void run(const int32_t* groups, int count, int first, uint64_t present) {
    pack(first, present);
    for (int done = 0; done < count; done += kGroups) {
      const int some = lesser(kGroups, count - done);
      for (int member = 0; member < some * out_.group_size; member += kTileItems)
        multiply(groups + done, some, member);
      for (int i = 0; i < some; ++i)
        judge(groups[done + i], first, costs_ + int64_t{i} * out_.group_size * kStepRows);
    }
  }

 private:
  static constexpr int kGroups = kTileItems / 2;  // at a time, so that their members fill tiles
  static constexpr int kVectors = kStepRows / kLanes;

  // Absent rows borrow the line of another. They and withdrawn ones get bounds of 0.
  NEARMEAN_OUTLINE void pack(int first, uint64_t present) {
    for (int v = 0; v < kVectors; ++v) {
      int32_t rows[kLanes];
      const float* lines[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        const int i = v * kLanes + lane;
        rows[lane] = first + ((present >> i & 1) != 0 ? i : __builtin_ctzll(present));
        lines[lane] = coarse_.rows[rows[lane]];
      }
      copy_lanes<true>(lines, screen_.frame.slots, panels_ + v / 2 * panel_size_ + v % 2 * kLanes);
      Floats seen[4];
      transpose_quads([&](int lane) NEARMEAN_LAMBDA { return contest_.standings() + rows[lane]; },
                      seen);
      const auto& [step, below, most, position] = seen;
      below_[v] = lanes_of(contest_.entrants(first) >> v * kLanes) ? below : splat(-kInfinity);
      most_[v] = most;
    }
  }

  // Writes the costs of a tile of the groups' members, from this one on, as [member][row].
  NEARMEAN_OUTLINE void multiply(const int32_t* groups, int count, int member) const {
    const float* lines[kTileItems];
    float bias[kTileItems];
    const int size = out_.group_size;
    for (int i = 0; i < kTileItems; ++i) {
      const int position =
          groups[lesser((member + i) / size, count - 1)] * size + (member + i) % size;
      lines[i] = coarse_.line(position);
      bias[i] = coarse_.bias(position);
    }
    for (int panel = 0; panel < kStepRows / kPanel; ++panel) {
      Floats costs[kTileItems][2];
      fill_tile<Form::integer>(
          Geometry{}, screen_.frame, panels_ + panel * panel_size_, ListedItems<float>{lines},
          [&](int item, int) NEARMEAN_LAMBDA { return splat(bias[item]); }, costs);
      NEARMEAN_UNROLL
      for (int i = 0; i < 2 * kTileItems; ++i)
        store(costs_ + (member + i / 2) * kStepRows + panel * kPanel + i % 2 * kLanes,
              costs[i / 2][i % 2]);
    }
  }

  // Where the bound fails, members that cannot be ruled out become challenges.
  NEARMEAN_OUTLINE void judge(int group, int first, float* costs) {
    const int start = group * out_.group_size;
    const int members = lesser(out_.group_size, screen_.centers.count - start);
    const uint64_t failed = contest_.failures(group, first);
    Floats most[kVectors];
    Floats least[kVectors];
    NEARMEAN_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      most[v] = lanes_of(failed >> v * kLanes) ? most_[v] : splat(-kInfinity);
      least[v] = splat(kInfinity);
    }
    for (int64_t m = 0; m < members; ++m) {
      uint64_t rivals = 0;
      NEARMEAN_UNROLL
      for (int v = 0; v < kVectors; ++v)
        rivals |= uint64_t{sift(load(costs + m * kStepRows + v * kLanes), most[v], least[v])}
                  << v * kLanes;
      __builtin_memcpy(costs + m * kStepRows, &rivals, sizeof rivals);
    }
    uint8_t* const steps = steps_of(out_, group) + first;
    const float margin = screen_.frame.margin;
    const float per_step = out_.steps.per_step;
    const float credit = out_.steps.credits[group];
    __builtin_prefetch(steps + kStepRows);
    NEARMEAN_UNROLL
    for (int v = 0; v < kVectors; v += 4) {
      Ints found[4];
      NEARMEAN_UNROLL
      for (int i = 0; i < 4; ++i)
        found[i] = in_steps(Interval<Form::integer>::lower(margin, below_[v + i], least[v + i]),
                            per_step, credit);
      store(steps + v * kLanes, greater(load(steps + v * kLanes), narrow(found)));
    }
    for (int64_t m = 0; m < members; ++m) {
      uint64_t rivals = 0;
      __builtin_memcpy(&rivals, costs + m * kStepRows, sizeof rivals);
      contest_.challenge(rivals, [=](int i) {
        return Contest::Challenge{first + i, start + static_cast<int>(m)};
      });
    }
  }

  const Coarse& coarse_;
  const ScreenView& screen_;
  const Assignment out_;
  Contest& contest_;
  const int64_t panel_size_;
  float* const panels_;
  float* const costs_;
  Floats below_[kVectors];
  Floats most_[kVectors];
};

}  // namespace
}  // namespace nearmean::simd
