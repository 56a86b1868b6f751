// Facts about numeric columns, for the Python layer to fit scales from.
#pragma once

#include <vector>

#include "nearmean/execution.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

// Of the values that are not NaN, in rows of positive weight.
struct ColumnSummary {
  double weight;
  double missing;  // the weight of the NaNs
  double least;
  double greatest;
  double mean;
  double deviation;
};

std::vector<ColumnSummary> summarize_columns(const Table& table, const double* weights,
                                             const Execution& execution);

}  // namespace nearmean
