// Mini-batch k-means (Sculley 2010), and summaries of blocks that are held elsewhere.
// Both need a Euclidean or cosine space of numbers.
#pragma once

#include "nearmean/fit.hpp"

namespace nearmean {

class Layout;

// A space, checked and arranged once for many batches. A borrowed one must outlive it.
class StreamSpace {
 public:
  explicit StreamSpace(const SpaceRef& space);
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }

 private:
  std::shared_ptr<const Layout> layout_;
};

// All that a stream remembers. Copies share the means, which never change.
struct StreamState {
  // [centre][feature] after dense rows, and in a form of their own after sparse ones. For cosine,
  // they are not yet of unit length.
  std::shared_ptr<const double> means;
  int64_t size = 0;                              // of the means
  std::optional<std::vector<int32_t>> features;  // after sparse rows: those that have been used
  std::vector<double> weights;                   // by centre: of the rows that it has taken
  double cheapest_merge = 0;                     // as last measured
  uint64_t steps = 0;
};

// Takes one batch, writes its labels at the moved centres, and returns its cost there. An empty
// state is started from the batch, however small that is. If this throws, the state is as it was.
double stream_batch(const StreamSpace& space, const Table& batch, const FitOptions& options,
                    StreamState& state, int32_t* labels, const Execution& execution = {});

// The model that gave those labels. For sparse rows, making it can take far longer than a batch.
Model stream_model(const StreamSpace& space, const StreamState& state);

struct BatchOptions {
  int64_t rows = 0;   // 0: 1024 or more, by the size of the centres; or all, if they are few
  int patience = 10;  // batches without a lower smoothed cost that end the fit; 0: no limit
};

// Replaces the state by a fit to random batches, for at most `max_iterations` passes, and a
// closing iteration on all rows.
FitResult minibatch_fit(const SpaceRef& space, const Table& table, const FitOptions& options,
                        BatchOptions batches, StreamState& state, int32_t* labels,
                        const Execution& execution = {});

// By cluster: the weight, mean and cost at that mean of the rows nearest to each centre.
struct BlockSummary {
  std::vector<double> weights;
  std::vector<double> means;
  std::vector<double> scatters;
};

BlockSummary summarize_block(const Model& model, const Table& block, const double* weights,
                             const Execution& execution = {});

}  // namespace nearmean
