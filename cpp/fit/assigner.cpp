#include "fit/assigner.hpp"

#include <cmath>

namespace nearmean {

Assigner::Assigner(Crew& crew, Partition& partition, const Centers& centers)
    : crew_(crew),
      partition_(partition),
      clusters_(centers.count),
      grouping_(choose_grouping(partition.data.source, centers.count)),
      screen_(partition.data.layout(), partition.data.frame, centers,
              grouping_.searched ? order_by_groups(partition.data, centers, grouping_.size)
                                 : std::vector<int32_t>()),
      bounds_(partition.blocks * partition.block_rows * (grouping_.count + 1)),
      drift_(static_cast<size_t>(clusters_)),
      group_drift_(static_cast<size_t>(grouping_.count)),
      rival_drift_(drift_.size()) {
  // Kernels read whole vectors, also past the last row.
  const simd::Assignment last = bounds_of(partition.blocks - 1);
  std::fill_n(last.upper, int64_t{last.stride} * (last.groups + 1), 0.0F);
}

simd::Assignment Assigner::bounds_of(int64_t block) const {
  const int rows = partition_.block_rows;
  float* upper = bounds_.data() + block * rows * (grouping_.count + 1);
  return {partition_.labels.data() + block * rows,
          upper,
          upper + rows,
          rows,
          grouping_.count,
          grouping_.size,
          partition_.first_step() ? nullptr : partition_.moves_in(block),
          0};
}

void Assigner::center_moved(int center, double cost) {
  screen_.update(center);
  drift_[center] = (drift_[center] + partition_.data.frame.radius(cost)) * (1 + 0x1p-22F);
}

void Assigner::forget(int64_t row) {
  const simd::Assignment bounds = bounds_of(row / partition_.block_rows);
  const int64_t offset = row % partition_.block_rows;
  bounds.upper[offset] = HUGE_VALF;
  for (int64_t group = 0; group < bounds.groups; ++group) bounds.lower[group * bounds.stride + offset] = 0;
}

simd::Drift Assigner::summarize_drift(const simd::ScreenView& screen) {
  std::fill(group_drift_.begin(), group_drift_.end(), 0.0F);
  float largest = 0;
  float second = 0;
  for (int center = 0; center < clusters_; ++center) {
    float& group = group_drift_[screen.position_of[center] / grouping_.size];
    group = std::max(group, drift_[center]);
    second = std::max(second, std::min(largest, drift_[center]));
    largest = std::max(largest, drift_[center]);
  }
  for (int center = 0; center < clusters_; ++center) {
    rival_drift_[center] = drift_[center] == largest ? second : largest;
  }
  return {drift_.data(), group_drift_.data(), rival_drift_.data()};
}

void Assigner::assign() {
  const Source& source = partition_.data.source;
  const Layout& layout = source.layout();
  const simd::Kernels& kernels = layout.kernels;
  const simd::ScreenView screen = screen_.view();
  const simd::Drift drift = summarize_drift(screen);
  const int rows = partition_.block_rows;

  partition_.begin_step();
  const bool first = partition_.first_step();
  const bool search = grouping_.searched && !first;
  const int64_t scratch = std::max(simd::assign_scratch(layout.geometry, clusters_),
                                   search ? simd::reassign_scratch(layout.geometry, rows, grouping_.size) : 0);
  for_each_block(crew_, source, rows, layout.row_work(clusters_), [&](const Block& block) {
    simd::Assignment bounds = bounds_of(block.number);
    int32_t stale[kMostBlockRows + simd::kMaxLanes];
    const simd::Rows listed =
        first ? block.read() : block.read(stale, kernels.stale_rows(drift, block.count, bounds, stale));
    const auto kernel = search ? kernels.reassign : kernels.assign;
    if (!kernel(screen, listed, bounds, block.workspace.scratch.reserve(scratch))) source.reject();
    partition_.set_moved_in(block.number, bounds.moved);
  });
  std::fill(drift_.begin(), drift_.end(), 0.0F);
  partition_.end_step(crew_);
}

}  // namespace nearmean
