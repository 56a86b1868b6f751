// The course of a search by swaps: many at first, and fewer, less predictable ones as trials fail.
#pragma once

#include "fit/effort.hpp"

namespace nearmean {

struct Descent {
  double cost;
  int iterations;

  // Whether a few more iterations that gain as much as the last would still miss the target.
  [[nodiscard]] bool hopeless(double gain, double target) const {
    constexpr double kHorizon = 6;
    return iterations > 1 && cost - kHorizon * gain > target;
  }
};

class Trials {
 public:
  Trials(const Effort& effort, int clusters, Descent first)
      : effort_(effort),
        clusters_(clusters),
        best_(first.cost),
        spent_(first.iterations),
        swaps_(1 + clusters / 24) {}

  [[nodiscard]] bool go_on() const {
    return spent_ < effort_.iterations && failures_ < effort_.patience && best_ > 0;
  }
  [[nodiscard]] double best() const { return best_; }
  // For the next trial.
  [[nodiscard]] int swaps() const { return swaps_; }
  [[nodiscard]] double noise() const { return std::min(2.0, 0.15 * failures_); }
  // Whether it moves a centre to a row, rather than only cut clusters in two.
  [[nodiscard]] bool seeks_row() const { return failures_ % 2 == 1; }

  // Returns whether this trial is the best so far.
  bool record(Descent trial, Random& random);

 private:
  const Effort& effort_;
  const int clusters_;
  double best_;
  int64_t spent_;
  int swaps_;
  int failures_ = 0;
};

// Clusters by rising score, each score first multiplied by a random factor.
std::vector<int> ranked(const std::vector<double>& scores, double noise, Random& random);

}  // namespace nearmean
