// Rows kept as the screen's 16-bit integers, so that they are not rounded again on every pass, and
// their sketches. Only blocks that bounds fail to spare are kept, in the room that the bounds
// leave.
#pragma once

#include <vector>

#include "fit/grouping.hpp"
#include "fit/partition.hpp"

namespace nearmean {

class RowCache {
 public:
  // The data's frame, in integers if keeping the rows would repay rounding them.
  static Frame frame_for(const Dataset& data);

  RowCache(const Partition& partition, const Frame& frame, const Grouping& grouping,
           int64_t sketch_width);

  [[nodiscard]] bool keeps_sketches() const { return sketches_.blocks > 0; }

  // Whether it holds the block, or `count` of its rows would repay bringing it in.
  [[nodiscard]] bool serves(const simd::ScreenView& screen, const Block& block, int count) const;
  // As Block::read, but packed or sketched, for a block that it serves. The result refers to it.
  simd::Rows read(const simd::ScreenView& screen, const Block& block, const int32_t* index,
                  int count, float* scratch);

 private:
  // Room for the first `blocks` blocks.
  struct Shelf {
    void reserve(int64_t rows, int block_rows, int64_t width);
    [[nodiscard]] float* at(int64_t block) const {
      return block < blocks ? values.data() + block * block_size : nullptr;
    }

    int64_t blocks = 0;
    int64_t block_size = 0;
    Buffer<float> values;
  };

  std::vector<char> filled_;  // by block
  Shelf packed_;
  Shelf sketches_;
};

}  // namespace nearmean
