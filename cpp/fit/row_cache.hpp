// Rows kept as the screen's 16-bit integers, so that they are not rounded again on every pass. Only
// blocks that bounds fail to spare are kept, in the room that the bounds leave.
#pragma once

#include <vector>

#include "fit/grouping.hpp"
#include "fit/partition.hpp"

namespace nearmean {

class RowCache {
 public:
  // The data's frame, in integers if keeping the rows would repay rounding them.
  static Frame frame_for(const Dataset& data);

  RowCache(const Partition& partition, const Frame& frame, const Grouping& grouping);

  // As Block::read, but packed if it can be. The result refers to `block`.
  simd::Rows read(const simd::ScreenView& screen, const Block& block, const int32_t* index,
                  int count, float* scratch);

 private:
  int64_t block_size_ = 0;
  std::vector<char> filled_;  // for the blocks that have room
  Buffer<float> packed_;
};

}  // namespace nearmean
