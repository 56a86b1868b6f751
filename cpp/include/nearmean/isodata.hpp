// ISODATA (Ball and Hall 1965): k-means that splits, merges and drops clusters.
#pragma once

#include "nearmean/fit.hpp"

namespace nearmean {

// Lengths are in the scaled and weighted space.
struct IsodataOptions {
  double least_weight = 0;      // of a cluster's rows
  double largest_spread = 0;    // a cluster's standard deviation in any one feature
  double least_separation = 0;  // between two centres
  int most_clusters = 1000;
  int most_rounds = 50;  // of splitting
};

// Starts from `options.clusters` centres. Needs a Euclidean space of numbers.
FitResult isodata(const Space& space, const Table& table, const FitOptions& options,
                  const IsodataOptions& limits, int32_t* labels, const Execution& execution = {});

}  // namespace nearmean
