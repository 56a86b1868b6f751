// How centres share lower bounds. The choice changes the speed of a fit, never its result.
#pragma once

#include <vector>

#include "fit/dataset.hpp"

namespace nearmean {

struct Grouping {
  int count;
  int size;            // centres in a group
  bool searched;       // a stale row meets only the groups whose bound fails, not every centre
  float per_step = 0;  // as in simd::Steps; 0 if the lower bounds are floats

  [[nodiscard]] bool in_steps() const { return per_step > 0; }
  [[nodiscard]] int64_t row_bytes() const { return int64_t{count} * (in_steps() ? 1 : 4); }
};

// For bounds and cached rows. With labels, moves and scratch, this keeps a fit within the limit
// in docs/large-data.md.
inline int64_t spare_bytes(const Source& source, int64_t megabytes = 56) {
  const int64_t input = source.input_bytes();
  return std::min(input / 2 + (int64_t{28} << 20), input / 16 + (megabytes << 20));
}

Grouping choose_grouping(const Source& source, const Frame& frame, const Centers& centers);

// The centres in an order such that each run of `group_size` lies close together.
std::vector<int32_t> order_by_groups(const Dataset& data, const Centers& centers, int group_size);

}  // namespace nearmean
