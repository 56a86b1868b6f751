#include "fit/running_means.hpp"

#include <cmath>
#include <stdexcept>

#include "fit/assigned.hpp"
#include "fit/mean_table.hpp"
#include "fit/row_costs.hpp"

namespace nearmean {
namespace {

void hold(StreamState& state, const std::shared_ptr<Centers>& means) {
  state.means = {means, means->values.data()};
  state.size = static_cast<int64_t>(means->values.size());
  state.features.reset();
}

// Into an empty vector, centre by centre.
template <typename Values>
void copy_means(const Layout& layout, const StreamState& state, Values& means) {
  if (!state.features) return means.assign(state.means.get(), state.means.get() + state.size);
  means.resize(state.weights.size() * layout.geometry.dims);
  MeanTable::spread(state, layout.geometry.dims, means.data());
}

template <typename Values>
void turn_into_centers(const Layout& layout, Values& means) {
  layout.round(means);
  const int dims = layout.geometry.dims;
  for (size_t first = 0; first < means.size() && layout.cosine(); first += dims) {
    if (!normalize(&means[first], dims)) means[first] = 1;
  }
}

Centers means_of(const Layout& layout, const StreamState& state) {
  Centers means(layout.geometry, static_cast<int>(state.weights.size()), {});
  copy_means(layout, state, means.values);
  return means;
}

class DenseMeans final : public RunningMeans {
 public:
  DenseMeans(Crew& crew, const Layout& layout, StreamState& state)
      : RunningMeans(crew, layout, state),
        means_(std::make_shared<Centers>(means_of(layout, state))) {
    hold(state, means_);
  }

  BatchTotals assign(const Dataset& batch) override {
    assigned_.reset();
    centers_ = centers_of(layout_, state_);
    assigned_ = std::make_unique<Assigned>(crew_, batch, centers_);
    BatchTotals totals;
    for (int center = 0; center < count(); ++center) {
      totals.weights.push_back(assigned_->means.weight(center));
      totals.costs.push_back(assigned_->means.cost(center, centers_.values_of(center)));
    }
    return totals;
  }

  Buffer<double> row_costs() override {
    const Partition& partition = assigned_->partition;
    return own_costs(crew_, partition.data, partition.labels.data(), centers_);
  }

  Merges merges(const std::vector<double>& weights) override {
    return find_merges(crew_, layout_, centers_, weights);
  }

  void reseat(const std::vector<Seat>& seats) override {
    for (const Seat& seat : seats) {
      if (seat.share > 0) blend(seat.partner, means_->values_of(seat.leaver), seat.share);
      blend(seat.leaver, rows().read_centers({seat.row}).values.data(), 1);
    }
  }

  void absorb() override {
    std::vector<double> mean(static_cast<size_t>(means_->dims));
    for (int center = 0; center < count(); ++center) {
      if (assigned_->partition.sizes()[center] == 0) continue;
      const double weight = assigned_->means.weight(center);
      state_.weights[center] += weight;
      assigned_->means.write_mean(center, mean.data());
      blend(center, mean.data(), weight / state_.weights[center]);
    }
    assigned_.reset();
  }

 private:
  [[nodiscard]] const Source& rows() const { return assigned_->partition.data.source; }

  void blend(int center, const double* point, double share) {
    double* const mean = means_->values_of(center);
    for (int j = 0; j < means_->dims; ++j) mean[j] = blended(mean[j], point[j], share);
  }

  const std::shared_ptr<Centers> means_;
  Centers centers_;
  std::unique_ptr<Assigned> assigned_;
};

}  // namespace

std::unique_ptr<RunningMeans> dense_means(Crew& crew, const Layout& layout, StreamState& state) {
  return std::make_unique<DenseMeans>(crew, layout, state);
}

void RunningMeans::label(const Dataset& batch, int32_t* labels, double* costs) {
  const Centers centers = centers_of(layout_, state_);
  for (const double value : centers.values) {
    if (!std::isfinite(value)) batch.source.reject();
  }
  label_rows(crew_, batch.source, screen_for(batch, centers).view(), labels, costs);
}

StreamState state_at(Centers means) {
  StreamState state;
  state.weights.resize(static_cast<size_t>(means.count));
  hold(state, std::make_shared<Centers>(std::move(means)));
  return state;
}

void check_state(const StreamState& state, const Layout& layout, int clusters) {
  const int64_t dims = layout.geometry.dims;
  bool sound = static_cast<int>(state.weights.size()) == clusters &&
               state.size == (state.features ? MeanTable::size_of(state) : clusters * dims);
  if (state.features) {
    for (const int32_t feature : *state.features) sound = sound && 0 <= feature && feature < dims;
  }
  if (sound) return;
  throw std::invalid_argument("n_clusters or the number of features has changed in mid-stream");
}

Centers centers_of(const Layout& layout, const StreamState& state) {
  Centers centers = means_of(layout, state);
  turn_into_centers(layout, centers.values);
  return centers;
}

CenterTable center_table_of(const Layout& layout, const StreamState& state) {
  const size_t count = state.weights.size();
  CenterTable table{
      static_cast<int>(count), large_vector<double>(count * layout.geometry.dims), {}};
  copy_means(layout, state, table.numbers);
  turn_into_centers(layout, table.numbers);
  return table;
}

}  // namespace nearmean
