#include "score/sparse_screen.hpp"

namespace nearmean {

SparseScreen::SparseScreen(const Layout& layout, const Centers& centers, Use use)
    : layout_(layout),
      centers_(centers),
      stride_(round_up(centers.count, layout.kernels.lanes / 2)),
      columns_(use == Use::all ? stride_ * centers.dims : 0),
      norms_(static_cast<size_t>(stride_)),
      lists_(static_cast<size_t>(centers.count)),
      nonzeros_(lists_.size()) {
  for (int center = 0; center < centers.count; ++center) update(center);
  for (int64_t part = 0; part < parts() && use == Use::all; ++part) refresh(part);
}

// Ties are common among centres that are single rows, so those list their few features.
void SparseScreen::update(int center) {
  const double* values = centers_.values_of(center);
  norms_[center] =
      sum_of_squares(centers_.dims, [&](int j) { return values[j] * layout_.factor(j); });
  std::vector<int32_t>& list = lists_[center];
  const size_t most = static_cast<size_t>(centers_.dims) / 8;
  list.resize(most + 2);
  int32_t* const listed = list.data();
  size_t size = 1;  // feature 0 is always there, as null means "all"
  for (int j = 1; j < centers_.dims && size <= most; ++j) {
    listed[size] = j;
    size += values[j] != 0 ? 1 : 0;
  }
  nonzeros_[center] = {size > most ? nullptr : listed, static_cast<int>(size)};
}

void SparseScreen::refresh(int64_t part) {
  const auto first = static_cast<int>(part * kFeaturesInPart);
  const int last = std::min(first + kFeaturesInPart, centers_.dims);
  double* const columns = columns_.data();
  for (int64_t center = 0; center < stride_; ++center) {
    const double* values = centers_.values_of(std::min<int64_t>(center, centers_.count - 1));
    for (int j = first; j < last; ++j)
      columns[j * stride_ + center] = -2 * (values[j] * layout_.factor(j));
  }
}

}  // namespace nearmean
