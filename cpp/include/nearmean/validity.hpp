// How well labels fit a table. Distances are those that `transform` gives.
#pragma once

#include <cstdint>
#include <vector>

#include "nearmean/execution.hpp"
#include "nearmean/space.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

// A label below `clusters` for each row.
struct Labeling {
  const int32_t* labels;
  int clusters;
};

struct SilhouetteWeights {
  const double* rows = nullptr;  // null: all 1
  // What each row takes from its own cluster's weight, as it is no neighbour of itself.
  // Null: its weight, up to 1, so that whole weights act as repeated rows.
  const double* selves = nullptr;
};

// Writes each row's silhouette (Rousseeuw 1987) under each labeling, as out[labeling][row].
// Labelings share the distances, so several cost little more than one.
void silhouettes(const Space& space, const Table& table, const std::vector<Labeling>& labelings,
                 SilhouetteWeights weights, double* out, const Execution& execution = {});

// Indices that measure rows against the centres that the metric gives their clusters.
struct CenterIndices {
  double cost;
  double calinski_harabasz;
  double davies_bouldin;
  double ratio;  // the mean distance to a row's own centre, over the least between two centres
};

CenterIndices center_indices(const Space& space, const Table& table, Labeling labeling,
                             const double* weights, const Execution& execution = {});

}  // namespace nearmean
