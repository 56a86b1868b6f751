#include "score/sparse_screen.hpp"

#include <cstring>

namespace nearmean {
namespace {

template <int Count>
bool all_clear(const double* values) {
  uint64_t bits[Count];
  std::memcpy(bits, values, sizeof bits);
  uint64_t any = 0;
  for (const uint64_t each : bits) any |= each;
  return any == 0;
}

}  // namespace

SparseScreen::SparseScreen(const Layout& layout, simd::CenterView centers, Use use)
    : layout_(layout),
      centers_(centers),
      stride_(round_up(centers.count, layout.kernels.lanes / 2)),
      columns_(use == Use::all ? stride_ * layout.geometry.dims : 0),
      norms_(static_cast<size_t>(stride_)),
      lists_(static_cast<size_t>(centers.count)),
      nonzeros_(lists_.size()) {
  for (int64_t slot = 0; slot < stride_; ++slot)
    lines_.push_back(centers.values +
                     std::min<int64_t>(slot, centers.count - 1) * layout.geometry.dims);
  for (int center = 0; center < centers.count; ++center) update(center);
  for (int64_t part = 0; part < parts() && use == Use::all; ++part) refresh(part);
}

// Ties are common among centres that are single rows, so those list their few features.
void SparseScreen::update(int center) {
  const auto* values = static_cast<const double*>(lines_[center]);
  const int dims = layout_.geometry.dims;
  ListedCenter& list = lists_[center];
  constexpr int kRun = 8;
  const int most = dims / 8;
  list.features.resize(static_cast<size_t>(most) + kRun + 2);
  int32_t* const listed = list.features.data();
  int size = 0;
  for (int first = 0; first < dims && size <= most; first += kRun) {
    if (first + kRun <= dims && all_clear<kRun>(values + first)) continue;
    for (int j = first; j < std::min(first + kRun, dims); ++j) {
      listed[size] = j;
      size += values[j] != 0 ? 1 : 0;
    }
  }
  if (size > most) {
    nonzeros_[center] = {nullptr, values, dims};
    norms_[center] = sum_of_squares(dims, [&](int j) { return values[j] * layout_.factor(j); });
    return;
  }
  list.values.resize(static_cast<size_t>(size));
  for (int i = 0; i < size; ++i) list.values[i] = values[listed[i]];
  nonzeros_[center] = list.view();
  norms_[center] = list.norm(layout_);
}

void SparseScreen::refresh(int64_t part) {
  const auto first = static_cast<int>(part * kFeaturesInPart);
  const int count = std::min(kFeaturesInPart, layout_.geometry.dims - first);
  double* const columns = columns_.data();
  if (layout_.geometry.factors == nullptr && count >= simd::kMaxLanes) {
    return layout_.kernels.interleave(lines_.data(), static_cast<int>(stride_), false, first, count,
                                      columns + first * stride_);
  }
  for (int64_t center = 0; center < stride_; ++center) {
    const auto* values = static_cast<const double*>(lines_[center]);
    for (int j = first; j < first + count; ++j)
      columns[j * stride_ + center] = values[j] * layout_.factor(j);
  }
}

simd::ScreenView SparseScreen::view() const {
  simd::ScreenView view{};
  view.geometry = layout_.geometry;
  view.centers = centers_;
  view.sparse = {columns_.data(), stride_, norms_.data(), nonzeros_.data()};
  return view;
}

}  // namespace nearmean
