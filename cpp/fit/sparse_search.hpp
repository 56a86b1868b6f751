// Refinement of sparse rows by single-row moves, during which no centre is placed.
#pragma once

#include "fit/effort.hpp"
#include "fit/sparse_moves.hpp"

namespace nearmean {

// Makes rounds of moves, until less than `least_gain` of the cost seems left to save. Returns the
// iterations that they count as.
int move_sparse_rows(Crew& crew, Lloyd& lloyd, int rounds, double least_gain);

// Tries swaps, and settles each by moves. A swap hands one cluster's rows to their rivals, and
// starts it afresh from one row of a costly cluster.
void search_by_moves(SparseMoves& moves, const Dataset& data, double cost, const Effort& effort,
                     Random& random);

// The same from a run's labels, after which its centres are placed.
void search_sparse_run(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random);

}  // namespace nearmean
