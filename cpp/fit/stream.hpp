// The step of mini-batch k-means: a batch reseats some centres, and then moves them.
#pragma once

#include "fit/running_means.hpp"

namespace nearmean {

// Throws std::invalid_argument unless the layout's centres are means.
void require_means(const Layout& layout);

class Stream {
 public:
  // Its batches must be dense, or sparse, as these rows are.
  // When it reseats, each centre stands for at least `least_weight`.
  Stream(Crew& crew, const Source& rows, StreamState state, double least_weight = 0);

  // Returns the batch's cost before the centres move.
  double take(const Dataset& batch, uint64_t seed, bool may_reseat);

  void forget(double share) {
    for (double& weight : state_.weights) weight *= 1 - share;
  }

  [[nodiscard]] RunningMeans& means() { return *means_; }
  [[nodiscard]] const StreamState& state() const { return state_; }

 private:
  std::vector<Seat> find_seats(const Dataset& batch, std::vector<double> weights, Random& random);

  Crew& crew_;
  const double least_weight_;
  StreamState state_;
  const std::unique_ptr<RunningMeans> means_;
};

}  // namespace nearmean
