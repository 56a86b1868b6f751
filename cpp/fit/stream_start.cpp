#include "fit/stream_start.hpp"

#include "fit/assigned.hpp"
#include "fit/narrow_rows.hpp"
#include "fit/refine.hpp"
#include "fit/seeding.hpp"
#include "fit/sparse_candidates.hpp"
#include "fit/sparse_means.hpp"
#include "fit/sparse_search.hpp"

namespace nearmean {
namespace {

using Labels = std::vector<int32_t>;

// The best of the starts, each after a few rounds of single-row moves. Empty if one leaves a
// cluster empty, or the sums lose their digits.
Labels labels_by_moves(Job& job, const Dataset& data, const FitOptions& options) {
  Labels best;
  double least = HUGE_VAL;
  if (!has_even_weights(data)) return {};
  for (const Init init : options.starts) {
    Partition partition(data, options.clusters);
    assign_once(
        job.crew, partition,
        SparseCandidates(data.source)
            .screen(choose_seeds(job.crew, data, init, options.clusters, Care::hasty, job.random)));
    if (!partition.empty_clusters().empty()) return {};
    SparseMoves moves(job.crew, partition);
    search_by_moves(moves, data, moves.cost(), brief_moves(data, options), job.random);
    if (!moves.precise()) return {};
    if (moves.cost() >= least) continue;
    least = moves.cost();
    best = moves.placing().labels;
  }
  return best;
}

Labels first_labels(Job& job, const FitOptions& options) {
  if (options.refine != Refine::thorough) return labels_by_moves(job, job.data, options);
  const Run run = short_fit(job, job.data, options);
  const Partition& partition = run.lloyd->partition();
  if (!partition.empty_clusters().empty()) return {};
  return {partition.labels.data(), partition.labels.data() + job.data.rows()};
}

Labels narrow_first_labels(const NarrowRows& narrow, const FitOptions& options,
                           const Execution& execution) {
  const Table table = narrow.table();
  const FitOptions narrowed = narrow.narrowed(options);
  try {
    Job job(narrow.space(), table, narrowed, execution);
    return first_labels(job, narrowed);
  } catch (const std::invalid_argument&) {  // it may name a column by its narrow number
    return {};
  }
}

}  // namespace

Run short_fit(Job& job, const Dataset& data, const FitOptions& options) {
  FitOptions small = options;
  small.clusters = static_cast<int>(std::min<int64_t>(options.clusters, data.rows()));
  small.max_iterations = 4;
  small.progress = nullptr;
  if (small.clusters < options.clusters) small.centers.reset();
  Run run = best_start(job, data, small);
  small.max_iterations = 20;
  // With many centres, one that is misplaced matters little, and a search costs the most.
  const bool searched = options.refine == Refine::thorough ||
                        (options.refine == Refine::automatic && small.clusters <= 128);
  if (searched && small.clusters > 1)
    search(job.crew, *run.lloyd, brief_effort(data, small), job.random);
  return run;
}

StreamState first_state(Job& job, const Dataset& data, const FitOptions& options) {
  Centers means = options.centers && options.refine == Refine::none
                      ? given_start(job, data, options)
                      : short_fit(job, data, options).lloyd->centers();
  means.values.resize(static_cast<size_t>(options.clusters) * means.dims);
  for (; means.count < options.clusters; ++means.count)
    std::copy_n(means.values_of(0), means.dims, means.values_of(means.count));
  return state_at(std::move(means));
}

StreamState table_start(Job& job, const Dataset& sample, const FitOptions& options) {
  const bool by_moves = has_bulky_centers(sample.source, options.clusters) && !options.centers &&
                        options.refine != Refine::thorough && sample.rows() >= options.clusters;
  const Labels labels = by_moves ? labels_by_moves(job, sample, options) : Labels{};
  if (labels.empty()) return first_state(job, sample, options);
  StreamState state = state_of_labels(job.crew, sample, labels.data(), options.clusters);
  std::fill(state.weights.begin(), state.weights.end(), 0);
  return state;
}

std::optional<StreamState> first_sparse_step(Job& job, const Table& batch,
                                             const FitOptions& options,
                                             const Execution& execution) {
  if (!batch.sparse || options.centers || batch.rows < options.clusters) return {};
  const std::optional<NarrowRows> narrow = NarrowRows::of(job.layout.space, batch, options);
  const Labels labels =
      narrow ? narrow_first_labels(*narrow, options, execution) : first_labels(job, options);
  if (labels.empty()) return {};
  StreamState state = state_of_labels(job.crew, job.data, labels.data(), options.clusters);
  state.steps = 1;
  return state;
}

}  // namespace nearmean
