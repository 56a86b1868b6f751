// The kernels for sparse rows. Their work grows with a row's entries, not with the features.
#pragma once

#include <type_traits>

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

  // Writes the products of its values times `unit` with the columns of a table, in which line(j) is
  // that of feature j. Returns its squared length. Unless it is Fused, both have the same bits on
  // every target.
  template <bool Fused = false, typename Line>
  NEARMEAN_INLINE double multiply(Line line, int64_t stride, double* out, double unit = 1) const {
    constexpr int kStep = kMostVectors * NEARMEAN_BYTES / sizeof *line(0);
    double norm = 0;
    for (int64_t first = 0; first < stride; first += kStep) {
      norm = multiply_some<Fused>([=](int j) NEARMEAN_LAMBDA { return line(j) + first; },
                                  stride - first, out + first, unit);
    }
    return norm;
  }

  // Its product with one dense centre, and its squared length.
  NEARMEAN_INLINE double product_with(const double* center, double& norm) const {
    double products[2] = {};
    norm = for_each_entry([&](int j, double value, int chain) NEARMEAN_LAMBDA {
      products[chain] += center[j] * factor_of(j) * value;
    });
    return products[0] + products[1];
  }

  [[nodiscard]] NEARMEAN_INLINE bool has_negatives() const {
    Ints negative{};
    for (int i = 0; i < size_; i += kWidth) negative |= (Ints)(load_until(values_, i, size_) < 0);
    return lane_bits(negative) != 0;
  }

  // Adds its values, unscaled, to the sums. Returns its squared length.
  NEARMEAN_INLINE double add_to(double* __restrict sums, double weight) const {
    const double* value = values_;
    return for_each_entry([&](int j, double, int)
                              NEARMEAN_LAMBDA { sums[j] += *value++ * weight; });
  }

  // The dense rule, bit for bit: the features that are zero on both sides add nothing to its sums.
  [[nodiscard]] NEARMEAN_OUTLINE double exact_at(const Nonzeros center, int dims) const {
    const int body = dims / 8 * 8;
    double sums[8] = {};
    double tail[8] = {};
    for (int own = 0, other = 0;;) {
      const int next_own = own < size_ ? columns_[own] : dims;
      const int next_other = center.size == dims   ? other
                             : other < center.size ? center.columns[other]
                                                   : dims;
      const int j = lesser(next_own, next_other);
      if (j == dims) break;
      const double gap =
          (j == next_own ? values_[own++] : 0) - (j == next_other ? center.values[other++] : 0);
      (j < body ? sums : tail)[j % 8] += (gap * factor_of(j)) * (gap * factor_of(j));
    }
    double total =
        ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
    for (const double term : tail) total += term;
    return total;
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
  template <bool Fused, int Vectors = kMostVectors, typename Line>
  NEARMEAN_INLINE double multiply_some(Line line, int64_t left, double* out, double unit) const {
    using T = std::decay_t<decltype(*line(0))>;
    if constexpr (Vectors > 1) {
      if (left <= (Vectors - 1) * kLanesOf<T>)
        return multiply_some<Fused, Vectors - 1>(line, left, out, unit);
    }
    Vec<T> sums[2][Vectors] = {};
    const double norm = for_each_entry([&](int j, double value, int chain) NEARMEAN_LAMBDA {
      const T* const values = line(j);
      const Vec<T> factor = splat(static_cast<T>(value * unit));
      NEARMEAN_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Vec<T> part = load(values + v * kLanesOf<T>);
        Vec<T>& sum = sums[chain][v];
        sum = Fused ? multiply_add(part, factor, sum) : sum + part * factor;
      }
    });
    NEARMEAN_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      T totals[kLanesOf<T>];
      store(totals, sums[0][v] + sums[1][v]);
      NEARMEAN_UNROLL
      for (int i = 0; i < kLanesOf<T>; i += kWidth)
        store(out + v * kLanesOf<T> + i, load_doubles(totals + i));
    }
    return norm;
  }
};

// For `multiply`, from table[feature][stride].
template <typename T>
NEARMEAN_INLINE auto lines_of(const T* table, int64_t stride) {
  return [=](int j) NEARMEAN_LAMBDA { return table + j * stride; };
}

double sparse_cost(const Geometry& geometry, const Rows& rows, int row, const Nonzeros& center) {
  return SparseEntries(geometry, rows, row).exact_at(center, geometry.dims);
}

NEARMEAN_OUTLINE double sparse_products(const Geometry& geometry, const Rows& rows, int row,
                                        const double* table, int64_t stride, double* out) {
  return SparseEntries(geometry, rows, row).multiply(lines_of(table, stride), stride, out);
}

double rough_products(const Geometry& geometry, const Rows& rows, int row, double unit,
                      const float* table, int64_t stride, double* out) {
  return SparseEntries(geometry, rows, row).multiply(lines_of(table, stride), stride, out, unit);
}

