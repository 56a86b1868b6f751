#include "fit/row_costs.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "score/sparse_screen.hpp"

namespace nearmean {
namespace {

template <typename Body>
void for_each_block_of_costs(Crew& crew, const Dataset& data, const int32_t* labels,
                             const Centers& centers, Body body) {
  const Layout& layout = data.layout();
  const Source& source = data.source;
  // Only sparse rows need more than the centres themselves.
  const std::optional<SparseScreen> sparse =
      source.sparse() ? std::optional<SparseScreen>(std::in_place, layout, centers.view(),
                                                    SparseScreen::Use::own_costs)
                      : std::nullopt;
  simd::ScreenView view{};
  view.geometry = layout.geometry;
  view.centers = centers.view();
  if (sparse) view = sparse->view();
  for_each_block(crew, source, source.block_rows(centers.count), source.row_work(4),
                 [&](const Block& block) {
                   double costs[kMostBlockRows];
                   block.read_in_pieces([&](const Piece& piece) {
                     layout.kernels.own_costs(view, piece.rows, labels + block.first + piece.offset,
                                              costs + piece.offset);
                   });
                   body(block, costs);
                 });
}

}  // namespace

Buffer<double> own_costs(Crew& crew, const Dataset& data, const int32_t* labels,
                         const Centers& centers) {
  Buffer<double> costs(data.rows());
  for_each_block_of_costs(crew, data, labels, centers,
                          [&](const Block& block, const double* found) {
                            std::copy_n(found, block.count, costs.data() + block.first);
                          });
  return costs;
}

ClusterTotals cluster_totals(Crew& crew, const Partition& partition, const Centers& centers) {
  const Dataset& data = partition.data;
  const Buffer<double> costs = own_costs(crew, data, partition.labels.data(), centers);
  const std::vector<double> zeros(static_cast<size_t>(centers.count));
  ClusterTotals totals{{zeros, zeros}, zeros};
  for (int64_t row = 0; row < data.rows(); ++row) {
    const int32_t cluster = partition.labels[row];
    const double cost = costs[row] * data.layout().cost_scale();
    totals.weights[cluster] += data.weight(row);
    totals.costs[cluster] += data.weight(row) * cost;
    totals.distances[cluster] += data.weight(row) * data.layout().distance(costs[row]);
  }
  return totals;
}

double total_cost(Crew& crew, const Partition& partition, const Centers& centers) {
  std::vector<double> sums(static_cast<size_t>(partition.blocks));
  const Dataset& data = partition.data;
  for_each_block_of_costs(crew, data, partition.labels.data(), centers,
                          [&](const Block& block, const double* costs) {
                            double sum = 0;
                            for (int i = 0; i < block.count; ++i)
                              sum += data.weight(block.first + i) * costs[i];
                            sums[block.number] = sum;
                          });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

std::vector<int64_t> farthest_rows(Crew& crew, const Partition& partition, const Centers& centers,
                                   size_t count, int64_t least_size) {
  using Key = std::pair<double, int32_t>;  // cost and cluster
  using Farthest = std::map<Key, int64_t>;
  const auto offer = [count](Farthest& farthest, Key key, int64_t row) {
    if (farthest.size() == count && key < farthest.begin()->first) return;
    int64_t& first_row = farthest.try_emplace(key, row).first->second;
    first_row = std::min(first_row, row);
    if (farthest.size() > count) farthest.erase(farthest.begin());
  };
  PerWorker<Farthest> found(crew.team);
  const Dataset& data = partition.data;
  for_each_block_of_costs(
      crew, data, partition.labels.data(), centers, [&](const Block& block, const double* costs) {
        for (int i = 0; i < block.count; ++i) {
          const int64_t row = block.first + i;
          const int32_t cluster = partition.labels[row];
          if (costs[i] > 0 && data.weight(row) > 0 && partition.sizes()[cluster] >= least_size) {
            offer(found[block.worker], {costs[i], cluster}, row);
          }
        }
      });
  for (int worker = 1; worker < crew.team.size(); ++worker) {
    for (const auto& [key, row] : found[worker]) offer(found[0], key, row);
  }
  std::vector<int64_t> rows;
  for (auto entry = found[0].rbegin(); entry != found[0].rend(); ++entry)
    rows.push_back(entry->second);
  return rows;
}

}  // namespace nearmean
