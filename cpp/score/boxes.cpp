#include "score/boxes.hpp"

#include <numeric>

#include "runtime/buffer.hpp"
#include "score/payoff.hpp"

namespace nearmean {
namespace {

int run_length(const Layout& layout) { return simd::kRunVectors * layout.kernels.lanes; }

void split(const Layout& layout, const Centers& centers, int32_t* first, int32_t* last) {
  const int64_t runs = ceil_div(last - first, run_length(layout));
  if (runs < 2) return;
  const auto along = [&](int j) {
    return
        [&, j](int32_t a, int32_t b) { return centers.values_of(a)[j] < centers.values_of(b)[j]; };
  };
  int widest = 0;
  double most = 0;
  for (int j = 0; j < centers.dims; ++j) {
    const auto [low, high] = std::minmax_element(first, last, along(j));
    const double width =
        (centers.values_of(*high)[j] - centers.values_of(*low)[j]) * layout.factor(j);
    widest = width > most ? j : widest;
    most = std::max(most, width);
  }
  int32_t* const middle = first + runs / 2 * run_length(layout);
  std::nth_element(first, middle, last, along(widest));
  split(layout, centers, first, middle);
  split(layout, centers, middle, last);
}

}  // namespace

std::vector<int32_t> order_for_boxes(const Layout& layout, const Centers& centers) {
  constexpr int kMostDims = 8;
  const int dims = centers.dims;
  if (dims > kMostDims || centers.width > 0) return {};
  // Wider rows are near more boxes, and without them would have the quicker products, or bytes.
  const int fewest_vectors = dims <= simd::kMostDirectDims ? 14 + 11 * dims : 9 * dims * dims / 2;
  const int rivalry = narrow_bytes_pay(layout, centers.count) ? dims - simd::kMostDirectDims : 1;
  if (centers.count < layout.kernels.lanes * fewest_vectors * rivalry) return {};
  std::vector<int32_t> order(static_cast<size_t>(centers.count));
  std::iota(order.begin(), order.end(), 0);
  split(layout, centers, order.data(), order.data() + order.size());
  return order;
}

std::vector<float> boxes_of(const Layout& layout, const simd::ScreenView& screen) {
  const int64_t dims = screen.geometry.dims;
  std::vector<float> boxes;
  for (int first = 0; first < screen.centers.count; first += run_length(layout)) {
    const int last = std::min(first + run_length(layout), screen.centers.count);
    for (int64_t j = 0; j < dims; ++j) {
      float low = HUGE_VALF;
      float high = -HUGE_VALF;
      for (int position = first; position < last; ++position) {
        low = std::min(low, screen.lines[position * dims + j]);
        high = std::max(high, screen.lines[position * dims + j]);
      }
      boxes.insert(boxes.end(), {low, high});
    }
  }
  return boxes;
}

}  // namespace nearmean
