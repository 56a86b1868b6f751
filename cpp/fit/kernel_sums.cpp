#include "fit/kernel_sums.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace nearmean {
namespace {

constexpr double kRounding = 1e-12;

std::string cell(int64_t row, int64_t column) {
  return "X[" + std::to_string(row) + ", " + std::to_string(column) + "]";
}

}  // namespace

KernelRows::KernelRows(Crew& crew, const Dataset& data, const Kernel& kernel)
    : crew(crew),
      data(data),
      kernel(kernel),
      dims_(data.layout().geometry.dims),
      selves_(static_cast<size_t>(data.rows())) {
  if (kernel.kind == KernelKind::precomputed) {
    check_symmetry();
    return;
  }
  points_ = data.source.read_centers().values;
  for (int64_t row = 0; row < data.rows(); ++row) {
    scale_for_kernel(data.layout(), points_.data() + row * dims_);
    selves_[row] = self_similarity(kernel, points_.data() + row * dims_, dims_);
  }
}

void KernelRows::check_symmetry() {
  constexpr int kTile = 64;
  const int64_t n = data.rows();
  if (n != dims_)
    throw std::invalid_argument("a precomputed kernel must be square, but X has " +
                                std::to_string(n) + " rows and " + std::to_string(dims_) +
                                " columns");
  std::vector<int64_t> all(static_cast<size_t>(n));
  std::iota(all.begin(), all.end(), 0);
  for (int row = 0; row < n; ++row)
    data.source.read_columns(&all[row], 1, row, row + 1, &selves_[row], 1);
  crew.team.run(ceil_div(n, kTile), static_cast<double>(n * n), [&](int64_t task, int) {
    const auto top = static_cast<int>(task * kTile);
    const int height = std::min(kTile, dims_ - top);
    double upper[kTile * kTile];
    double lower[kTile * kTile];
    for (int left = top; left < n; left += kTile) {
      const int width = std::min(kTile, dims_ - left);
      data.source.read_columns(&all[top], height, left, left + width, upper, kTile);
      data.source.read_columns(&all[left], width, top, top + height, lower, kTile);
      for (int i = 0; i < height; ++i) {
        for (int j = 0; j < width; ++j) {
          const double a = upper[j * kTile + i];
          const double b = lower[i * kTile + j];
          if (!std::isfinite(a - b)) data.source.reject();
          if (std::abs(a - b) <=
              1e-5 * (std::abs(a) + std::abs(selves_[top + i]) + std::abs(selves_[left + j])))
            continue;
          throw std::invalid_argument("a precomputed kernel must be symmetric, but " +
                                      cell(top + i, left + j) + " differs from " +
                                      cell(left + j, top + i));
        }
      }
    }
  });
}

const double* KernelRows::point(int64_t row, Workspace& workspace) const {
  if (kernel.kind != KernelKind::precomputed) return points_.data() + row * dims_;
  const simd::Rows read = data.source.read(row, every_row(), 1, workspace.staging);
  if (!read.single) return static_cast<const double*>(read.values);
  auto* const widened = reinterpret_cast<double*>(workspace.scratch.reserve(int64_t{2} * dims_));
  std::copy_n(static_cast<const float*>(read.values), dims_, widened);
  return widened;
}

void KernelRows::add_sums(const std::vector<Support::Term>& terms, int groups, double* table) {
  const Support support(kernel, dims_, points_.data(), terms, groups);
  const double row_work = support.row_work();
  // A precomputed kernel's rows are read one at a time.
  const int block_rows = kernel.kind == KernelKind::precomputed ? 1 : rows_at_once(row_work);
  for_each_block(crew, data.source, block_rows, row_work, [&](const Block& block) {
    std::vector<double> sums(static_cast<size_t>(block.count) * static_cast<size_t>(groups));
    double least[simd::kSupportRows];
    support.sum(point(block.first, block.workspace), block.count, sums.data(), least);
    double* const out = table + block.first * groups;
    std::transform(sums.begin(), sums.end(), out, out, std::plus());
  });
}