// Writes a row's products with the centres, and returns its squared length.
NEARMEAN_OUTLINE double meet_centers(const ScreenView& screen, const Rows& rows, int row,
                                     double* out) {
  const double* const table = screen.sparse.columns;
  const int32_t* const places = screen.sparse.places;
  const int64_t stride = screen.sparse.stride;
  if (places == nullptr) return sparse_products(screen.geometry, rows, row, table, stride, out);
  return SparseEntries(screen.geometry, rows, row)
      .multiply([=](int j) NEARMEAN_LAMBDA { return table + places[j] * stride; }, stride, out);
}

// A bound on the error of an estimated cost, and of the exact sum that it stands for.
template <typename T, typename Size>
NEARMEAN_INLINE T estimate_error(T norms, Size entries, int dims) {
  return norms * ((4.0 * entries + (dims + 16.0)) * 0x1p-52) + 0x1p-1000;
}

// One sparse row against the centres, by norms and products in float64.
class SparseRow : SparseEntries {
 public:
  NEARMEAN_INLINE SparseRow(const ScreenView& screen, const Rows& rows, int row)
      : SparseEntries(screen.geometry, rows, row), screen_(screen), centers_(screen.sparse) {}

  // Also writes an estimate of every centre's cost, and some padding.
  NEARMEAN_INLINE SparseRow(const ScreenView& screen, const Rows& rows, int row, double* costs)
      : SparseRow(screen, rows, row) {
    norm_ = meet_centers(screen, rows, row, costs);
    for (int first = 0; first < centers_.stride; first += kWidth)
      store(costs + first, load(centers_.norms + first) + norm_ - 2 * load(costs + first));
  }

  [[nodiscard]] double error(int center) const {
    return estimate_error(norm_ + centers_.norms[center], size_, screen_.geometry.dims);
  }

  // The least upper bound on a cost, unless it leaves only one centre that could be nearest.
  [[nodiscard]] NEARMEAN_INLINE double tie_limit(const double* costs) const {
    Doubles upper = splat(__builtin_inf());
    const auto error_at = [&](int first) NEARMEAN_LAMBDA {
      return estimate_error(norm_ + load(centers_.norms + first), size_, screen_.geometry.dims);
    };
    const auto real = [&](int first) NEARMEAN_LAMBDA {
      return vector_of<double>([](int lane) NEARMEAN_LAMBDA { return 1.0 * lane; }) <
             screen_.centers.count - first;
    };
    for (int first = 0; first < centers_.stride; first += kWidth)
      upper = real(first) ? lesser(load(costs + first) + error_at(first), upper) : upper;
    upper = least_lane(upper);
    int halves = 0;
    for (int first = 0; first < centers_.stride; first += kWidth) {
      halves += __builtin_popcount(
          lane_bits((Ints)(real(first) & (load(costs + first) - error_at(first) <= upper))));
    }
    return halves > 2 ? upper[0] : -__builtin_inf();
  }

  // The cost to about twelve digits, with the same bits on every target.
  [[nodiscard]] NEARMEAN_INLINE double cost(int center, double estimate) const {
    return estimate > (norm_ + centers_.norms[center]) * 0x1p-10 ? estimate : exact(center);
  }
  // The same, for a row without estimates.
  [[nodiscard]] double cost(int center) {
    const double product =
        product_with(screen_.centers.values + int64_t{center} * screen_.geometry.dims, norm_);
    return cost(center, centers_.norms[center] + norm_ - 2 * product);
  }

  [[nodiscard]] double exact(int center) const {
    return exact_at(centers_.nonzeros[center], screen_.geometry.dims);
  }

 private:
  const ScreenView& screen_;
  const SparseCenters& centers_;
  double norm_ = 0;
};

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
  const double limit = sparse.tie_limit(costs);
  for (int center = 0; center < screen.centers.count; ++center) {
    if (costs[center] - sparse.error(center) <= limit)
      costs[center] = sparse.exact(center);
    else if (!(costs[center] > sparse.error(center) * 0x1p30))
      costs[center] = sparse.cost(center, costs[center]);
  }
}

// Sparse sums have no anchors: they are measured from the origin.
void accumulate_sparse(const Geometry& geometry, const Rows& rows, const Term* terms,
                       const double* /*anchors*/, double* all_sums) {
  for (int i = 0; i < rows.count; ++i) {
    double* sums = all_sums + int64_t{terms[i].cluster} * (geometry.dims + kMoments);
    const double squares =
        SparseEntries(geometry, rows, rows.index[i]).add_to(sums, terms[i].weight);
    add_moments(sums + geometry.dims, terms[i].weight, squares);
  }
}

}  // namespace
}  // namespace nearmean::simd
