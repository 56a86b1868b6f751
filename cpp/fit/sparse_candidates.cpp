#include "fit/sparse_candidates.hpp"

#include <algorithm>

namespace nearmean {

void SparseCandidates::clear() {
  for (int64_t i = 0; i < static_cast<int64_t>(lists_.size()); ++i) {
    for (const int32_t j : lists_[i]) columns_[j * stride_ + i] = 0;
  }
}

simd::ScreenView SparseCandidates::screen(const std::vector<int64_t>& rows) {
  const Layout& layout = source_.layout();
  const int64_t dims = layout.geometry.dims;
  const auto count = static_cast<int>(rows.size());
  clear();
  stride_ = round_up(count, layout.kernels.lanes / 2);
  values_.resize(rows.size());
  columns_.resize(static_cast<size_t>(stride_ * dims));
  norms_.resize(static_cast<size_t>(stride_));
  lists_.resize(rows.size());
  nonzeros_.resize(rows.size());
  for (int i = 0; i < count; ++i) {
    const Entries row(source_.read(rows[i], every_row(), 1, staging_), 0);
    const auto scaled = [&](int entry) {
      return row.values[entry] * layout.factor(row.features[entry]);
    };
    for (int entry = 0; entry < row.size; ++entry)
      columns_[row.features[entry] * stride_ + i] = scaled(entry);
    norms_[i] = sum_of_squares(row.size, row.features, scaled);
    lists_[i].assign(row.features, row.features + row.size);
    values_[i].assign(row.values, row.values + row.size);
    nonzeros_[i] = {lists_[i].data(), values_[i].data(), row.size};
  }
  simd::ScreenView view{};
  view.geometry = layout.geometry;
  view.centers = {nullptr, nullptr, count};
  view.sparse = {columns_.data(), stride_, norms_.data(), nonzeros_.data()};
  return view;
}

}  // namespace nearmean
