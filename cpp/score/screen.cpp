#include "score/screen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nearmean {

Screen::Screen(const Layout& layout, const Frame& frame, const Centers& centers,
               std::vector<int32_t> order)
    : layout_(layout),
      frame_(frame),
      centers_(centers),
      grouped_(!order.empty()),
      center_at_(std::move(order)),
      position_of_(static_cast<size_t>(centers.count)),
      bias_(static_cast<size_t>(centers.count + simd::kMaxLanes), HUGE_VALF),
      in_frame_(static_cast<size_t>(centers.count)) {
  if (!grouped_) {
    center_at_.resize(position_of_.size());
    std::iota(center_at_.begin(), center_at_.end(), 0);
  }
  const auto allocate = [&](Buffer<float>& buffer, int64_t step) {
    const int64_t size = round_up(centers.count, step) * layout.width();
    std::fill_n(buffer.reserve(size) + size - step * layout.width(), step * layout.width(), 0.0F);
  };
  allocate(tiles_, simd::kTileItems);
  if (grouped_) allocate(panels_, layout.kernels.lanes);
  for (int position = 0; position < centers.count; ++position) {
    position_of_[center_at_[position]] = position;
    update(center_at_[position]);
  }
}

void Screen::update(int center) {
  const int position = position_of_[center];
  const auto slot = [&](const Buffer<float>& buffer, int64_t step) {
    return buffer.data() + position / step * step * layout_.width() + position % step;
  };
  float* const tile = slot(tiles_, simd::kTileItems);
  const double norm = frame_.write(centers_, center, tile, simd::kTileItems);
  in_frame_[center] = static_cast<char>(norm < simd::kLargestNorm);
  bias_[position] = frame_.view().form == simd::Form::dot ? static_cast<float>(norm) : 0;
  if (!grouped_) return;
  const int64_t lanes = layout_.kernels.lanes;
  float* const panel = slot(panels_, lanes);
  for (int64_t j = 0; j < layout_.width(); ++j) {
    __builtin_memcpy(panel + j * lanes, tile + j * simd::kTileItems, sizeof(float));
  }
}

simd::ScreenView Screen::view() const {
  const simd::FrameView frame = frame_.view();
  const bool usable = frame.margin < 0.125F &&  // else there are too many features for float32
                      std::find(in_frame_.begin(), in_frame_.end(), 0) == in_frame_.end();
  return {layout_.geometry, frame,          centers_.view(),
          usable,           frame_.lossless() && !grouped_,
          tiles_.data(),    panels_.data(), bias_.data(),
          center_at_.data(), position_of_.data()};
}

}  // namespace nearmean
