// A screen of centres that do not move, with its own frame, and in bytes too if they pay.
#pragma once

#include "score/byte_screen.hpp"
#include "score/screen.hpp"

namespace nearmean {

class FixedScreen {
 public:
  // As a Screen, for a Layout or a Source.
  template <typename Rows>
  FixedScreen(const Rows& rows, Frame frame, const Centers& centers,
              std::vector<int32_t> order = {})
      : frame_(std::move(frame)),
        screen_(rows, frame_, centers, std::move(order)),
        bytes_(simd::kernels(), screen_.view()) {}

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] const simd::ScreenView& view() const { return bytes_.view(); }

 private:
  const Frame frame_;
  const Screen screen_;
  const ByteScreen bytes_;
};

}  // namespace nearmean
