#include "fit/stream.hpp"

#include <numeric>
#include <utility>

#include "fit/assigned.hpp"
#include "fit/coverage.hpp"
#include "fit/sparse_means.hpp"
#include "fit/stream_start.hpp"

namespace nearmean {

void require_means(const Layout& layout) {
  if (layout.geometry.absolute || layout.geometry.words > 0) {
    throw std::invalid_argument("streams need a Euclidean or cosine space of numbers");
  }
}

Stream::Stream(Crew& crew, const Source& rows, StreamState state, double least_weight)
    : crew_(crew),
      least_weight_(least_weight),
      state_(std::move(state)),
      means_((rows.sparse() ? sparse_means : dense_means)(crew, rows.layout(), state_)) {}

double Stream::take(const Dataset& batch, uint64_t seed, bool may_reseat) {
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

// Each centre stands for the rows that it has taken. Where a row of this batch would save more
// as a centre than merging two centres would lose, it takes the place of one. This revives dead
// centres, and frees centres for clusters that arrive late.
std::vector<Seat> Stream::find_seats(const Dataset& batch, std::vector<double> weights,
                                     Random& random) {
  constexpr int kCandidates = 4;
  const auto count = static_cast<int>(weights.size());
  if (count == 1) return {};
  for (int cluster = 0; cluster < count; ++cluster)
    weights[cluster] = std::max(weights[cluster] + state_.weights[cluster], least_weight_);
  Coverage coverage(crew_, batch, means_->row_costs());
  std::optional<Merges> merges;
  std::vector<char> taken(weights.size());
  std::vector<Seat> seats;
  for (;;) {
    const double before = coverage.total();
    const std::optional<int64_t> added = coverage.add_drawn(kCandidates, random);
    const double saved = before - coverage.total();
    if (!added || saved <= state_.cheapest_merge) break;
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
    seats.push_back({leaver, partner, handed > 0 ? handed / state_.weights[partner] : 0, *added});
    if (weights[leaver] > 0) taken[partner] = 1;
    taken[leaver] = 1;
    state_.cheapest_merge = 0;
  }
  return seats;
}

StreamSpace::StreamSpace(const SpaceRef& space) : layout_(std::make_shared<const Layout>(space)) {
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
  return {layout.space_ref.kept(), center_table_of(layout, state)};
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
