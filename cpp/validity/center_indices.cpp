#include <numeric>

#include "fit/center_rules.hpp"
#include "fit/job.hpp"
#include "fit/row_costs.hpp"
#include "validity/silhouette.hpp"

namespace nearmean {
namespace {

struct Clusters {
  Centers centers;
  ClusterTotals totals;
  std::optional<double> joint_cost;  // at the centre of all rows, if the clusters' sums give it
};

double sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// Null labels put every row in one cluster.
Clusters measure(Job& job, const int32_t* labels, int count) {
  Partition partition(job.data, count);
  partition.begin_step();
  if (labels == nullptr)
    std::fill_n(partition.labels.data(), job.data.rows(), 0);
  else
    std::copy_n(labels, job.data.rows(), partition.labels.data());
  partition.end_step(job.crew);

  std::vector<int64_t> firsts(static_cast<size_t>(count));
  for (int64_t row = job.data.rows(); row-- > 0;) firsts[partition.labels[row]] = row;
  Centers centers = job.source.read_centers(firsts);
  std::vector<int> occupied;
  for (int cluster = 0; cluster < count; ++cluster) {
    if (partition.sizes()[cluster] > 0) occupied.push_back(cluster);
  }
  CenterRules rules(job.crew, partition);
  rules.absorb(centers);
  rules.place(occupied, centers);
  ClusterTotals totals = cluster_totals(job.crew, partition, centers);
  if (!std::isfinite(sum(totals.costs))) job.source.reject();
  const bool summed = rules.means() != nullptr && centers.width == 0 && !job.layout.cosine() &&
                      !job.source.sparse();
  return {std::move(centers), std::move(totals),
          summed ? std::optional(rules.means()->joint_cost()) : std::nullopt};
}

}  // namespace

CenterIndices center_indices(const Space& space, const Table& table, Labeling labeling,
                             const double* weights, const Execution& execution) {
  check_labels(labeling, table.rows);
  Space unrounded = space;
  unrounded.single = false;
  FitOptions options;
  options.clusters = 1;
  options.weights = weights;
  Job job(unrounded, table, options, execution, 4);
  const Layout& layout = job.layout;
  const Clusters parts = measure(job, labeling.labels, labeling.clusters);
  const ClusterTotals& totals = parts.totals;
  const double whole =
      parts.joint_cost ? *parts.joint_cost : measure(job, nullptr, 1).totals.costs[0];
  if (!std::isfinite(whole)) job.source.reject();

  const int k = labeling.clusters;
  std::vector<double> worst(static_cast<size_t>(k));
  std::vector<double> closest(worst.size(), HUGE_VAL);
  job.crew.team.run(k, 1.0 * k * k * (6 + 0.1 * layout.width()), [&](int64_t cluster, int worker) {
    double* costs = job.crew.workspaces[worker].staging.values.reserve(k);
    layout.kernels.row_costs(layout.geometry, parts.centers.as_rows(), static_cast<int>(cluster),
                             parts.centers.view(), costs);
    for (int other = 0; other < k && totals.weights[cluster] > 0; ++other) {
      if (other == cluster || totals.weights[other] == 0) continue;
      const double apart = layout.distance(costs[other]);
      const double spread = totals.distances[cluster] / totals.weights[cluster] +
                            totals.distances[other] / totals.weights[other];
      closest[cluster] = std::min(closest[cluster], apart);
      if (apart > 0) worst[cluster] = std::max(worst[cluster], spread / apart);
    }
  });
  const auto used =
      static_cast<double>(k - std::count(totals.weights.begin(), totals.weights.end(), 0.0));
  const double weight = sum(totals.weights);
  const double within = sum(totals.costs);
  // Fractional weights do not count rows, so the lightest row is then taken to be one.
  double unit = 1;
  for (int64_t row = 0; weights != nullptr && row < table.rows; ++row)
    unit = weights[row] > 0 ? std::min(unit, weights[row]) : unit;
  const double between = std::max(0.0, whole - within);
  const double least = *std::min_element(closest.begin(), closest.end());
  return {within, within == 0 ? 1 : between * (weight / unit - used) / (within * (used - 1)),
          sum(worst) / used, least == 0 ? HUGE_VAL : sum(totals.distances) / weight / least};
}

}  // namespace nearmean
