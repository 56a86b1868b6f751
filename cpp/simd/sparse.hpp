// The kernels for sparse rows. Their work grows with a row's entries, not with the features.
#pragma once

#include "simd/sums.hpp"
#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

// One sparse row against the centres, by norms and products in float64.
class SparseRow {
 public:
  NEARMEAN_INLINE SparseRow(const ScreenView& screen, const Rows& rows, int row)
      : screen_(screen),
        centers_(screen.sparse),
        columns_(rows.columns + rows.spans[row].first),
        values_(static_cast<const double*>(rows.values) + rows.spans[row].first),
        size_(rows.spans[row].size) {
    for (int i = 0; i < size_; ++i) norm_ += square(values_[i], columns_[i]);
  }

  // Writes every centre's cost, and some padding.
  void estimate_all(double* costs) const {
    constexpr int kWidth = kLanesOf<double>;
    int first = 0;
    for (; first + 8 * kWidth <= centers_.stride; first += 8 * kWidth)
      estimate_some<8>(first, costs);
    if (first + 4 * kWidth <= centers_.stride)
      estimate_some<4>((first += 4 * kWidth) - 4 * kWidth, costs);
    if (first + 2 * kWidth <= centers_.stride)
      estimate_some<2>((first += 2 * kWidth) - 2 * kWidth, costs);
    if (first < centers_.stride) estimate_some<1>(first, costs);
  }

  // A bound on the error of an estimate, and of the exact sum that it stands for.
  [[nodiscard]] double error(int center) const {
    return (norm_ + centers_.norms[center]) * (4.0 * size_ + screen_.geometry.dims + 16) * 0x1p-52 +
           0x1p-1000;
  }

  // The cost to about twelve digits, with the same bits on every target.
  [[nodiscard]] double cost(int center) const {
    const double* values = screen_.centers.values + int64_t{center} * screen_.geometry.dims;
    double product = 0;
    for (int i = 0; i < size_; ++i) {
      const double factor = factor_of(columns_[i]);
      product += (values_[i] * factor) * (values[columns_[i]] * factor);
    }
    const double scale = norm_ + centers_.norms[center];
    return scale - 2 * product > scale * 0x1p-10 ? scale - 2 * product : exact(center);
  }

  // The dense rule, bit for bit: the features that are zero on both sides add nothing to its sums.
  [[nodiscard]] NEARMEAN_OUTLINE double exact(int center) const {
    const int dims = screen_.geometry.dims;
    const double* values = screen_.centers.values + int64_t{center} * dims;
    const Nonzeros listed = centers_.nonzeros[center];
    const int body = dims / 8 * 8;
    double sums[8] = {};
    double tail[8] = {};
    for (int own = 0, other = 0;;) {
      const int next_own = own < size_ ? columns_[own] : dims;
      const int next_other = listed.columns == nullptr ? other
                             : other < listed.size     ? listed.columns[other]
                                                       : dims;
      const int j = lesser(next_own, next_other);
      if (j == dims) break;
      const double term = square((j == next_own ? values_[own++] : 0) - values[j], j);
      other += static_cast<int>(j == next_other);
      (j < body ? sums : tail)[j % 8] += term;
    }
    double total =
        ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
    for (const double term : tail) total += term;
    return total;
  }

 private:
  [[nodiscard]] double factor_of(int j) const {
    return screen_.geometry.factors == nullptr ? 1 : screen_.geometry.factors[j];
  }
  [[nodiscard]] double square(double difference, int j) const {
    return (difference * factor_of(j)) * (difference * factor_of(j));
  }

  template <int Vectors>
  NEARMEAN_INLINE void estimate_some(int first, double* costs) const {
    constexpr int kWidth = kLanesOf<double>;
    Doubles sums[Vectors];
    NEARMEAN_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] = load(centers_.norms + first + v * kWidth) + norm_;
    for (int i = 0; i < size_; ++i) {
      const double* column = centers_.columns + columns_[i] * centers_.stride + first;
      const Doubles value = splat(values_[i] * factor_of(columns_[i]));
      NEARMEAN_UNROLL
      for (int v = 0; v < Vectors; ++v)
        sums[v] = multiply_add(load(column + v * kWidth), value, sums[v]);
    }
    NEARMEAN_UNROLL
    for (int v = 0; v < Vectors; ++v) store(costs + first + v * kWidth, sums[v]);
  }

  const ScreenView& screen_;
  const SparseCenters& centers_;
  const int32_t* const columns_;
  const double* const values_;
  const int size_;
  double norm_ = 0;
};

