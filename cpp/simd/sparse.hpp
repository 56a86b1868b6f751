// The kernels for sparse rows. Their work grows with a row's entries, not with the features.
#pragma once

#include "simd/sums.hpp"
#include "simd/tile.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

// The entries of one sparse row.
class SparseEntries {
 public:
  NEARMEAN_INLINE SparseEntries(const Geometry& geometry, const Rows& rows, int row)
      : factors_(geometry.factors),
        columns_(rows.columns + rows.spans[row].first),
        values_(static_cast<const double*>(rows.values) + rows.spans[row].first),
        size_(rows.spans[row].size) {}

  // Writes its products with the columns of table[feature][stride], and returns its squared length.
  // Both have the same bits on every target.
  NEARMEAN_INLINE double multiply(const double* table, int64_t stride, double* out) const {
    double norm = 0;
    for (int64_t first = 0; first < stride; first += int64_t{kMostVectors} * kWidth) {
      norm = multiply_some(table + first, stride, stride - first, out + first);
    }
    return norm;
  }

 protected:
  static constexpr int kWidth = kLanesOf<double>;

  [[nodiscard]] double factor_of(int j) const { return factors_ == nullptr ? 1 : factors_[j]; }

  // Calls add(feature, scaled value, chain), and returns the squared length. Two chains of sums
  // hide the latency of adding.
  template <typename Add>
  NEARMEAN_INLINE double for_each_entry(Add add) const {
    const auto visit_all = [&](auto scaled) NEARMEAN_LAMBDA {
      double squares[2] = {};
      const auto visit = [&](int i, int chain) NEARMEAN_LAMBDA {
        const double value = scaled(i);
        squares[chain] += value * value;
        add(columns_[i], value, chain);
      };
      int i = 0;
      for (; i + 1 < size_; i += 2) {
        visit(i, 0);
        visit(i + 1, 1);
      }
      if (i < size_) visit(i, 0);
      return squares[0] + squares[1];
    };
    if (factors_ == nullptr) return visit_all([&](int i) NEARMEAN_LAMBDA { return values_[i]; });
    return visit_all([&](int i) NEARMEAN_LAMBDA { return values_[i] * factors_[columns_[i]]; });
  }

  const double* const factors_;
  const int32_t* const columns_;
  const double* const values_;
  const int size_;

 private:
  static constexpr int kMostVectors = kWidth == 8 ? 8 : 6;

  // As many vectors as are left, in one pass.
  template <int Vectors = kMostVectors>
  NEARMEAN_INLINE double multiply_some(const double* table, int64_t stride, int64_t left,
                                       double* out) const {
    if constexpr (Vectors > 1) {
      if (left < Vectors * kWidth) return multiply_some<Vectors - 1>(table, stride, left, out);
    }
    Doubles sums[2][Vectors] = {};
    const double norm = for_each_entry([&](int j, double value, int chain) NEARMEAN_LAMBDA {
      NEARMEAN_UNROLL
      for (int v = 0; v < Vectors; ++v)
        sums[chain][v] += load(table + j * stride + v * kWidth) * value;
    });
    NEARMEAN_UNROLL
    for (int v = 0; v < Vectors; ++v) store(out + v * kWidth, sums[0][v] + sums[1][v]);
    return norm;
  }
};

NEARMEAN_OUTLINE double sparse_products(const Geometry& geometry, const Rows& rows, int row,
                                        const double* table, int64_t stride, double* out) {
  return SparseEntries(geometry, rows, row).multiply(table, stride, out);
}

// One sparse row against the centres, by norms and products in float64.
class SparseRow : SparseEntries {
 public:
  NEARMEAN_INLINE SparseRow(const ScreenView& screen, const Rows& rows, int row)
      : SparseEntries(screen.geometry, rows, row), screen_(screen), centers_(screen.sparse) {}

  // Also writes an estimate of every centre's cost, and some padding.
  NEARMEAN_INLINE SparseRow(const ScreenView& screen, const Rows& rows, int row, double* costs)
      : SparseRow(screen, rows, row) {
    norm_ = sparse_products(screen.geometry, rows, row, centers_.columns, centers_.stride, costs);
    for (int first = 0; first < centers_.stride; first += kWidth)
      store(costs + first, load(centers_.norms + first) + norm_ - 2 * load(costs + first));
  }

  // A bound on the error of an estimate, and of the exact sum that it stands for.
  template <typename T>
  [[nodiscard]] NEARMEAN_INLINE T error_at(T center_norm) const {
    return (norm_ + center_norm) * ((4.0 * size_ + screen_.geometry.dims + 16) * 0x1p-52) +
           0x1p-1000;
  }
  [[nodiscard]] double error(int center) const { return error_at(centers_.norms[center]); }

