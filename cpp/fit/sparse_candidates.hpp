// Sparse rows as trial centres. Each set replaces the last entry by entry, where a new screen would
// write every feature.
#pragma once

#include <vector>

#include "score/source.hpp"
#include "score/sparse_screen.hpp"

namespace nearmean {

class SparseCandidates {
 public:
  // Keeps a reference.
  explicit SparseCandidates(const Source& source) : source_(source) {}

  // As the view of a SparseScreen of these rows, but with no dense centres for `own_costs`. It
  // lasts until the next call.
  simd::ScreenView screen(const std::vector<int64_t>& rows);

 private:
  void clear();

  const Source& source_;
  Staging staging_;
  int64_t stride_ = 0;
  AlignedVector<double> columns_;  // [feature][candidate]
  std::vector<double> norms_;
  std::vector<ListedCenter> lists_;
  std::vector<simd::Nonzeros> nonzeros_;
};

}  // namespace nearmean
