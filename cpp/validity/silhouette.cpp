#include "validity/silhouette.hpp"

#include "fit/job.hpp"
#include "validity/sorted_rows.hpp"

namespace nearmean {

void check_labels(const Labeling& labeling, int64_t rows) {
  const auto outside = [&](int32_t label) { return label < 0 || label >= labeling.clusters; };
  if (rows < 1 || std::any_of(labeling.labels, labeling.labels + rows, outside)) {
    throw std::invalid_argument(
        "there must be rows, with labels from 0 to below the number of clusters");
  }
}

Neighbourhood::Neighbourhood(const Dataset& data, const Labeling& labeling, const double* selves)
    : labeling(labeling), data_(data), selves_(selves) {
  check_labels(labeling, data.rows());
  weights.resize(static_cast<size_t>(labeling.clusters));
  for (int64_t row = 0; row < data.rows(); ++row) weights[labeling.labels[row]] += data.weight(row);
}

double Neighbourhood::silhouette(int64_t row, const Means& means) const {
  const double larger = std::max(means.own, means.other);
  const bool defined = company(row) > 0 && larger > 0 && larger < HUGE_VAL;
  return defined ? (means.other - means.own) / larger : 0;
}

double Neighbourhood::silhouette(int64_t row, const double* sums, int64_t stride) const {
  Means means;
  for (int cluster = 0; cluster < labeling.clusters; ++cluster)
    offer(means, row, cluster, sums[cluster * stride]);
  return silhouette(row, means);
}

void silhouettes(const Space& space, const Table& table, const std::vector<Labeling>& labelings,
                 SilhouetteWeights weights, double* out, const Execution& execution) {
  if (table.sparse) throw std::invalid_argument("silhouettes need dense rows");
  FitOptions options;
  options.clusters = 1;
  options.weights = weights.rows;
  Job job(space, table, options, execution, static_cast<int>(std::min<int64_t>(table.rows, 4096)));
  std::vector<Neighbourhood> neighbourhoods;
  int64_t clusters = 0;
  for (const Labeling& labeling : labelings) {
    neighbourhoods.emplace_back(job.data, labeling, weights.selves);
    clusters += labeling.clusters;
  }
  const simd::Geometry& geometry = job.layout.geometry;
  const bool mixed = geometry.dims > 0 && geometry.words > 0;
  if (geometry.absolute && !mixed && 16 * clusters < table.rows + 4096)
    return additive_silhouettes(job.crew, job.data, neighbourhoods, out);
  const SortedRows sorted(job.crew, job.data, neighbourhoods);
  if (!mirrored_silhouettes(job.crew, job.data, sorted, neighbourhoods, out))
    pairwise_silhouettes(job.crew, job.data, sorted, neighbourhoods, out);
}

}  // namespace nearmean
