#include "nearmean/stream.hpp"

#include <numeric>
#include <utility>

#include "fit/assigned.hpp"
#include "fit/coverage.hpp"
#include "fit/run.hpp"
#include "fit/seeding.hpp"
#include "fit/sparse_means.hpp"
#include "fit/stream_start.hpp"

namespace nearmean {
namespace {

void require_means(const Layout& layout) {
  if (layout.geometry.absolute || layout.geometry.words > 0) {
    throw std::invalid_argument("streams need a Euclidean or cosine space of numbers");
  }
}

class Stream {
 public:
  // Its batches must be dense, or sparse, as these rows are.
  Stream(Crew& crew, const Source& rows, StreamState state)
      : crew_(crew),
        state_(std::move(state)),
        means_((rows.sparse() ? sparse_means : dense_means)(crew, rows.layout(), state_)) {}

  // Returns the batch's cost before the centres move.
  double take(const Dataset& batch, uint64_t seed, bool may_reseat) {
    Random random(seed + 0x632BE59BD9B4E019ULL * ++state_.steps);
    const auto [weights, costs] = means_->assign(batch);
    const double cost = std::accumulate(costs.begin(), costs.end(), 0.0);
    if (!std::isfinite(cost)) batch.source.reject();
    // A new centre takes rows from only a few others, which soon rules out every swap.
    const double most_saved = std::min(cost, 4 * *std::max_element(costs.begin(), costs.end()));
    if (may_reseat && most_saved > state_.cheapest_merge) {
      if (const std::vector<Seat> seats = find_seats(batch, weights, random); !seats.empty()) {
        means_->reseat(seats);
        means_->assign(batch);
      }
    }
    means_->absorb();
    return cost;
  }

  void forget(double share) {
    for (double& weight : state_.weights) weight *= 1 - share;
  }

  [[nodiscard]] RunningMeans& means() { return *means_; }
  [[nodiscard]] const StreamState& state() const { return state_; }

 private:
  // Each centre stands for the rows that it has taken. Where a row of this batch would save more
  // as a centre than merging two centres would lose, it takes the place of one. This revives dead
  // centres, and frees centres for clusters that arrive late.
  std::vector<Seat> find_seats(const Dataset& batch, std::vector<double> weights, Random& random) {
    constexpr int kCandidates = 4;
    const auto count = static_cast<int>(weights.size());
    for (int cluster = 0; cluster < count; ++cluster) weights[cluster] += state_.weights[cluster];
    Coverage coverage(crew_, batch, means_->row_costs());
    std::optional<Merges> merges;
    std::vector<char> taken(weights.size());
    std::vector<Seat> seats;
    while (coverage.total() > 0 && count > 1) {
      std::vector<int64_t> candidates(kCandidates);
      for (int64_t& candidate : candidates) candidate = coverage.draw(random);
      const double before = coverage.total();
      const std::vector<int64_t> added = coverage.add_best(candidates, 1);
      const double saved = before - coverage.total();
      if (added.empty() || saved <= state_.cheapest_merge) break;
      if (!merges) merges = means_->merges(weights);
      int leaver = -1;
      for (int cluster = 0; cluster < count; ++cluster) {
        if (taken[cluster] != 0 || (weights[cluster] > 0 && taken[merges->partners[cluster]] != 0))
          continue;
        // Two partners lose the same, and rounding must not choose between them.
        if (leaver < 0 || merges->losses[cluster] < merges->losses[leaver] * (1 - 1e-10))
          leaver = cluster;
      }
      if (leaver < 0) break;
      if (saved <= merges->losses[leaver]) {
        state_.cheapest_merge = seats.empty() ? merges->losses[leaver] : 0;
        break;
      }
      const int partner = merges->partners[leaver];
      const double handed = std::exchange(state_.weights[leaver], 0);
      state_.weights[partner] += handed;
      seats.push_back(
          {leaver, partner, handed > 0 ? handed / state_.weights[partner] : 0, added[0]});
      if (weights[leaver] > 0) taken[partner] = 1;
      taken[leaver] = 1;
      state_.cheapest_merge = 0;
    }
    return seats;
  }

