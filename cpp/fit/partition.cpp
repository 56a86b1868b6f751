#include "fit/partition.hpp"

#include <numeric>

namespace nearmean {

Partition::Partition(const Dataset& data, int clusters)
    : data(data),
      block_rows(data.source.block_rows(clusters)),
      blocks(ceil_div(data.rows(), block_rows)),
      labels(data.rows() + simd::kMaxLanes),
      moves_(data.rows()),
      moved_in_(static_cast<size_t>(blocks)),
      sizes_(static_cast<size_t>(clusters)),
      changed_(sizes_.size()) {
  std::fill_n(labels.data() + data.rows(), simd::kMaxLanes, 0);
}

void Partition::begin_step() {
  ++steps_;
  std::fill(moved_in_.begin(), moved_in_.end(), 0);
}

void Partition::find_moves(int64_t block, int count, const int32_t* old_labels) {
  const int32_t* const new_labels = labels.data() + block * block_rows;
  int32_t movers[kMostBlockRows + simd::kMaxLanes];
  const int moved = data.layout().kernels.changed_rows(old_labels, new_labels, count, movers);
  std::transform(movers, movers + moved, moves_in(block),
                 [=](int32_t row) { return Move(row, old_labels[row], new_labels[row]); });
  moved_in_[block] = moved;
}

void Partition::move(int64_t row, int cluster) {
  const int64_t block = row / block_rows;
  Move* moves = moves_in(block);
  int slot = moved_in_[block]++;
  const auto offset = static_cast<int32_t>(row % block_rows);
  for (; slot > 0 && moves[slot - 1].row() > offset; --slot) moves[slot] = moves[slot - 1];
  moves[slot] = Move(offset, labels[row], cluster);
  labels[row] = cluster;
}

void Partition::end_step(Crew& crew) {
  struct Flow {
    int64_t in = 0;
    int64_t out = 0;
    int64_t copies_in = 0;
  };
  PerWorker<std::vector<Flow>> flows(crew.team);
  const double listed = first_step() ? static_cast<double>(data.rows())
                                     : 2 * std::accumulate(moved_in_.begin(), moved_in_.end(), 0.0);
  crew.team.run(blocks, listed, [&](int64_t block, int worker) {
    flows[worker].resize(sizes_.size() + 8);  // the excess keeps workers off each other's lines
    Flow* flow = flows[worker].data();
    const int64_t first = block * block_rows;
    const int64_t last = first_step() ? std::min(first + block_rows, data.rows()) : first;
    const auto enter = [&](int64_t row, int32_t cluster) {
      ++flow[cluster].in;
      if (data.copies != nullptr) flow[cluster].copies_in += data.copies[row];
    };
    for (int64_t row = first; row < last; ++row) {
      if (data.weight(row) > 0) enter(row, labels[row]);
    }
    const Move* const moves = moves_in(block);
    for (int i = 0; i < moved_in_[block]; ++i) {
      const Move move = moves[i];
      if (data.weight(first + move.row()) == 0) continue;
      ++flow[move.from()].out;
      enter(first + move.row(), move.to());
    }
  });
  moved_ = moved_copies_ = 0;
  std::fill(changed_.begin(), changed_.end(), 0);
  for (int worker = 0; worker < crew.team.size(); ++worker) {
    for (size_t cluster = 0; cluster < sizes_.size() && !flows[worker].empty(); ++cluster) {
      const Flow flow = flows[worker][cluster];
      moved_ += flow.in;
      moved_copies_ += data.copies == nullptr ? flow.in : flow.copies_in;
      sizes_[cluster] += flow.in - flow.out;
      if (flow.in + flow.out > 0) changed_[cluster] = 1;
    }
  }
}

std::vector<int> Partition::empty_clusters() const {
  std::vector<int> empty;
  for (size_t cluster = 0; cluster < sizes_.size(); ++cluster) {
    if (sizes_[cluster] == 0) empty.push_back(static_cast<int>(cluster));
  }
  return empty;
}

const Members& Partition::members() {
  if (members_step_ == steps_) return members_;
  members_step_ = steps_;
  members_.starts.assign(sizes_.size() + 1, 0);
  std::partial_sum(sizes_.begin(), sizes_.end(), members_.starts.begin() + 1);
  std::vector<int64_t> next = members_.starts;
  int64_t* rows = members_.rows.reserve(data.rows());
  const int32_t* label = labels.data();
  for (int64_t row = 0; row < data.rows(); ++row) {
    if (data.weight(row) > 0) rows[next[label[row]]++] = row;
  }
  return members_;
}

}  // namespace nearmean