// A kernel value serves both of its rows. In each round every band of rows meets one other, so no
// two tasks share a row of the table, and the order of each sum is fixed.
void KernelRows::add_sums_by_pairs(const int32_t* labels, int groups, double* table) {
  constexpr int kPanel = simd::kSupportPanel;
  constexpr int64_t kBand = 4 * kPanel;
  const Support& support = all_rows();
  const int64_t n = data.rows();
  const int64_t bands = ceil_div(n, kBand);
  const auto meet = [&](int64_t top, int64_t left, bool both_ways) {
    const auto height = static_cast<int>(std::min<int64_t>(kPanel, n - top));
    double values[kPanel][kPanel];
    support.list(left, &points_[top * dims_], height, values[0]);
    for (int j = 0; j < std::min<int64_t>(kPanel, n - left); ++j) {
      const double weight = data.weight(left + j);
      double* const own = table + (left + j) * groups;
      for (int i = 0; i < height; ++i)
        table[(top + i) * groups + labels[left + j]] += weight * values[i][j];
      for (int i = 0; i < height && both_ways; ++i)
        own[labels[top + i]] += data.weight(top + i) * values[i][j];
    }
  };
  for (int64_t round = 0; round < bands; ++round) {
    std::vector<int64_t> leaders;
    for (int64_t band = 0; band < bands; ++band) {
      if (band <= (round + bands - band) % bands) leaders.push_back(band);
    }
    const auto count = static_cast<int64_t>(leaders.size());
    crew.team.run(count, support.row_work() * kBand / 2, [&](int64_t task, int worker) {
      const int64_t band = leaders[task];
      const int64_t other = (round + bands - band) % bands;
      for (int64_t left = other * kBand; left < std::min(n, (other + 1) * kBand); left += kPanel) {
        crew.team.check_in(worker);
        for (int64_t top = band * kBand; top < std::min(n, (band + 1) * kBand); top += kPanel) {
          if (band != other || top <= left) meet(top, left, top != left);
        }
      }
    });
  }
}

// Each panel of rows meets the moved ones, so that a kernel value serves both of their clusters.
void KernelRows::shift_sums(const std::vector<Shift>& shifts, int groups, double* table) {
  constexpr int kPanel = simd::kSupportPanel;
  if (kernel.kind == KernelKind::precomputed) {
    std::vector<Support::Term> terms;
    for (const Shift& shift : shifts) {
      terms.push_back({shift.row, shift.from, -data.weight(shift.row)});
      terms.push_back({shift.row, shift.to, data.weight(shift.row)});
    }
    return add_sums(terms, groups, table);
  }
  const Support& support = all_rows();
  const auto count = static_cast<int64_t>(shifts.size());
  std::vector<double> moved(static_cast<size_t>(count * dims_));
  for (int64_t i = 0; i < count; ++i)
    std::copy_n(&points_[shifts[i].row * dims_], dims_, &moved[i * dims_]);
  const double row_work =
      support.row_work() * static_cast<double>(count) / static_cast<double>(support.size());
  for_each_block(crew, data.source, kPanel, row_work + groups, [&](const Block& block) {
    double* const changes = block.workspace.staging.values.reserve(int64_t{groups} * kPanel);
    std::fill_n(changes, groups * kPanel, 0.0);
    for (int64_t first = 0; first < count; first += simd::kSupportRows) {
      if (first > 0 && first % 1024 == 0) crew.team.check_in(block.worker);
      const auto size = static_cast<int>(std::min<int64_t>(simd::kSupportRows, count - first));
      double values[simd::kSupportRows][kPanel];
      support.list(block.first, &moved[first * dims_], size, values[0]);
      for (int i = 0; i < size; ++i) {
        const Shift& shift = shifts[first + i];
        const double weight = data.weight(shift.row);
        double* const left = changes + int64_t{shift.from} * kPanel;
        double* const joined = changes + int64_t{shift.to} * kPanel;
        for (int lane = 0; lane < kPanel; ++lane) left[lane] -= weight * values[i][lane];
        for (int lane = 0; lane < kPanel; ++lane) joined[lane] += weight * values[i][lane];
      }
    }
    for (int lane = 0; lane < block.count; ++lane) {
      for (int group = 0; group < groups; ++group)
        table[(block.first + lane) * groups + group] += changes[group * kPanel + lane];
    }
  });
}

const Support& KernelRows::all_rows() {
  if (!all_rows_) {
    std::vector<Support::Term> terms(static_cast<size_t>(data.rows()));
    for (int64_t each = 0; each < data.rows(); ++each) terms[each] = {each, 0, 1};
    all_rows_.emplace(kernel, dims_, points_.data(), terms, 1);
  }
  return *all_rows_;
}

