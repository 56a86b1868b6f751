// The values that categorical columns hold.
#pragma once

#include <array>
#include <vector>

#include "nearmean/execution.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

// For each column of integers, in one row or more, and within the range of int64_t.
struct Range {
  int64_t least;
  int64_t greatest;
};
std::vector<Range> find_ranges(const Strip& strip, int64_t rows, const Execution& execution);

// For each column of integers: which of -1 to 254 it holds and, last, whether it holds any other.
using SmallValues = std::array<uint8_t, 257>;
std::vector<SmallValues> find_small_values(const Strip& strip, int64_t rows,
                                           const Execution& execution);

// The small ones, rising.
std::vector<int> listed(const SmallValues& seen);

// Numbers the distinct byte strings of one column. Returns the first row of each.
std::vector<int64_t> number_distinct(const Strip& column, int64_t rows, size_t item_size,
                                     int32_t* codes, const Execution& execution);

}  // namespace nearmean
