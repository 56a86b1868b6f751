// Weighted sums of a kernel function between one row and many, the same on every target.
#pragma once

#include "simd/exponential.hpp"
#include "simd/kernels.hpp"

namespace nearmean::simd {
namespace {

constexpr int kSupportVectors = kSupportPanel / kLanesOf<double>;

// The kernel between the row and one panel. `least` follows the smallest distance.
template <Similarity S>
NEARMEAN_INLINE void similarities(const SupportView& support, int64_t first, const double* row,
                                  double shift, Doubles (&values)[kSupportVectors],
                                  Doubles& least) {
  const double* panel = support.panels + first * support.dims;
  NEARMEAN_UNROLL
  for (Doubles& value : values) value = Doubles{};
  for (int j = 0; j < support.dims; ++j, panel += kSupportPanel) {
    NEARMEAN_UNROLL
    for (int v = 0; v < kSupportVectors; ++v) {
      const Doubles other = load(panel + v * kLanesOf<double>);
      if constexpr (S == Similarity::rbf)
        values[v] += (other - row[j]) * (other - row[j]);
      else if constexpr (S == Similarity::laplacian)
        values[v] += magnitude(other - row[j]);
      else
        values[v] += other * row[j];
    }
  }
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
      for (int row = 0; row < count; ++row) {
        Doubles values[kSupportVectors];
        similarities<S>(support, first, rows + int64_t{row} * support.dims, shift, values,
                        least[row]);
        NEARMEAN_UNROLL
        for (int v = 0; v < kSupportVectors; ++v) {
          double* const total = totals[row] + v * kWidth;
          store(total, load(total) + values[v] * load(support.weights + first + v * kWidth));
        }
      }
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
void list_similarities_as(const SupportView support, const double* row, double* out) {
  Doubles least{};
  for (int64_t first = 0; first < support.starts[support.groups]; first += kSupportPanel) {
    Doubles values[kSupportVectors];
    similarities<S>(support, first, row, 0, values, least);
    __builtin_memcpy(out + first, values, sizeof values);
  }
}

[[maybe_unused]] void list_similarities(const SupportView& support, const double* row,
                                        double* out) {
  const auto kernel = support.kind == Similarity::rbf ? list_similarities_as<Similarity::rbf>
                      : support.kind == Similarity::laplacian
                          ? list_similarities_as<Similarity::laplacian>
                          : list_similarities_as<Similarity::polynomial>;
  kernel(support, row, out);
}

}  // namespace
}  // namespace nearmean::simd
