#include "validity/silhouette.hpp"

namespace nearmean {

void matrix_silhouettes(Crew& crew, const Dataset& data, const double* distances,
                        const std::vector<Neighbourhood>& labelings, double* out) {
  constexpr int kRows = 16;
  const int64_t n = data.rows();
  const auto row_work = 0.4 * static_cast<double>(n) * static_cast<double>(labelings.size());
  for_each_block(crew, data.source, kRows, row_work, [&](const Block& block) {
    std::vector<double> sums;  // [cluster][row of the block]
    for (size_t l = 0; l < labelings.size(); ++l) {
      const Labeling& labeling = labelings[l].labeling;
      sums.assign(static_cast<size_t>(labeling.clusters) * kRows, 0);
      for (int64_t other = 0; other < n; ++other) {
        double* const to = sums.data() + int64_t{labeling.labels[other]} * kRows;
        const double weight = data.weight(other);
        const int64_t earlier = std::clamp<int64_t>(other - block.first, 0, block.count);
        for (int64_t i = 0; i < earlier; ++i)
          to[i] += weight * distances[(block.first + i) * n + other];
        for (int64_t i = earlier; i < block.count; ++i)
          to[i] += weight * distances[other * n + block.first + i];
      }
      for (int i = 0; i < block.count; ++i) {
        const int64_t row = block.first + i;
        out[static_cast<int64_t>(l) * n + row] = labelings[l].silhouette(row, &sums[i], kRows);
      }
    }
  });
}

}  // namespace nearmean
