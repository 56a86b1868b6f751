// Centres arranged for sparse rows: by feature, in float64.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "score/layout.hpp"

namespace nearmean {

class SparseScreen {
 public:
  // Keeps references to both.
  enum class Use : uint8_t { all, own_costs };
  SparseScreen(const Layout& layout, const Centers& centers, Use use = Use::all);

  // Call after a centre changes. Threads may do so for different centres at once.
  void update(int center);
  // Then call this for every part, on any threads.
  void refresh(int64_t part);
  [[nodiscard]] int64_t parts() const { return ceil_div(centers_.dims, kFeaturesInPart); }

  // It has no frame, and so can give no bounds.
  [[nodiscard]] simd::ScreenView view() const;

 private:
  static constexpr int kFeaturesInPart = 128;

  const Layout& layout_;
  const Centers& centers_;
  const int64_t stride_;
  std::vector<const void*> lines_;  // the centres, and the last again as padding
  Buffer<double> columns_;
  std::vector<double> norms_;
  std::vector<std::vector<int32_t>> lists_;
  std::vector<std::vector<double>> listed_values_;
  std::vector<simd::Nonzeros> nonzeros_;
};

}  // namespace nearmean
