// Many centres of up to eight features, in runs that each fill a small box. A row then meets only
// the runs whose boxes are near it.
#pragma once

#include <vector>

#include "score/layout.hpp"

namespace nearmean {

// The leaves of a k-d tree, each one run long. Empty if boxes would not pay.
std::vector<int32_t> order_for_boxes(const Layout& layout, const Centers& centers);

// As simd::ScreenView::boxes, for a screen in that order.
std::vector<float> boxes_of(const Layout& layout, const simd::ScreenView& screen);

}  // namespace nearmean
