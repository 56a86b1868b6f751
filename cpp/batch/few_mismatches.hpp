// Hamming distances between small matrices of integers, compared as they are. Giving them codes
// would take longer.
#pragma once

#include "nearmean/table.hpp"

namespace nearmean {

// For one strip of integers or booleans each, of the same width.
bool mismatches_are_few(const Table& rows, const Table& targets);

// Writes out[row][target] for such tables.
void count_few_mismatches(const Table& rows, const Table& targets, double* out);

}  // namespace nearmean
