#include "nearmean/stream.hpp"

#include <numeric>

#include "fit/coverage.hpp"
#include "fit/merges.hpp"
#include "fit/narrow_rows.hpp"
#include "fit/refine.hpp"
#include "fit/row_costs.hpp"
#include "fit/run.hpp"
#include "fit/seeding.hpp"
#include "score/model_state.hpp"

namespace nearmean {
namespace {

void require_means(const Layout& layout) {
  if (layout.geometry.absolute || layout.geometry.words > 0) {
    throw std::invalid_argument("streams need a Euclidean or cosine space of numbers");
  }
}

// A batch's rows at their nearest centres, and their sums.
struct Assigned {
  Assigned(Crew& crew, const Dataset& batch, const Centers& centers)
      : partition(batch, centers.count),
        means(crew, partition),
        frame(batch.source.sparse() ? batch.frame : batch.frame.suited_to(centers)),
        screen(batch.source, frame, centers) {
    partition.begin_step();
    label_rows(crew, batch.source, screen.view(), partition.labels.data(), nullptr);
    partition.end_step(crew);
    means.absorb(centers);
  }

  [[nodiscard]] std::vector<double> costs(const Centers& centers) const {
    std::vector<double> each(static_cast<size_t>(centers.count));
    for (int cluster = 0; cluster < centers.count; ++cluster)
      each[cluster] = means.cost(cluster, centers.values_of(cluster));
    return each;
  }

  Partition partition;
  Means means;
  const Frame frame;
  const Screen screen;
};

class Stream {
 public:
  Stream(Crew& crew, const Layout& layout, StreamState state, int clusters)
      : crew_(crew),
        layout_(layout),
        state_(std::move(state)),
        centers_(layout.geometry, clusters, {}) {
    if (state_.means.size() != static_cast<size_t>(clusters) * centers_.dims ||
        static_cast<int>(state_.weights.size()) != clusters) {
      throw std::invalid_argument("n_clusters or the number of features has changed in mid-stream");
    }
    place_centers();
  }

  // Returns the batch's cost before the centres move.
  double take(const Dataset& batch, uint64_t seed, bool may_reseat) {
    Random random(seed + 0x632BE59BD9B4E019ULL * ++state_.steps);
    std::optional<Assigned> assigned(std::in_place, crew_, batch, centers_);
    const std::vector<double> costs = assigned->costs(centers_);
    const double cost = std::accumulate(costs.begin(), costs.end(), 0.0);
    if (!std::isfinite(cost)) batch.source.reject();
    // A new centre takes rows from only a few others, which soon rules out every swap.
    const double most_saved = std::min(cost, 4 * *std::max_element(costs.begin(), costs.end()));
    if (may_reseat && most_saved > state_.cheapest_merge && reseat(batch, *assigned, random)) {
      assigned.emplace(crew_, batch, centers_);
    }
    std::vector<double> mean(static_cast<size_t>(centers_.dims));
    for (int cluster = 0; cluster < centers_.count; ++cluster) {
      if (assigned->partition.sizes()[cluster] == 0) continue;
      assigned->means.write_mean(cluster, mean.data());
      blend(cluster, mean.data(), assigned->means.weight(cluster));
    }
    place_centers();
    return cost;
  }

  void forget(double share) {
    for (double& weight : state_.weights) weight *= 1 - share;
  }

  [[nodiscard]] const Centers& centers() const { return centers_; }
  [[nodiscard]] StreamState& state() { return state_; }

 private:
  void blend(int cluster, const double* point, double weight) {
    double* const mean = &state_.means[static_cast<size_t>(cluster) * centers_.dims];
    const bool first = state_.weights[cluster] == 0;
    state_.weights[cluster] += weight;
    const double share = weight / state_.weights[cluster];
    for (int j = 0; j < centers_.dims; ++j)
      mean[j] = first ? point[j] : mean[j] + share * (point[j] - mean[j]);
  }

  void place_centers() {
    centers_.values.assign(state_.means.begin(), state_.means.end());
    layout_.round(centers_);
    for (int cluster = 0; cluster < centers_.count && layout_.cosine(); ++cluster) {
      if (!normalize(centers_.values_of(cluster), centers_.dims))
        centers_.values_of(cluster)[0] = 1;
    }
  }

