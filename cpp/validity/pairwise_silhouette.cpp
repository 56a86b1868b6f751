#include <numeric>
#include <stdexcept>

#include "batch/distances.hpp"
#include "validity/silhouette.hpp"

namespace nearmean {
namespace {

constexpr int64_t kRunRows = 192;  // summed in float32 before they join a float64 sum
constexpr int64_t kSumsInCache = 1 << 17;

// Rows sorted so that those which share a cluster in every labeling are together, in runs.
struct SortedRows {
  SortedRows(const Dataset& data, const std::vector<Neighbourhood>& labelings)
      : order(static_cast<size_t>(data.rows())) {
    const auto before = [&](int64_t a, int64_t b) {
      for (const Neighbourhood& each : labelings) {
        if (each.labeling.labels[a] != each.labeling.labels[b])
          return each.labeling.labels[a] < each.labeling.labels[b];
      }
      return false;
    };
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), before);
    rows = data.source.read_centers(order);
    for (int64_t i = 0; i < data.rows(); ++i) {
      weights.push_back(data.weight(order[i]));
      if (i == 0 || i - starts.back() == kRunRows || before(order[i - 1], order[i]))
        starts.push_back(i);
    }
    starts.push_back(data.rows());
  }

  [[nodiscard]] simd::Rows view(int64_t first, int64_t count) const {
    return {rows.values_of(first), rows.dims,   false,
            rows.words_of(first),  every_row(), static_cast<int>(count)};
  }

  std::vector<int64_t> order;
  Centers rows;
  std::vector<double> weights;
  std::vector<int64_t> starts;
};

bool suits_single(const Layout& layout, const SortedRows& sorted) {
  double largest = 0;
  for (const double value : sorted.rows.values) largest = std::max(largest, std::abs(value));
  largest *=
      layout.factors.empty() ? 0 : *std::max_element(layout.factors.begin(), layout.factors.end());
  const auto ordinary = [](double weight) {
    return weight == 0 || (weight > 1e-12 && weight < 1e12);
  };
  return sorted.rows.count > kMostRowsInDouble && largest < 1e15 &&
         std::all_of(sorted.weights.begin(), sorted.weights.end(), ordinary);
}

}  // namespace

// Each task takes a few neighbouring rows as its targets. Their frame is centred on them, so the
// short distances, which matter most, keep their digits.
void pairwise_silhouettes(Crew& crew, const Dataset& data,
                          const std::vector<Neighbourhood>& labelings, double* out) {
  const Layout& layout = data.layout();
  const int64_t n = data.rows();
  if (n > INT32_MAX)
    throw std::invalid_argument("X has too many rows for an exact silhouette; give sample_size");
  const SortedRows sorted(data, labelings);
  const bool single = suits_single(layout, sorted);
  std::vector<int64_t> offsets{0};
  for (const Neighbourhood& each : labelings)
    offsets.push_back(offsets.back() + each.labeling.clusters);
  const int64_t size = std::clamp<int64_t>(
      kSumsInCache / std::max<int64_t>(offsets.back(), layout.width() / 4) / 32 * 32, 32, 256);

  PerWorker<std::vector<double>> tables(crew.team);
  const double work = static_cast<double>(n) * layout.row_work(static_cast<int>(n));
  crew.team.run(ceil_div(n, size), work, [&](int64_t task, int worker) {
    const int64_t first = task * size;
    Centers own(layout.geometry, static_cast<int>(std::min(size, n - first)));
    for (int i = 0; i < own.count; ++i) own.set(i, sorted.view(first, own.count), i);
    const Targets targets(layout, own,
                          {single, single, default_response(layout), layout.cost_scale()});
    std::vector<double>& sums = tables[worker];  // [labeling's cluster][target]
    sums.assign(static_cast<size_t>(offsets.back() * size), 0);
    double run_sums[256] = {};
    for (size_t run = 0; run + 1 < sorted.starts.size(); ++run) {
      if (run % 64 == 63) crew.team.check_in(worker);
      const int64_t start = sorted.starts[run];
      if (!targets.sum(crew.workspaces[worker], sorted.view(start, sorted.starts[run + 1] - start),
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
      for (int i = 0; i < own.count; ++i) {
        const int64_t row = sorted.order[first + i];
        out[static_cast<int64_t>(l) * n + row] =
            labelings[l].silhouette(row, &sums[offsets[l] * size + i], size);
      }
    }
  });
}

}  // namespace nearmean
