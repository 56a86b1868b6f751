// The few directions along which wide centres differ most. They change speed, never a result.
#pragma once

#include <vector>

#include "batch/pass.hpp"

namespace nearmean {

struct Directions {
  int count = 0;              // a multiple of simd::kSketchStep
  std::vector<float> values;  // [direction][feature], close to orthonormal
};

// Sketches serve one pass over all centres, or a whole fit from its seeds on, or only the passes
// that bounds shorten.
enum class SketchUse : uint8_t { once, seeds, kept };

// As many as label the source's rows fastest; none if sketches would not repay finding them.
Directions find_directions(Crew& crew, const Source& source, const simd::ScreenView& screen,
                           SketchUse use);
// Whether sketches along these directions still pay in passes that bounds shorten.
bool worth_keeping(Crew& crew, const Source& source, const simd::ScreenView& screen,
                   const Directions& directions);

}  // namespace nearmean
