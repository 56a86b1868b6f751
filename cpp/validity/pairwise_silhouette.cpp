#include "validity/sorted_rows.hpp"

namespace nearmean {
namespace {

constexpr int64_t kRunRows = 192;  // summed in float32 before they join a float64 sum
constexpr int64_t kSumsInCache = 1 << 17;

}  // namespace

void pairwise_silhouettes(Crew& crew, const Dataset& data, const SortedRows& sorted,
                          const std::vector<Neighbourhood>& labelings, double* out) {
  const Layout& layout = data.layout();
  const int64_t n = data.rows();
  const std::vector<int64_t> starts = sorted.runs(kRunRows);
  std::vector<int64_t> offsets{0};
  for (const Neighbourhood& each : labelings)
    offsets.push_back(offsets.back() + each.labeling.clusters);
  const int64_t size = std::clamp<int64_t>(
      kSumsInCache / std::max<int64_t>(offsets.back(), layout.width() / 4) / 32 * 32, 32, 256);

  PerWorker<std::vector<double>> tables(crew.team);
  const double work = static_cast<double>(n) * layout.row_work(static_cast<int>(n));
  crew.team.run(ceil_div(n, size), work, [&](int64_t task, int worker) {
    const int64_t first = task * size;
    Workspace& workspace = crew.workspaces[worker];
    const Band band = sorted.band(first, std::min(size, n - first), workspace);
    std::vector<double>& sums = tables[worker];  // [labeling's cluster][target]
    sums.assign(static_cast<size_t>(offsets.back() * size), 0);
    double run_sums[256] = {};
    for (size_t run = 0; run + 1 < starts.size(); ++run) {
      if (run % 64 == 63) crew.team.check_in(worker);
      const int64_t start = starts[run];
      if (!band.targets.sum(workspace, sorted.read(start, starts[run + 1] - start, workspace),
                            sorted.weights.data() + start, run_sums)) {
        data.source.reject();
      }
      for (size_t l = 0; l < labelings.size(); ++l) {
        double* const to =
            sums.data() + (offsets[l] + labelings[l].labeling.labels[sorted.order[start]]) * size;
        for (int64_t i = 0; i < size; ++i) to[i] += run_sums[i];
      }
    }
    for (size_t l = 0; l < labelings.size(); ++l) {
      for (int i = 0; i < band.rows.count; ++i) {
        const int64_t row = sorted.order[first + i];
        out[static_cast<int64_t>(l) * n + row] =
            labelings[l].silhouette(row, &sums[offsets[l] * size + i], size);
      }
    }
  });
}

}  // namespace nearmean
