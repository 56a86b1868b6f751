// Vectors of 32-bit words, kept in each order that a kernel reads them in.
#pragma once

#include <algorithm>
#include <cstring>

#include "runtime/buffer.hpp"
#include "simd/kernels.hpp"

namespace nearmean {

class Arrangement {
 public:
  Arrangement() = default;
  // With 0 lanes, there are no panels.
  Arrangement(int count, int64_t width, int lanes) : width_(width), lanes_(lanes) {
    const auto allocate = [&](Buffer<float>& buffer, int64_t step) {
      const int64_t size = round_up(count, step) * width;
      const int64_t last = step * width + simd::kMaxLanes;  // kernels read whole vectors
      std::fill_n(buffer.reserve(size + simd::kMaxLanes) + size - step * width, last, 0.0F);
    };
    lines_.reserve(count * simd::line_width(width));
    allocate(tiles_, simd::kTileItems);
    if (lanes > 0) allocate(panels_, int64_t{simd::kRunVectors} * lanes);
  }

  // Write a vector here, then spread it.
  [[nodiscard]] float* line(int position) const {
    return lines_.data() + position * simd::line_width(width_);
  }
  void spread(int position) {
    const float* const from = line(position);
    const auto interleave = [&](const Buffer<float>& buffer, int64_t step) {
      float* const to = buffer.data() + position / step * step * width_ + position % step;
      for (int64_t j = 0; j < width_; ++j) std::memcpy(to + j * step, from + j, sizeof(float));
    };
    interleave(tiles_, simd::kTileItems);
    if (lanes_ > 0) interleave(panels_, lanes_);
  }

  [[nodiscard]] const float* tiles() const { return tiles_.data(); }
  [[nodiscard]] const float* panels() const { return panels_.data(); }

 private:
  int64_t width_ = 0;
  int lanes_ = 0;
  Buffer<float> lines_;
  Buffer<float> tiles_;
  Buffer<float> panels_;
};

}  // namespace nearmean
