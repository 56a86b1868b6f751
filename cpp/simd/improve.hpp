// For seeding: which candidate centres would lower which rows' costs.
#pragma once

#include "simd/assign.hpp"

namespace nearmean::simd {
namespace {

template <Form F>
int list_candidates(const ScreenView& screen, const Rows& rows, const Limits& given,
                    Improvement* out, float* scratch) {
  constexpr int kCentersAtOnce = 32;
  Panel panel{scratch};
  float* const screened = scratch + padded_width(screen.geometry) * kPanel;
  int size = 0;
  for (int first = 0; first < rows.count; first += kPanel) {
    if (!sweep_if_few<F>(screen, rows, first, panel, screened)) {
      panel.pack(screen, rows, first);
      sweep_centers<F>(screen, scratch, screened, rows, first + kPanel);
    }
    Floats limits[2];
    Floats extras[2] = {};
    uint32_t unscreened = 0;
    for (int half = 0; half < 2; ++half) {
      const int32_t* index = panel.index + half * kLanes;
      const auto framed = [&](const double* costs) NEARMEAN_LAMBDA {
        return narrow(gather(costs, index) * screen.frame.cost_unit,
                      gather(costs, index + kLanes / 2) * screen.frame.cost_unit);
      };
      const Floats present = framed(given.costs);
      // Interval::lower solved for the screened cost, with a second margin for the rounding.
      const Interval<F> interval(screen.frame, panel.norms[half]);
      limits[half] = present * (1 + 3 * interval.margin) - interval.below;
      if (given.by_row != nullptr) extras[half] = framed(given.by_row) * (1 + 3 * interval.margin);
      if (screen.lossless) limits[half] = present - 0.5F;  // counts often tie, which is no gain
      unscreened |= lane_bits(~(panel.norms[half] < kLargestNorm)) << half * kLanes;
    }
    const uint32_t present = first_bits(panel.count);
    for (int start = 0; start < screen.centers.count; start += kCentersAtOnce) {
      // Each list is made without a branch, which could not be foreseen.
      uint32_t near[kCentersAtOnce];
      uint32_t wanted = 0;
      for (int i = 0; i < lesser(kCentersAtOnce, screen.centers.count - start); ++i) {
        const float* cost = screened + int64_t{start + i} * kPanel;
        Floats most[2] = {limits[0], limits[1]};
        for (int half = 0; half < 2 && given.by_row != nullptr; ++half)
          most[half] +=
              extras[half] * static_cast<float>(given.by_center[screen.center_at[start + i]]);
        near[i] = present & (unscreened | lane_bits(load(cost) <= most[0]) |
                             lane_bits(load(cost + kLanes) <= most[1]) << kLanes);
        wanted |= uint32_t{near[i] != 0} << i;
      }
      int32_t pairs[kCentersAtOnce * kPanel + 8];
      int listed = 0;
      for_each_bit(wanted, [&](int i) NEARMEAN_LAMBDA {
        listed = append_bits<kPanel>(near[i], i * kPanel, pairs, listed);
      });
      for (int i = 0; i < listed; ++i) {
        out[size++] = {panel.index[pairs[i] & (kPanel - 1)],
                       screen.center_at[start + pairs[i] / kPanel], 0};
      }
    }
  }
  return size;
}

int improvements(const ScreenView& screen, const Rows& rows, const Limits& given, Improvement* out,
                 float* scratch) {
  int listed = 0;
  if (can_screen(screen, rows)) {
    listed = with_form(screen.frame.form, [&](auto tag) {
      return list_candidates<decltype(tag)::kForm>(screen, rows, given, out, scratch);
    });
  } else {
    for (int i = 0; i < rows.count; ++i) {
      for (int center = 0; center < screen.centers.count; ++center) {
        out[listed++] = {rows.index[i], center, 0};
      }
    }
  }
  const Limits limits = given;
  return with_exact_cost(screen.geometry, rows, screen.centers, [&](const auto& cost) {
    int kept = 0;
    for (int i = 0; i < listed; ++i) {
      const Improvement pair{out[i].row, out[i].center, cost(out[i].row, out[i].center)};
      out[kept] = pair;
      kept += static_cast<int>(pair.cost < limit_of(limits, pair.row, pair.center));
    }
    return kept;
  });
}

}  // namespace
}  // namespace nearmean::simd
