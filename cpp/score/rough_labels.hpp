// Cosine labels from directions that were found in float32, which takes a fraction of the time.
#pragma once

#include <cmath>

#include "score/source.hpp"

namespace nearmean {

// Fills, offsets and factors would add errors of their own. Boxes and sketches measure no gaps.
inline bool can_label_roughly(const Layout& layout, const simd::ScreenView& screen) {
  return layout.cosine() && layout.fills.empty() && !layout.shifted && !layout.scaled &&
         screen.usable && screen.frame.shift32 != nullptr && screen.boxes == nullptr &&
         screen.sketch == nullptr;
}

// Labels raw rows 0..count, with -1 for those that the error leaves in doubt. `units` has room for
// the rows and one more vector.
inline void label_roughly(const Layout& layout, const simd::ScreenView& screen,
                          const simd::Rows& raw, int32_t* labels, float* units, float* scratch) {
  const int dims = layout.geometry.dims;
  simd::Assignment out{};
  out.labels = labels;
  out.least_lead =
      static_cast<float>(2 * simd::rough_unit_error(dims) * std::sqrt(screen.frame.cost_unit));
  if (!layout.kernels.rough_units(raw, dims, units) ||
      !layout.kernels.assign(screen, {units, dims, true, nullptr, every_row(), raw.count}, out,
                             scratch)) {
    std::fill_n(labels, raw.count, -1);
  }
}

}  // namespace nearmean
