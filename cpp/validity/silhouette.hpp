// Ways to sum each row's distances to each cluster, and the silhouette that follows from them.
#pragma once

#include <cmath>

#include "fit/dataset.hpp"
#include "nearmean/validity.hpp"

namespace nearmean {

void check_labels(const Labeling& labeling, int64_t rows);

// One labeling's clusters, as the silhouette sees them.
class Neighbourhood {
 public:
  Neighbourhood(const Dataset& data, const Labeling& labeling, const double* selves);

  // A row's mean distances to its own cluster and to the nearest other.
  struct Means {
    double own = 0;
    double other = HUGE_VAL;
  };
  void offer(Means& means, int64_t row, int cluster, double summed_distance) const {
    if (cluster == labeling.labels[row])
      means.own = summed_distance / company(row);
    else if (weights[cluster] > 0)
      means.other = std::min(means.other, summed_distance / weights[cluster]);
  }
  [[nodiscard]] double silhouette(int64_t row, const Means& means) const;
  // From the row's summed distance to each cluster, `stride` apart.
  [[nodiscard]] double silhouette(int64_t row, const double* sums, int64_t stride) const;

  const Labeling labeling;
  std::vector<double> weights;  // by cluster

 private:
  [[nodiscard]] double company(int64_t row) const {
    return weights[labeling.labels[row]] -
           (selves_ == nullptr ? std::min(1.0, data_.weight(row)) : selves_[row]);
  }

  const Dataset& data_;
  const double* selves_;
};

class SortedRows;

// For wide rows: computes each distance once, for both of its rows. Returns false, having done
// nothing, if that would not pay or its sums would take more room than the rows.
bool mirrored_silhouettes(Crew& crew, const Dataset& data, const SortedRows& sorted,
                          const std::vector<Neighbourhood>& labelings, double* out);

// Sums each row's distances on its own, for all the labelings at once.
void pairwise_silhouettes(Crew& crew, const Dataset& data, const SortedRows& sorted,
                          const std::vector<Neighbourhood>& labelings, double* out);

// For Manhattan and Hamming distance, which add up by feature: time linear in rows x clusters.
void additive_silhouettes(Crew& crew, const Dataset& data,
                          const std::vector<Neighbourhood>& labelings, double* out);

}  // namespace nearmean
