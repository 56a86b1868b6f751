#include "score/direction_screen.hpp"

#include "score/frame.hpp"

namespace nearmean {
namespace {

// A model from a file or from C++ need not have them.
bool has_unit_centers(const simd::CenterView& centers, int64_t dims) {
  for (int center = 0; center < centers.count; ++center) {
    const double* const values = centers.values + center * dims;
    const double norm = sum_of_squares(static_cast<int>(dims), [=](int j) { return values[j]; });
    if (!(std::abs(norm - 1) <= static_cast<double>(dims + 12) * 0x1p-47)) return false;
  }
  return true;
}

}  // namespace

DirectionScreen::DirectionScreen(const Layout& layout, const simd::ScreenView& screen)
    : view_(screen) {
  const int dims = layout.geometry.dims;
  const bool integers = screen.frame.form == simd::Form::integer;
  if (!layout.cosine() || !layout.fills.empty() || layout.shifted || layout.scaled ||
      !screen.usable || !(integers || screen.frame.form == simd::Form::dot)) {
    return;
  }
  const int count = screen.centers.count;
  const float longest = std::sqrt(*std::max_element(screen.bias, screen.bias + count));
  const auto unit = static_cast<float>(std::sqrt(screen.frame.cost_unit));
  // A screened cost is at most twice the product of the lengths, and this share of that is in
  // doubt.
  const float error = 1.25F * static_cast<float>(dims + 12) * 0x1p-24F +
                      (integers ? 2.01F * integer_error(dims) : 0);
  // Rows are not centred, so among close centres too many would be near ties.
  const std::vector<Gap> gaps = probe_gaps(layout, screen.centers);
  const auto too_close = [&](Gap gap) { return gap.cost * unit < 100 * error * longest; };
  if (4 * std::count_if(gaps.begin(), gaps.end(), too_close) > gaps.end() - gaps.begin() ||
      !has_unit_centers(screen.centers, dims))
    return;

  const auto padded = static_cast<size_t>(dims) + simd::kMaxLanes;
  zeros_ = ones_ = AlignedVector<double>(padded);
  zeros32_ = ones32_ = AlignedVector<float>(padded);
  std::fill_n(ones_.data(), dims, 1);
  std::fill_n(ones32_.data(), dims, 1);
  bias_.assign(static_cast<size_t>(count) + simd::kBiasPadding, HUGE_VALF);
  std::fill_n(bias_.data(), count, 0);
  view_.bias = bias_.data();

  simd::FrameView frame{};
  frame.form = screen.frame.form;
  frame.slots = screen.frame.slots;
  frame.cost_unit = screen.frame.cost_unit;
  frame.floor = screen.frame.floor;
  frame.shift = zeros_.data();
  frame.gain = ones_.data();
  frame.shift32 = zeros32_.data();
  frame.gain32 = ones32_.data();
  // The last term covers the errors of the exact rule, and of the centres' lengths.
  frame.reach = 2.01F * longest + unit * 0x1p-20F;
  frame.slack = error;
  frame.margin = 0x1p-19F;
  view_.frame = frame;
}

}  // namespace nearmean
