// The centres' sketches, which simd/sketch.hpp explains.
#pragma once

#include <memory>

#include "batch/directions.hpp"
#include "score/arrangement.hpp"

namespace nearmean {

class Sketch {
 public:
  // Null if sketches would not save time on these rows.
  static std::unique_ptr<Sketch> if_it_pays(Crew& crew, const Source& source,
                                            const simd::ScreenView& screen, SketchUse use);
  Sketch(const simd::Kernels& kernels, const simd::ScreenView& screen, Directions directions);

  // Sketches the centres as the screen has them now. The result refers to this.
  const simd::SketchView* refresh(Crew& crew, const simd::ScreenView& screen);

  [[nodiscard]] const Directions& directions() const { return directions_; }
  [[nodiscard]] int64_t row_width() const { return simd::sketch_width(dims_); }

 private:
  const simd::Kernels& kernels_;
  const Directions directions_;
  const int dims_;
  Arrangement rounded_;  // the directions
  Arrangement centers_;
  std::vector<float> rests_;
  simd::SketchView view_{};
};

}  // namespace nearmean
