// Labels sparse rows: by products in float32 where the screen has them, then in float64, and last
// by the exact rule.
#pragma once

#include "simd/sparse.hpp"

namespace nearmean::simd {
namespace {

void spread_singles(const Geometry& geometry, const void* const* centers, int64_t stride, int first,
                    int count, float* singles) {
  const int end = first + count;
  for (int64_t center = 0; center < stride; center += kLanes) {
    for (int j = first; j < end; j += kLanes) {
      const auto halves = [=](const double* values, int half) NEARMEAN_LAMBDA {
        const int start = j + half * kLanesOf<double>;
        return j + kLanes <= end ? load(values + start) : load_until(values, start, end);
      };
      Doubles factors[2] = {splat(1.0), splat(1.0)};
      for (int half = 0; half < 2 && geometry.factors != nullptr; ++half)
        factors[half] = halves(geometry.factors, half);
      Floats block[kLanes];
      NEARMEAN_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        const auto* values = static_cast<const double*>(centers[center + i]);
        __builtin_prefetch(values + j + count);
        block[i] = narrow(halves(values, 0) * factors[0], halves(values, 1) * factors[1]);
      }
      transpose(block);
      NEARMEAN_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        if (j + i < end) store(singles + (j + i) * stride + center, block[i]);
      }
    }
  }
}

// What the error of a row's estimates depends on: for one row, or for rows in lanes.
template <typename T>
struct RowDoubt {
  T norm;
  T entries;
  // Rounding to float32 moves a cost by at most these shares of the product and of the two norms.
  T of_product;
  T of_norms;

  // Infinite or NaN if the product has overflowed, and so the estimate then bounds nothing.
  [[nodiscard]] NEARMEAN_INLINE T error(const ScreenView& screen, T norms, T product) const {
    const T error = estimate_error(norms, entries, screen.geometry.dims);
    if (screen.sparse.singles == nullptr) return error;
    return error + (of_product * product + (of_norms * norms + 0x1p-99));  // the last is underflow
  }
};

// Writes a row's products with the centres. A sum of m terms is off by 2^-24 m times the sum of
// their magnitudes, which is the product itself if none is negative, and else at most half the
// norms.
NEARMEAN_OUTLINE RowDoubt<double> estimate_products(const ScreenView& screen, const Rows& rows,
                                                    int row, double* out) {
  const SparseCenters& centers = screen.sparse;
  const double entries = rows.spans[row].size;
  if (centers.singles == nullptr) return {meet_centers(screen, rows, row, out), entries, 0, 0};
  const SparseEntries sparse(screen.geometry, rows, row);
  const double norm =
      sparse.multiply<true>(lines_of(centers.singles, centers.stride), centers.stride, out);
  const double share = (entries + 4) * 0x1p-23;
  if (share < 0.5 && centers.unsigned_values && !sparse.has_negatives())
    return {norm, entries, 2 * share, 0x1p-80};
  return {norm, entries, 0, share};
}

// For rows in lanes, the centre with the least upper bound. The others are ruled out only if their
// least lower bound is above it.
struct Leaders {
  Doubles centers{};
  Doubles upper = splat(__builtin_inf());
  Doubles others = upper;

