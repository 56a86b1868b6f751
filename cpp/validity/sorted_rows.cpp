#include "validity/sorted_rows.hpp"

#include <atomic>
#include <numeric>
#include <stdexcept>

namespace nearmean {
namespace {

constexpr int64_t kMostRowsInDouble = 1500;  // so few that float32's errors might not average out

bool comes_before(const std::vector<Neighbourhood>& labelings, int64_t a, int64_t b) {
  for (const Neighbourhood& each : labelings) {
    const int32_t* const labels = each.labeling.labels;
    if (labels[a] != labels[b]) return labels[a] < labels[b];
  }
  return false;
}

std::vector<int64_t> order_by_labels(int64_t rows, const std::vector<Neighbourhood>& labelings) {
  if (rows > INT32_MAX)
    throw std::invalid_argument("X has too many rows for an exact silhouette; give sample_size");
  std::vector<int64_t> order(static_cast<size_t>(rows));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return comes_before(labelings, a, b); });
  return order;
}

bool suits_single(Crew& crew, const Source& source, const std::vector<double>& weights) {
  const auto ordinary = [](double weight) {
    return weight == 0 || (weight > 1e-12 && weight < 1e12);
  };
  if (source.rows() <= kMostRowsInDouble || !std::all_of(weights.begin(), weights.end(), ordinary))
    return false;
  const Layout& layout = source.layout();
  const Centers origin(layout.geometry, 1);
  std::atomic<bool> small{true};
  for_each_block(crew, source, source.block_rows(1), layout.row_work(1), [&](const Block& block) {
    const simd::Rows rows = block.read();
    for (int row = 0; row < block.count; ++row) {
      if (!(layout.distance(layout.cost(rows, row, origin, 0)) < 1e15)) small = false;
    }
  });
  return small;
}

Centers copy_of(const Layout& layout, const simd::Rows& rows) {
  Centers copy(layout.geometry, rows.count);
  for (int i = 0; i < rows.count; ++i) copy.set(i, rows, i);
  return copy;
}

}  // namespace

Band::Band(const Layout& layout, const simd::Rows& rows, bool single, Workspace& workspace)
    : rows(copy_of(layout, rows)),
      targets(layout, this->rows,
              {single, rows.single, single, default_response(layout), layout.cost_scale()}) {
  for (int64_t panel = 0; panel < targets.panels(); ++panel) targets.pack(panel, workspace);
}

SortedRows::SortedRows(Crew& crew, const Dataset& data, const std::vector<Neighbourhood>& labelings)
    : order(order_by_labels(data.rows(), labelings)),
      source_(copy_of_rows(crew, data.source, order)) {
  for (int64_t i = 0; i < data.rows(); ++i) {
    weights.push_back(data.weight(order[i]));
    starts_run_.push_back(
        static_cast<char>(i == 0 || comes_before(labelings, order[i - 1], order[i])));
  }
  single_ = suits_single(crew, source_, weights);
}

std::vector<int64_t> SortedRows::runs(int64_t most) const {
  std::vector<int64_t> starts;
  for (int64_t row = 0; row < source_.rows(); ++row) {
    if (starts_run_[row] != 0 || row % most == 0) starts.push_back(row);
  }
  starts.push_back(source_.rows());
  return starts;
}

}  // namespace nearmean
