// The categorical columns of a table, packed into the words that kernels compare.
#pragma once

#include "nearmean/table.hpp"
#include "score/layout.hpp"

namespace nearmean {

struct Stretches;

// Nanoseconds to pack a row, roughly.
double packing_work(const Layout& layout, const Stretches* stretches);

// Writes row first + index[i] as row index[i] of `out`. Throws std::invalid_argument for a value
// that is outside its column's lookup.
void pack_words(const Layout& layout, const Table& table, const Stretches* stretches, int64_t first,
                const int32_t* index, int count, uint32_t* out);

}  // namespace nearmean
