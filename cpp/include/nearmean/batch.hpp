// Scores whole tables, on several threads. Bad values throw std::invalid_argument.
#pragma once

#include <cstdint>

#include "nearmean/execution.hpp"
#include "nearmean/model.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

// Writes each row's label and, unless `costs` is null, its cost at that centre.
void predict(const Model& model, const Table& table, int32_t* labels, double* costs = nullptr,
             const Execution& execution = {});

// A row-major matrix with a row for each row of the table and a column for each centre.
struct DistanceMatrix {
  void* data;
  bool single;  // float, else double
};

// Euclidean and mixed models give the square root of the cost; others, the cost. Kernel models
// give the distance in feature space.
void transform(const Model& model, const Table& table, DistanceMatrix out,
               const Execution& execution = {});

struct PairwiseOptions {
  bool squared = false;  // the cost, and not its root
  double gamma = 0;      // if above 0: exp(-gamma * cost)
};

// The same between the rows of two tables.
void pairwise_distances(const Space& space, const Table& rows, const Table& targets,
                        DistanceMatrix out, PairwiseOptions options = {},
                        const Execution& execution = {});

}  // namespace nearmean
