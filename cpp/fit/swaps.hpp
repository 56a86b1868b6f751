// Proposes moving centres from where they are least needed to where the cost is high, after
// breathing k-means (Fritzke 2020) and random swap (Fränti 2018).
#pragma once

#include "fit/lloyd.hpp"
#include "fit/merges.hpp"
#include "fit/row_costs.hpp"

namespace nearmean {

class Swaps {
 public:
  // Remembers the clustering, so that proposals can follow one another without going back to it.
  Swaps(Crew& crew, Lloyd& lloyd);

  [[nodiscard]] const Centers& centers() const { return centers_; }

  // The centres after up to `count` swaps. With no `noise`, the likeliest are taken first.
  Centers propose(int count, double noise, Random& random) const;

 private:
  Centers member(int cluster, Random& random) const;
  // The costliest of a few rows, and its cluster.
  std::pair<Centers, int> far_row(Random& random) const;

  const Dataset& data_;
  Centers centers_;
  ClusterCosts totals_;
  Merges merges_;
  std::vector<int64_t> members_;
  std::vector<int64_t> starts_;
};

}  // namespace nearmean
