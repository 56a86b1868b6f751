// Weighted medians, selected afresh in the clusters that changed.
#pragma once

#include "fit/center_rule.hpp"

namespace nearmean {

class Medians final : public CenterRule {
 public:
  Medians(Crew& crew, Partition& partition)
      : crew_(crew), partition_(partition), columns_(crew.team) {}

  void place(const std::vector<int>& clusters, Centers& centers) override;

 private:
  Crew& crew_;
  Partition& partition_;
  PerWorker<Buffer<double>> columns_;
};

}  // namespace nearmean
