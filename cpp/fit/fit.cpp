#include "nearmean/fit.hpp"

#include <memory>

#include "fit/job.hpp"
#include "fit/refine.hpp"
#include "fit/seeding.hpp"

namespace nearmean {
namespace {


Centers given_centers(const Layout& layout, const Table& table) {
  Centers centers = Source(layout, table, "init").read_centers();
  if (layout.space.single && !layout.cosine()) {
    for (double& value : centers.values) value = static_cast<float>(value);
  }
  return centers;
}

struct Run {
  std::unique_ptr<Lloyd> lloyd;
  std::vector<Iteration> history;

  void descend(const FitOptions& options, int start) {
    history.clear();
    lloyd->run({options.max_iterations, options.tolerance}, [&](int64_t moved, double cost) {
      history.push_back({start, moved, cost});
      if (options.progress) options.progress(history.back());
    });
  }
};

// Only one set of bounds is alive at a time, so a winner that was not last is set up again.
Run best_start(Job& job, const Dataset& data, const FitOptions& options) {
  const int starts = options.centers ? 1 : static_cast<int>(options.starts.size());
  const Care care = options.refine == Refine::none ? Care::full : Care::quick;
  Run run;
  Centers best;
  std::vector<Iteration> best_history;
  for (int start = 0; start < starts; ++start) {
    run.lloyd.reset();
    run.lloyd = std::make_unique<Lloyd>(job.crew, data,
        options.centers ? complete_seeds(job.crew, data, given_centers(job.layout, *options.centers), options.clusters, job.random)
                        : data.source.read_centers(choose_seeds(job.crew, data, options.starts[start], options.clusters, care, job.random)));
    run.descend(options, start);
    if (start > 0 && run.history.back().cost >= best_history.back().cost * (1 - 1e-12)) continue;
    if (start + 1 == starts) return run;
    best = run.lloyd->centers();
    best_history = run.history;
  }
  run.lloyd.reset();
  return {std::make_unique<Lloyd>(job.crew, data, std::move(best)), std::move(best_history)};
}

// Large inputs are searched on a sample, and only its best few results meet all the rows.
Run refined_run(Job& job, const FitOptions& options) {
  const Effort effort = choose_effort(job.data, options);
  const int last = options.centers ? 0 : static_cast<int>(options.starts.size()) - 1;
  FitOptions rough = options;  // the search goes on from where these runs stop
  rough.max_iterations = std::min(options.max_iterations, last > 0 ? 8 : 1);
  rough.progress = nullptr;
  Run run;
  if (effort.sample_rows == 0) {
    run = best_start(job, job.data, rough);
    search(job.crew, *run.lloyd, effort, job.random);
  } else {
    std::unique_ptr<Sample> sample = draw_sample(job.crew, job.data, effort.sample_rows, job.random);
    const std::vector<Centers> finalists = search(job.crew, *best_start(job, sample->data(), rough).lloyd, effort, job.random);
    sample.reset();
    run.lloyd = pick_finalist(job.crew, job.data, finalists);
  }
  polish(job.crew, *run.lloyd, effort);
  run.descend(options, last);
  return run;
}

}  // namespace

FitResult fit(const Space& space, const Table& table, const FitOptions& options, int32_t* labels,
              const Execution& execution) {
  Job job(space, table, options, execution);
  const bool plain = options.refine == Refine::none || options.clusters == 1;
  Run run = plain ? best_start(job, job.data, options) : refined_run(job, options);
  const Partition& partition = run.lloyd->partition();
  std::copy_n(partition.labels.data(), table.rows, labels);
  const int occupied = options.clusters - static_cast<int>(partition.empty_clusters().size());
  const double inertia = run.history.back().cost;
  return {Model(space, job.layout.unpack(run.lloyd->centers())), inertia, std::move(run.history), occupied};
}

std::vector<int64_t> kmeans_plusplus(const Space& space, const Table& table,
                                     const FitOptions& options, const Execution& execution) {
  Job job(space, table, options, execution);
  return choose_seeds(job.crew, job.data, Init::kmeans_plusplus, options.clusters, Care::full, job.random);
}

}  // namespace nearmean
