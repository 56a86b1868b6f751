#include "score/kernel_scorer.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace nearmean {
namespace {

bool all_finite(const double* values, size_t count) {
  return std::all_of(values, values + count, [](double value) { return std::isfinite(value); });
}

std::vector<Support::Term> checked_terms(const Layout& layout, const KernelCenters& centers,
                                         int clusters) {
  check_kernel(layout, centers.kernel);
  const size_t count = centers.labels.size();
  const auto dims = static_cast<size_t>(layout.geometry.dims);
  const bool precomputed = centers.kernel.kind == KernelKind::precomputed;
  const auto sound = [](const std::vector<double>& values, size_t size) {
    return values.size() == size && all_finite(values.data(), size);
  };
  const auto known = [&](int32_t label) { return label >= 0 && label < clusters; };
  if (count == 0 || (precomputed && count != dims) ||
      !sound(centers.points, precomputed ? 0 : count * dims) || !sound(centers.weights, count) ||
      !sound(centers.masses, static_cast<size_t>(clusters)) ||
      !sound(centers.norms, static_cast<size_t>(clusters)) || !(centers.least_degree > 0) ||
      !std::all_of(centers.labels.begin(), centers.labels.end(), known)) {
    throw std::invalid_argument(
        "the rows and sums of a kernel model are inconsistent or not finite");
  }
  std::vector<Support::Term> terms;
  for (size_t row = 0; row < count; ++row) {
    if (centers.weights[row] > 0)
      terms.push_back({static_cast<int64_t>(row), centers.labels[row], centers.weights[row]});
  }
  return terms;
}

}  // namespace

Support::Support(const Kernel& kernel, int dims, const double* points,
                 const std::vector<Term>& terms, int groups)
    : precomputed_(kernel.kind == KernelKind::precomputed),
      starts_(static_cast<size_t>(groups) + 1) {
  for (const Term& term : terms) ++starts_[term.group + 1];
  for (int group = 0; group < groups; ++group) {
    starts_[group + 1] = starts_[group] + round_up(starts_[group + 1], simd::kSupportPanel);
  }
  rows_.assign(static_cast<size_t>(size()), -1);
  weights_.resize(rows_.size());
  std::vector<int64_t> next = starts_;
  for (const Term& term : terms) {
    rows_[next[term.group]] = term.row;
    weights_[next[term.group]++] = term.weight;
  }
  double* const panels = panels_.reserve(precomputed_ ? 0 : size() * dims);
  for (int64_t slot = 0; slot < size(); ++slot) {
    if (rows_[slot] < 0) rows_[slot] = rows_[slot - 1];  // padding repeats a row, with no weight
    const int64_t start =
        slot / simd::kSupportPanel * simd::kSupportPanel * dims + slot % simd::kSupportPanel;
    for (int64_t j = 0; j < dims && !precomputed_; ++j)
      panels[start + j * simd::kSupportPanel] = points[rows_[slot] * dims + j];
  }
  const simd::Similarity kind = kernel.kind == KernelKind::rbf ? simd::Similarity::rbf
                                : kernel.kind == KernelKind::laplacian
                                    ? simd::Similarity::laplacian
                                    : simd::Similarity::polynomial;
  view_ = {kind,   kernel.gamma,   kernel.constant, kernel.degree,  dims,
           groups, starts_.data(), panels,          weights_.data()};
}

void Support::sum(const double* rows, int count, double* sums, double* least, double shift) const {
  if (!precomputed_) return kernels_.sum_similarities(view_, rows, count, shift, sums, least);
  std::fill_n(least, count, 0.0);
  for (; count > 0; --count, rows += view_.dims) {
    for (int group = 0; group < view_.groups; ++group) {
      double totals[4] = {};
      for (int64_t slot = starts_[group]; slot < starts_[group + 1]; slot += 4) {
        for (int lane = 0; lane < 4; ++lane)
          totals[lane] += weights_[slot + lane] * rows[rows_[slot + lane]];
      }
      *sums++ = (totals[0] + totals[1]) + (totals[2] + totals[3]);
    }
  }
}

