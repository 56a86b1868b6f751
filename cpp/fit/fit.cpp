#include "nearmean/fit.hpp"

#include <memory>

#include "fit/refine.hpp"
#include "fit/run.hpp"
#include "fit/seeding.hpp"

namespace nearmean {
namespace {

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
    std::unique_ptr<Sample> sample =
        draw_sample(job.crew, job.data, effort.sample_rows, job.random);
    const std::vector<Centers> finalists =
        search(job.crew, *best_start(job, sample->data(), rough).lloyd, effort, job.random);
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
  return (plain ? best_start(job, job.data, options) : refined_run(job, options)).result(labels);
}

std::vector<int64_t> kmeans_plusplus(const Space& space, const Table& table,
                                     const FitOptions& options, const Execution& execution) {
  Job job(space, table, options, execution);
  return choose_seeds(job.crew, job.data, Init::kmeans_plusplus, options.clusters, Care::full,
                      job.random);
}

}  // namespace nearmean
