// A screen of centres that do not move, with its own frame, and in bytes too if they pay.
#pragma once

#include "score/byte_screen.hpp"
#include "score/screen.hpp"

namespace nearmean {

class FixedScreen {
 public:
  // The last two are as for a Screen.
  FixedScreen(const Layout& layout, Frame frame, const Centers& centers, std::vector<int32_t> order,
              bool sparse)
      : frame_(std::move(frame)),
        screen_(layout, frame_, centers, std::move(order), sparse),
        bytes_(layout.kernels, screen_.view()) {}

  [[nodiscard]] const simd::ScreenView& view() const { return bytes_.view(); }

 private:
  const Frame frame_;
  const Screen screen_;
  const ByteScreen bytes_;
};

}  // namespace nearmean
