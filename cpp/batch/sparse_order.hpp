// The order of the entries within sparse rows. Text vectorisers and products leave them unsorted.
#pragma once

#include "nearmean/execution.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

// Whether the columns of each row rise, without repeats. Throws if an index is out of range.
bool is_canonical(const SparseRows& sparse, int64_t rows, const Execution& execution);

// Copies each row's entries to the same places, by rising column. The indices must be in range, and
// the values keep their type.
void sort_entries(const SparseRows& sparse, int64_t rows, void* values, int32_t* columns,
                  const Execution& execution);

}  // namespace nearmean
