// Means, from sums that change only by the rows that moved.
#pragma once

#include "fit/center_rule.hpp"

namespace nearmean {

// Sums are of offsets from an anchor near each cluster, so a far origin costs no digits. A cluster
// is summed afresh when the rows that have passed through it dwarf those that remain.
class Means final : public CenterRule {
 public:
  Means(Crew& crew, const Partition& partition);

  void absorb(const Centers& centers) override;
  void place(const std::vector<int>& clusters, Centers& centers) override;

  [[nodiscard]] double weight(int cluster) const { return moment(cluster, simd::kWeight); }
  void write_mean(int cluster, double* out) const;
  // The weighted sum of squared distances from the cluster's rows to this point.
  [[nodiscard]] double cost(int cluster, const double* point) const;
  // Whether that cost keeps ten digits. Sparse rows are summed from the origin, so theirs may not.
  [[nodiscard]] bool precise(double total_cost) const;
  // The cost of all rows at their one mean.
  [[nodiscard]] double joint_cost() const;
  // The mean over the features of their variance in all rows.
  [[nodiscard]] double mean_variance() const;

 private:
  [[nodiscard]] double joint_weight() const;
  [[nodiscard]] double* sums(int64_t cluster) {
    return sums_.data() + cluster * (dims_ + simd::kMoments);
  }
  [[nodiscard]] const double* sums(int64_t cluster) const {
    return sums_.data() + cluster * (dims_ + simd::kMoments);
  }
  [[nodiscard]] double moment(int cluster, simd::Moment which) const {
    return sums(cluster)[dims_ + which];
  }

  [[nodiscard]] const double* anchor_of(int cluster) const {
    return anchors_.values_of(std::min(cluster, anchors_.count - 1));
  }

  template <typename ListTerms>
  void add_terms(int64_t terms, ListTerms list_terms);
  void add_moves();
  void sum_afresh(const std::vector<char>& wanted);
  // Updates the cluster's scatter. Returns false if rounding may have spoilt it.
  bool measure(int cluster);

  Crew& crew_;
  const Partition& partition_;
  const Layout& layout_;
  const int clusters_;
  const int dims_;
  Centers anchors_;  // for sparse rows, only the origin
  AlignedVector<double> sums_;
  std::vector<double> scatter_;  // by cluster: the cost at its mean
  Buffer<double> slab_sums_;
};

}  // namespace nearmean
