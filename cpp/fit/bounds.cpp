#include "fit/bounds.hpp"

#include <cmath>

namespace nearmean {
namespace {

// Many groups of floats lie off a power of two apart, or they would evict each other.
int stride_for(int rows, const Grouping& grouping) {
  if (grouping.in_steps()) return static_cast<int>(round_up(rows, simd::kStepRows));
  return rows + (grouping.count > 4 ? simd::kMaxLanes : 0);
}

template <typename T>
void least_of_groups(const T* lower, int64_t stride, int groups, int count, T* __restrict least) {
  std::copy_n(lower, count, least);
  for (int64_t group = 1; group < groups; ++group) {
    for (int row = 0; row < count; ++row)
      least[row] = std::min(least[row], lower[group * stride + row]);
  }
}

}  // namespace

Bounds::Bounds(const Partition& partition, const Grouping& grouping)
    : partition_(partition),
      grouping_(grouping),
      stride_(stride_for(partition.block_rows, grouping)),
      block_radii_(int64_t{stride_} * (grouping.in_steps() ? 1 : 1 + grouping.count)),
      block_steps_(int64_t{stride_} * (grouping.in_steps() ? grouping.count : 0)),
      radii_(partition.blocks * block_radii_),
      steps_(partition.blocks * block_steps_),
      credits_(static_cast<size_t>(grouping.in_steps() ? grouping.count : 0)),
      lost_(credits_.size()) {
  // Kernels read whole vectors, also past the last row.
  std::fill_n(of(partition.blocks - 1).upper, block_radii_, 0.0F);
}

simd::Assignment Bounds::of(int64_t block) const {
  float* const upper = radii_.data() + block * block_radii_;
  simd::Assignment bounds{partition_.labels.data() + block * partition_.block_rows,
                          upper,
                          upper + stride_,
                          stride_,
                          grouping_.count,
                          grouping_.size};
  if (grouping_.in_steps())
    bounds.steps = {steps_.data() + block * block_steps_, grouping_.per_step, credits_.data()};
  return bounds;
}

void Bounds::forget(int64_t row) const {
  const simd::Assignment bounds = of(row / partition_.block_rows);
  const int64_t offset = row % partition_.block_rows;
  bounds.upper[offset] = HUGE_VALF;
  for (int64_t place = offset; place < int64_t{stride_} * bounds.groups; place += stride_) {
    if (grouping_.in_steps())
      bounds.steps.lower[place] = 0;
    else
      bounds.lower[place] = 0;
  }
}

void Bounds::write_least(int64_t block, int count, float* least) const {
  const simd::Assignment bounds = of(block);
  if (!grouping_.in_steps())
    return least_of_groups(bounds.lower, stride_, bounds.groups, count, least);
  uint8_t fewest[kMostBlockRows];
  least_of_groups(bounds.steps.lower, stride_, bounds.groups, count, fewest);
  for (int row = 0; row < count; ++row) least[row] = simd::radius_of(bounds.steps, fewest[row]);
}

const uint8_t* Bounds::charge(const std::vector<float>& group_drift) {
  for (size_t group = 0; group < credits_.size(); ++group) {
    const double owed = double{group_drift[group]} * grouping_.per_step - credits_[group];
    const double lost = std::ceil(std::clamp<double>(owed, 0, UINT8_MAX));
    lost_[group] = static_cast<uint8_t>(lost);
    credits_[group] = static_cast<float>(std::max(0.0, lost - owed) * (1 - 0x1p-20));
  }
  return lost_.data();
}

}  // namespace nearmean
