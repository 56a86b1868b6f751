// Which other centre each one would best be merged with.
#pragma once

#include <cmath>
#include <vector>

#include "batch/pass.hpp"

namespace nearmean {

// By centre: the least cost of merging it with another, and that other. Ward's formula is exact
// for means, and a fair guess for other centres.
struct Merges {
  explicit Merges(const std::vector<double>& center_weights)
      : weights(center_weights), losses(weights.size(), HUGE_VAL), partners(weights.size()) {}

  // `cost` is that of one centre at the other.
  [[nodiscard]] double loss_of(int center, int other, double cost) const {
    const double weight = weights[center];
    return weight == 0 ? 0 : cost * weight * (weights[other] / (weight + weights[other]));
  }

  void offer(int center, int other, double cost) {
    const double loss = loss_of(center, other, cost);
    if (other == center || (weights[other] == 0 && weights[center] > 0) ||
        loss >= losses[center] * (1 - 1e-10))
      return;
    losses[center] = loss;
    partners[center] = other;
  }

  std::vector<double> weights;
  std::vector<double> losses;
  std::vector<int> partners;
};
Merges find_merges(Crew& crew, const Layout& layout, const Centers& centers,
                   const std::vector<double>& weights);

}  // namespace nearmean
