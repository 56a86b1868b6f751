// Which rows of a block need another look after the centres move, and which then changed cluster.
#pragma once

#include "simd/steps.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

// Each update rounds outwards by more than float32 can round inwards.
constexpr float kGrow = 1 + 0x1p-22F;
constexpr float kShrink = 1 - 0x1p-22F;

NEARMEAN_INLINE Floats loosened(Floats lower, Floats drift) {
  return greater((lower - drift) * kShrink, Floats{});
}

// Loosens one group after another, which reads memory in order, and writes each row's least bound.
NEARMEAN_OUTLINE void loosen_groups(const float* drifts, int count, const Assignment bounds,
                                    float* __restrict least) {
  constexpr int kAhead = 512;  // floats
  for (int first = 0; first < count; first += kLanes) store(least + first, splat(kInfinity));
  for (int group = 0; group < bounds.groups; ++group) {
    float* const lower = bounds.lower + group * bounds.stride;
    const float drift = drifts[group];
    for (int first = 0; first < count; first += kLanes) {
      __builtin_prefetch(lower + first + kAhead);
      Floats bound = load(lower + first);
      if (drift > 0) store(lower + first, bound = loosened(bound, splat(drift)));
      store(least + first, lesser(load(least + first), bound));
    }
  }
}

int stale_rows(const Drift& drift, int count, const Assignment& block, int32_t* stale) {
  const Assignment bounds = block;
  const bool in_steps = bounds.steps.lower != nullptr;
  const int64_t next_block = int64_t{in_steps ? 1 : bounds.groups + 1} * bounds.stride;
  float least_of_groups[kMostBlockRows];
  if (in_steps)
    loosen_steps(drift.lost_steps, count, bounds, least_of_groups);
  else if (bounds.groups > 1)
    loosen_groups(drift.by_group, count, bounds, least_of_groups);
  uint32_t failed[kMostBlockRows / kLanes];
  for (int first = 0; first < count; first += kLanes) {
    __builtin_prefetch(bounds.labels + first + count);
    __builtin_prefetch(bounds.upper + first + next_block);
    __builtin_prefetch(bounds.lower + first + next_block);
    Floats seen[4];
    const int32_t* labels = bounds.labels + first;
    transpose_quads([&](int lane) NEARMEAN_LAMBDA { return drift.by_cluster + labels[lane]; },
                    seen);
    const auto [own, rivals, neighbours, reach] = seen;
    const Floats upper = (load(bounds.upper + first) + own) * kGrow;
    store(bounds.upper + first, upper);
    Floats least = load((bounds.groups > 1 ? least_of_groups : bounds.lower) + first);
    if (bounds.groups == 1) {
      least = greater(loosened(least, rivals),
                      lesser(loosened(least, neighbours), loosened(reach, upper)));
      store(bounds.lower + first, least);
    }
    failed[first / kLanes] = ~lane_bits(upper < least);
  }
  int size = 0;
  for (int first = 0; first < count; first += kLanes)
    size = append_lanes(failed[first / kLanes] & first_bits(kLanes), first, stale, size);
  while (size > 0 && stale[size - 1] >= count) --size;
  return size;
}

int changed_rows(const int32_t* before, const int32_t* after, int count, int32_t* changed) {
  int size = 0;
  int first = 0;
  for (; first + kLanes <= count; first += kLanes)
    size =
        append_lanes(lane_bits(load(before + first) != load(after + first)), first, changed, size);
  for (; first < count; ++first) {
    if (before[first] != after[first]) changed[size++] = first;
  }
  return size;
}

}  // namespace
}  // namespace nearmean::simd
