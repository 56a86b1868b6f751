// Centres arranged for sparse rows: by feature.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "score/layout.hpp"

namespace nearmean {

// A centre's values at rising features, which include all that are not zero.
struct ListedCenter {
  std::vector<int32_t> features;
  std::vector<double> values;

  [[nodiscard]] simd::Nonzeros view() const {
    return {features.data(), values.data(), static_cast<int>(values.size())};
  }
  [[nodiscard]] double norm(const Layout& layout) const {
    return sum_of_squares(static_cast<int>(values.size()), features.data(),
                          [&](int i) { return values[i] * layout.factor(features[i]); });
  }
};

class SparseScreen {
 public:
  enum class Use : uint8_t { distances, labels, own_costs };
  // Keeps references to both.
  SparseScreen(const Layout& layout, simd::CenterView centers, Use use);

  // If not, labels and distances have the same screen.
  static bool may_take_singles(const Layout& layout, int centers) {
    return centers > layout.kernels.lanes;
  }

  // Call after a centre changes. Threads may do so for different centres at once.
  void update(int center);
  // Then call this for every part, on any threads.
  void refresh(int64_t part);
  [[nodiscard]] int64_t parts() const { return ceil_div(layout_.geometry.dims, kFeaturesInPart); }

  // It has no frame, and so can give no bounds.
  [[nodiscard]] simd::ScreenView view() const;

 private:
  static constexpr int kFeaturesInPart = 128;

  [[nodiscard]] bool singles_pay() const;

  const Layout& layout_;
  const simd::CenterView centers_;
  int64_t stride_ = 0;
  std::vector<const void*> lines_;  // the centres, and the last again as padding
  Buffer<double> columns_;
  Buffer<float> singles_;  // instead of them
  std::vector<double> norms_;
  std::vector<ListedCenter> lists_;
  std::vector<simd::Nonzeros> nonzeros_;
  std::vector<char> unsigned_;  // by centre: it is known to have no negative value
};

}  // namespace nearmean
