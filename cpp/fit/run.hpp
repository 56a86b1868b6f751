// A descent from one start, with its history.
#pragma once

#include <memory>

#include "fit/job.hpp"
#include "fit/lloyd.hpp"

namespace nearmean {

struct Run {
  std::unique_ptr<Lloyd> lloyd;
  std::vector<Iteration> history;

  // Iterates until the options say stop, and replaces the history.
  void descend(const FitOptions& options, int start);
  FitResult result(int32_t* labels) &&;
};

// The centres that the options give, completed by k-means++ if they are too few.
Centers given_start(Job& job, const Dataset& data, const FitOptions& options);

// Descends from each start of the options, and returns the best.
Run best_start(Job& job, const Dataset& data, const FitOptions& options);

}  // namespace nearmean
