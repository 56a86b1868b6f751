// A fit to random batches of one table.
#include <utility>

#include "fit/seeding.hpp"
#include "fit/stream.hpp"
#include "fit/stream_start.hpp"

namespace nearmean {
namespace {

int64_t start_rows(const FitOptions& options) {
  return std::max<int64_t>(2048, int64_t{12} * options.clusters);
}
bool starts_on_a_sample(const Job& job, const FitOptions& options) {
  return job.data.rows() > 2 * start_rows(options);
}
bool is_seeded(const FitOptions& options) {
  return !options.centers && options.starts[0] != Init::random;
}

struct Course {
  Run run;
  uint64_t steps;
};

// Where the start has met every row, going on with all costs less than drawing batches.
Course in_whole_passes(Job& job, const FitOptions& options) {
  Run run = short_fit(job, job.data, options);
  run.history.clear();
  double cost = run.lloyd->cost();
  for (int pass = 0; pass < options.max_iterations; ++pass) {
    run.lloyd->step();
    const double before = std::exchange(cost, run.lloyd->cost());
    run.history.push_back({0, job.data.rows(), cost});
    if (options.progress) options.progress(run.history.back());
    if (cost >= before * (1 - options.tolerance)) break;
  }
  const uint64_t steps = run.history.size();
  return {std::move(run), steps};
}

Course in_batches(Job& job, const FitOptions& options, BatchOptions batches) {
  const std::unique_ptr<Sample> start =
      starts_on_a_sample(job, options)
          ? draw_sample(job.crew, job.data, start_rows(options), Care::quick, job.random)
          : nullptr;
  const double whole_weight = weighted_sum(job.crew, job.data, nullptr);
  // A seeded centre that no batch has fed is not dead: its rows are rare, and often the costliest.
  const double least_weight =
      is_seeded(options) ? whole_weight / static_cast<double>(job.data.rows()) : 0;
  Stream stream(job.crew, job.source, table_start(job, start ? start->data() : job.data, options),
                least_weight);

  // By default a batch is large enough to repay rewriting every centre.
  const double rewrite = (job.source.sparse() ? 0.5 : 20.0) * options.clusters *
                         job.layout.width() / job.source.row_work(options.clusters);
  const int64_t size = std::min(
      job.data.rows(), batches.rows > 0
                           ? batches.rows
                           : std::clamp<int64_t>(static_cast<int64_t>(4 * rewrite), 1024, 1 << 14));
  const int64_t patience =
      batches.rows > 0 ? batches.patience
                       : ceil_div(int64_t{1024} * batches.patience, std::max<int64_t>(size, 1024));
  const int64_t steps_in_pass = ceil_div(job.data.rows(), size);
  const double smoothing =
      std::min(1.0, 2.0 / static_cast<double>(std::min<int64_t>(steps_in_pass, 20)));
  std::vector<Iteration> history;
  double smoothed = 0;
  double lowest = HUGE_VAL;
  for (int64_t step = 0, idle = 0; step < steps_in_pass * options.max_iterations; ++step) {
    const Sample batch(job.crew, job.data, size, job.random);
    const double weight = weighted_sum(job.crew, batch.data(), nullptr);
    // The earliest rows went to centres that have since moved, so they count for less.
    stream.forget(1 / (static_cast<double>(step) + 2));
    const double cost =
        stream.take(batch.data(), options.seed, !is_seeded(options) || step % 8 == 7) /
        std::max(weight, 1e-300);
    smoothed = step == 0 ? cost : smoothed + smoothing * (cost - smoothed);
    if (step % steps_in_pass == 0) history.push_back({0, 0, 0});
    history.back().moved += size;
    history.back().cost = smoothed * job.layout.cost_scale() * whole_weight;
    if (options.progress && (step + 1) % steps_in_pass == 0) options.progress(history.back());
    // The centres have settled only once each has seen enough rows.
    idle = smoothed < lowest * (1 - options.tolerance) ? 0 : idle + 1;
    lowest = std::min(lowest, smoothed);
    const bool fed = (step + 1) * size >= std::min(job.data.rows(), int64_t{30} * options.clusters);
    if (patience > 0 && idle >= patience && fed) break;
  }

  Run run{std::make_unique<Lloyd>(job.crew, job.data, centers_of(job.layout, stream.state())),
          std::move(history)};
  run.lloyd->step();  // labelling every row has already summed them
  return {std::move(run), stream.state().steps};
}

}  // namespace

FitResult minibatch_fit(const SpaceRef& space, const Table& table, const FitOptions& options,
                        BatchOptions batches, StreamState& state, int32_t* labels,
                        const Execution& execution) {
  Job job(space, table, options, execution);
  require_means(job.layout);
  if (batches.rows < 0) throw std::invalid_argument("batch_size must be positive");
  const bool few_rows = batches.rows == 0 && batches.patience > 0 && is_seeded(options) &&
                        !starts_on_a_sample(job, options) &&
                        !has_bulky_centers(job.source, options.clusters);
  auto [run, steps] = few_rows ? in_whole_passes(job, options) : in_batches(job, options, batches);
  run.lloyd->occupy_empty_clusters();
  run.history.back().cost = run.lloyd->cost();
  StreamState next = state_at(run.lloyd->centers());
  next.steps = steps;
  for (int cluster = 0; cluster < options.clusters; ++cluster)
    next.weights[cluster] = run.lloyd->means()->weight(cluster);
  FitResult result = std::move(run).result(labels);
  state = std::move(next);  // last, so that a failure leaves the caller's state as it was
  return result;
}

}  // namespace nearmean
