// Centres in bytes. simd/byte_sweep.hpp explains their use.
#pragma once

#include "runtime/buffer.hpp"
#include "simd/kernels.hpp"

namespace nearmean {

class ByteScreen {
 public:
  ByteScreen(const simd::Kernels& kernels, const simd::ScreenView& screen) : view_(screen) {
    const int64_t count = round_up(screen.centers.count, simd::kTileItems);
    if (kernels.round_centers == nullptr || !pays(screen)) return;
    float* const tiles = tiles_.reserve(count * simd::byte_words(screen.frame) + simd::kMaxLanes);
    view_.bytes = kernels.round_centers(screen, tiles, steps_.reserve(count));
  }

  // The screen, with bytes if they would save time. It points into this.
  [[nodiscard]] const simd::ScreenView& view() const { return view_; }

 private:
  // The saving is twice what rounding a row and screening a few pairs take on a Zen 1, which leaves
  // a margin for processors with quicker products.
  static bool pays(const simd::ScreenView& screen) {
    const int64_t dims = screen.geometry.dims;
    return screen.usable && screen.frame.form == simd::Form::integer &&
           screen.geometry.words == 0 && dims >= 24 &&
           screen.centers.count * (dims - 14) >= 3800 + 40 * dims;
  }

  Buffer<float> tiles_;
  Buffer<float> steps_;
  simd::ScreenView view_;
};

}  // namespace nearmean