  // Each centre stands for the rows that it has taken. Where a row of this batch would save more
  // as a centre than merging two centres would lose, it takes the place of one. This revives dead
  // centres, and frees centres for clusters that arrive late.
  bool reseat(const Dataset& batch, const Assigned& assigned, Random& random) {
    constexpr int kCandidates = 4;
    std::vector<double> weights = state_.weights;
    for (int cluster = 0; cluster < centers_.count; ++cluster)
      weights[cluster] += assigned.means.weight(cluster);
    Coverage coverage(crew_, batch, assigned.screen.view());
    std::optional<Merges> merges;
    std::vector<char> taken(weights.size());
    bool changed = false;
    while (coverage.total() > 0 && centers_.count > 1) {
      std::vector<int64_t> candidates(kCandidates);
      for (int64_t& candidate : candidates) candidate = coverage.draw(random);
      const double before = coverage.total();
      const std::vector<int64_t> added = coverage.add_best(candidates, 1);
      const double saved = before - coverage.total();
      if (added.empty() || saved <= state_.cheapest_merge) break;
      if (!merges) merges = find_merges(crew_, layout_, centers_, weights);
      int leaver = -1;
      for (int cluster = 0; cluster < centers_.count; ++cluster) {
        if (taken[cluster] != 0 || (weights[cluster] > 0 && taken[merges->partners[cluster]] != 0))
          continue;
        if (leaver < 0 || merges->losses[cluster] < merges->losses[leaver]) leaver = cluster;
      }
      if (leaver < 0) break;
      if (saved <= merges->losses[leaver]) {
        state_.cheapest_merge = changed ? 0 : merges->losses[leaver];
        break;
      }
      double* const mean = &state_.means[static_cast<size_t>(leaver) * centers_.dims];
      if (state_.weights[leaver] > 0) blend(merges->partners[leaver], mean, state_.weights[leaver]);
      if (weights[leaver] > 0) taken[merges->partners[leaver]] = 1;
      std::copy_n(batch.source.read_centers(added).values.data(), centers_.dims, mean);
      state_.weights[leaver] = 0;
      state_.cheapest_merge = 0;
      taken[leaver] = 1;
      changed = true;
    }
    if (changed) place_centers();
    return changed;
  }

