// Where a stream's centres start.
#pragma once

#include "fit/run.hpp"
#include "nearmean/stream.hpp"

namespace nearmean {

// A few iterations and a brief search, with no more centres than rows.
Run short_fit(Job& job, const Dataset& data, const FitOptions& options);

// Given centres, or a short fit to these rows. If they are too few, the spare centres repeat one.
StreamState first_state(Job& job, const Dataset& data, const FitOptions& options);

// The same for a fit to a whole table, by single-row moves where dense centres would be bulky.
StreamState table_start(Job& job, const Dataset& sample, const FitOptions& options);

// A state that has already taken a first batch of sparse rows, by a fit that makes no dense
// centres. Empty if that does not suit the rows or the options.
std::optional<StreamState> first_sparse_step(Job& job, const Table& batch,
                                             const FitOptions& options, const Execution& execution);

}  // namespace nearmean