  // The last row fills the lanes that are left over.
  NEARMEAN_INLINE Leaders(const ScreenView& screen, const Rows& rows, const int32_t* index,
                          int count, double* products) {
    constexpr int kWidth = kLanesOf<double>;
    const int64_t stride = screen.sparse.stride;
    RowDoubt<double> each[kWidth];
    for (int lane = 0; lane < count; ++lane)
      each[lane] = estimate_products(screen, rows, index[lane], products + lane * stride);
    const auto lanes = [&](double RowDoubt<double>::* part) NEARMEAN_LAMBDA {
      return vector_of<double>([&](int lane)
                                   NEARMEAN_LAMBDA { return each[lesser(lane, count - 1)].*part; });
    };
    using One = RowDoubt<double>;
    const RowDoubt<Doubles> doubt{lanes(&One::norm), lanes(&One::entries), lanes(&One::of_product),
                                  lanes(&One::of_norms)};
    Doubles lower = upper;
    for (int first = 0; first < screen.centers.count; first += kWidth) {
      Floats block[kWidth];
      NEARMEAN_UNROLL
      for (int lane = 0; lane < kWidth; ++lane)
        block[lane] = (Floats)load(products + lesser(lane, count - 1) * stride + first);
      transpose<double>(block);
      NEARMEAN_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if (first + i == screen.centers.count) break;
        const Doubles norms = doubt.norm + screen.sparse.norms[first + i];
        const Doubles cost = norms - 2 * (Doubles)block[i];
        const Doubles error = doubt.error(screen, norms, (Doubles)block[i]);
        const Doubles low = greater(cost - error, Doubles{});  // NaN becomes 0
        const auto better = cost + error < upper;
        others = lesser(others, better ? lower : low);
        lower = better ? low : lower;
        upper = better ? cost + error : upper;
        centers = better ? splat(1.0 * (first + i)) : centers;
      }
    }
  }
};

// Scores again the centres that could be nearest. Its `cost` is an upper bound, and its `second` a
// lower one.
NEARMEAN_OUTLINE Nearest settle_sparse(const ScreenView& screen, const Rows& rows, int row,
                                       double upper, double* floors) {
  const SparseEntries sparse(screen.geometry, rows, row);
  const int dims = screen.geometry.dims;
  RowDoubt<double> doubt = estimate_products(screen, rows, row, floors);
  for (int center = 0; center < screen.centers.count; ++center) {
    const double norms = doubt.norm + screen.sparse.norms[center];
    const double first_error = doubt.error(screen, norms, floors[center]);
    const double error = estimate_error(norms, doubt.entries, dims);
    floors[center] = norms - 2 * floors[center] - first_error;
    if (floors[center] > upper || first_error <= 2 * error) continue;
    const double cost =
        norms - 2 * sparse.product_with(screen.centers.values + int64_t{center} * dims, doubt.norm);
    floors[center] = cost - error;
    upper = lesser(cost + error, upper);
  }
  int rivals = 0;
  for (int center = 0; center < screen.centers.count; ++center)
    rivals += floors[center] > upper ? 0 : 1;
  Nearest winner;
  for (int center = 0; center < screen.centers.count; ++center) {
    if (floors[center] > upper)
      winner.second = lesser(winner.second, floors[center]);
    else if (rivals == 1 && upper < __builtin_inf())  // an exact cost reads every feature
      winner.offer(upper, center);
    else
      winner.offer(sparse.exact_at(screen.sparse.nonzeros[center], dims), center);
  }
  return winner;
}

// Bounds are kept for one group.
bool assign_sparse(const ScreenView& screen, const Rows& rows, const Assignment& out,
                   float* scratch) {
  auto* const costs = reinterpret_cast<double*>(scratch);
  for (int first = 0; first < rows.count; first += kLanesOf<double>) {
    const int count = lesser(kLanesOf<double>, rows.count - first);
    const Leaders leaders(screen, rows, rows.index + first, count, costs);
    for (int lane = 0; lane < count; ++lane) {
      const int row = rows.index[first + lane];
      Nearest found{leaders.upper[lane], leaders.others[lane],
                    static_cast<int>(leaders.centers[lane])};
      if (!(found.cost < found.second)) found = settle_sparse(screen, rows, row, found.cost, costs);
      if (found.center < 0) return false;
      out.labels[row] = found.center;
      if (out.upper == nullptr) continue;
      out.upper[row] = exact_radius(screen.frame, found.cost, true);
      out.lower[row] = exact_radius(screen.frame, found.second, false);
    }
  }
  return true;
}

}  // namespace
}  // namespace nearmean::simd
