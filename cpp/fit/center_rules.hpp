// The rules that place the centres of one metric.
#pragma once

#include <memory>

#include "fit/means.hpp"
#include "fit/medians.hpp"
#include "fit/modes.hpp"

namespace nearmean {

class CenterRules final : public CenterRule {
 public:
  CenterRules(Crew& crew, Partition& partition) {
    const simd::Geometry& geometry = partition.data.layout().geometry;
    if (geometry.dims > 0 && geometry.absolute) {
      rules_.push_back(std::make_unique<Medians>(crew, partition));
      has_medians_ = true;
    } else if (geometry.dims > 0) {
      auto means = std::make_unique<Means>(crew, partition);
      means_ = means.get();
      rules_.push_back(std::move(means));
    }
    if (geometry.words > 0) {
      auto modes = std::make_unique<Modes>(crew, partition);
      modes_ = modes.get();
      rules_.push_back(std::move(modes));
    }
  }

  void absorb(const Centers& centers) override {
    for (const auto& rule : rules_) rule->absorb(centers);
  }
  void place(const std::vector<int>& clusters, Centers& centers) override {
    for (const auto& rule : rules_) rule->place(clusters, centers);
  }

  // Whether the rules know a cluster's cost without a look at its rows.
  [[nodiscard]] bool know_costs() const {
    return !has_medians_ && (modes_ == nullptr || modes_->keeps_counts());
  }
  [[nodiscard]] double cost(int cluster, const Centers& centers) const {
    return (means_ == nullptr ? 0 : means_->cost(cluster, centers.values_of(cluster))) +
           (modes_ == nullptr ? 0 : modes_->cost(cluster, centers.words_of(cluster)));
  }

  // Null unless numbers are averaged.
  [[nodiscard]] const Means* means() const { return means_; }

 private:
  std::vector<std::unique_ptr<CenterRule>> rules_;
  const Means* means_ = nullptr;
  const Modes* modes_ = nullptr;
  bool has_medians_ = false;
};

}  // namespace nearmean
