#include "fit/hartigan.hpp"

namespace nearmean {
namespace {

// With the centres held still, each row's best move if it gains. Bounds rule out most rows.
std::vector<std::vector<Transfer>> propose(Crew& crew, Lloyd& lloyd,
                                           const std::vector<double>& totals) {
  const Partition& partition = lloyd.partition();
  const Dataset& data = partition.data;
  const Layout& layout = data.layout();
  const simd::ScreenView screen = lloyd.assigner().screen();
  const int k = screen.centers.count;
  // Joining a tiny cluster is cheap from anywhere; allowing for that would rule out nothing.
  double typical = 0;
  for (const double total : totals) typical += total / k;
  const double lightest = std::max(*std::min_element(totals.begin(), totals.end()), typical / 4);
  std::vector<double> lightness(totals.size());
  for (int i = 0; i < k; ++i) lightness[i] = lightest / std::max(totals[i], lightest);

  std::vector<std::vector<Transfer>> proposed(static_cast<size_t>(partition.blocks));
  PerWorker<Buffer<simd::Improvement>> buffers(crew.team);
  for_each_block(
      crew, data.source, partition.block_rows, layout.row_work(k), [&](const Block& block) {
        constexpr int kRowsAtOnce = 64;
        const int32_t* labels = partition.labels.data() + block.first;
        double saved[kMostBlockRows];  // by leaving, for each unit of weight
        double costs[kMostBlockRows];
        double extras[kMostBlockRows];  // at the lightest cluster
        double limits[kMostBlockRows];
        int32_t targets[kMostBlockRows];
        int32_t unsure[kMostBlockRows];
        simd::Rows rows = block.read();
        layout.kernels.own_costs(screen, rows, labels, saved);
        for (int row = 0; row < block.count; ++row) {
          const double weight = data.weight(block.first + row);
          const double total = totals[labels[row]];
          saved[row] *= weight > 0 && partition.sizes()[labels[row]] > 1 && total > weight
                            ? total / (total - weight)
                            : 0;
          costs[row] = saved[row];
          extras[row] = saved[row] * (weight / lightest);
          limits[row] = costs[row] + extras[row];
          targets[row] = labels[row];
        }
        const int count = lloyd.assigner().list_unsure(block, limits, unsure);
        simd::Improvement* found = buffers[block.worker].reserve(int64_t{kRowsAtOnce} * k);
        float* scratch = block.workspace.scratch.reserve(simd::assign_scratch(screen));
        for (int first = 0; first < count; first += kRowsAtOnce) {
          rows.index = unsure + first;
          rows.count = std::min(kRowsAtOnce, count - first);
          const int size = layout.kernels.improvements(
              screen, rows, {costs, extras, lightness.data()}, found, scratch);
          for (const simd::Improvement* pair = found; pair != found + size; ++pair) {
            const double total = totals[pair->center];
            const double added =
                pair->cost * total / (total + data.weight(block.first + pair->row));
            if (pair->center == labels[pair->row] || added > saved[pair->row]) continue;
            if (added == saved[pair->row] && pair->center > targets[pair->row]) continue;
            saved[pair->row] = added;
            targets[pair->row] = pair->center;
          }
        }
        for (int row = 0; row < block.count; ++row) {
          if (targets[row] != labels[row])
            proposed[block.number].push_back({block.first + row, targets[row]});
        }
      });
  return proposed;
}

}  // namespace

int64_t hartigan_round(Crew& crew, Lloyd& lloyd) {
  const Partition& partition = lloyd.partition();
  const Dataset& data = partition.data;
  const Layout& layout = data.layout();
  std::vector<double> totals;
  Centers means = lloyd.centers();
  for (int cluster = 0; cluster < means.count; ++cluster) {
    totals.push_back(lloyd.means()->weight(cluster));
    if (totals.back() > 0) lloyd.means()->write_mean(cluster, means.values_of(cluster));
  }
  std::vector<int64_t> sizes = partition.sizes();
  std::vector<Transfer> accepted;
  Centers point(layout.geometry, 1);
  for (const std::vector<Transfer>& transfers : propose(crew, lloyd, totals)) {
    crew.team.poll();
    for (const Transfer& transfer : transfers) {
      const int from = partition.labels[transfer.row];
      const double weight = data.weight(transfer.row);
      point.set(0, data.source.read(transfer.row, every_row(), 1, crew.workspaces[0].staging), 0);
      const auto change = [&](int cluster, double by) {
        const double cost = layout.cost(means.as_rows(), cluster, point, 0);
        return cost * totals[cluster] / (totals[cluster] + by);
      };
      if (sizes[from] < 2 || totals[from] <= weight ||
          change(transfer.cluster, weight) >= change(from, -weight) * (1 - 1e-9))
        continue;
      for (const auto& [cluster, by] :
           {std::pair(from, -weight), std::pair(transfer.cluster, weight)}) {
        totals[cluster] += by;
        sizes[cluster] += by > 0 ? 1 : -1;
        const double share = by / totals[cluster];
        double* mean = means.values_of(cluster);
        for (int j = 0; j < means.dims; ++j) mean[j] += share * (point.values[j] - mean[j]);
      }
      accepted.push_back(transfer);
    }
  }
  if (!accepted.empty()) lloyd.transfer(accepted);
  return static_cast<int64_t>(accepted.size());
}

}  // namespace nearmean
