// The rows of a silhouette, sorted so that those which share a cluster in every labeling are
// together.
#pragma once

#include "batch/distances.hpp"
#include "validity/silhouette.hpp"

namespace nearmean {

// Some neighbouring rows as the targets of distances. Their frame is centred on them, so the short
// distances, which matter most, keep their digits.
class Band {
 public:
  Band(const Layout& layout, const simd::Rows& rows, bool single, Workspace& workspace);
  Band(const Band&) = delete;
  Band& operator=(const Band&) = delete;

  const Centers rows;
  const Targets targets;
};

class SortedRows {
 public:
  SortedRows(Crew& crew, const Dataset& data, const std::vector<Neighbourhood>& labelings);

  [[nodiscard]] simd::Rows read(int64_t first, int64_t count, Workspace& workspace) const {
    return source_.read(first, every_row(), static_cast<int>(count), workspace.staging);
  }
  [[nodiscard]] Band band(int64_t first, int64_t count, Workspace& workspace) const {
    return {source_.layout(), read(first, count, workspace), single_, workspace};
  }

  // The starts of runs, and then the end. A run's rows share their clusters, and a run also starts
  // at every multiple of `most`.
  [[nodiscard]] std::vector<int64_t> runs(int64_t most) const;

  const std::vector<int64_t> order;
  std::vector<double> weights;

 private:
  const Source source_;
  std::vector<char> starts_run_;
  bool single_;  // float32 arithmetic will do
};

}  // namespace nearmean
