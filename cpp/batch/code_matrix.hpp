// A matrix of integers or booleans whose columns are all categorical. Reading it whole spares a
// wide one the microseconds that each column's own dictionary would take.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "batch/levels.hpp"
#include "nearmean/space.hpp"

namespace nearmean {

// For each column, the code of every integer from its least to its greatest.
class CodeMatrix {
 public:
  // Empty if a range is too wide, or a value is of the wrong type: a dictionary then names it.
  static std::optional<CodeMatrix> of(const Space& space, const Strip& matrix, int64_t rows,
                                      const Execution& execution);

  // With the Hamming space of its own values. Empty unless all are from -1 to 254.
  static std::optional<std::pair<Space, CodeMatrix>> with_space(const Strip& matrix, int64_t rows,
                                                                CategoryKind kind,
                                                                const Execution& execution);

  // They point into this object.
  [[nodiscard]] std::vector<CodeColumn> columns(const Strip& matrix) const;

 private:
  explicit CodeMatrix(size_t columns);

  // Values that were not `seen` get any code but the unknown one. Both return false as `of` does.
  bool add(const Feature& feature, Range range, const SmallValues* seen = nullptr);
  bool add(const Feature& feature, const SmallValues& seen);

  std::vector<int64_t> bases_;
  std::vector<int64_t> starts_{0};
  std::vector<int32_t> lookups_;
};

}  // namespace nearmean
