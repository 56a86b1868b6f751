#include "fit/trials.hpp"

#include <cmath>

namespace nearmean {

bool Trials::record(Descent trial, Random& random) {
  constexpr double kSameCost = 1e-9;
  constexpr double kRealGain = 0.25;
  // A trial that saves a good part of a cluster's cost has mended a real fault, and is free.
  if (best_ - trial.cost <= kRealGain * best_ / clusters_ * std::sqrt(swaps_))
    spent_ += trial.iterations;
  const bool clearly_better = trial.cost < best_ * (1 - 4 * effort_.least_gain);
  const bool better = trial.cost < best_ * (1 - kSameCost);
  if (better) best_ = trial.cost;
  failures_ = clearly_better ? 0 : failures_ + 1;
  if (!clearly_better)
    swaps_ = swaps_ > 1 ? swaps_ / 2 : 1 + static_cast<int>(failures_ > 2 && random.below(3) == 0);
  return better;
}

std::vector<int> ranked(const std::vector<double>& scores, double noise, Random& random) {
  std::vector<std::pair<double, int>> keys;
  for (const double score : scores) {
    const double factor = 1 + noise * random.uniform();
    // Rounded, so that the data's units cannot break a tie.
    int exponent = 0;
    const double fraction = std::frexp(score * factor * factor * factor * factor, &exponent);
    keys.emplace_back(std::ldexp(double{static_cast<float>(fraction)}, exponent),
                      static_cast<int>(keys.size()));
  }
  std::sort(keys.begin(), keys.end());
  std::vector<int> order;
  order.reserve(keys.size());
  for (const auto& key : keys) order.push_back(key.second);
  return order;
}

}  // namespace nearmean
