// The centres of a stream, each the mean of the rows that it has taken.
#pragma once

#include <memory>
#include <vector>

#include "fit/dataset.hpp"
#include "fit/merges.hpp"
#include "nearmean/stream.hpp"

namespace nearmean {

// By centre: the weight and the cost of a batch's rows there.
struct BatchTotals {
  std::vector<double> weights;
  std::vector<double> costs;
};

// A centre hands its mean to a partner, where that counts for a share, and moves to a row.
struct Seat {
  int leaver;
  int partner;
  double share;
  int64_t row;
};

// It keeps the state's means up to date, and never writes to those that the state came with.
class RunningMeans {
 public:
  RunningMeans(Crew& crew, const Layout& layout, StreamState& state)
      : crew_(crew), layout_(layout), state_(state) {}
  virtual ~RunningMeans() = default;

  // Gives each row to its nearest centre. The next four calls are about this batch.
  virtual BatchTotals assign(const Dataset& batch) = 0;
  virtual Buffer<double> row_costs() = 0;
  virtual Merges merges(const std::vector<double>& weights) = 0;
  // The rows must then be assigned again.
  virtual void reseat(const std::vector<Seat>& seats) = 0;
  // Moves the centres, and adds to the state's weights.
  virtual void absorb() = 0;

  // Writes what the state's model gives for these rows, with costs as kernels count them.
  virtual void label(const Dataset& batch, int32_t* labels, double* costs);

 protected:
  [[nodiscard]] int count() const { return static_cast<int>(state_.weights.size()); }

  Crew& crew_;
  const Layout& layout_;
  StreamState& state_;
};

std::unique_ptr<RunningMeans> dense_means(Crew& crew, const Layout& layout, StreamState& state);

// A state with these means, and no weight yet.
StreamState state_at(Centers means);

// Throws std::invalid_argument unless the state is whole, and of this size.
void check_state(const StreamState& state, const Layout& layout, int clusters);

// The state's centres, as a model keeps them.
Centers centers_of(const Layout& layout, const StreamState& state);
CenterTable center_table_of(const Layout& layout, const StreamState& state);

// Moves a mean this share of the way to a point.
inline double blended(double mean, double point, double share) {
  return share == 1 ? point : mean + share * (point - mean);
}

}  // namespace nearmean