const double* KernelRows::column(int64_t row) {
  crew.team.poll();
  const Support& support = all_rows();
  const double* const own = point(row, crew.workspaces[0]);
  double* const out = column_.reserve(support.size());
  for (int64_t first = 0; first < support.size(); first += simd::kSupportPanel)
    support.list(first, own, 1, out + first);
  return out;
}

KernelSums::KernelSums(KernelRows& rows, std::vector<int32_t> labels, int clusters)
    : rows_(rows),
      clusters_(clusters),
      count_(rows.data.rows()),
      labels_(std::move(labels)),
      sums_(static_cast<size_t>(count_ * clusters)),
      degrees_(labels_.size(), 1) {
  if (rows.pairs_pay()) {
    rows.add_sums_by_pairs(labels_.data(), clusters, sums_.data());
    changed_ = true;
  } else {
    std::vector<Support::Term> terms;
    for (int64_t row = 0; row < count_; ++row) {
      if (rows.data.weight(row) > 0) terms.push_back({row, labels_[row], rows.data.weight(row)});
    }
    rows.add_sums(terms, clusters, sums_.data());
  }
  for (int64_t row = 0; row < count_; ++row) {
    const double degree =
        std::accumulate(&sums_[row * clusters], &sums_[row * clusters] + clusters, 0.0);
    if (!std::isfinite(degree + rows.self(row))) {
      throw std::invalid_argument("the kernel overflows at row " + std::to_string(row) +
                                  "; scale X, or lower gamma or degree");
    }
    if (!rows.kernel.normalize || rows.data.weight(row) == 0) continue;
    if (degree <= 0) {
      throw std::invalid_argument(
          "normalize=True needs each row's kernel values to have a positive sum, but those of "
          "row " +
          std::to_string(row) + " do not");
    }
    degrees_[row] = degree;
  }
  measure_clusters();
}

void KernelSums::measure_clusters() {
  sizes_.assign(static_cast<size_t>(clusters_), 0);
  masses_.assign(sizes_.size(), 0);
  norms_.assign(sizes_.size(), 0);
  for (int64_t row = 0; row < count_; ++row) {
    sizes_[labels_[row]] += mass(row) > 0 ? 1 : 0;
    masses_[labels_[row]] += mass(row);
    norms_[labels_[row]] += rows_.data.weight(row) * sums_[row * clusters_ + labels_[row]];
  }
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    if (sizes_[cluster] > 0)
      norms_[cluster] = norms_[cluster] / masses_[cluster] / masses_[cluster];
  }
}

std::vector<int32_t> KernelSums::nearest_centers() const {
  std::vector<int32_t> next = labels_;
  for_each_block(rows_.crew, rows_.data.source, kMostBlockRows, 3.0 * clusters_,
                 [&](const Block& block) {
                   for (int64_t row = block.first; row < block.first + block.count; ++row) {
                     double least = HUGE_VAL;
                     for (int cluster = 0; cluster < clusters_ && mass(row) > 0; ++cluster) {
                       // Twin centres differ by rounding alone, which must not make rows go to and
                       // fro.
                       const double value = score(row, cluster);
                       if (value >= least - kRounding * std::abs(value)) continue;
                       least = value;
                       next[row] = cluster;
                     }
                   }
                 });
  return next;
}

bool KernelSums::would_empty_a_cluster() const {
  const std::vector<int32_t> next = nearest_centers();
  std::vector<int32_t> refilled = next;
  refill(refilled);
  return refilled != next;
}

int64_t KernelSums::step() {
  std::vector<int32_t> next = nearest_centers();
  refill(next);
  std::vector<KernelRows::Shift> shifts;
  for (int64_t row = 0; row < count_; ++row) {
    if (next[row] != labels_[row]) shifts.push_back({row, labels_[row], next[row]});
  }
  if (shifts.empty()) return 0;
  rows_.shift_sums(shifts, clusters_, sums_.data());
  changed_ = true;
  labels_ = std::move(next);
  measure_clusters();
  return static_cast<int64_t>(shifts.size());
}

void KernelSums::refill(std::vector<int32_t>& next) const {
  std::vector<int64_t> sizes(sizes_.size());
  for (int64_t row = 0; row < count_; ++row) sizes[next[row]] += mass(row) > 0 ? 1 : 0;
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    int64_t farthest = -1;
    double greatest = 0;
    for (int64_t row = 0; row < count_ && sizes[cluster] == 0; ++row) {
      if (mass(row) == 0 || sizes[next[row]] < 2) continue;
      const double distance = own(row) + score(row, next[row]);
      if (distance <= greatest || distance <= kRounding * std::abs(own(row))) continue;
      greatest = distance;
      farthest = row;
    }
    if (farthest < 0) continue;
    --sizes[next[farthest]];
    ++sizes[next[farthest] = cluster];
  }
}

