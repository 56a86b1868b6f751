// Centres are dense, so a fit of a few wide sparse rows, such as text, spends its time on columns
// that one row uses, or none. It runs on narrower rows with the same distances: unused columns are
// left out, and those that only one row uses become a single column, which holds their length.
#pragma once

#include <optional>
#include <vector>

#include "nearmean/fit.hpp"

namespace nearmean {

class NarrowRows {
 public:
  // Empty unless they are much narrower, and their copy is small beside the centres.
  static std::optional<NarrowRows> of(const Space& space, const Table& table,
                                      const FitOptions& options);

  [[nodiscard]] SpaceRef space() const { return {space_}; }
  [[nodiscard]] Table table() const;
  // The same options, for the narrower table.
  [[nodiscard]] FitOptions narrowed(FitOptions options) const;
  [[nodiscard]] CenterTable widened(const CenterTable& centers) const;

 private:
  // A wide column is a narrow one times value / length.
  struct Origin {
    int32_t wide;
    int32_t narrow;
    double value = 1;
    double length = 1;
  };

  explicit NarrowRows(const Space& space)
      : wide_space_(space),
        space_(std::make_shared<Space>(Space{space.metric, false, false, {}})) {}
  // `places` has the narrow column of each wide one that is kept, and else -1.
  void append(const int32_t* columns, const double* values, int size,
              const std::vector<int32_t>& places, const std::vector<double>& factors);

  const Space& wide_space_;
  std::shared_ptr<Space> space_;
  double share_counted_ = 1;  // of the features that have a weight
  std::vector<Origin> origins_;
  std::vector<int64_t> starts_{0};
  std::vector<int32_t> columns_;
  std::vector<double> values_;
};

}  // namespace nearmean
