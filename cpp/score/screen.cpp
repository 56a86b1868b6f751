#include "score/screen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nearmean {

namespace {

// Counts tie often. Adding this much for each position lets the lowest win without a second look,
// if float32 holds the sums exactly; else 0.
constexpr float kLargestTieBreak = 0x1p-4F;
float tie_break(const Layout& layout, int centers) {
  const float step = std::ldexp(kLargestTieBreak, -std::ilogb(centers) - 1);
  return static_cast<float>(layout.fields.size() + 1) < step * 0x1p24F ? step : 0;
}

}  // namespace

Screen::Screen(const Layout& layout, const Frame& frame, const Centers& centers,
               std::vector<int32_t> order)
    : Screen(Unfilled{}, layout, frame, centers, std::move(order)) {
  fill_frame();
}

Screen::Screen(const Source& rows, const Frame& frame, const Centers& centers,
               std::vector<int32_t> order)
    : Screen(Unfilled{}, rows.layout(), frame, centers, std::move(order)) {
  if (rows.sparse())
    sparse_.emplace(layout_, centers.view(), SparseScreen::Use::labels);
  else
    fill_frame();
}

Screen::Screen(Unfilled /*unfilled*/, const Layout& layout, const Frame& frame,
               const Centers& centers, std::vector<int32_t> order)
    : layout_(layout),
      frame_(frame),
      centers_(centers),
      frame_view_(frame.view()),
      grouped_(!order.empty()),
      tie_break_(frame.lossless() && !grouped_ ? tie_break(layout, centers.count) : 0),
      center_at_(std::move(order)),
      position_of_(static_cast<size_t>(centers.count)),
      bias_(static_cast<size_t>(centers.count + simd::kBiasPadding), HUGE_VALF),
      in_frame_(static_cast<size_t>(centers.count)) {
  if (!grouped_) {
    center_at_.resize(position_of_.size());
    std::iota(center_at_.begin(), center_at_.end(), 0);
  }
  for (int position = 0; position < centers.count; ++position)
    position_of_[center_at_[position]] = position;
}

void Screen::fill_frame() {
  if (!frame_.screens()) return;
  const int width = frame_view_.slots + layout_.geometry.words;
  const bool in_lanes = grouped_ || width <= simd::most_panel_width(frame_view_.form);
  framed_ = Arrangement(centers_.count, width, in_lanes ? layout_.kernels.lanes : 0);
  for (const int32_t center : center_at_) update(center);
}

void Screen::update(int center) {
  if (sparse_) return sparse_->update(center);
  if (!frame_.screens()) return;
  const int position = position_of_[center];
  float* const line = framed_.line(position);
  const double norm =
      layout_.kernels.frame_center(frame_view_, centers_.dims, centers_.values_of(center), line);
  std::copy_n(reinterpret_cast<const std::byte*>(centers_.words_of(center)),
              sizeof(uint32_t) * centers_.width,
              reinterpret_cast<std::byte*>(line + frame_view_.slots));
  framed_.spread(position);
  in_frame_[center] = static_cast<char>(norm < simd::kLargestNorm);
  const bool product =
      frame_view_.form == simd::Form::dot || frame_view_.form == simd::Form::integer;
  bias_[position] = product ? static_cast<float>(norm) : tie_break_ * static_cast<float>(position);
}

simd::ScreenView Screen::view() const {
  const auto norms_end = bias_.begin() + centers_.count;
  const float largest = *std::max_element(bias_.begin(), norms_end);
  // Errors are bounded by the longest centre, unless it is an outlier. Rows are often several times
  // as long as most centres, and then so is their own bound.
  const auto large =
      std::count_if(bias_.begin(), norms_end, [=](float norm) { return 25 * norm > largest; });
  simd::FrameView frame = 2 * large >= centers_.count ? frame_.view(largest) : frame_view_;
  if (tie_break_ > 0) frame.floor = kLargestTieBreak;
  const bool usable = std::find(in_frame_.begin(), in_frame_.end(), 0) == in_frame_.end();
  return {layout_.geometry,
          frame,
          centers_.view(),
          usable,
          tie_break_ > 0,
          grouped_,
          framed_.line(0),
          framed_.tiles(),
          framed_.panels(),
          bias_.data(),
          center_at_.data(),
          position_of_.data(),
          sparse_ ? sparse_->view().sparse : simd::SparseCenters{}};
}

}  // namespace nearmean
