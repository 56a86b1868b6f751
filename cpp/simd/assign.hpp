// Labels rows against all centres, a panel at a time, by the sweep that suits their shape.
#pragma once

#include "simd/boxes.hpp"
#include "simd/byte_sweep.hpp"
#include "simd/few_centers.hpp"
#include "simd/narrow_bytes.hpp"

namespace nearmean::simd {
namespace {

// For a row outside any panel. Its bounds prove nothing, so it comes back every pass.
NEARMEAN_OUTLINE bool assign_alone(const ScreenView& screen, const Rows& rows, int row,
                                   const Assignment& out) {
  stage_values(screen.geometry, rows, row);
  const int label = label_one(screen, rows, row);
  if (label < 0) return false;
  out.labels[row] = label;
  if (keeps_bounds(out)) {
    out.upper[row] = kInfinity;
    for (int group = 0; group < out.groups; ++group) out.lower[group * out.stride + row] = 0;
  }
  return true;
}

// It screens `rows`, and settles near ties by the same rows in their `exact` form.
template <Form F>
NEARMEAN_OUTLINE bool assign_screened(const ScreenView& screen, const Rows& rows, const Rows& exact,
                                      const Assignment& out, float* scratch) {
  Panel panel{scratch};
  float* const costs = scratch + padded_width(screen.geometry) * kPanel;
  const bool by_leasts = (!keeps_bounds(out) || out.groups == 1) && leasts_pay(screen);
  const auto entries = [&](bool in_bytes) NEARMEAN_LAMBDA {
    return by_leasts && !in_bytes ? tile_count(screen) : screen.centers.count;
  };
  // Until a panel leaves too much in doubt.
  bool in_bytes =
      F == Form::integer && screen.bytes.tiles != nullptr && !FewCenters<F>::pay(screen, rows);
  bool in_narrow_bytes = F == Form::dot && screen.narrow.tiles != nullptr;
  Ranking tops[2];
  pad_costs(costs, entries(in_bytes));
  // A quarter of a later panel at each stage, since a burst of prefetches would stall.
  const RowFetcher fetcher(screen, rows);
  const auto fetch_ahead = [&](int first, int quarter) NEARMEAN_LAMBDA {
    fetcher.fetch(first + 2 * kPanel + quarter * (kPanel / 4), kPanel / 4);
  };
  const auto fetch_rest = [&](int first) NEARMEAN_LAMBDA {
    for (int quarter = 2; quarter < 4; ++quarter) fetch_ahead(first, quarter);
  };
  fetcher.fetch(0, 2 * kPanel);
  for (int first = 0; first < rows.count; first += kPanel) {
    if (!sweep_if_few<F>(screen, rows, first, panel, costs)) {
      fetch_ahead(first, 0);
      panel.pack(screen, rows, first);
      fetch_ahead(first, 1);
      if constexpr (!is_product(F)) {
        if (screen.boxes != nullptr) {
          fetch_rest(first);
          if (!label_by_boxes<F>(screen, rows, panel, out.labels, costs)) return false;
          continue;
        }
      }
      if (in_narrow_bytes) {
        fetch_rest(first);
        if (label_in_narrow_bytes(screen, rows, panel, out.labels, costs)) continue;
        in_narrow_bytes = false;
        pad_costs(costs, entries(in_bytes));
      }
      if (in_bytes && !rank_in_bytes(screen, panel, costs, rows, first + kPanel, tops)) {
        in_bytes = false;
        pad_costs(costs, entries(in_bytes));
      }
      if (!in_bytes && by_leasts)
        sweep_for_leasts<F>(screen, scratch, costs);
      else if (!in_bytes)
        sweep_centers<F>(screen, scratch, costs, rows, first + kPanel);
    }
    for (int half = 0; half < 2 && half * kLanes < panel.count; ++half) {
      fetch_ahead(first, 2 + half);
      if (!finish_half<F>(screen, exact, panel, half, costs, entries(in_bytes), out,
                          in_bytes ? tops : nullptr))
        return false;
    }
  }
  return true;
}

bool assign(const ScreenView& screen, const Rows& rows, const Assignment& out, float* scratch) {
  // Fewer rows leave too many lanes empty, unless bounds repay the waste.
  const int fewest_rows =
      int64_t{screen.centers.count} * screen.geometry.dims > 4096 ? kLanes / 2 : 3;
  if (can_screen(screen, rows) && (rows.count >= fewest_rows || keeps_bounds(out))) {
    return with_form(screen.frame.form, [&](auto tag) {
      return assign_screened<decltype(tag)::kForm>(screen, rows, rows, out, scratch);
    });
  }
  for (int i = 0; i < rows.count; ++i) {
    if (!assign_alone(screen, rows, rows.index[i], out)) return false;
  }
  return true;
}

bool assign_directions(const ScreenView& screen, const Rows& raw, const Rows& units,
                       int32_t* labels, float* scratch) {
  Assignment out{};
  out.labels = labels;
  return with_form(screen.frame.form, [&](auto tag) {
    return assign_screened<decltype(tag)::kForm>(screen, raw, units, out, scratch);
  });
}

}  // namespace
}  // namespace nearmean::simd
