// The extent and moments of a column's values, in an order that ignores the vector width.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

ColumnSums column_sums(const double* values, const double* weights, int count, double origin,
                       double unit) {
  constexpr int kWidth = kLanesOf<double>;
  ColumnSums total = kNoColumnSums;
  for (int chain = 0; chain < kColumnChains; chain += kWidth) {
    Doubles present = {};
    Doubles missing = {};
    Doubles first = {};
    Doubles second = {};
    Doubles least = splat(total.least);
    Doubles greatest = splat(total.greatest);
    for (int i = chain; i < count; i += kColumnChains) {
      const Doubles value = load(values + i);
      const Doubles weight = load(weights + i);
      const auto known = value == value;  // NOLINT(misc-redundant-expression): not NaN
      const auto counted = known & (weight > 0);
      const Doubles offset = counted ? (value - origin) * unit : Doubles{};
      present += known ? weight : Doubles{};
      missing += known ? Doubles{} : weight;
      first += weight * offset;
      second += weight * offset * offset;
      least = lesser(counted ? value : splat(__builtin_inf()), least);
      greatest = greater(counted ? value : splat(-__builtin_inf()), greatest);
    }
    for (int lane = 0; lane < kWidth; ++lane) {
      total = merged(total, {present[lane], missing[lane], least[lane], greatest[lane], first[lane],
                             second[lane]});
    }
  }
  return total;
}

}  // namespace
}  // namespace nearmean::simd