// A row's own share of its centre holds it in place under Lloyd's rule, the more so the narrower
// the kernel. Hartigan's rule allows for it.
int64_t KernelSums::move_singly(int64_t budget) {
  int64_t moved = 0;
  for (int64_t row = 0; row < count_ && moved < budget; ++row) {
    const int from = labels_[row];
    const double own_mass = mass(row);
    if (own_mass == 0 || sizes_[from] < 2 || masses_[from] <= own_mass) continue;
    const auto change = [&](int cluster, double by) {
      return (own(row) + score(row, cluster)) * masses_[cluster] / (masses_[cluster] + by);
    };
    double least = change(from, -own_mass) - kRounding * std::abs(own(row));
    int to = from;
    for (int cluster = 0; cluster < clusters_; ++cluster) {
      if (cluster == from || sizes_[cluster] == 0 || change(cluster, own_mass) >= least) continue;
      least = change(cluster, own_mass);
      to = cluster;
    }
    if (to == from) continue;
    const double* column = rows_.column(row);
    const double weight = rows_.data.weight(row);
    for (const auto& [cluster, sign] : {std::pair(from, -1), std::pair(to, 1)}) {
      const double links =
          norms_[cluster] * masses_[cluster] * masses_[cluster] +
          weight * (2 * sign * sums_[row * clusters_ + cluster] + weight * column[row]);
      sizes_[cluster] += sign;
      masses_[cluster] += sign * own_mass;
      norms_[cluster] = links / masses_[cluster] / masses_[cluster];
      for (int64_t other = 0; other < count_; ++other)
        sums_[other * clusters_ + cluster] += sign * weight * column[other];
    }
    changed_ = true;
    labels_[row] = to;
    ++moved;
  }
  measure_clusters();
  return moved;
}

double KernelSums::cost() const {
  double total = 0;
  for (int64_t row = 0; row < count_; ++row) {
    if (mass(row) > 0) total += mass(row) * std::max(0.0, own(row) + score(row, labels_[row]));
  }
  return total;
}

KernelCenters KernelSums::centers() const {
  KernelCenters centers{rows_.kernel, HUGE_VAL, {}, {}, {}, masses_, norms_};
  const bool precomputed = rows_.kernel.kind == KernelKind::precomputed;
  const int64_t dims = rows_.data.layout().geometry.dims;
  if (precomputed) centers.kernel.constant = rows_.self(0);
  centers.points = large_vector<double>(rows_.points().size());
  for (int64_t row = 0; row < count_; ++row) {
    if (precomputed && std::abs(rows_.self(row) - rows_.self(0)) > 1e-6 * std::abs(rows_.self(0)))
      centers.kernel.constant = std::nan("");
    if (mass(row) > 0) centers.least_degree = std::min(centers.least_degree, degrees_[row]);
    if (mass(row) == 0 && !precomputed) continue;
    centers.labels.push_back(labels_[row]);
    centers.weights.push_back(rows_.data.weight(row));
    if (!precomputed)
      centers.points.insert(centers.points.end(), &rows_.points()[row * dims],
                            &rows_.points()[row * dims] + dims);
  }
  return centers;
}

// A polynomial's values may cancel, so their sum says nothing of the rounding in its updates.
KernelSums::Sums KernelSums::sums() && {
  const KernelKind kind = rows_.kernel.kind;
  if (kind == KernelKind::precomputed || (changed_ && kind == KernelKind::polynomial)) return {};
  return {std::move(sums_), changed_};
}

std::vector<int64_t> KernelSums::nearest_rows() const {
  std::vector<int64_t> nearest(sizes_.size());
  std::vector<double> least(sizes_.size(), HUGE_VAL);
  for (int64_t row = 0; row < count_; ++row) {
    const double distance = own(row) + score(row, labels_[row]);
    if (mass(row) == 0 || distance >= least[labels_[row]]) continue;
    least[labels_[row]] = distance;
    nearest[labels_[row]] = row;
  }
  return nearest;
}

}  // namespace nearmean
