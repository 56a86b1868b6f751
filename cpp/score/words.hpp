// The categorical columns of a table, packed into the words that kernels compare.
#pragma once

#include <memory>

#include "nearmean/table.hpp"
#include "score/layout.hpp"

namespace nearmean {

// Runs of columns that lie side by side, both in the table and in the words, and are packed
// together.
struct Stretches;
// Null if the table has none, or too few rows to repay the search.
std::shared_ptr<const Stretches> find_stretches(const Layout& layout, const Table& table);

// Nanoseconds to pack a row, roughly.
double packing_work(const Layout& layout, const Stretches* stretches);

// Writes row first + index[i] as row index[i] of `out`. Throws std::invalid_argument for a value
// that is outside its column's lookup.
void pack_words(const Layout& layout, const Table& table, const Stretches* stretches, int64_t first,
                const int32_t* index, int count, uint32_t* out);

}  // namespace nearmean
