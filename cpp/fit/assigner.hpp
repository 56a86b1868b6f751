// Keeps every row at its nearest centre as the centres move, skipping what bounds rule out.
#pragma once

#include <optional>
#include <vector>

#include "batch/sketch.hpp"
#include "fit/bounds.hpp"
#include "fit/row_cache.hpp"
#include "score/byte_screen.hpp"
#include "score/screen.hpp"

namespace nearmean {

class Assigner {
 public:
  Assigner(Crew& crew, Partition& partition, const Centers& centers);

  // Reports that a centre moved by this cost. Threads may report different centres at once.
  void center_moved(int center, double cost);
  // Reports that a row was given another label.
  void forget(int64_t row) {
    bounds_.forget(row);
    settled_ = false;
  }
  // Runs one step of the partition.
  void assign();

  // Lists the block's rows that may have a second centre below the given cost.
  int list_unsure(const Block& block, const double* costs, int32_t* rows) const;
  [[nodiscard]] simd::ScreenView screen() const { return screen_.view(); }

 private:
  void prepare_first_pass();
  void centre_frame();
  void prepare_later_passes();
  simd::ScreenView prepare_screen();
  simd::Drift summarize_drift(const simd::ScreenView& screen);
  void find_neighbours();

  Crew& crew_;
  Partition& partition_;
  const Centers& centers_;
  const int clusters_;
  Frame frame_;
  const Grouping grouping_;
  Screen screen_;
  Bounds bounds_;
  std::optional<ByteScreen> bytes_;
  std::unique_ptr<Sketch> sketch_;
  std::optional<RowCache> cache_;
  bool prepared_ = false;             // for the passes after the first
  std::atomic<bool> settled_{false};  // nothing has moved since the last pass
  std::vector<float> drift_;
  std::vector<double> reach_;  // by cluster, as a cost
  std::vector<float> group_drift_;
  std::vector<simd::ClusterDrift> cluster_drift_;
};

}  // namespace nearmean
