// Centres in float32, arranged for the kernels that rule most of them out.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "score/frame.hpp"

namespace nearmean {

class Screen {
 public:
  // `order` lists the centres for a search by groups. Without it, that search is not prepared.
  Screen(const Layout& layout, const Frame& frame, const Centers& centers,
         std::vector<int32_t> order = {});

  // Call after a centre changes. Threads may update different centres at once.
  void update(int center);
  [[nodiscard]] simd::ScreenView view() const;

 private:
  const Layout& layout_;
  const Frame& frame_;
  const Centers& centers_;
  const simd::FrameView frame_view_;
  const int64_t width_;
  const bool grouped_;
  const float tie_break_;
  std::vector<int32_t> center_at_;
  std::vector<int32_t> position_of_;
  std::vector<float> bias_;
  std::vector<char> in_frame_;
  Buffer<float> tiles_;
  Buffer<float> panels_;
};

}  // namespace nearmean
