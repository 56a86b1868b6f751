#include "score/payoff.hpp"

#include <algorithm>

#include "simd/dispatch.hpp"

namespace nearmean {
namespace {

constexpr int kFewestIntegerDims = 12;

}  // namespace

int64_t product_time(const Layout& layout) {
  return int64_t{simd::kMaxLanes} / layout.kernels.lanes * (simd::has_slow_pairs() ? 2 : 1);
}

// Rounding each row takes time too, and so does widening each sum.
bool integers_pay_alone(int dims, int centers) {
  return dims >= kFewestIntegerDims && centers >= 24 && int64_t{centers} * (dims - 8) >= 384;
}

// Integers also lead to bytes, and for wide rows to sketches and small bounds.
bool integers_pay(int dims, int centers) {
  return integers_pay_alone(dims, centers) &&
         (!simd::has_slow_pairs() || dims >= 96 || bytes_pay(dims, centers));
}

// On a Zen 1, rounding a row and screening a few pairs take all that is saved at this size if the
// rows are noise. Processors with quicker products must save more.
bool bytes_pay(int64_t dims, int centers) {
  const int64_t cost = (simd::has_slow_pairs() ? 3 : 4) * (950 + 10 * dims);
  return dims >= 24 && centers * (dims - 14) >= cost;
}

// Measured on a Zen 1. Processors with quicker products must save more, and keep their integers.
bool narrow_bytes_pay(const Layout& layout, int centers) {
  const int dims = layout.geometry.dims;
  if (!has_byte_screens(layout.kernels) || layout.space.metric != Metric::euclidean ||
      !layout.fields.empty() || dims <= simd::kMostDirectDims || centers > INT16_MAX)
    return false;
  if (!simd::has_slow_pairs()) return dims < kFewestIntegerDims && centers >= 400;
  return dims <= simd::NarrowView::kMostDims && centers >= std::max(128, 1000 / dims);
}

}  // namespace nearmean
