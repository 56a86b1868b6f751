// Cosine labels of rows that have not been brought to unit length.
//
// Among centres of unit length, the nearest is the one with the largest product, whatever the row's
// length. So the framed centres serve as they are, without their norms, for rows left as they are.
#pragma once

#include <vector>

#include "score/layout.hpp"

namespace nearmean {

class DirectionScreen {
 public:
  // Keeps pointers into the screen.
  DirectionScreen(const Layout& layout, const simd::ScreenView& screen);
  DirectionScreen(const DirectionScreen&) = delete;
  DirectionScreen& operator=(const DirectionScreen&) = delete;

  // Null if rows must be prepared first.
  [[nodiscard]] const simd::ScreenView* view() const { return ones_.empty() ? nullptr : &view_; }

 private:
  AlignedVector<double> zeros_;
  AlignedVector<double> ones_;
  AlignedVector<float> zeros32_;
  AlignedVector<float> ones32_;
  std::vector<float> bias_;
  simd::ScreenView view_;
};

}  // namespace nearmean
