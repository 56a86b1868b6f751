// Each row's upper bound, and its lower bound for each group of centres.
#pragma once

#include <vector>

#include "fit/grouping.hpp"
#include "fit/partition.hpp"

namespace nearmean {

class Bounds {
 public:
  Bounds(const Partition& partition, const Grouping& grouping);

  [[nodiscard]] simd::Assignment of(int64_t block) const;
  // Leaves the row with bounds that prove nothing.
  void forget(int64_t row) const;
  // Writes the least lower bound of each of the block's first rows.
  void write_least(int64_t block, int count, float* least) const;
  // Begins a pass. Returns the whole steps that each group's bounds lose, if they count steps.
  const uint8_t* charge(const std::vector<float>& group_drift);

 private:
  const Partition& partition_;
  const Grouping grouping_;
  const int stride_;
  const int64_t block_radii_;
  const int64_t block_steps_;
  Buffer<float> radii_;  // for each block, the upper bounds and then any lower ones
  Buffer<uint8_t> steps_;
  std::vector<float> credits_;
  std::vector<uint8_t> lost_;
};

}  // namespace nearmean
