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
    } else if (geometry.dims > 0) {
      auto means = std::make_unique<Means>(crew, partition);
      means_ = means.get();
      rules_.push_back(std::move(means));
    }
    if (geometry.words > 0) rules_.push_back(std::make_unique<Modes>(crew, partition));
  }

  void absorb(const Centers& centers) override {
    for (const auto& rule : rules_) rule->absorb(centers);
  }
  void place(const std::vector<int>& clusters, Centers& centers) override {
    for (const auto& rule : rules_) rule->place(clusters, centers);
  }

  // Null unless numbers are averaged.
  [[nodiscard]] const Means* means() const { return means_; }

 private:
  std::vector<std::unique_ptr<CenterRule>> rules_;
  const Means* means_ = nullptr;
};

}  // namespace nearmean
