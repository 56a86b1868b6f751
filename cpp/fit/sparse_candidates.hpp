// Sparse rows as trial centres, in a table of only the features that they use.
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
  const Source& source_;
  Staging staging_;
  std::vector<int32_t> places_;  // by feature: its line of the table, or 0 for a line of zeros
  Buffer<double> columns_;       // [place][candidate]
  std::vector<double> norms_;
  std::vector<ListedCenter> lists_;
  std::vector<simd::Nonzeros> nonzeros_;
};

}  // namespace nearmean
