// Passes that measure each row against its own centre, exactly.
#pragma once

#include <vector>

#include "fit/partition.hpp"

namespace nearmean {

// As kernels count them.
Buffer<double> own_costs(Crew& crew, const Dataset& data, const int32_t* labels,
                         const Centers& centers);

// By cluster: the weight of its rows, and the weighted sum of their costs.
struct ClusterCosts {
  std::vector<double> weights;
  std::vector<double> costs;
};
// And of their distances.
struct ClusterTotals : ClusterCosts {
  std::vector<double> distances;
};
ClusterTotals cluster_totals(Crew& crew, const Partition& partition, const Centers& centers);

double total_cost(Crew& crew, const Partition& partition, const Centers& centers);

// Up to `count` rows of positive weight and cost, farthest first, from clusters of at least
// `least_size` rows. Of rows that look like duplicates, only the first is listed.
std::vector<int64_t> farthest_rows(Crew& crew, const Partition& partition, const Centers& centers,
                                   size_t count, int64_t least_size);

}  // namespace nearmean
