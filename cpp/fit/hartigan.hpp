// Single-row moves that lower the cost once both means follow (Hartigan and Wong 1979).
#pragma once

#include "fit/lloyd.hpp"

namespace nearmean {

// For dense rows. Each move rewrites two means.
inline bool has_hartigan_moves(const Layout& layout) {
  return layout.space.metric == Metric::euclidean && layout.geometry.words == 0;
}

// Makes one round of moves, and returns how many.
int64_t hartigan_round(Crew& crew, Lloyd& lloyd);

}  // namespace nearmean
