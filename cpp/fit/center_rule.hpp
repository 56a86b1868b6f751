// The half of a metric that the Lloyd loop needs beyond its distance: where a centre belongs.
#pragma once

#include <vector>

#include "fit/partition.hpp"

namespace nearmean {

class CenterRule {
 public:
  virtual ~CenterRule() = default;

  // Called after each step of the partition.
  virtual void absorb(const Centers& /*centers*/) {}
  // Moves this rule's features of the listed clusters, none of them empty, to their best values.
  virtual void place(const std::vector<int>& clusters, Centers& centers) = 0;
};

}  // namespace nearmean
