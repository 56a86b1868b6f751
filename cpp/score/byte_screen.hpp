// Centres in bytes. simd/byte_sweep.hpp explains their use.
#pragma once

#include "runtime/buffer.hpp"
#include "score/payoff.hpp"

namespace nearmean {

class ByteScreen {
 public:
  ByteScreen(const simd::Kernels& kernels, const simd::ScreenView& screen) : view_(screen) {
    const int64_t count = round_up(screen.centers.count, simd::kTileItems);
    if (!has_byte_screens(kernels) || !pays(screen)) return;
    float* const tiles = tiles_.reserve(count * simd::byte_words(screen.frame) + simd::kMaxLanes);
    view_.bytes = kernels.round_centers(screen, tiles, steps_.reserve(count));
  }

  // The screen, with bytes if they would save time. It points into this.
  [[nodiscard]] const simd::ScreenView& view() const { return view_; }

 private:
  static bool pays(const simd::ScreenView& screen) {
    return screen.usable && screen.frame.form == simd::Form::integer &&
           screen.geometry.words == 0 && bytes_pay(screen.geometry.dims, screen.centers.count);
  }

  Buffer<float> tiles_;
  Buffer<float> steps_;
  simd::ScreenView view_;
};

}  // namespace nearmean