void Support::list(int64_t first, const double* rows, int count, double* out) const {
  if (!precomputed_) return kernels_.list_similarities(view_, first, rows, count, out);
  for (; count > 0; --count, rows += view_.dims) {
    for (int lane = 0; lane < simd::kSupportPanel; ++lane) *out++ = rows[rows_[first + lane]];
  }
}

void scale_for_kernel(const Layout& layout, double* row) {
  for (int j = 0; j < layout.geometry.dims; ++j)
    row[j] = (row[j] - layout.offsets[j]) * layout.factors[j];
}

double self_similarity(const Kernel& kernel, const double* row, int dims) {
  if (kernel.kind != KernelKind::polynomial)
    return kernel.kind == KernelKind::precomputed ? kernel.constant : 1;
  const double base =
      std::inner_product(row, row + dims, row, 0.0) * kernel.gamma + kernel.constant;
  double value = base;
  for (int power = 1; power < kernel.degree; ++power) value *= base;
  return value;
}

void check_kernel(const Layout& layout, const Kernel& kernel) {
  if (!layout.fields.empty() || layout.cosine())
    throw std::invalid_argument("a kernel needs numeric features");
  if (!(kernel.gamma > 0 && std::isfinite(kernel.gamma)) || kernel.degree < 1 ||
      kernel.degree > 100) {
    throw std::invalid_argument("gamma must be finite and above 0, and degree from 1 to 100");
  }
}

KernelScorer::KernelScorer(const Layout& layout, const KernelCenters& centers, int clusters)
    : layout_(layout),
      centers_(centers),
      clusters_(clusters),
      support_(centers.kernel, layout.geometry.dims, centers.points.data(),
               checked_terms(layout, centers, clusters), clusters) {}

void KernelScorer::score(double* rows, int count, double* distances, Scored* scored) const {
  const int64_t dims = layout_.geometry.dims;
  for (int i = 0; i < count; ++i) scale_for_kernel(layout_, rows + i * dims);
  score_scaled(rows, count, distances, scored);
}

void KernelScorer::score_scaled(const double* rows, int count, double* distances,
                                Scored* scored) const {
  const int64_t dims = layout_.geometry.dims;
  double least[simd::kSupportRows];
  support_.sum(rows, count, distances, least);
  for (int64_t i = 0; i < count; ++i)
    scored[i] = finish(rows + i * dims, distances + i * clusters_, least[i]);
}

KernelScorer::Scored KernelScorer::finish(const double* row, double* distances,
                                          std::optional<double> known_least) const {
  const Kernel& kernel = centers_.kernel;
  const int dims = layout_.geometry.dims;
  if (!all_finite(row, static_cast<size_t>(dims))) return {-1, 0};
  double total = 1;
  double degree = 1;
  if (kernel.normalize) {
    total = std::accumulate(distances, distances + clusters_, 0.0);
    // A row far from all others counts as isolated, but still leans to the clusters nearest it.
    degree = std::max(total, centers_.least_degree);
    if (total < 1e-200 && kernel.kind < KernelKind::polynomial) {
      double least_distance = known_least.value_or(0);
      if (!known_least) support_.sum(row, 1, distances, &least_distance);
      if (least_distance == HUGE_VAL) return {-1, 0};
      support_.sum(row, 1, distances, &least_distance, least_distance);
      total = std::accumulate(distances, distances + clusters_, 0.0);
    }
    if (!(total > 0)) total = degree;
  }
  if (!all_finite(distances, static_cast<size_t>(clusters_))) return {-1, 0};
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    distances[cluster] =
        kernel_score(distances[cluster], total, centers_.masses[cluster], centers_.norms[cluster]);
  }
  const auto label =
      static_cast<int32_t>(std::min_element(distances, distances + clusters_) - distances);
  const double own = self_similarity(kernel, row, dims) / degree / degree;
  const double cost = std::max(own + distances[label], 0.0) * degree;
  double farthest = distances[label];  // stands in for a centre without rows
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    if (centers_.masses[cluster] > 0) farthest = std::max(farthest, distances[cluster]);
  }
  for (int cluster = 0; cluster < clusters_; ++cluster) {
    distances[cluster] = std::sqrt(std::max(own + std::min(distances[cluster], farthest), 0.0));
  }
  return {std::isinf(cost) ? -1 : label, cost};
}

}  // namespace nearmean
