#include "fit/sparse_moves.hpp"

#include <cmath>

namespace nearmean {
namespace {

// The cost of a partition is a constant less the merits of its clusters.
class SparseMoves {
 public:
  SparseMoves(Crew& crew, const Partition& partition)
      : crew_(crew),
        partition_(partition),
        data_(partition.data),
        layout_(data_.layout()),
        clusters_(static_cast<int>(partition.sizes().size())),
        stride_(round_up(clusters_, layout_.kernels.lanes / 2)),
        labels_(partition.labels.data(), partition.labels.data() + data_.rows()),
        sizes_(partition.sizes()),
        sums_(stride_ * layout_.width()),
        squares_(sizes_.size()),
        weights_(sizes_.size()),
        merits_(sizes_.size()) {
    constexpr int64_t kPiece = 1 << 16;
    const int64_t size = stride_ * layout_.width();
    crew.team.run(ceil_div(size, kPiece), static_cast<double>(size), [&](int64_t piece, int) {
      std::fill_n(sums_.data() + piece * kPiece, std::min(kPiece, size - piece * kPiece), 0.0);
    });
    for (int64_t number = 0; number < partition.blocks; ++number) {
      crew.team.poll();
      const Block block = block_of(crew, data_.source, partition.block_rows, number, 0);
      const simd::Rows rows = block.read();
      for (int row = 0; row < block.count; ++row)
        add(rows, row, labels_[block.first + row], data_.weight(block.first + row));
    }
  }

  // Threads list the rows of a batch that want to move, and the caller then moves them in order.
  // Returns the cost saved.
  double sweep() {
    constexpr int64_t kBatches = 8;
    constexpr int kTaskRows = 64;
    const int64_t tasks = ceil_div(data_.rows(), kTaskRows);
    const int64_t batch = std::clamp<int64_t>(ceil_div(tasks, kBatches), 1, 1024);
    std::vector<std::vector<int32_t>> restless(static_cast<size_t>(batch));
    double saved = 0;
    for (int64_t first = 0; first < tasks; first += batch) {
      const int64_t count = std::min(batch, tasks - first);
      const double work = data_.source.row_work(clusters_) * static_cast<double>(count * kTaskRows);
      crew_.team.run(count, work, [&](int64_t task, int worker) {
        const Block block = block_of(crew_, data_.source, kTaskRows, first + task, worker);
        const simd::Rows rows = block.read();
        restless[task].clear();
        for (int row = 0; row < block.count; ++row) {
          if (best_move(block, rows, row).gain > 0) restless[task].push_back(row);
        }
      });
      for (int64_t task = 0; task < count; ++task) {
        if (restless[task].empty()) continue;
        crew_.team.poll();
        saved += move(block_of(crew_, data_.source, kTaskRows, first + task, 0), restless[task]);
      }
    }
    return saved;
  }

  [[nodiscard]] std::vector<Transfer> transfers() const {
    std::vector<Transfer> moved;
    for (int64_t row = 0; row < data_.rows(); ++row) {
      if (labels_[row] != partition_.labels[row]) moved.push_back({row, labels_[row]});
    }
    return moved;
  }

 private:
  struct Choice {
    int cluster;
    double gain;
  };

  [[nodiscard]] double merit(double squares, double weight) const {
    return layout_.cosine() ? std::sqrt(std::max(squares, 0.0)) : squares / weight;
  }

  void add(const simd::Rows& rows, int row, int cluster, double weight) {
    if (weight == 0) return;
    const auto* values = static_cast<const double*>(rows.values);
    const simd::Span span = rows.spans[row];
    double* const sums = sums_.data() + cluster;
    double growth = 0;
    for (int64_t entry = span.first; entry < span.first + span.size; ++entry) {
      const int32_t feature = rows.columns[entry];
      const double change = weight * (values[entry] * layout_.factor(feature));
      growth += change * (2 * sums[feature * stride_] + change);
      sums[feature * stride_] += change;
    }
    squares_[cluster] += growth;
    weights_[cluster] += weight;
    merits_[cluster] = merit(squares_[cluster], weights_[cluster]);
  }

  [[nodiscard]] Choice best_move(const Block& block, const simd::Rows& rows, int row) const {
    const int own = labels_[block.first + row];
    const double weight = data_.weight(block.first + row);
    if (weight == 0 || sizes_[own] < 2 || weights_[own] <= weight) return {own, 0};
    double* const gains = block.workspace.staging.values.reserve(stride_);
    const double norm =
        layout_.kernels.sparse_products(layout_.geometry, rows, row, sums_.data(), stride_, gains);
    const auto gain_from = [&](int cluster, double by) {
      return merit(squares_[cluster] + by * (2 * gains[cluster] + by * norm),
                   weights_[cluster] + by) -
             merits_[cluster];
    };
    const double leaving = gain_from(own, -weight);
    for (int cluster = 0; cluster < clusters_; ++cluster)
      gains[cluster] = gain_from(cluster, weight);
    gains[own] = -HUGE_VAL;
    const auto best = static_cast<int>(std::max_element(gains, gains + clusters_) - gains);
    constexpr double kRounding = 1e-11;
    return {best, leaving + gains[best] - kRounding * (merits_[own] + merits_[best])};
  }

  double move(const Block& block, const std::vector<int32_t>& listed) {
    const simd::Rows rows = block.read(listed.data(), static_cast<int>(listed.size()));
    double saved = 0;
    for (const int32_t row : listed) {
      const Choice choice = best_move(block, rows, row);
      if (!(choice.gain > 0)) continue;
      const double weight = data_.weight(block.first + row);
      int32_t& label = labels_[block.first + row];
      add(rows, row, label, -weight);
      add(rows, row, choice.cluster, weight);
      --sizes_[label];
      ++sizes_[choice.cluster];
      label = choice.cluster;
      saved += choice.gain;
    }
    return saved;
  }

  Crew& crew_;
  const Partition& partition_;
  const Dataset& data_;
  const Layout& layout_;
  const int clusters_;
  const int64_t stride_;
  std::vector<int32_t> labels_;
  std::vector<int64_t> sizes_;
  Buffer<double> sums_;          // [feature][cluster], scaled
  std::vector<double> squares_;  // of each cluster's sums
  std::vector<double> weights_;
  std::vector<double> merits_;
};

}  // namespace

int move_sparse_rows(Crew& crew, Lloyd& lloyd, int rounds, double least_gain) {
  const double least_saved = least_gain * lloyd.cost();
  SparseMoves moves(crew, lloyd.partition());
  int round = 1;
  while (moves.sweep() > least_saved && round < rounds) ++round;
  if (const std::vector<Transfer> transfers = moves.transfers(); !transfers.empty())
    lloyd.transfer(transfers);
  else
    lloyd.step();
  return round;
}

}  // namespace nearmean
