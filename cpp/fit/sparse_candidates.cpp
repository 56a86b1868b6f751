#include "fit/sparse_candidates.hpp"

#include <algorithm>

namespace nearmean {

void SparseCandidates::clear() {
  for (int64_t i = 0; i < static_cast<int64_t>(lists_.size()); ++i) {
    for (const int32_t j : lists_[i].features) columns_[j * stride_ + i] = 0;
  }
}

simd::ScreenView SparseCandidates::screen(const std::vector<int64_t>& rows) {
  const Layout& layout = source_.layout();
  const int64_t dims = layout.geometry.dims;
  const auto count = static_cast<int>(rows.size());
  clear();
  stride_ = round_up(count, layout.kernels.lanes / 2);
  columns_.resize(static_cast<size_t>(stride_ * dims));
  norms_.resize(static_cast<size_t>(stride_));
  lists_.resize(rows.size());
  nonzeros_.resize(rows.size());
  for (int i = 0; i < count; ++i) {
    const Entries row(source_.read(rows[i], every_row(), 1, staging_), 0);
    for (int entry = 0; entry < row.size; ++entry) {
      const int32_t j = row.features[entry];
      columns_[j * stride_ + i] = row.values[entry] * layout.factor(j);
    }
    lists_[i].features.assign(row.features, row.features + row.size);
    lists_[i].values.assign(row.values, row.values + row.size);
    norms_[i] = lists_[i].norm(layout);
    nonzeros_[i] = lists_[i].view();
  }
  simd::ScreenView view{};
  view.geometry = layout.geometry;
  view.centers = {nullptr, nullptr, count};
  view.sparse = {columns_.data(), stride_, norms_.data(), nonzeros_.data()};
  return view;
}

}  // namespace nearmean