  Crew& crew_;
  StreamState state_;
  const std::unique_ptr<RunningMeans> means_;
};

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
  for (double before = HUGE_VAL, cost = run.lloyd->cost();
       static_cast<int>(run.history.size()) < options.max_iterations &&
       (run.history.empty() || cost < before * (1 - options.tolerance));) {
    run.lloyd->step();
    before = std::exchange(cost, run.lloyd->cost());
    run.history.push_back({0, job.data.rows(), cost});
    if (options.progress) options.progress(run.history.back());
  }
  const uint64_t steps = run.history.size();
  return {std::move(run), steps};
}

Course in_batches(Job& job, const FitOptions& options, BatchOptions batches) {
  const std::unique_ptr<Sample> start =
      starts_on_a_sample(job, options)
          ? draw_sample(job.crew, job.data, start_rows(options), job.random)
          : nullptr;
  Stream stream(job.crew, job.source, first_state(job, start ? start->data() : job.data, options));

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
  const double whole_weight = weighted_sum(job.crew, job.data, nullptr);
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

StreamSpace::StreamSpace(const Space& space) : layout_(std::make_shared<const Layout>(space)) {
  require_means(*layout_);
}

double stream_batch(const StreamSpace& space, const Table& batch, const FitOptions& options,
                    StreamState& state, int32_t* labels, const Execution& execution) {
  FitOptions relaxed = options;
  relaxed.clusters =
      static_cast<int>(std::clamp<int64_t>(batch.rows, 1, std::max(options.clusters, 1)));
  relaxed.centers.reset();
  Job job(space.layout(), batch, relaxed, execution, options.clusters);
  const bool started = !state.weights.empty();
  if (started) check_state(state, job.layout, options.clusters);
  const std::optional<StreamState> stepped =
      started ? std::nullopt : first_sparse_step(job, batch, options, execution);
  Stream stream(job.crew, job.source,
                started   ? state
                : stepped ? *stepped
                          : first_state(job, job.data, options));
  if (!stepped) stream.take(job.data, options.seed, true);

  const Buffer<double> costs(batch.rows);
  stream.means().label(job.data, labels, costs.data());
  const double inertia = job.layout.cost_scale() * weighted_sum(job.crew, job.data, costs.data());
  state = stream.state();
  return inertia;
}

Model stream_model(const StreamSpace& space, const StreamState& state) {
  const Layout& layout = *space.layout();
  check_state(state, layout, static_cast<int>(state.weights.size()));
  CenterTable centers = layout.unpack(centers_of(layout, state));
  return {copy_of(layout.space), std::move(centers)};
}

FitResult minibatch_fit(const Space& space, const Table& table, const FitOptions& options,
                        BatchOptions batches, StreamState& state, int32_t* labels,
                        const Execution& execution) {
  Job job(space, table, options, execution);
  require_means(job.layout);
  if (batches.rows < 0) throw std::invalid_argument("batch_size must be positive");
  const bool few_rows =
      batches.rows == 0 && is_seeded(options) && !starts_on_a_sample(job, options);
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

BlockSummary summarize_block(const Model& model, const Table& block, const double* weights,
                             const Execution& execution) {
  FitOptions options;
  options.clusters = 1;
  options.weights = weights;
  Job job(model.space(), block, options, execution, model.centers().count);
  require_means(job.layout);
  Centers centers = job.layout.pack(model.centers());
  const Assigned assigned(job.crew, job.data, centers);
  BlockSummary summary;
  for (int cluster = 0; cluster < centers.count; ++cluster) {
    summary.weights.push_back(assigned.means.weight(cluster));
    if (summary.weights.back() > 0) assigned.means.write_mean(cluster, centers.values_of(cluster));
    summary.scatters.push_back(assigned.means.cost(cluster, centers.values_of(cluster)));
  }
  summary.means = large_copy(centers.values);
  return summary;
}

}  // namespace nearmean
