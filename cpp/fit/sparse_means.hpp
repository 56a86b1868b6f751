// The running means of sparse rows.
#pragma once

#include "fit/running_means.hpp"

namespace nearmean {

std::unique_ptr<RunningMeans> sparse_means(Crew& crew, const Layout& layout, StreamState& state);

// A state whose means are those of the rows with each label.
StreamState state_of_labels(Crew& crew, const Dataset& rows, const int32_t* labels, int clusters);

}  // namespace nearmean
