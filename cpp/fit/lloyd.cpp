#include "fit/lloyd.hpp"

#include <cmath>
#include <numeric>

namespace nearmean {

Lloyd::Lloyd(Crew& crew, const Dataset& data, Centers start)
    : crew_(crew),
      data_(data),
      centers_(std::move(start)),
      next_(centers_),
      partition_(data, centers_.count),
      assigner_(crew, partition_, centers_),
      rules_(crew, partition_),
      misplaced_(static_cast<size_t>(centers_.count)),
      cluster_costs_(misplaced_.size(), -1) {
  assign();
}

void Lloyd::run(const Stopping& stopping, const std::function<void(int64_t, double)>& report) {
  std::optional<double> variance;  // many runs end without needing it
  const auto is_small = [&](double shift) {
    if (shift == 0 || stopping.tolerance == 0) return shift == 0;
    if (!variance) variance = mean_variance();
    return shift <= stopping.tolerance * *variance;
  };
  for (int iteration = 1;; ++iteration) {
    const int64_t moved = partition_.moved_copies();
    const double shift = step();
    const bool last = iteration >= stopping.max_iterations || is_small(shift);
    if (last) occupy_empty_clusters();
    if (report) report(moved, cost());
    if (last) return;
  }
}

void Lloyd::assign() {
  assigner_.assign();
  absorb();
}

void Lloyd::absorb() {
  rules_.absorb(centers_);
  for (size_t cluster = 0; cluster < misplaced_.size(); ++cluster) {
    if (partition_.changed()[cluster] == 0) continue;
    misplaced_[cluster] = 1;
    cluster_costs_[cluster] = -1;
  }
}

double Lloyd::step(double momentum) {
  refill_empty_clusters();
  std::vector<int> clusters;
  clusters.reserve(misplaced_.size());
  for (int cluster = 0; cluster < centers_.count; ++cluster) {
    if (misplaced_[cluster] != 0 && partition_.sizes()[cluster] > 0) clusters.push_back(cluster);
    misplaced_[cluster] = 0;
  }
  if (clusters.empty()) {
    partition_.begin_step();
    partition_.end_step(crew_);
    return 0;
  }
  rules_.place(clusters, next_);
  if (momentum > 0)
    overshoot(clusters, momentum);
  else
    best_places_.count = 0;
  const double shift = commit_centers(clusters);
  assign();
  return shift;
}

void Lloyd::overshoot(const std::vector<int>& clusters, double momentum) {
  if (best_places_.count == 0) best_places_ = centers_;
  for (const int cluster : clusters) {
    double* const place = next_.values_of(cluster);
    double* const last = best_places_.values_of(cluster);
    if (std::equal(place, place + next_.dims, last)) continue;
    for (int j = 0; j < next_.dims; ++j) {
      const double change = place[j] - last[j];
      last[j] = place[j];
      place[j] += momentum * change;
    }
    if (data_.layout().cosine()) normalize(place, next_.dims);
    misplaced_[cluster] = 1;
  }
  data_.layout().round(next_.values);
}

void Lloyd::jump(const Centers& centers) {
  next_ = centers;
  data_.layout().round(next_.values);
  best_places_.count = 0;
  std::vector<int> clusters;
  for (int cluster = 0; cluster < centers_.count; ++cluster) {
    if (centers_.same(cluster, next_)) continue;
    clusters.push_back(cluster);
    misplaced_[cluster] = 1;
  }
  commit_centers(clusters);
  assign();
}

void Lloyd::move_rows(const std::vector<Transfer>& transfers) {
  partition_.begin_step();
  for (const Transfer& transfer : transfers) {
    partition_.move(transfer.row, transfer.cluster);
    assigner_.forget(transfer.row);
  }
  partition_.end_step(crew_);
  absorb();
}

void Lloyd::transfer(const std::vector<Transfer>& transfers) {
  move_rows(transfers);
  step();
}

double Lloyd::commit_centers(const std::vector<int>& clusters) {
  const Layout& layout = data_.layout();
  simd::Geometry squares = layout.geometry;
  squares.absolute = false;
  std::vector<double> shifts(clusters.size());
  const auto count = static_cast<int64_t>(clusters.size());
  crew_.team.run(count, static_cast<double>(count) * (30 + 2 * layout.width()),
                 [&](int64_t i, int) {
                   const int cluster = clusters[i];
                   if (centers_.same(cluster, next_)) return;
                   const double cost = layout.cost(next_.as_rows(), cluster, centers_, cluster);
                   shifts[i] = layout.geometry.absolute
                                   ? layout.kernels.exact_cost(squares, next_.as_rows(), cluster,
                                                               centers_.view(), cluster)
                                   : cost;
                   if (cost > 0 && !centers_.same_words(cluster, next_)) shifts[i] = HUGE_VAL;
                   centers_.set(cluster, next_.as_rows(), cluster);
                   assigner_.center_moved(cluster, cost);
                   cluster_costs_[cluster] = -1;
                 });
  return std::accumulate(shifts.begin(), shifts.end(), 0.0);
}

// As in scikit-learn, the rows farthest from their centres move to the empty clusters.
void Lloyd::refill_empty_clusters() {
  const std::vector<int> empty = partition_.empty_clusters();
  if (empty.empty()) return;
  const std::vector<int64_t> rows = farthest_rows(crew_, partition_, centers_, empty.size(), 2);
  std::vector<int64_t> sizes = partition_.sizes();
  std::vector<Transfer> transfers;
  for (const int64_t row : rows) {
    if (--sizes[partition_.labels[row]] > 0) transfers.push_back({row, empty[transfers.size()]});
  }
  if (!transfers.empty()) move_rows(transfers);
}

// The last assignment may have emptied a cluster. Each round puts a centre on one more distinct
// row, which no later round moves, so there are at most k rounds.
void Lloyd::occupy_empty_clusters() {
  for (int round = 0; round <= centers_.count; ++round) {
    std::vector<int> empty = partition_.empty_clusters();
    if (empty.empty()) return;
    std::vector<int64_t> rows = farthest_rows(crew_, partition_, centers_, empty.size(), 1);
    const bool exhausted = rows.empty();
    if (exhausted) {  // the spare centres repeat a row, rather than stay where no data is
      int64_t row = 0;
      while (data_.weight(row) == 0) ++row;
      rows.assign(empty.size(), row);
    }
    empty.resize(rows.size());
    const Centers found = data_.source.read_centers(rows);
    for (int i = 0; i < found.count; ++i) next_.set(empty[i], found.as_rows(), i);
    commit_centers(empty);
    assign();
    if (exhausted) return;
  }
}

std::optional<double> Lloyd::known_cost() {
  if (!rules_.know_costs()) return {};
  const auto stale = std::count(cluster_costs_.begin(), cluster_costs_.end(), -1);
  const double work = 10 + 0.5 * centers_.dims + 4.0 * centers_.width;
  crew_.team.run(centers_.count, static_cast<double>(stale) * work, [&](int64_t cluster, int) {
    if (cluster_costs_[cluster] < 0)
      cluster_costs_[cluster] = rules_.cost(static_cast<int>(cluster), centers_);
  });
  const double total = std::accumulate(cluster_costs_.begin(), cluster_costs_.end(), 0.0);
  if (means() != nullptr && !means()->precise(total)) return {};
  return total;
}

double Lloyd::cost() {
  const std::optional<double> known = known_cost();
  const double total = known ? *known : total_cost(crew_, partition_, centers_);
  if (!std::isfinite(total)) data_.source.reject();
  return total * data_.layout().cost_scale();
}

ClusterCosts Lloyd::cluster_costs() {
  if (!known_cost()) return cluster_totals(crew_, partition_, centers_);
  ClusterCosts each;
  for (int cluster = 0; cluster < centers_.count; ++cluster) {
    each.weights.push_back(means() != nullptr ? means()->weight(cluster)
                                              : static_cast<double>(partition_.sizes()[cluster]));
    each.costs.push_back(cluster_costs_[cluster] * data_.layout().cost_scale());
  }
  return each;
}

double Lloyd::mean_variance() {
  if (rules_.means() != nullptr) return rules_.means()->mean_variance();
  if (centers_.dims == 0) return 0;
  Means means(crew_, partition_);
  means.absorb(centers_);
  return means.mean_variance();
}

}  // namespace nearmean
