// Which rows of a block need another look after the centres move, and which then changed cluster.
#pragma once

#include "simd/kernels.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

// Each update rounds outwards by more than float32 can round inwards.
constexpr float kGrow = 1 + 0x1p-22F;
constexpr float kShrink = 1 - 0x1p-22F;

NEARMEAN_INLINE Floats loosened(Floats lower, Floats drift) {
  return greater((lower - drift) * kShrink, Floats{});
}

int stale_rows(const Drift& drift, int count, const Assignment& block, int32_t* stale) {
  const Assignment bounds = block;
  constexpr int kVectors = 4;  // each group's bounds are read a few cache lines at a time
  const int64_t next_block = int64_t{bounds.groups + 1} * bounds.stride;
  uint32_t failed[kMostBlockRows / kLanes];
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
      if (bounds.groups == 1) {
        const Floats lower = load(bounds.lower + first);
        least[v] = greater(loosened(lower, rivals),
                           lesser(loosened(lower, neighbours), loosened(reach, upper)));
        store(bounds.lower + first, least[v]);
      }
      failed[first / kLanes] = ~lane_bits(upper < least[v]);
    }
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
