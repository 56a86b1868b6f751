#include "fit/sparse_moves.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace nearmean {
namespace {

constexpr size_t kFewestRough = 17;

}  // namespace

SparseMoves::SparseMoves(Crew& crew, const Partition& partition)
    : crew_(crew),
      data_(partition.data),
      layout_(data_.layout()),
      clusters_(partition.sizes().size()),
      stride_(round_up(static_cast<int64_t>(clusters_.size()), layout_.kernels.lanes / 2)),
      alone_(shared_work(data_.source, static_cast<int>(clusters_.size())) == 0),
      sums_(stride_ * layout_.width()),
      placing_{{partition.labels.data(), partition.labels.data() + data_.rows()},
               std::vector<Choice>(static_cast<size_t>(data_.rows()))},
      norms_(placing_.labels.size()) {
  constexpr int64_t kPiece = 1 << 16;
  const int64_t size = stride_ * layout_.width();
  crew.team.run(ceil_div(size, kPiece), static_cast<double>(size), [&](int64_t piece, int) {
    std::fill_n(sums_.data() + piece * kPiece, std::min(kPiece, size - piece * kPiece), 0.0);
  });
  for (int64_t number = 0; number < partition.blocks; ++number) {
    crew.team.poll();
    const Block block = block_of(crew, data_.source, partition.block_rows, number, 0);
    const simd::Rows rows = block.read();
    for (int row = 0; row < block.count; ++row) {
      norms_[block.first + row] = Entries(rows, row).norm(layout_);
      add(block, rows, row, placing_.labels[block.first + row], 1);
    }
  }
  measure();
  // Float32 must keep enough digits of the costs.
  if (clusters_.size() >= kFewestRough && !alone_ && lengths() < 64 * cost()) make_rough_sums();
}

void SparseMoves::make_rough_sums() {
  double weight = 0;
  double norm = 0;
  for (int64_t row = 0; row < data_.rows(); ++row) {
    weight += data_.weight(row);
    if (data_.weight(row) > 0) norm = std::max(norm, norms_[row]);
  }
  rough_.emplace(crew_, layout_, sums_.data(), stride_, std::sqrt(norm), weight);
}

// Of the closest eighth of the rows, and a few more.
double SparseMoves::least_close_gain() const {
  constexpr int64_t kSample = 256;
  std::vector<double> gains{0};
  for (int64_t row = 0; row < data_.rows(); row += 1 + data_.rows() / kSample) {
    const double gain = placing_.rivals[row].gain;
    if (gain < 0) gains.push_back(gain / data_.weight(row));
  }
  const double share = std::min(1.0, 0.125 + 32 / static_cast<double>(data_.rows()));
  const auto limit = gains.begin() + static_cast<int>(share * static_cast<int>(gains.size() - 1));
  std::nth_element(gains.begin(), limit, gains.end(), std::greater());
  return *limit;
}

void SparseMoves::unsettle() {
  for (Choice& rival : placing_.rivals) rival.gain = 0;
}

// Threads list the rows of a batch that want to move, and the caller then moves them in order.
// Rows too few for threads are all listed.
double SparseMoves::sweep() {
  constexpr int64_t kBatches = 8;
  constexpr int kTaskRows = 64;
  const int64_t tasks = ceil_div(data_.rows(), kTaskRows);
  const int64_t batch = std::clamp<int64_t>(ceil_div(tasks, kBatches), 1, 1024);
  std::vector<std::vector<int32_t>> restless(static_cast<size_t>(batch));
  const double least_gain = least_close_gain();
  double saved = 0;
  for (int64_t first = 0; first < tasks; first += batch) {
    const int64_t count = std::min(batch, tasks - first);
    const double work =
        data_.source.row_work(static_cast<int>(stride_)) * static_cast<double>(count * kTaskRows);
    crew_.team.run(count, work, [&](int64_t task, int worker) {
      const Block block = block_of(crew_, data_.source, kTaskRows, first + task, worker);
      int32_t due[kTaskRows] = {};
      int size = 0;
      for (int row = 0; row < block.count; ++row) {
        due[size] = row;
        size += static_cast<int>(placing_.rivals[block.first + row].gain >=
                                 least_gain * data_.weight(block.first + row));
      }
      if (!alone_) {
        const simd::Rows rows = block.read(due, size);
        const auto stays = [&](int row) {
          return !wants(block.first + row, revisit(block, rows, row));
        };
        size = static_cast<int>(std::remove_if(due, due + size, stays) - due);
      }
      restless[task].assign(due, due + size);
    });
    for (int64_t task = 0; task < count; ++task) {
      if (restless[task].empty()) continue;
      crew_.team.poll();
      saved +=
          move_listed(block_of(crew_, data_.source, kTaskRows, first + task, 0), restless[task]);
    }
  }
  return saved;
}

