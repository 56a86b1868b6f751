// Proposes moving centres from where they are least needed to where the cost is high, after
// breathing k-means (Fritzke 2020) and random swap (Fränti 2018).
#pragma once

#include <optional>

#include "fit/coverage.hpp"
#include "fit/lloyd.hpp"
#include "fit/merges.hpp"
#include "fit/row_costs.hpp"
#include "fit/trials.hpp"

namespace nearmean {

class Swaps {
 public:
  // Remembers the clustering, so that proposals can follow one another without going back to it.
  Swaps(Crew& crew, Lloyd& lloyd);

  [[nodiscard]] const Centers& centers() const { return centers_; }

  // The centres for the next trial. Until one fails, the likeliest swaps are taken first.
  Centers propose(const Trials& trials, Random& random);

 private:
  Centers member(int cluster, Random& random) const;
  // A row drawn by cost: at first the best of a few, given those found before.
  std::optional<int64_t> needy_row(Random& random);
  void merge(int leaver, Centers& centers) const;
  void split(int host, int leaver, Centers& centers, Random& random) const;

  Crew& crew_;
  const Dataset& data_;
  Centers centers_;
  ClusterCosts totals_;
  Merges merges_;
  std::vector<int32_t> labels_;
  std::vector<int64_t> members_;
  std::vector<int64_t> starts_;
  std::optional<Coverage> coverage_;
  int rows_sought_ = 0;
};

}  // namespace nearmean
