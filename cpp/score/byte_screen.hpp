// Centres in bytes. simd/byte_sweep.hpp explains their use.
#pragma once

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"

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

  // On a Zen 1, rounding a row and screening a few pairs take all that is saved at this size if
  // the rows are noise. Processors with quicker products must save more.
  static bool pays(int64_t dims, int centers) {
    const int64_t cost = (simd::has_slow_pairs() ? 3 : 4) * (950 + 10 * dims);
    return dims >= 24 && centers * (dims - 14) >= cost;
  }

 private:
  static bool pays(const simd::ScreenView& screen) {
    return screen.usable && screen.frame.form == simd::Form::integer &&
           screen.geometry.words == 0 && pays(screen.geometry.dims, screen.centers.count);
  }

  Buffer<float> tiles_;
  Buffer<float> steps_;
  simd::ScreenView view_;
};

}  // namespace nearmean
