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
        const double* const from = distances + other * n + block.first;
        const double weight = data.weight(other);
        for (int i = 0; i < block.count; ++i) to[i] += weight * from[i];
      }
      for (int i = 0; i < block.count; ++i) {
        const int64_t row = block.first + i;
        out[static_cast<int64_t>(l) * n + row] = labelings[l].silhouette(row, &sums[i], kRows);
      }
    }
  });
}

}  // namespace nearmean
