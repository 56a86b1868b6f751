#include "nearmean/fit.hpp"

#include <memory>

#include "fit/distinct.hpp"
#include "fit/narrow_rows.hpp"
#include "fit/refine.hpp"
#include "fit/run.hpp"
#include "fit/seeding.hpp"

namespace nearmean {
namespace {

// Large inputs are searched on a sample, and only its best few results meet all the rows.
Run refined_run(Job& job, const Dataset& data, const FitOptions& options) {
  const Effort effort = choose_effort(data, options);
  const int last = options.centers ? 0 : static_cast<int>(options.starts.size()) - 1;
  FitOptions rough = options;  // the search goes on from where these runs stop
  rough.max_iterations = std::min(options.max_iterations, last > 0 ? 8 : 1);
  rough.progress = nullptr;
  Run run;
  if (effort.sample_rows == 0) {
    run = best_start(job, data, rough);
    search_and_polish(job.crew, *run.lloyd, effort, job.random);
  } else {
    std::unique_ptr<Sample> sample =
        draw_sample(job.crew, data, effort.sample_rows, Care::quick, job.random);
    const std::vector<Centers> finalists =
        search(job.crew, *best_start(job, sample->data(), rough).lloyd, effort, job.random);
    sample.reset();
    run.lloyd = pick_finalist(job.crew, data, finalists);
    polish(job.crew, *run.lloyd, effort);
  }
  run.descend(options, last);
  return run;
}

FitResult fit_rows(const SpaceRef& space, const Table& table, const FitOptions& options,
                   int32_t* labels, const Execution& execution) {
  Job job(space, table, options, execution);
  const bool plain = options.refine == Refine::none || options.clusters == 1;
  const auto run = plain ? best_start : refined_run;
  const std::unique_ptr<DistinctRows> distinct = DistinctRows::of(job.crew, job.data, options);
  if (!distinct) return run(job, job.data, options).result(labels);
  const Buffer<int32_t> distinct_labels(distinct->data().rows());
  FitResult result = run(job, distinct->data(), options).result(distinct_labels.data());
  distinct->spread(distinct_labels.data(), labels);
  return result;
}

// Empty if the fit must be made again on all columns.
std::optional<FitResult> fit_narrow_rows(const NarrowRows& narrow, const SpaceRef& space,
                                         const Table& table, const FitOptions& options,
                                         int32_t* labels, const Execution& execution) {
  try {
    FitResult result =
        fit_rows(narrow.space(), narrow.table(), narrow.narrowed(options), labels, execution);
    result.model = Model(space.kept(), narrow.widened(result.model.centers()));
    // The wide model rounds in other ways, so it may break a tie another way.
    const Buffer<double> costs(table.rows);
    predict(result.model, table, labels, costs.data(), execution);
    std::vector<char> occupied(static_cast<size_t>(options.clusters));
    result.inertia = 0;
    for (int64_t row = 0; row < table.rows; ++row) {
      const double weight = options.weights == nullptr ? 1 : options.weights[row];
      if (weight > 0) occupied[labels[row]] = 1;
      result.inertia += weight * costs[row];
    }
    result.history.back().cost = result.inertia;
    if (std::count(occupied.begin(), occupied.end(), 1) == result.occupied) return result;
  } catch (const std::invalid_argument&) {  // it may name a column by its narrow number
    return {};
  }
  return {};
}

}  // namespace

FitResult fit(const SpaceRef& space, const Table& table, const FitOptions& options, int32_t* labels,
              const Execution& execution) {
  if (const std::optional<NarrowRows> narrow = NarrowRows::of(*space, table, options)) {
    if (auto result = fit_narrow_rows(*narrow, space, table, options, labels, execution))
      return std::move(*result);
  }
  return fit_rows(space, table, options, labels, execution);
}

std::vector<int64_t> kmeans_plusplus(const Space& space, const Table& table,
                                     const FitOptions& options, const Execution& execution) {
  Job job(space, table, options, execution);
  return choose_seeds(job.crew, job.data, Init::kmeans_plusplus, options.clusters, Care::full,
                      job.random);
}

}  // namespace nearmean
