// Many centres of few features, in bytes on one grid. simd/narrow_bytes.hpp explains their use.
#pragma once

#include <vector>

#include "score/layout.hpp"

namespace nearmean {

class NarrowBytes {
 public:
  NarrowBytes(const Layout& layout, const simd::ScreenView& screen);
  NarrowBytes(const NarrowBytes&) = delete;
  NarrowBytes& operator=(const NarrowBytes&) = delete;

  // Its tiles are null if bytes would not save time. It points into this.
  [[nodiscard]] const simd::NarrowView& view() const { return view_; }

 private:
  void round(const simd::ScreenView& screen);

  std::vector<uint32_t> tiles_;
  simd::NarrowView view_{};
};

}  // namespace nearmean
