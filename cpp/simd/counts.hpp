// How often each value occurs in the bytes of some words.
#pragma once

#include "simd/kernels.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

void count_bytes(uint32_t* words, int count, int values, uint32_t* found) {
  store(words + count, splat(~0U));
  for (int first = 0; first < values; first += kLanes) {
    Ints tallies[kLanes] = {};
    for (int i = 0; i < count; i += kLanes) {
      const Bytes bytes = (Bytes)load(words + i) - static_cast<uint8_t>(first);
      NEARMEAN_UNROLL
      for (int value = 0; value < kLanes; ++value)
        tallies[value] =
            (Ints)((Vec<int8_t>)tallies[value] - (bytes == static_cast<uint8_t>(value)));
    }
    store(found + first, (Words)sum_each(tallies));
  }
}

}  // namespace
}  // namespace nearmean::simd
