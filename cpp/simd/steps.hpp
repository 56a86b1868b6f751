// Lower bounds of one byte each, which count steps of a length that a fit keeps throughout. They
// let four times as many groups fit in the same room.
//
// A group's bounds all lose whole steps as its centres drift. What that takes too much is the
// group's credit, so rounding costs a bound one step in all, however many passes it lasts.
#pragma once

#include "simd/sketch.hpp"

namespace nearmean::simd {
namespace {

constexpr int kByteLanes = kLanesOf<uint8_t>;
constexpr float kMostSteps = 254;  // so that a row can need more than any bound has

NEARMEAN_INLINE uint8_t* steps_of(const Assignment& bounds, int group) {
  return bounds.steps.lower + int64_t{group} * bounds.stride;
}

// Rounds radii down to what a group with this credit stores.
template <typename Credit>
NEARMEAN_INLINE Ints in_steps(Floats radii, float per_step, Credit credit) {
  const Floats steps = greater(radii * (per_step * (1 - 0x1p-20F)) - credit, Floats{});
  return __builtin_convertvector(lesser(steps, splat(kMostSteps)), Ints);
}

// The fewest steps that reach beyond a radius.
NEARMEAN_INLINE uint8_t steps_beyond(float radius, float per_step) {
  return static_cast<uint8_t>(
      1 + static_cast<int>(lesser(radius * per_step * (1 + 0x1p-20F), kMostSteps)));
}

// Takes each group's whole steps from its bounds, and writes each row's least bound as a radius.
NEARMEAN_OUTLINE void loosen_steps(const uint8_t* lost, int count, const Assignment bounds,
                                   float* __restrict least) {
  constexpr int kAhead = 2048;
  alignas(64) uint8_t fewest[kMostBlockRows];
  const int padded = (count + kByteLanes - 1) / kByteLanes * kByteLanes;
  __builtin_memset(fewest, UINT8_MAX, padded);
  for (int group = 0; group < bounds.groups; ++group) {
    uint8_t* const steps = steps_of(bounds, group);
    const uint8_t loss = lost[group];
    for (int first = 0; first < padded; first += kByteLanes) {
      __builtin_prefetch(steps + first + kAhead);
      Bytes bound = load(steps + first);
      if (loss > 0) store(steps + first, bound = greater(bound, splat(loss)) - loss);
      store(fewest + first, lesser(load(fewest + first), bound));
    }
  }
  for (int row = 0; row < padded; ++row) least[row] = radius_of(bounds.steps, fewest[row]);
}

// Labels rows against all centres, a few at a time, and rounds the bounds that this gives.
NEARMEAN_OUTLINE bool assign_in_steps(const ScreenView& screen, const Rows& rows,
                                      const Assignment& out, float* scratch) {
  const float per_step = out.steps.per_step;
  // Room is left before them, since they are indexed by row.
  float* const radii = scratch + assign_scratch(screen) + kMostBlockRows;
  for (int done = 0; done < rows.count;) {
    const int first = rows.index[done] / kStepRows * kStepRows;
    Rows some = rows;
    some.index += done;
    uint8_t listed[kStepRows] = {};
    for (some.count = 0; done < rows.count && rows.index[done] < first + kStepRows; ++some.count)
      listed[rows.index[done++] - first] = UINT8_MAX;
    const Assignment unrounded{out.labels, out.upper,  radii - first,
                               kStepRows,  out.groups, out.group_size};
    if (!assign_sketched(screen, some, unrounded, scratch)) return false;

    for (int group = 0; group < out.groups; ++group) {
      uint8_t* const steps = steps_of(out, group) + first;
      const float credit = out.steps.credits[group];
      __builtin_prefetch(steps + 8 * out.stride);
      for (int i = 0; i < kStepRows; i += kByteLanes) {
        Ints found[4];
        NEARMEAN_UNROLL
        for (int v = 0; v < 4; ++v)
          found[v] =
              in_steps(load(radii + int64_t{group} * kStepRows + i + v * kLanes), per_step, credit);
        store(steps + i, load(listed + i) != 0 ? narrow(found) : load(steps + i));
      }
    }
  }
  return true;
}

}  // namespace
}  // namespace nearmean::simd
