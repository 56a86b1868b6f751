#include "batch/sketch.hpp"

#include <cmath>
#include <numeric>

#include "score/frame.hpp"

namespace nearmean {
namespace {

// At least the most that the rounded directions can lengthen a vector, by Gershgorin's circles.
// It makes sketches safe whatever the directions are.
double largest_gain(const std::vector<int16_t>& steps, int count, int dims) {
  std::vector<double> sums(static_cast<size_t>(count));
  for (int64_t a = 0; a < count; ++a) {
    const int16_t* row = steps.data() + a * dims;
    for (int64_t b = 0; b <= a; ++b) {
      const int product = std::abs(std::inner_product(row, row + dims, &steps[b * dims], 0));
      sums[a] += product;
      if (b < a) sums[b] += product;
    }
  }
  return std::sqrt(1 + *std::max_element(sums.begin(), sums.end()));
}

}  // namespace

std::unique_ptr<Sketch> Sketch::if_it_pays(Crew& crew, const Source& source,
                                           const simd::ScreenView& screen, SketchUse use) {
  Directions directions = find_directions(crew, source, screen, use);
  if (directions.count == 0) return nullptr;
  return std::make_unique<Sketch>(source.layout().kernels, screen, std::move(directions));
}

Sketch::Sketch(const simd::Kernels& kernels, const simd::ScreenView& screen, Directions directions)
    : kernels_(kernels),
      directions_(std::move(directions)),
      dims_(directions_.count - 2),  // with its step, a sketch then fills whole vectors
      rounded_(dims_, screen.frame.slots, 2 * kernels.lanes),
      centers_(screen.centers.count, row_width(), 0),
      rests_(static_cast<size_t>(screen.centers.count)) {
  const int features = screen.geometry.dims;
  const int pairs = screen.frame.slots - 1;
  // The last direction stays zero: the length of the rest takes its place.
  std::vector<int16_t> steps(static_cast<size_t>(dims_) * 2 * pairs);
  for (int64_t i = 0; i < dims_ - 1; ++i) {
    for (int j = 0; j < features; ++j) {
      steps[(i * pairs + j % pairs) * 2 + j / pairs] =
          static_cast<int16_t>(directions_.values[i * features + j] * simd::kIntegerNorm);
    }
  }
  const auto step = static_cast<float>((1 - 0x1p-20) / largest_gain(steps, dims_, 2 * pairs));
  for (int i = 0; i < dims_; ++i) {
    std::memcpy(rounded_.line(i), &steps[int64_t{2} * i * pairs], sizeof(float) * pairs);
    rounded_.line(i)[pairs] = step;
    rounded_.spread(i);
  }
  // With e the error of integers, a vector is at most 1 + e times its stated length, and rounding
  // two sketches takes less than 2e of their lengths' product. Longer rests make up for both, and
  // for the far smaller error of float32.
  view_.norm = simd::kIntegerNorm * simd::kIntegerNorm * (1 + 5 * integer_error(features));
  view_.directions = rounded_.panels();
  view_.rests = rests_.data();
}

const simd::SketchView* Sketch::refresh(Crew& crew, const simd::ScreenView& screen) {
  view_.full = screen.frame;
  view_.screen = screen;
  view_.screen.geometry.dims = dims_;
  view_.screen.frame.slots = static_cast<int>(row_width());
  view_.screen.lines = centers_.line(0);
  view_.screen.tiles = centers_.tiles();
  view_.screen.panels = nullptr;

  constexpr int kPart = simd::kRunVectors * simd::kMaxLanes;
  const int count = screen.centers.count;
  const int64_t width = simd::line_width(screen.frame.slots);
  crew.team.run(
      ceil_div(count, kPart), count / 30.0 * dims_ * screen.frame.slots, [&](int64_t part, int) {
        const int first = static_cast<int>(part) * kPart;
        const int size = std::min(kPart, count - first);
        kernels_.sketch(view_, screen.lines + first * width, width, size, centers_.line(first));
        for (int position = first; position < first + size; ++position) {
          centers_.spread(position);
          const float* step = centers_.line(position) + dims_ / 2;
          int32_t last_pair = 0;
          std::memcpy(&last_pair, step - 1, sizeof last_pair);
          rests_[position] = static_cast<float>(last_pair >> 16) * -*step;
        }
      });
  return &view_;
}

}  // namespace nearmean
