#include "fit/sparse_candidates.hpp"

#include <algorithm>

namespace nearmean {

void SparseCandidates::clear() {
  const int64_t dims = source_.layout().geometry.dims;
  for (int64_t i = 0; i < static_cast<int64_t>(lists_.size()); ++i) {
    for (const int32_t j : lists_[i]) values_[i * dims + j] = columns_[j * stride_ + i] = 0;
  }
}

simd::ScreenView SparseCandidates::screen(const std::vector<int64_t>& rows) {
  const Layout& layout = source_.layout();
  const int64_t dims = layout.geometry.dims;
  const auto count = static_cast<int>(rows.size());
  clear();
  stride_ = round_up(count, layout.kernels.lanes / 2);
  values_.resize(static_cast<size_t>(count * dims));
  columns_.resize(static_cast<size_t>(stride_ * dims));
  norms_.resize(static_cast<size_t>(stride_));
  lists_.resize(rows.size());
  nonzeros_.resize(rows.size());
  for (int i = 0; i < count; ++i) {
    const simd::Rows row = source_.read(rows[i], every_row(), 1, staging_);
    const auto [first, size] = row.spans[0];
    const double* const values = static_cast<const double*>(row.values) + first;
    const int32_t* const features = row.columns + first;
    const auto scaled = [&](int entry) { return values[entry] * layout.factor(features[entry]); };
    for (int entry = 0; entry < size; ++entry) {
      values_[i * dims + features[entry]] = values[entry];
      columns_[features[entry] * stride_ + i] = scaled(entry);
    }
    norms_[i] = sum_of_squares(size, features, scaled);
    lists_[i].assign(features, features + size);
    nonzeros_[i] = {lists_[i].data(), size};
  }
  simd::ScreenView view{};
  view.geometry = layout.geometry;
  view.centers = {values_.data(), nullptr, count};
  view.sparse = {columns_.data(), stride_, norms_.data(), nonzeros_.data()};
  return view;
}

}  // namespace nearmean