  Crew& crew_;
  const Layout& layout_;
  StreamState state_;
  Centers centers_;
};

// Given centres, or a full fit to these rows. If they are too few, the spare centres repeat one.
StreamState first_state(Job& job, const Dataset& data, const FitOptions& options) {
  Centers centers;
  if (options.centers && options.refine == Refine::none) {
    centers = given_start(job, data, options);
  } else {
    FitOptions small = options;
    small.clusters = static_cast<int>(std::min<int64_t>(options.clusters, data.rows()));
    small.max_iterations = 4;
    small.progress = nullptr;
    if (small.clusters < options.clusters) small.centers.reset();
    const Run run = best_start(job, data, small);
    small.max_iterations = 20;
    // With many centres, one that is misplaced matters little, and a search costs the most.
    const bool searched = options.refine == Refine::thorough ||
                          (options.refine == Refine::automatic && small.clusters <= 128);
    if (searched && small.clusters > 1)
      search(job.crew, *run.lloyd, brief_effort(data, small), job.random);
    centers = run.lloyd->centers();
  }
  std::vector<double> means = large_copy(centers.values);
  for (int spare = centers.count; spare < options.clusters; ++spare) {
    means.insert(means.end(), centers.values_of(0), centers.values_of(1));
  }
  return {std::move(means), std::vector<double>(static_cast<size_t>(options.clusters))};
}

// A first batch of wide sparse rows leaves most columns empty, and is fitted without them.
std::optional<StreamState> narrow_first_state(const Space& space, const Table& batch,
                                              const FitOptions& options,
                                              const Execution& execution) {
  if (batch.rows < options.clusters) return {};
  const std::optional<NarrowRows> narrow = NarrowRows::of(space, batch, options);
  if (!narrow) return {};
  const Table table = narrow->table();
  const FitOptions narrowed = narrow->narrowed(options);
  try {
    Job job(narrow->space(), table, narrowed, execution);
    StreamState state = first_state(job, job.data, narrowed);
    state.means = narrow->widened({options.clusters, std::move(state.means), {}}).numbers;
    return state;
  } catch (const std::invalid_argument&) {  // it may name a column by its narrow number
    return {};
  }
}

}  // namespace

FitResult stream_batch(const Space& space, const Table& batch, const FitOptions& options,
                       StreamState& state, int32_t* labels, const Execution& execution) {
  FitOptions relaxed = options;
  relaxed.clusters =
      static_cast<int>(std::clamp<int64_t>(batch.rows, 1, std::max(options.clusters, 1)));
  relaxed.centers.reset();
  Job job(space, batch, relaxed, execution, options.clusters);
  require_means(job.layout);
  std::optional<StreamState> start =
      state.weights.empty()
          ? narrow_first_state(space, batch, options, execution)
          : StreamState{large_copy(state.means), state.weights, state.cheapest_merge, state.steps};
  Stream stream(job.crew, job.layout,
                start ? std::move(*start) : first_state(job, job.data, options), options.clusters);
  stream.take(job.data, options.seed, true);

  const Model model(copy_of(space), job.layout.unpack(stream.centers()));
  const Buffer<double> costs(batch.rows);
  label_rows(job.crew, job.source, model.state().compact.view_for(job.source), labels,
             costs.data());
  const double inertia = job.layout.cost_scale() * weighted_sum(job.crew, job.data, costs.data());
  FitResult result{model, inertia, {{0, batch.rows, inertia}}, options.clusters};
  state = std::move(stream.state());
  return result;
}

FitResult minibatch_fit(const Space& space, const Table& table, const FitOptions& options,
                        BatchOptions batches, StreamState& state, int32_t* labels,
                        const Execution& execution) {
  Job job(space, table, options, execution);
  require_means(job.layout);
  if (batches.rows < 0) throw std::invalid_argument("batch_size must be positive");
  const int64_t start_rows = std::max<int64_t>(2048, int64_t{12} * options.clusters);
  const std::unique_ptr<Sample> start =
      table.rows > 2 * start_rows ? draw_sample(job.crew, job.data, start_rows, job.random)
                                  : nullptr;
  Stream stream(job.crew, job.layout, first_state(job, start ? start->data() : job.data, options),
                options.clusters);

  // By default a batch is large enough to repay rewriting every centre.
  const double rewrite =
      20.0 * options.clusters * job.layout.width() / job.source.row_work(options.clusters);
  const int64_t size = std::min(
      table.rows, batches.rows > 0
                      ? batches.rows
                      : std::clamp<int64_t>(static_cast<int64_t>(4 * rewrite), 1024, 1 << 14));
  const int64_t patience =
      batches.rows > 0 ? batches.patience
                       : ceil_div(int64_t{1024} * batches.patience, std::max<int64_t>(size, 1024));
  const int64_t steps_in_pass = ceil_div(table.rows, size);
  const double smoothing =
      std::min(1.0, 2.0 / static_cast<double>(std::min<int64_t>(steps_in_pass, 20)));
  const double whole_weight = weighted_sum(job.crew, job.data, nullptr);
  const bool unseeded = options.centers || options.starts[0] == Init::random;
  std::vector<Iteration> history;
  double smoothed = 0;
  double lowest = HUGE_VAL;
  for (int64_t step = 0, idle = 0; step < steps_in_pass * options.max_iterations; ++step) {
    const Sample batch(job.crew, job.data, size, job.random);
    const double weight = weighted_sum(job.crew, batch.data(), nullptr);
    // The earliest rows went to centres that have since moved, so they count for less.
    stream.forget(1 / (static_cast<double>(step) + 2));
    const double cost = stream.take(batch.data(), options.seed, unseeded || step % 8 == 7) /
                        std::max(weight, 1e-300);
    smoothed = step == 0 ? cost : smoothed + smoothing * (cost - smoothed);
    if (step % steps_in_pass == 0) history.push_back({0, 0, 0});
    history.back().moved += size;
    history.back().cost = smoothed * job.layout.cost_scale() * whole_weight;
    if (options.progress && (step + 1) % steps_in_pass == 0) options.progress(history.back());
    // The centres have settled only once each has seen enough rows.
    idle = smoothed < lowest * (1 - options.tolerance) ? 0 : idle + 1;
    lowest = std::min(lowest, smoothed);
    const bool fed = (step + 1) * size >= std::min(table.rows, int64_t{30} * options.clusters);
    if (patience > 0 && idle >= patience && fed) break;
  }

  Run run{std::make_unique<Lloyd>(job.crew, job.data, stream.centers()), std::move(history)};
  run.lloyd->step();  // labelling every row has already summed them
  run.lloyd->occupy_empty_clusters();
  run.history.back().cost = run.lloyd->cost();
  StreamState& next = stream.state();
  next.means.assign(run.lloyd->centers().values.begin(), run.lloyd->centers().values.end());
  next.cheapest_merge = 0;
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
