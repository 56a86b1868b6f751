// Centres are dense, so a fit of a few very wide sparse rows, such as hashed text, spends its time
// on columns that no row uses. It runs without them instead.
#pragma once

#include <optional>
#include <vector>

#include "nearmean/fit.hpp"

namespace nearmean {

class UsedColumns {
 public:
  // Empty unless many columns are unused, and the copy of the indices is small beside the centres.
  static std::optional<UsedColumns> of(const Space& space, const Table& table,
                                       const FitOptions& options);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] Table table() const;
  // The same options, for the narrower table.
  [[nodiscard]] FitOptions narrowed(FitOptions options) const;
  [[nodiscard]] Model widened(const Model& narrow) const;

 private:
  UsedColumns(const Space& space, const Table& table) : wide_space_(space), wide_table_(table) {}

  const Space& wide_space_;
  const Table& wide_table_;
  Space space_;
  std::vector<int32_t> used_;
  std::vector<int32_t> columns_;  // by entry, as a place in used_
};

}  // namespace nearmean
