// Fits k centres to a table. Bad input throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "nearmean/execution.hpp"
#include "nearmean/model.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

enum class Init : uint8_t { kmeans_plusplus, random, cao };

// How hard to search past the local optimum that Lloyd's algorithm stops in.
enum class Refine : uint8_t { none, automatic, thorough };

struct Iteration {
  int start;      // which restart, from 0
  int64_t moved;  // rows of positive weight that changed cluster
  double cost;    // the inertia, were the fit to stop here
};

struct FitOptions {
  int clusters = 8;
  std::vector<Init> starts{Init::kmeans_plusplus};  // the run with the lowest cost is kept
  // If given, the only start. With fewer rows than clusters, k-means++ adds the rest.
  std::optional<Table> centers;
  Refine refine = Refine::automatic;
  int max_iterations = 300;
  double tolerance = 1e-4;  // on the centres' squared shift, over the mean variance of a feature
  uint64_t seed = 0;
  const double* weights = nullptr;  // for each row; null: all 1
  std::function<void(const Iteration&)> progress;
  bool quick_seeds = false;  // k-means++ tries fewer rows for each, as it does before a refinement
};

struct FitResult {
  Model model;
  double inertia;
  std::vector<Iteration> history;
  int occupied;  // below `clusters` only if there are that few distinct rows of positive weight
};

// Writes a label for each row to `labels`.
FitResult fit(const SpaceRef& space, const Table& table, const FitOptions& options, int32_t* labels,
              const Execution& execution = {});

// The rows that greedy k-means++ picks. Uses `clusters`, `seed` and `weights` of the options.
std::vector<int64_t> kmeans_plusplus(const Space& space, const Table& table,
                                     const FitOptions& options, const Execution& execution = {});

}  // namespace nearmean
