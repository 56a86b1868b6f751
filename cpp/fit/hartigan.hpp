// Single-row moves that lower the cost once both means follow (Hartigan and Wong 1979).
#pragma once

#include "fit/lloyd.hpp"

namespace nearmean {

// Each move rewrites two means, which is too much for the many features of sparse rows.
inline bool has_hartigan_moves(const Source& rows) {
  return rows.layout().space.metric == Metric::euclidean && rows.layout().geometry.words == 0 &&
         !rows.sparse();
}

// Makes one round of moves, and returns how many.
int64_t hartigan_round(Crew& crew, Lloyd& lloyd);

}  // namespace nearmean
