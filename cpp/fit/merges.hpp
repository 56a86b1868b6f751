// Which other centre each one would best be merged with.
#pragma once

#include <vector>

#include "batch/pass.hpp"

namespace nearmean {

// By centre: the least cost of merging it with another, and that other. Ward's formula is exact
// for means, and a fair guess for other centres.
struct Merges {
  std::vector<double> losses;
  std::vector<int> partners;
};
Merges find_merges(Crew& crew, const Layout& layout, const Centers& centers,
                   const std::vector<double>& weights);

}  // namespace nearmean
