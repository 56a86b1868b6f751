// Kernel k-means, exactly: every row is part of a centre.
#pragma once

#include "nearmean/fit.hpp"

namespace nearmean {

constexpr int64_t kMostKernelRows = 200'000;
constexpr int64_t kMostKernelSums = int64_t{1} << 27;  // rows x clusters

// Tries each of `given_labels` (one for each row), then each start of the options, and keeps the
// lowest cost. The model's `centers()` are the rows nearest to the true, implicit centres.
FitResult kernel_fit(const Space& space, const Table& table, const Kernel& kernel,
                     const FitOptions& options, const std::vector<const int32_t*>& given_labels,
                     int32_t* labels, const Execution& execution = {});

}  // namespace nearmean