// Bounds are kept for one group.
bool assign_sparse(const ScreenView& screen, const Rows& rows, const Assignment& out,
                   float* scratch) {
  auto* const costs = reinterpret_cast<double*>(scratch);
  const int count = screen.centers.count;
  for (int i = 0; i < rows.count; ++i) {
    const int row = rows.index[i];
    const SparseRow sparse(screen, rows, row);
    sparse.estimate_all(costs);
    double upper = __builtin_inf();
    for (int center = 0; center < count; ++center)
      upper = lesser(costs[center] + sparse.error(center), upper);
    int label = -1;
    int close = 0;
    double lower = __builtin_inf();
    for (int center = 0; center < count; ++center) {
      costs[center] -= sparse.error(center);
      if (costs[center] > upper) {
        lower = lesser(lower, costs[center]);
      } else {
        label = center;
        ++close;
      }
    }
    if (close > 1 || !(upper < __builtin_inf())) {
      Nearest winner;
      for (int center = 0; center < count; ++center) {
        if (!(costs[center] > upper)) winner.offer(sparse.exact(center), center);
      }
      label = winner.center;
      upper = winner.cost;
      lower = lesser(lower, winner.second);
    }
    if (label < 0) return false;
    out.labels[row] = label;
    if (out.upper == nullptr) continue;
    out.upper[row] = exact_radius(screen.frame, upper, true);
    out.lower[row] = exact_radius(screen.frame, lower, false);
  }
  return true;
}

void own_costs_sparse(const ScreenView& screen, const Rows& rows, const int32_t* labels,
                      double* costs) {
  for (int i = 0; i < rows.count; ++i)
    costs[rows.index[i]] = SparseRow(screen, rows, rows.index[i]).cost(labels[rows.index[i]]);
}

int improvements_sparse(const ScreenView& screen, const Rows& rows, const double* costs,
                        Improvement* out, float* scratch) {
  auto* const estimates = reinterpret_cast<double*>(scratch);
  int size = 0;
  for (int i = 0; i < rows.count; ++i) {
    const int row = rows.index[i];
    const SparseRow sparse(screen, rows, row);
    sparse.estimate_all(estimates);
    for (int center = 0; center < screen.centers.count; ++center) {
      if (estimates[center] - 2 * sparse.error(center) > costs[row]) continue;
      out[size] = {row, center, sparse.cost(center)};
      size += static_cast<int>(out[size].cost < costs[row]);
    }
  }
  return size;
}

// Writes each centre's cost, to about twelve digits, and exactly where it could be the least.
void sparse_costs(const ScreenView& screen, const Rows& rows, int row, double* costs) {
  const SparseRow sparse(screen, rows, row);
  sparse.estimate_all(costs);
  const int count = screen.centers.count;
  double upper = __builtin_inf();
  for (int center = 0; center < count; ++center)
    upper = lesser(costs[center] + sparse.error(center), upper);
  int close = 0;
  for (int center = 0; center < count; ++center)
    close += static_cast<int>(costs[center] - sparse.error(center) <= upper);
  for (int center = 0; center < count; ++center) {
    if (close > 1 && costs[center] - sparse.error(center) <= upper)
      costs[center] = sparse.exact(center);
    else if (!(costs[center] > sparse.error(center) * 0x1p30))
      costs[center] = sparse.cost(center);
  }
}

// Sparse sums have no anchors: they are measured from the origin.
void accumulate_sparse(const Geometry& geometry, const Rows& rows, const Term* terms,
                       const double* /*anchors*/, double* all_sums) {
  const auto* values = static_cast<const double*>(rows.values);
  for (int i = 0; i < rows.count; ++i) {
    const Span span = rows.spans[rows.index[i]];
    double* sums = all_sums + int64_t{terms[i].cluster} * (geometry.dims + kMoments);
    double squares = 0;
    for (int64_t entry = span.first; entry < span.first + span.size; ++entry) {
      const int j = rows.columns[entry];
      const double scaled =
          geometry.factors == nullptr ? values[entry] : values[entry] * geometry.factors[j];
      sums[j] += values[entry] * terms[i].weight;
      squares += scaled * scaled;
    }
    add_moments(sums + geometry.dims, terms[i].weight, squares);
  }
}

}  // namespace
}  // namespace nearmean::simd
