#include "fit/means.hpp"

#include <cmath>

namespace nearmean {
namespace {

constexpr int kMostResums = 24;  // each gains 16 digits
constexpr int64_t kSlabBytes = int64_t{4} << 20;
constexpr int64_t kMostSlabs = 256;

// The rows of one block that enter or leave a range of clusters.
struct TermList {
  int first_cluster;
  int last_cluster;
  int size;
  int32_t rows[2 * kMostBlockRows + 1];
  simd::Term terms[2 * kMostBlockRows + 1];

  void add(bool wanted, int row, int cluster, double weight) {
    rows[size] = row;
    terms[size] = {cluster, weight};
    size += wanted & (cluster >= first_cluster) & (cluster < last_cluster) & (weight != 0);
  }
};

}  // namespace

Means::Means(Crew& crew, const Partition& partition)
    : crew_(crew),
      partition_(partition),
      layout_(partition.data.layout()),
      clusters_(static_cast<int>(partition.sizes().size())),
      dims_(layout_.geometry.dims),
      sums_(static_cast<size_t>(clusters_) * static_cast<size_t>(dims_ + simd::kMoments)),
      scatter_(static_cast<size_t>(clusters_)) {}

// Rows are cut into slabs by the data alone, and each slab is summed in row order, so the bits do
// not depend on the threads. If slabs are few, threads also split the clusters among them.
template <typename ListTerms>
void Means::add_terms(int64_t terms, ListTerms list_terms) {
  const auto size = static_cast<int64_t>(sums_.size());
  const int64_t stride = round_up(size, 16);
  const int64_t slabs =
      std::max<int64_t>(1, std::min({terms / (16 * clusters_ + 512), kMostSlabs,
                                     kSlabBytes / (8 * stride), partition_.blocks}));
  const double work =
      static_cast<double>(terms) *
      (partition_.data.source.sparse() ? partition_.data.source.row_work(1) : 4 + 0.5 * dims_);
  const int64_t threads = crew_.team.size();
  // Each range of clusters converts its rows anew.
  const int64_t busy = partition_.data.source.numbers_in_place() ? 2 * threads : threads;
  const int64_t wanted_tasks =
      std::max<int64_t>(threads == 1 || dims_ < 16 ? 1 : busy, static_cast<int64_t>(work / 30e6));
  const int64_t ranges = std::min<int64_t>(clusters_, ceil_div(wanted_tasks, slabs));
  double* const target = slabs == 1 ? sums_.data() : slab_sums_.reserve(slabs * stride);
  const int64_t width = dims_ + simd::kMoments;

  crew_.team.run(slabs * ranges, work, [&](int64_t task, int worker) {
    const int64_t slab = task / ranges;
    TermList list;
    list.first_cluster = static_cast<int>(task % ranges * clusters_ / ranges);
    list.last_cluster = static_cast<int>((task % ranges + 1) * clusters_ / ranges);
    double* const out = target + slab * stride;
    if (slabs > 1)
      std::fill(out + list.first_cluster * width, out + list.last_cluster * width, 0.0);
    for (int64_t number = slab * partition_.blocks / slabs;
         number < (slab + 1) * partition_.blocks / slabs; ++number) {
      const Block block =
          block_of(crew_, partition_.data.source, partition_.block_rows, number, worker);
      list.size = 0;
      list_terms(block, list);
      block.read_in_pieces(list.rows, list.size, [&](const Piece& piece) {
        layout_.kernels.accumulate(layout_.geometry, piece.rows, list.terms + piece.start,
                                   anchors_.values.data(), out);
      });
    }
  });
  if (slabs == 1) return;
  constexpr int64_t kPiece = 512;
  crew_.team.run(ceil_div(size, kPiece), 0.3 * static_cast<double>(size * slabs),
                 [&](int64_t piece, int) {
                   const int64_t last = std::min(size, (piece + 1) * kPiece);
                   for (int64_t slab = 0; slab < slabs; ++slab) {
                     for (int64_t i = piece * kPiece; i < last; ++i)
                       sums_[i] += target[slab * stride + i];
                   }
                 });
}

void Means::add_moves() {
  add_terms(2 * partition_.moved(), [&](const Block& block, TermList& list) {
    const Move* moves = partition_.moves_in(block.number);
    for (int i = 0; i < partition_.moved_in(block.number); ++i) {
      const int64_t row = block.first + moves[i].row();
      const double weight = partition_.data.weight(row);
      list.add(true, moves[i].row(), moves[i].from(), -weight);
      list.add(true, moves[i].row(), moves[i].to(), weight);
    }
  });
}

void Means::sum_afresh(const std::vector<char>& wanted) {
  int64_t terms = 0;
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    if (wanted[cluster] == 0) continue;
    std::fill_n(sums(cluster), dims_ + simd::kMoments, 0.0);
    terms += partition_.sizes()[cluster];
  }
  add_terms(terms, [&](const Block& block, TermList& list) {
    const int32_t* labels = partition_.labels.data() + block.first;
    for (int row = 0; row < block.count; ++row) {
      list.add(wanted[labels[row]] != 0, row, labels[row],
               partition_.data.weight(block.first + row));
    }
  });
}

