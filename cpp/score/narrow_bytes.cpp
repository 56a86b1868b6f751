#include "score/narrow_bytes.hpp"

#include "score/payoff.hpp"

namespace nearmean {
namespace {

using simd::kTileItems;
using Grid = simd::NarrowView;

// The same 16 bits for the rows of both halves of a panel.
uint32_t twice(int value) { return (static_cast<uint32_t>(value) & 0xFFFFU) * 0x10001U; }

// The screen's lines are the centres times -2.
double value_of(const simd::ScreenView& screen, int64_t position, int j) {
  return screen.lines[position * simd::line_width(screen.geometry.dims) + j] / -2.0;
}

}  // namespace

NarrowBytes::NarrowBytes(const Layout& layout, const simd::ScreenView& screen) {
  const int count = screen.centers.count;
  if (!screen.usable || screen.frame.form != simd::Form::dot || !narrow_bytes_pay(layout, count))
    return;
  double peak = 0;
  for (int position = 0; position < count; ++position) {
    for (int j = 0; j < screen.geometry.dims; ++j)
      peak = std::max(peak, std::abs(value_of(screen, position, j)));
  }
  const double longest = std::sqrt(*std::max_element(screen.bias, screen.bias + count));
  // Rounding lengthens a centre by half a step along each feature at most.
  const double room = Grid::kCenterLength - 0.1 - std::sqrt(screen.geometry.dims) / 2;
  if (!(peak > 0x1p-40)) return;
  view_.gain = static_cast<float>(std::min(Grid::kCenterValue / peak, room / longest));
  // Outlying centres would leave too few steps for the others.
  const auto resolved = std::count_if(screen.bias, screen.bias + count, [&](float norm) {
    return std::sqrt(norm) * view_.gain > 24;
  });
  if (2 * resolved > count) round(screen);
}

void NarrowBytes::round(const simd::ScreenView& screen) {
  const int dims = screen.geometry.dims;
  const int64_t lines = (dims + 1) / 2 + 1;
  const int count = screen.centers.count;
  tiles_.resize(static_cast<size_t>(round_up(count, kTileItems) * lines));
  for (int position = 0; position < round_up(count, kTileItems); ++position) {
    uint32_t* const words =
        &tiles_[position / kTileItems * lines * kTileItems + position % kTileItems];
    int squares = 0;
    int sum = 0;
    double lost = 0;
    for (int j = 0; j < dims && position < count; ++j) {
      const double value = value_of(screen, position, j) * view_.gain;
      const auto steps = static_cast<int>(std::lround(value));
      words[(1 + j / 2) * int64_t{kTileItems}] |= twice((-steps & 0xFF) << j % 2 * 8);
      squares += steps * steps;
      sum += steps;
      lost += (value - steps) * (value - steps);
    }
    words[0] =
        twice(position < count ? squares / 2 + Grid::kRowOffset * sum - Grid::kShift : INT16_MAX);
    view_.roughest = std::max(view_.roughest, static_cast<float>(std::sqrt(lost)));
  }
  view_.tiles = tiles_.data();
}

}  // namespace nearmean