  struct Leader {
    int center;  // which has the least upper bound; the others are not ruled out unless it is clear
    double upper;
    double others;  // their least lower bound
    [[nodiscard]] bool clear() const { return upper < others; }
  };
  [[nodiscard]] NEARMEAN_INLINE Leader leader(const double* costs) const {
    const Doubles infinite = splat(__builtin_inf());
    Doubles centers = vector_of<double>([](int lane) NEARMEAN_LAMBDA { return 1.0 * lane; });
    Doubles leaders = centers;
    Doubles upper = infinite;
    Doubles lower = infinite;
    Doubles others = infinite;
    for (int first = 0; first < centers_.stride; first += kWidth, centers += kWidth) {
      const Doubles error = error_at(load(centers_.norms + first));
      const Doubles cost = centers < screen_.centers.count ? load(costs + first) : infinite;
      const Doubles low = greater(cost - error, Doubles{});  // NaN becomes 0
      const auto better = cost + error < upper;
      others = lesser(others, better ? lower : low);
      lower = better ? low : lower;
      upper = better ? cost + error : upper;
      leaders = better ? centers : leaders;
    }
    const Doubles least = least_lane(upper);
    const Doubles leader = least_lane(upper == least ? leaders : infinite);
    others = least_lane(leaders == leader ? others : lesser(others, lower));
    return {static_cast<int>(leader[0]), least[0], others[0]};
  }

  // The cost to about twelve digits, with the same bits on every target.
  [[nodiscard]] NEARMEAN_INLINE double cost(int center, double estimate) const {
    return estimate > (norm_ + centers_.norms[center]) * 0x1p-10 ? estimate : exact(center);
  }
  // The same, for a row without estimates.
  [[nodiscard]] double cost(int center) {
    const double* values = screen_.centers.values + int64_t{center} * screen_.geometry.dims;
    double products[2] = {};
    norm_ = for_each_entry([&](int j, double value, int chain) NEARMEAN_LAMBDA {
      products[chain] += values[j] * factor_of(j) * value;
    });
    return cost(center, centers_.norms[center] + norm_ - 2 * (products[0] + products[1]));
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
  [[nodiscard]] double square(double difference, int j) const {
    return (difference * factor_of(j)) * (difference * factor_of(j));
  }

  const ScreenView& screen_;
  const SparseCenters& centers_;
  double norm_ = 0;
};

// Bounds are kept for one group.
bool assign_sparse(const ScreenView& screen, const Rows& rows, const Assignment& out,
                   float* scratch) {
  auto* const costs = reinterpret_cast<double*>(scratch);
  const int count = screen.centers.count;
  for (int i = 0; i < rows.count; ++i) {
    const int row = rows.index[i];
    const SparseRow sparse(screen, rows, row, costs);
    const SparseRow::Leader leader = sparse.leader(costs);
    auto [label, upper, lower] = leader;
    if (!leader.clear()) {
      Nearest winner;
      lower = __builtin_inf();
      for (int center = 0; center < count; ++center) {
        const double least = costs[center] - sparse.error(center);
        if (least > upper)
          lower = lesser(lower, least);
        else
          winner.offer(sparse.exact(center), center);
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

int improvements_sparse(const ScreenView& screen, const Rows& rows, const Limits& limits,
                        Improvement* out, float* scratch) {
  auto* const estimates = reinterpret_cast<double*>(scratch);
  int size = 0;
  for (int i = 0; i < rows.count; ++i) {
    const int row = rows.index[i];
    const SparseRow sparse(screen, rows, row, estimates);
    for (int center = 0; center < screen.centers.count; ++center) {
      const double limit = limit_of(limits, row, center);
      if (estimates[center] - 2 * sparse.error(center) > limit) continue;
      out[size] = {row, center, sparse.cost(center, estimates[center])};
      size += static_cast<int>(out[size].cost < limit);
    }
  }
  return size;
}

// Writes each centre's cost, to about twelve digits, and exactly where it could be the least.
void sparse_costs(const ScreenView& screen, const Rows& rows, int row, double* costs) {
  const SparseRow sparse(screen, rows, row, costs);
  const SparseRow::Leader leader = sparse.leader(costs);
  for (int center = 0; center < screen.centers.count; ++center) {
    if (!leader.clear() && costs[center] - sparse.error(center) <= leader.upper)
      costs[center] = sparse.exact(center);
    else if (!(costs[center] > sparse.error(center) * 0x1p30))
      costs[center] = sparse.cost(center, costs[center]);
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