bool Means::measure(int cluster) {
  double* const sum = sums(cluster);
  scatter_[cluster] = 0;
  if (partition_.sizes()[cluster] == 0) {
    std::fill_n(sum, dims_ + simd::kMoments, 0.0);
    return true;
  }
  const double weight = moment(cluster, simd::kWeight);
  if (!(moment(cluster, simd::kWeightChurn) <= kMostCancelled * weight)) return false;
  const double inverse = 1 / weight;
  const double off_center =
      sum_of_squares(dims_, [&](int j) { return sum[j] * inverse * layout_.factor(j); });
  scatter_[cluster] = std::max(0.0, moment(cluster, simd::kSquares) - weight * off_center);
  const bool anchored = !partition_.data.source.sparse();
  return moment(cluster, simd::kSquaresChurn) <=
         kMostCancelled * (anchored ? scatter_[cluster] : moment(cluster, simd::kSquares));
}

void Means::write_mean(int cluster, double* out) const {
  const double weight = moment(cluster, simd::kWeight);
  const double* anchor = anchor_of(cluster);
  const double* sum = sums(cluster);
  for (int j = 0; j < dims_; ++j) out[j] = anchor[j] + sum[j] / weight;
}

void Means::absorb(const Centers& centers) {
  const bool sparse = partition_.data.source.sparse();
  std::vector<char> doubtful = partition_.changed();
  if (anchors_.count == 0) {
    std::fill(doubtful.begin(), doubtful.end(), 1);
    anchors_ = sparse ? Centers(layout_.geometry, 1) : centers;
    sum_afresh(doubtful);
  } else {
    add_moves();
  }
  for (int round = 0;; ++round) {
    const auto count = static_cast<double>(std::count(doubtful.begin(), doubtful.end(), 1));
    crew_.team.run(clusters_, count * (10 + 0.5 * dims_), [&](int64_t cluster, int) {
      if (doubtful[cluster] != 0 && measure(static_cast<int>(cluster))) doubtful[cluster] = 0;
    });
    if (round == kMostResums || std::count(doubtful.begin(), doubtful.end(), 1) == 0) return;
    for (int cluster = 0; cluster < clusters_; ++cluster) {
      if (doubtful[cluster] == 0 || sparse) continue;
      double* anchor = anchors_.values_of(cluster);
      write_mean(cluster, anchor);
      if (!std::all_of(anchor, anchor + dims_, [](double x) { return std::isfinite(x); })) {
        std::copy_n(centers.values_of(cluster), dims_, anchor);
      }
    }
    sum_afresh(doubtful);
  }
}

void Means::place(const std::vector<int>& clusters, Centers& centers) {
  const auto count = static_cast<int64_t>(clusters.size());
  crew_.team.run(count, static_cast<double>(count) * dims_, [&](int64_t i, int) {
    const int cluster = clusters[i];
    double* center = centers.values_of(cluster);
    if (layout_.cosine()) {
      std::vector<double> mean(static_cast<size_t>(dims_));
      write_mean(cluster, mean.data());
      // Identical rows are of unit length already. Rows that cancel leave the centre where it is.
      if (scatter_[cluster] == 0 || normalize(mean.data(), dims_))
        std::copy(mean.begin(), mean.end(), center);
      return;
    }
    write_mean(cluster, center);
    for (int j = 0; j < dims_ && layout_.space.single; ++j)
      center[j] = static_cast<float>(center[j]);
  });
}

double Means::cost(int cluster, const double* point) const {
  if (partition_.sizes()[cluster] == 0) return 0;
  const double weight = moment(cluster, simd::kWeight);
  const double inverse = 1 / weight;
  const double* anchor = anchor_of(cluster);
  const double* sum = sums(cluster);
  return scatter_[cluster] + weight * sum_of_squares(dims_, [&](int j) {
                               return (anchor[j] - point[j] + sum[j] * inverse) * layout_.factor(j);
                             });
}

bool Means::precise(double total_cost) const {
  double churn = 0;
  for (int cluster = 0; cluster < clusters_; ++cluster)
    churn += moment(cluster, simd::kSquaresChurn);
  return !partition_.data.source.sparse() || churn <= kMostCancelled * total_cost;
}

double Means::joint_weight() const {
  double total = 0;
  for (int cluster = 0; cluster < clusters_; ++cluster) total += moment(cluster, simd::kWeight);
  return total;
}

double Means::joint_cost() const {
  const double total_weight = joint_weight();
  std::vector<double> overall(static_cast<size_t>(dims_));
  std::vector<double> mean(overall.size());
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    if (partition_.sizes()[cluster] == 0) continue;
    write_mean(cluster, mean.data());
    const double share = moment(cluster, simd::kWeight) / total_weight;
    for (int j = 0; j < dims_; ++j) overall[j] += mean[j] * share;
  }
  double total = 0;
  for (int cluster = 0; cluster < clusters_; ++cluster) total += cost(cluster, overall.data());
  return total;
}

double Means::mean_variance() const {
  const auto counted =
      std::count_if(layout_.factors.begin(), layout_.factors.end(), [](double f) { return f > 0; });
  return counted == 0 ? 0 : joint_cost() / joint_weight() / static_cast<double>(counted);
}

}  // namespace nearmean
