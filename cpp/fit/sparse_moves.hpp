// Single-row moves for sparse rows, by the Euclidean or the cosine cost.
//
// In text, a row's own part in its centre holds it there, and Lloyd's algorithm stalls. Moves allow
// for that part. They change only the clusters' sums, so their work follows the stored entries,
// where an iteration rewrites every feature of the centres.
#pragma once

#include "fit/lloyd.hpp"

namespace nearmean {

// Makes rounds of moves, until one saves less than `least_gain` of the cost. Returns how many.
int move_sparse_rows(Crew& crew, Lloyd& lloyd, int rounds, double least_gain);

}  // namespace nearmean
