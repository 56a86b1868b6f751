#include "nearmean/fit.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "fit/lloyd.hpp"
#include "fit/seeding.hpp"

namespace nearmean {
namespace {

constexpr int kMostClusters = 1 << 24;

void check(const Table& table, const FitOptions& options) {
  if (options.clusters < 1 || options.clusters > kMostClusters) {
    throw std::invalid_argument("n_clusters must be from 1 to 16,777,216");
  }
  if (table.rows < options.clusters) {
    throw std::invalid_argument("n_samples=" + std::to_string(table.rows) +
                                " should be >= n_clusters=" + std::to_string(options.clusters));
  }
  if (options.max_iterations < 1 || !(options.tolerance >= 0) || options.starts.empty()) {
    throw std::invalid_argument("max_iter and n_init must be positive, and tol not negative");
  }
  if (options.centers && options.centers->rows != options.clusters) {
    throw std::invalid_argument("init has " + std::to_string(options.centers->rows) +
                                " rows, but n_clusters=" + std::to_string(options.clusters));
  }
  if (options.weights == nullptr) return;
  double total = 0;
  for (int64_t row = 0; row < table.rows; ++row) {
    if (!(options.weights[row] >= 0 && std::isfinite(options.weights[row]))) {
      throw std::invalid_argument("sample_weight must be finite and not negative, but row " +
                                  std::to_string(row) + " is not");
    }
    total += options.weights[row];
  }
  if (!(total > 1e-300 && total < 1e300)) {
    throw std::invalid_argument("sample_weight must have a sum above zero (from 1e-300 to 1e300)");
  }
}

// What every run of one call shares.
struct Job {
  Job(const Space& space, const Table& table, const FitOptions& options, const Execution& execution)
      : layout((check(table, options), space)),
        crew(execution, static_cast<double>(table.rows) * layout.row_work(options.clusters)),
        source(cached(crew, Source(layout, table))),
        frame(frame_of(source, options.clusters)),
        data{source, frame, options.weights},
        random(options.seed) {}

  const Layout layout;
  Crew crew;
  const Source source;
  const Frame frame;
  const Dataset data;
  Random random;
};

Centers given_centers(const Layout& layout, const Table& table) {
  Centers centers = Source(layout, table, "init").read_centers();
  if (layout.space.single && !layout.cosine()) {
    for (double& value : centers.values) value = static_cast<float>(value);
  }
  return centers;
}

}  // namespace

FitResult fit(const Space& space, const Table& table, const FitOptions& options, int32_t* labels,
              const Execution& execution) {
  Job job(space, table, options, execution);
  Centers best;
  std::vector<Iteration> best_history;
  int occupied = 0;
  const int starts = options.centers ? 1 : static_cast<int>(options.starts.size());
  for (int start = 0; start < starts; ++start) {
    Lloyd lloyd(job.crew, job.data,
                options.centers ? given_centers(job.layout, *options.centers)
                                : job.source.read_centers(choose_seeds(job.crew, job.data, options.starts[start],
                                                                       options.clusters, job.random)));
    std::vector<Iteration> history;
    lloyd.run({options.max_iterations, options.tolerance}, [&](int64_t moved, double cost) {
      history.push_back({start, moved, cost});
      if (options.progress) options.progress(history.back());
    });
    if (start > 0 && history.back().cost >= best_history.back().cost * (1 - 1e-12)) continue;
    best = lloyd.centers();
    best_history = std::move(history);
    occupied = options.clusters - static_cast<int>(lloyd.partition().empty_clusters().size());
    std::copy_n(lloyd.partition().labels.data(), table.rows, labels);
  }
  const double inertia = best_history.back().cost;
  return {Model(space, job.layout.unpack(best)), inertia, std::move(best_history), occupied};
}

std::vector<int64_t> kmeans_plusplus(const Space& space, const Table& table,
                                     const FitOptions& options, const Execution& execution) {
  Job job(space, table, options, execution);
  return choose_seeds(job.crew, job.data, Init::kmeans_plusplus, options.clusters, job.random);
}

}  // namespace nearmean
