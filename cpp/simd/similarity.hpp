// Weighted sums of a kernel function between one row and many, the same on every target.
#pragma once

#include "simd/exponential.hpp"
#include "simd/kernels.hpp"

namespace nearmean::simd {
namespace {

constexpr int kSupportVectors = kSupportPanel / kLanesOf<double>;
constexpr int kTileRows = 8 / kSupportVectors;  // whose sums fit in registers

// The distances or products between some rows and one panel.
template <Similarity S, int Rows>
NEARMEAN_INLINE void compare(const SupportView& support, int64_t first, const double* rows,
                             Doubles (*out)[kSupportVectors]) {
  const double* panel = support.panels + first * support.dims;
  Doubles values[Rows][kSupportVectors] = {};
  for (int j = 0; j < support.dims; ++j, panel += kSupportPanel) {
    NEARMEAN_UNROLL
    for (int v = 0; v < kSupportVectors; ++v) {
      const Doubles other = load(panel + v * kLanesOf<double>);
      NEARMEAN_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const double own = rows[int64_t{row} * support.dims + j];
        if constexpr (S == Similarity::rbf)
          values[row][v] += (other - own) * (other - own);
        else if constexpr (S == Similarity::laplacian)
          values[row][v] += magnitude(other - own);
        else
          values[row][v] += other * own;
      }
    }
  }
  NEARMEAN_UNROLL
  for (int i = 0; i < Rows * kSupportVectors; ++i)
    out[i / kSupportVectors][i % kSupportVectors] =
        values[i / kSupportVectors][i % kSupportVectors];
}

// Turns one row's into values of the kernel. `least` follows the smallest distance.
template <Similarity S>
NEARMEAN_INLINE void to_similarities(const SupportView& support, double shift,
                                     Doubles (&values)[kSupportVectors], Doubles& least) {
  if constexpr (S == Similarity::polynomial) {
    NEARMEAN_UNROLL
    for (Doubles& value : values) {
      const Doubles base = value * support.gamma + support.constant;
      value = base;
      for (int power = 1; power < support.degree; ++power) value *= base;
    }
  } else {
    Doubles nearest = values[0];
    NEARMEAN_UNROLL
    for (const Doubles& value : values) nearest = lesser(nearest, value);
    least = lesser(least, nearest);
    const bool vanishes =
        lane_bits((Ints)((shift - nearest) * support.gamma >= kLeastExponent)) == 0;
    NEARMEAN_UNROLL
    for (Doubles& value : values) {
      value = vanishes ? Doubles{} : exponential<double>((shift - value) * support.gamma);
    }
  }
}

// Calls use(row, values) with the kernel between each row and one panel.
template <Similarity S, typename Use>
NEARMEAN_INLINE void meet_panel(const SupportView& support, int64_t first, const double* rows,
                                int count, double shift, Doubles* least, Use use) {
  const int tiled = kTileRows > 1 && support.dims >= 8 ? count / kTileRows * kTileRows : 0;
  Doubles compared[kSupportRows][kSupportVectors];
  for (int row = 0; row < tiled; row += kTileRows)
    compare<S, kTileRows>(support, first, rows + int64_t{row} * support.dims, compared + row);
  for (int row = 0; row < count; ++row) {
    Doubles values[kSupportVectors];
    if (row < tiled) {
      NEARMEAN_UNROLL
      for (int v = 0; v < kSupportVectors; ++v) values[v] = compared[row][v];
    } else {
      compare<S, 1>(support, first, rows + int64_t{row} * support.dims, &values);
    }
    to_similarities<S>(support, shift, values, least[row]);
    use(row, values);
  }
}

template <Similarity S>
void sum_similarities_as(const SupportView support, const double* rows, int count, double shift,
                         double* sums, double* least_distances) {
  constexpr int kWidth = kLanesOf<double>;
  Doubles least[kSupportRows];
  for (int row = 0; row < count; ++row) least[row] = splat(__builtin_inf());
  for (int group = 0; group < support.groups; ++group) {
    double totals[kSupportRows][kSupportPanel];
    for (int i = 0; i < count * kSupportVectors; ++i)
      store(totals[i / kSupportVectors] + i % kSupportVectors * kWidth, Doubles{});
    for (int64_t first = support.starts[group]; first < support.starts[group + 1];
         first += kSupportPanel) {
      meet_panel<S>(support, first, rows, count, shift, least,
                    [&](int row, const Doubles* values) NEARMEAN_LAMBDA {
                      NEARMEAN_UNROLL
                      for (int v = 0; v < kSupportVectors; ++v) {
                        double* const total = totals[row] + v * kWidth;
                        store(total,
                              load(total) + values[v] * load(support.weights + first + v * kWidth));
                      }
                    });
    }
    for (int row = 0; row < count; ++row) {
      double* const lanes = totals[row];
      NEARMEAN_UNROLL
      for (int half = kSupportPanel / 2; half > 0; half /= 2) {
        NEARMEAN_UNROLL
        for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
      }
      sums[row * support.groups + group] = lanes[0];
    }
  }
  for (int row = 0; row < count; ++row) {
    least_distances[row] = least[row][0];
    for (int lane = 1; lane < kWidth; ++lane)
      least_distances[row] = lesser(least_distances[row], least[row][lane]);
  }
}

void sum_similarities(const SupportView& support, const double* rows, int count, double shift,
                      double* sums, double* least) {
  const auto kernel = support.kind == Similarity::rbf ? sum_similarities_as<Similarity::rbf>
                      : support.kind == Similarity::laplacian
                          ? sum_similarities_as<Similarity::laplacian>
                          : sum_similarities_as<Similarity::polynomial>;
  kernel(support, rows, count, shift, sums, least);
}

template <Similarity S>
void list_similarities_as(const SupportView support, int64_t first, const double* rows, int count,
                          double* out) {
  Doubles least[kSupportRows];
  for (int row = 0; row < count; ++row) least[row] = Doubles{};
  meet_panel<S>(support, first, rows, count, 0, least,
                [&](int64_t row, const Doubles* values) NEARMEAN_LAMBDA {
                  __builtin_memcpy(out + row * kSupportPanel, values,
                                   kSupportPanel * sizeof(double));
                });
}

[[maybe_unused]] void list_similarities(const SupportView& support, int64_t first,
                                        const double* rows, int count, double* out) {
  const auto kernel = support.kind == Similarity::rbf ? list_similarities_as<Similarity::rbf>
                      : support.kind == Similarity::laplacian
                          ? list_similarities_as<Similarity::laplacian>
                          : list_similarities_as<Similarity::polynomial>;
  kernel(support, first, rows, count, out);
}

}  // namespace
}  // namespace nearmean::simd
