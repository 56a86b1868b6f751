// Square blocks of floats turned from rows into lanes, with shuffles that every target has.
#pragma once

#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

// The even or odd elements of a, then of b. The first two stages of a transposition do this to
// floats within each 128 bits; later ones do it to the 128-bit pieces themselves.
constexpr int unzip_source(int stage, int odd, int lane) {
  if (stage < 2) return lane / 4 * 4 + lane % 2 * 2 + odd + (lane % 4 < 2 ? 0 : kLanes);
  return (lane / 4 * 2 + odd) * 4 + lane % 4;
}

template <int Stage, int Odd, int... Lane>
NEARMEAN_INLINE Floats unzip(Floats a, Floats b) {
  if constexpr (sizeof...(Lane) < kLanes) {
    return unzip<Stage, Odd, Lane..., sizeof...(Lane)>(a, b);
  } else {
#ifdef __clang__
    return __builtin_shufflevector(a, b, unzip_source(Stage, Odd, Lane)...);
#else
    return __builtin_shuffle(a, b, Ints{unzip_source(Stage, Odd, Lane)...});
#endif
  }
}

template <int Stage = 0>
NEARMEAN_INLINE void transpose(Floats* block) {
  if constexpr (1 << Stage < kLanes) {
    Floats next[kLanes];
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = unzip<Stage, 0>(block[2 * i], block[2 * i + 1]);
      next[i + kLanes / 2] = unzip<Stage, 1>(block[2 * i], block[2 * i + 1]);
    }
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes; ++i) block[i] = next[i];
    transpose<Stage + 1>(block);
  }
}

// Lane i of the result is the least element of block[i]. Overwrites the block.
template <int Stage = 0>
NEARMEAN_INLINE Floats least_of_each(Floats* block) {
  if constexpr (1 << Stage < kLanes) {
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes >> (Stage + 1); ++i) {
      block[i] = lesser(unzip<Stage, 0>(block[2 * i], block[2 * i + 1]),
                        unzip<Stage, 1>(block[2 * i], block[2 * i + 1]));
    }
    return least_of_each<Stage + 1>(block);
  } else {
    return block[0];
  }
}

}  // namespace
}  // namespace nearmean::simd
