// Searches past the local optimum that Lloyd's algorithm stops in. Budgets count iterations, so
// results do not depend on the machine.
#pragma once

#include <memory>

#include "fit/lloyd.hpp"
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
  int finalists;
};

Effort choose_effort(const Dataset& data, const FitOptions& options);

// For a start that later batches will move anyway.
Effort brief_effort(const Dataset& data, const FitOptions& options);

// Tries swaps of centres, and leaves the best result in `lloyd`. Returns the best few, best first.
std::vector<Centers> search(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random);

// The finalist that does best on these rows.
std::unique_ptr<Lloyd> pick_finalist(Crew& crew, const Dataset& data,
                                     const std::vector<Centers>& finalists);

// Descends further than plain iterations would, by momentum and by moving single rows.
void polish(Crew& crew, Lloyd& lloyd, const Effort& effort);

}  // namespace nearmean
