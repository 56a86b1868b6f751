#include "fit/sparse_candidates.hpp"

#include <algorithm>

namespace nearmean {

simd::ScreenView SparseCandidates::screen(const std::vector<int64_t>& rows) {
  const Layout& layout = source_.layout();
  const auto count = static_cast<int>(rows.size());
  const int64_t stride = round_up(count, layout.kernels.lanes / 2);
  places_.resize(static_cast<size_t>(layout.geometry.dims));
  for (const ListedCenter& last : lists_) {
    for (const int32_t j : last.features) places_[j] = 0;
  }
  norms_.resize(static_cast<size_t>(stride));
  lists_.resize(rows.size());
  nonzeros_.resize(rows.size());
  int32_t used = 0;
  for (int i = 0; i < count; ++i) {
    const Entries row(source_.read(rows[i], every_row(), 1, staging_), 0);
    lists_[i].features.assign(row.features, row.features + row.size);
    lists_[i].values.assign(row.values, row.values + row.size);
    norms_[i] = lists_[i].norm(layout);
    nonzeros_[i] = lists_[i].view();
    for (const int32_t j : lists_[i].features) places_[j] = places_[j] == 0 ? ++used : places_[j];
  }
  std::fill_n(columns_.reserve((used + 1) * stride), (used + 1) * stride, 0.0);
  for (int i = 0; i < count; ++i) {
    const auto& [features, values] = lists_[i];
    for (size_t entry = 0; entry < values.size(); ++entry)
      columns_[places_[features[entry]] * stride + i] =
          values[entry] * layout.factor(features[entry]);
  }
  simd::ScreenView view{};
  view.geometry = layout.geometry;
  view.centers = {nullptr, nullptr, count};
  view.sparse = {columns_.data(), stride, norms_.data(), nonzeros_.data(), places_.data()};
  return view;
}

}  // namespace nearmean
