// How long a refinement searches. Budgets count iterations, so results do not depend on the
// machine.
#pragma once

#include "fit/dataset.hpp"
#include "nearmean/fit.hpp"

namespace nearmean {

struct Effort {
  int64_t sample_rows;     // to search on; 0: all
  int64_t iterations;      // for the whole search
  int patience;            // failed trials in a row that end it
  int descent_iterations;  // for any one descent
  double least_gain;   // a descent ends when an iteration saves less than this share of the cost
  double polish_gain;  // the same on all rows, at the end
  int hartigan_rounds;
  bool hartigan_in_search;
  bool by_sums;  // search by moving sparse rows, and leave the centres alone until the end
  int finalists;

  // The most iterations for one trial.
  [[nodiscard]] int trial_iterations() const {
    return static_cast<int>(
        std::min<int64_t>(descent_iterations, std::max<int64_t>(6, iterations / 6)));
  }
};

Effort choose_effort(const Dataset& data, const FitOptions& options);

// For a start that later batches will move anyway.
Effort brief_effort(const Dataset& data, const FitOptions& options);
// The same by moves of sparse rows: two rounds, and then swaps until one mends no real fault.
Effort brief_moves(const Dataset& data, const FitOptions& options);

}  // namespace nearmean
