#include "fit/run.hpp"

#include "fit/seeding.hpp"

namespace nearmean {

namespace {

// The first iterations move the most rows, and a sample makes the same moves for far less.
Centers drawn_start(Job& job, const Dataset& data, const FitOptions& options, Init init,
                    Care care) {
  constexpr int kSampleIterations = 30;
  constexpr int kAttempts = 2;  // one start on a sample ends a little above one on all rows
  const auto seeds = [&](const Dataset& rows) {
    return rows.source.read_centers(
        choose_seeds(job.crew, rows, init, options.clusters, care, job.random));
  };
  const int64_t size = std::max(
      {int64_t{4096}, int64_t{128} * options.clusters,
       std::min({data.unfolded_rows() / 16, data.rows() / 4, int64_t{4096} * options.clusters})});
  if (init != Init::kmeans_plusplus || options.clusters == 1 || data.unfolded_rows() < 8 * size)
    return seeds(data);
  const std::unique_ptr<Sample> sample = draw_sample(job.crew, data, size, care, job.random);
  Centers best;
  double least = HUGE_VAL;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Lloyd lloyd(job.crew, sample->data(), seeds(sample->data()));
    lloyd.run({kSampleIterations, 0});
    if (lloyd.cost() >= least) continue;
    least = lloyd.cost();
    best = lloyd.centers();
  }
  return best;
}

}  // namespace

void Run::descend(const FitOptions& options, int start) {
  history.clear();
  lloyd->run({options.max_iterations, options.tolerance}, [&](int64_t moved, double cost) {
    history.push_back({start, moved, cost});
    if (options.progress) options.progress(history.back());
  });
}

FitResult Run::result(int32_t* labels) && {
  Partition& partition = lloyd->partition();
  const Layout& layout = partition.data.layout();
  const int occupied = lloyd->centers().count - static_cast<int>(partition.empty_clusters().size());
  FitResult found{layout.model_at(lloyd->centers()), history.back().cost, history, occupied};
  const int64_t rows = partition.data.rows();
  const Buffer<int32_t> kept = std::move(partition.labels);
  lloyd.reset();  // before the output's pages are touched, which lowers the peak
  std::copy_n(kept.data(), rows, labels);
  return found;
}

Centers given_start(Job& job, const Dataset& data, const FitOptions& options) {
  Centers centers = Source(job.layout, options.centers.value(), "init").read_centers();
  job.layout.round(centers.values);
  return complete_seeds(job.crew, data, std::move(centers), options.clusters, job.random);
}

// Only one set of bounds is alive at a time, so a winner that was not last is set up again.
Run best_start(Job& job, const Dataset& data, const FitOptions& options) {
  const int starts = options.centers ? 1 : static_cast<int>(options.starts.size());
  // Modes barely move from their seeds, so refinement cannot make up for careless ones.
  const bool refined = options.refine != Refine::none && job.layout.geometry.words == 0;
  // Only where all rows are searched are the seeds much of a fit's time.
  const bool hasty = options.refine == Refine::automatic && data.rows() == job.data.rows();
  const Care care = options.quick_seeds ? Care::landmarks
                    : !refined          ? Care::full
                    : hasty             ? Care::hasty
                                        : Care::quick;
  const auto seeds = [&](Init init) { return drawn_start(job, data, options, init, care); };
  Run run;
  Centers best;
  std::vector<Iteration> best_history;
  for (int start = 0; start < starts; ++start) {
    run.lloyd.reset();
    run.lloyd = std::make_unique<Lloyd>(
        job.crew, data,
        options.centers ? given_start(job, data, options) : seeds(options.starts[start]));
    run.descend(options, start);
    if (start > 0 && run.history.back().cost >= best_history.back().cost * (1 - 1e-12)) continue;
    if (start + 1 == starts) return run;
    best = run.lloyd->centers();
    best_history = run.history;
  }
  run.lloyd.reset();
  return {std::make_unique<Lloyd>(job.crew, data, std::move(best)), std::move(best_history)};
}

}  // namespace nearmean