double SparseMoves::move_listed(const Block& block, const std::vector<int32_t>& listed) {
  const simd::Rows rows = block.read(listed.data(), static_cast<int>(listed.size()));
  double saved = 0;
  for (const int32_t row : listed) {
    const Choice choice = rough_ ? confirm(block, rows, row) : revisit(block, rows, row);
    if (!wants(block.first + row, choice)) continue;
    const int own = std::exchange(placing_.labels[block.first + row], choice.cluster);
    placing_.rivals[block.first + row] = {own, -choice.gain};
    for (const auto& [number, sign] : {std::pair(own, -1), std::pair(choice.cluster, 1)}) {
      add(block, rows, row, number, sign);
      Cluster& cluster = clusters_[number];
      cluster.squares =
          squares_with(number, sign * data_.weight(block.first + row),
                       block.workspace.staging.values[number], norms_[block.first + row]);
      cluster.merit = merit(cluster.squares, cluster.weight);
    }
    saved += choice.gain;
  }
  return saved;
}

void SparseMoves::force(const Placing& placing) {
  const std::vector<Transfer> transfers = transfers_between(placing_.labels.data(), placing.labels);
  for (size_t i = 0; i < transfers.size(); ++i) {
    if (i % kMostBlockRows == 0) crew_.team.poll();
    const auto [row, cluster] = transfers[i];
    const Block block = block_of(crew_, data_.source, 1, row, 0);
    const simd::Rows rows = block.read();
    add(block, rows, 0, placing_.labels[row], -1);
    add(block, rows, 0, cluster, 1);
  }
  placing_ = placing;
  if (!transfers.empty()) measure();
}

std::vector<double> SparseMoves::costs() const {
  std::vector<double> costs;
  costs.reserve(clusters_.size());
  for (const Cluster& cluster : clusters_) costs.push_back(cluster.lengths - cluster.merit);
  return costs;
}

double SparseMoves::cost() const {
  const std::vector<double> each = costs();
  return std::accumulate(each.begin(), each.end(), 0.0);
}

double SparseMoves::lengths() const {
  double total = 0;
  for (const Cluster& cluster : clusters_) total += cluster.lengths;
  return total;
}

double SparseMoves::merit(double squares, double weight) const {
  return layout_.cosine() ? std::sqrt(std::max(squares, 0.0)) : squares / weight;
}

double SparseMoves::squares_with(int cluster, double weight, double product, double norm) const {
  return clusters_[cluster].squares + weight * (2 * product + weight * norm);
}

void SparseMoves::add(const Block& block, const simd::Rows& rows, int row, int cluster, int sign) {
  const double weight = sign * data_.weight(block.first + row);
  if (weight == 0) return;
  const auto [features, values, size] = Entries(rows, row);
  double* const sums = sums_.data() + cluster;
  for (int i = 0; i < size; ++i)
    sums[features[i] * stride_] += weight * (values[i] * layout_.factor(features[i]));
  for (int i = 0; i < size && rough_; ++i)
    rough_->set(features[i], cluster, sums[features[i] * stride_]);
  clusters_[cluster].size += sign;
  clusters_[cluster].weight += weight;
  clusters_[cluster].lengths += weight * norms_[block.first + row];
}

void SparseMoves::measure() {
  const auto count = static_cast<int64_t>(clusters_.size());
  std::vector<double> squares(static_cast<size_t>(round_up(count, 2)));
  for (int64_t feature = 0; feature < layout_.width(); ++feature) {
    if (feature % kMostBlockRows == 0) crew_.team.poll();
    const double* sums = sums_.data() + feature * stride_;
    for (size_t i = 0; i < squares.size(); ++i) squares[i] += sums[i] * sums[i];
  }
  for (int64_t i = 0; i < count; ++i) {
    clusters_[i].squares = squares[i];
    clusters_[i].merit = clusters_[i].size == 0 ? 0 : merit(squares[i], clusters_[i].weight);
  }
}

