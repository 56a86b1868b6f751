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
      norms_(static_cast<size_t>(round_up(centers.count, layout.kernels.lanes))),
      lists_(static_cast<size_t>(centers.count)),
      nonzeros_(lists_.size()),
      unsigned_(lists_.size()) {
  const int64_t dims = layout.geometry.dims;
  for (int64_t slot = 0; slot < static_cast<int64_t>(norms_.size()); ++slot)
    lines_.push_back(centers.values + std::min<int64_t>(slot, centers.count - 1) * dims);
  for (int center = 0; center < centers.count; ++center) update(center);
  if (use == Use::own_costs) return;
  const bool single = use == Use::labels && singles_pay();
  stride_ = round_up(centers.count, layout.kernels.lanes / (single ? 1 : 2));
  if (single)
    singles_.reserve(stride_ * dims);
  else
    columns_.reserve(stride_ * dims);
  for (int64_t part = 0; part < parts(); ++part) refresh(part);
}

// Float32 must hold the centres, and tell them apart: they may lie close together, far from 0.
bool SparseScreen::singles_pay() const {
  const int count = centers_.count;
  if (!may_take_singles(layout_, count)) return false;
  const double largest = *std::max_element(norms_.begin(), norms_.end());
  if (!(largest > 0x1p-60 && largest < 0x1p100)) return false;
  const simd::Rows middle{lines_[count / 2], 0, false, nullptr, nullptr, 1};
  double gaps[2];
  layout_.kernels.row_costs(layout_.geometry, middle, 0, {centers_.values, nullptr, 2}, gaps);
  return std::min(gaps[0], gaps[1]) > 0x1p-9 * norms_[count / 2];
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
    unsigned_[center] = 0;
    nonzeros_[center] = {nullptr, values, dims};
    norms_[center] = sum_of_squares(dims, [&](int j) { return values[j] * layout_.factor(j); });
    return;
  }
  list.values.resize(static_cast<size_t>(size));
  for (int i = 0; i < size; ++i) list.values[i] = values[listed[i]];
  unsigned_[center] = static_cast<char>(
      std::all_of(list.values.begin(), list.values.end(), [](double value) { return value > 0; }));
  nonzeros_[center] = list.view();
  norms_[center] = list.norm(layout_);
}

void SparseScreen::refresh(int64_t part) {
  const auto first = static_cast<int>(part * kFeaturesInPart);
  const int count = std::min(kFeaturesInPart, layout_.geometry.dims - first);
  if (singles_.data() != nullptr) {
    return layout_.kernels.spread_singles(layout_.geometry, lines_.data(), stride_, first, count,
                                          singles_.data());
  }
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
  view.sparse = {columns_.data(),
                 stride_,
                 norms_.data(),
                 nonzeros_.data(),
                 nullptr,
                 singles_.data(),
                 std::count(unsigned_.begin(), unsigned_.end(), 0) == 0};
  return view;
}

}  // namespace nearmean
