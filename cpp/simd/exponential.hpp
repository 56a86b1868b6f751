// A vector exp that gives the same bits on every target.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

// For x <= 0, within a few ulps. Results too small to be normal numbers are 0.
// With x = n ln 2 + r and |r| <= ln 2 / 2, it is 2^n times a Taylor series in r.
template <typename T>
NEARMEAN_INLINE Vec<T> exponential(Vec<T> x) {
  constexpr bool kSingle = sizeof(T) == 4;
  constexpr T kLeast = kSingle ? -87 : kLeastExponent;
  constexpr T kWhole = kSingle ? 0x1.8p23 : 0x1.8p52;  // its last bit is worth 1
  const Vec<T> shifted = x * T(1.4426950408889634) + kWhole;
  const Vec<T> n = shifted - kWhole;
  const Vec<T> r = kSingle ? (x - n * T(0x1.62ep-1)) - n * T(3.1946184945309417e-05)
                           : (x - n * T(0x1.62e42fee00000p-1)) - n * T(1.9082149292705877e-10);
  const Vec<T> r2 = r * r;
  const Vec<T> r4 = r2 * r2;
  const auto pair = [=](double even, double odd)
                        NEARMEAN_LAMBDA { return T(1 / even) + r * T(1 / odd); };
  Vec<T> tail = pair(24, 120) + r2 * pair(720, 5040);
  if (!kSingle)
    tail += r4 * (pair(40320, 362880) + r2 * pair(3628800, 39916800) + r4 * T(1 / 479001600.0));
  const Vec<T> series = 1 + (r + r2 * pair(2, 6) + r4 * tail);
  Vec<T> result;
  if constexpr (kSingle)
    result = (Floats)((Words)series + ((Words)shifted << 23));
  else
    result = (Doubles)((Vec<uint64_t>)series + ((Vec<uint64_t>)shifted << 52));
  return x < kLeast ? Vec<T>{} : result;
}

}  // namespace
}  // namespace nearmean::simd
