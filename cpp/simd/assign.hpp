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
  if (!label_alone(screen, rows, row, out.labels)) return false;
  if (keeps_bounds(out)) {
    out.upper[row] = kInfinity;
    for (int group = 0; group < out.groups; ++group) out.lower[group * out.stride + row] = 0;
  }
  return true;
}

// It screens `rows`, and settles near ties by the same rows in their `exact` form. Bytes serve
// until a panel leaves too much in doubt.
template <Form F>
class BlockSweep {
 public:
  NEARMEAN_INLINE BlockSweep(const ScreenView& screen, const Rows& rows, const Rows& exact,
                             const Assignment& out, float* scratch)
      : screen_(screen),
        rows_(rows),
        exact_(exact),
        out_(out),
        fetcher_(screen, rows),
        panel_{scratch},
        costs_(scratch + padded_width(screen.geometry) * kPanel),
        by_leasts_((!keeps_bounds(out) || out.groups == 1) && leasts_pay(screen)),
        in_bytes_(screen.bytes.tiles != nullptr && !FewCenters<F>::pay(screen, rows)),
        in_narrow_bytes_(screen.narrow.tiles != nullptr) {}

  // False if a row has no finite cost.
  NEARMEAN_INLINE bool label() {
    pad_costs(costs_, entries());
    fetcher_.fetch(0, 2 * kPanel);
    for (; first_ < rows_.count; first_ += kPanel) {
      if (!label_panel()) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] NEARMEAN_INLINE bool in_bytes() const { return F == Form::integer && in_bytes_; }

  [[nodiscard]] NEARMEAN_INLINE int entries() const {
    return by_leasts_ && !in_bytes() ? tile_count(screen_) : screen_.centers.count;
  }

  // A quarter of a later panel at each stage, since a burst of prefetches would stall.
  NEARMEAN_INLINE void fetch_ahead(int quarter) const {
    fetcher_.fetch(first_ + 2 * kPanel + quarter * (kPanel / 4), kPanel / 4);
  }
  NEARMEAN_INLINE void fetch_rest() const {
    for (int quarter = 2; quarter < 4; ++quarter) fetch_ahead(quarter);
  }

  NEARMEAN_INLINE bool label_panel() {
    if (!sweep_if_few<F>(screen_, rows_, first_, panel_, costs_)) {
      fetch_ahead(0);
      panel_.pack(screen_, rows_, first_);
      fetch_ahead(1);
      if constexpr (!is_product(F)) {
        if (screen_.boxes != nullptr) {
          fetch_rest();
          return label_by_boxes<F>(screen_, rows_, panel_, out_.labels, costs_);
        }
      }
      if (labelled_in_narrow_bytes()) return true;
      if (!ranked_in_bytes()) sweep();
    }
    for (int half = 0; half < 2 && half * kLanes < panel_.count; ++half) {
      fetch_ahead(2 + half);
      if (!finish_half<F>(screen_, exact_, panel_, half, costs_, entries(), out_,
                          in_bytes() ? tops_ : nullptr))
        return false;
    }
    return true;
  }

  NEARMEAN_INLINE bool labelled_in_narrow_bytes() {
    if (F != Form::dot || !in_narrow_bytes_) return false;
    fetch_rest();
    return go_on_if(label_in_narrow_bytes(screen_, rows_, panel_, out_.labels, costs_),
                    in_narrow_bytes_);
  }

  NEARMEAN_INLINE bool ranked_in_bytes() {
    return in_bytes() &&
           go_on_if(rank_in_bytes(screen_, panel_, costs_, rows_, first_ + kPanel, tops_),
                    in_bytes_);
  }

  NEARMEAN_INLINE bool go_on_if(bool served, bool& in_use) {
    in_use = served;
    if (!served) pad_costs(costs_, entries());
    return served;
  }

  NEARMEAN_INLINE void sweep() const {
    if (by_leasts_)
      sweep_for_leasts<F>(screen_, panel_.values, costs_);
    else
      sweep_centers<F>(screen_, panel_.values, costs_, rows_, first_ + kPanel);
  }

  const ScreenView& screen_;
  const Rows& rows_;
  const Rows& exact_;
  const Assignment& out_;
  const RowFetcher fetcher_;
  Panel panel_;
  float* const costs_;
  const bool by_leasts_;
  bool in_bytes_;
  bool in_narrow_bytes_;
  int first_ = 0;  // row of the panel
  Ranking tops_[2];
};

template <Form F>
NEARMEAN_OUTLINE bool assign_screened(const ScreenView& screen, const Rows& rows, const Rows& exact,
                                      const Assignment& out, float* scratch) {
  return BlockSweep<F>(screen, rows, exact, out, scratch).label();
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
