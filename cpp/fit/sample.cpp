#include "fit/sample.hpp"

#include <array>

namespace nearmean {
namespace {

constexpr int kChunk = 4 * kMostBlockRows;

using ByRegion = std::array<double, Sample::kRegions>;

// Each region's share of the draws by weight, for each unit of its weight.
ByRegion shares_of(Crew& crew, const Dataset& all, const int32_t* regions) {
  constexpr double kLeastShare = 1.0 / 16;
  ByRegion shares{};
  shares.fill(1 / weighted_sum(crew, all, nullptr));
  if (regions == nullptr) return shares;
  std::vector<ByRegion> chunks(static_cast<size_t>(ceil_div(all.rows(), kChunk)));
  for_each_block(crew, all.source, kChunk, 2, [&](const Block& block) {
    ByRegion weights{};
    for (int64_t row = block.first; row < block.first + block.count; ++row)
      weights[regions[row]] += all.weight(row);
    chunks[block.number] = weights;
  });
  for (int region = 0; region < Sample::kRegions; ++region) {
    double weight = 0;
    for (const ByRegion& weights : chunks) weight += weights[region];
    if (weight > 1e-300) shares[region] = std::max(shares[region], kLeastShare / weight);
  }
  return shares;
}

}  // namespace

// One row from each of `size` equal stretches, so that sorted data is covered evenly.
Sample::Sample(Crew& crew, const Dataset& all, int64_t size, Random& random)
    : data_{all.source, all.frame, nullptr} {
  const double stretch = static_cast<double>(all.rows()) / static_cast<double>(size);
  for (int64_t i = 0; i < size; ++i) {
    const auto row = static_cast<int64_t>((static_cast<double>(i) + random.uniform()) * stretch);
    rows_.push_back(std::min(row, all.rows() - 1));
    if (all.weights != nullptr) weights_.push_back(all.weights[rows_.back()]);
  }
  data_.source = copy_of_rows(crew, all.source, rows_);
  data_.weights = all.weights == nullptr ? nullptr : weights_.data();
}

Sample::Sample(Crew& crew, const Dataset& all, const double* costs, int64_t size, Random random,
               const int32_t* regions)
    : data_{all.source, all.frame, nullptr} {
  const ByRegion shares = shares_of(crew, all, regions);
  const double total_cost = costs == nullptr ? 0 : weighted_sum(crew, all, costs);
  const double draws = static_cast<double>(size) / (total_cost > 0 ? 2 : 1);
  const double inverse_cost = total_cost > 1e-300 ? 1 / total_cost : 0;
  const auto chance = [=, &all](int64_t row) {
    const double share = shares[regions == nullptr ? 0 : regions[row]];
    return draws * all.weight(row) * (costs == nullptr ? share : share + costs[row] * inverse_cost);
  };
  std::vector<std::vector<int64_t>> drawn(static_cast<size_t>(ceil_div(all.rows(), kChunk)));
  for_each_block(crew, all.source, kChunk, 2, [&](const Block& block) {
    int64_t rows[kChunk];
    int count = 0;
    for (int64_t row = block.first; row < block.first + block.count; ++row) {
      rows[count] = row;
      count += static_cast<int>(random.uniform_at(row) < chance(row));
    }
    drawn[block.number].assign(rows, rows + count);
  });
  for (const std::vector<int64_t>& rows : drawn)
    rows_.insert(rows_.end(), rows.begin(), rows.end());
  weights_.reserve(rows_.size());
  for (const int64_t row : rows_) weights_.push_back(all.weight(row) / std::min(1.0, chance(row)));
  data_.source = copy_of_rows(crew, all.source, rows_);
  data_.weights = weights_.data();
}

}  // namespace nearmean