SparseMoves::Choice SparseMoves::revisit(const Block& block, const simd::Rows& rows, int row) {
  const int64_t number = block.first + row;
  if (data_.weight(number) == 0) return placing_.rivals[number] = {placing_.labels[number], 0};
  double* const products = block.workspace.staging.values.reserve(stride_ + simd::kMaxLanes);
  if (rough_)
    rough_->multiply(rows, row, products);
  else
    layout_.kernels.sparse_products(layout_.geometry, rows, row, sums_.data(), stride_, products);
  return placing_.rivals[number] = best_move(number, products);
}

SparseMoves::Choice SparseMoves::confirm(const Block& block, const simd::Rows& rows, int row) {
  const int64_t number = block.first + row;
  const Entries entries(rows, row);
  double* const products = block.workspace.staging.values.reserve(stride_);
  for (const int cluster : {placing_.labels[number], placing_.rivals[number].cluster}) {
    const double* const sums = sums_.data() + cluster;
    products[cluster] = sum_of(entries.size, [&](int i) {
      return sums[entries.features[i] * stride_] *
             (entries.values[i] * layout_.factor(entries.features[i]));
    });
  }
  return placing_.rivals[number] = move_to(number, placing_.rivals[number].cluster, products);
}

bool SparseMoves::wants(int64_t row, Choice choice) const {
  const Cluster& own = clusters_[placing_.labels[row]];
  return choice.gain > 0 && own.size > 1 && own.weight > data_.weight(row);
}

double SparseMoves::gain_from(int cluster, double weight, double product, double norm) const {
  return merit(squares_with(cluster, weight, product, norm), clusters_[cluster].weight + weight) -
         clusters_[cluster].merit;
}

SparseMoves::Choice SparseMoves::move_to(int64_t row, int cluster, const double* products) const {
  constexpr double kRounding = 1e-11;
  const int own = placing_.labels[row];
  const double weight = data_.weight(row);
  const double leaving = clusters_[own].size > 1
                             ? gain_from(own, -weight, products[own], norms_[row])
                             : -clusters_[own].merit;
  const double joining = gain_from(cluster, weight, products[cluster], norms_[row]);
  return {cluster,
          leaving + joining - kRounding * (clusters_[own].merit + clusters_[cluster].merit)};
}

SparseMoves::Choice SparseMoves::best_move(int64_t row, const double* products) const {
  const int own = placing_.labels[row];
  const double weight = data_.weight(row);
  const double norm = norms_[row];
  const auto count = static_cast<int>(clusters_.size());
  if (count == 1) return {own, -HUGE_VAL};
  // The last rival usually wins again, and the others are then ruled out without a division.
  int best = placing_.rivals[row].cluster;
  best = best == own ? (own + 1) % count : best;
  double joining = gain_from(best, weight, products[best], norm);
  const bool cosine = layout_.cosine();
  for (int cluster = 0; cluster < count; ++cluster) {
    const double needed = clusters_[cluster].merit + joining;
    const double squares = squares_with(cluster, weight, products[cluster], norm);
    if (squares <= needed * (cosine ? std::abs(needed) : clusters_[cluster].weight + weight) ||
        cluster == own || cluster == best)
      continue;
    best = cluster;
    joining = gain_from(cluster, weight, products[cluster], norm);
  }
  return move_to(row, best, products);
}

bool has_even_weights(const Dataset& data) {
  constexpr double kMostWeightRatio = 0x1p30;
  double lightest = HUGE_VAL;
  double heaviest = 0;
  for (int64_t row = 0; row < data.rows(); ++row) {
    if (data.weight(row) > 0) lightest = std::min(lightest, data.weight(row));
    heaviest = std::max(heaviest, data.weight(row));
  }
  return heaviest <= kMostWeightRatio * lightest;
}

std::vector<Transfer> transfers_between(const int32_t* from, const std::vector<int32_t>& to) {
  std::vector<Transfer> moved;
  for (int64_t row = 0; row < static_cast<int64_t>(to.size()); ++row) {
    if (from[row] != to[row]) moved.push_back({row, to[row]});
  }
  return moved;
}

}  // namespace nearmean
