// Vectors of the integer form, rounded further to bytes.
//
// Word i of the bytes stands for words 2i and 2i + 1 of the integers. Products of bytes are summed
// in 16 bits, a stretch of words at a time. The limits here are what keeps those sums exact.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

#ifdef NEARMEAN_FAST_BYTES
namespace nearmean::simd {
namespace {

constexpr int kStretch = 16;

// In bytes. Rounding adds up to 4 to the length of a stretch.
struct ByteLimits {
  float value;
  float stretch_length;
};
constexpr ByteLimits kRowLimits{64, 150};
constexpr ByteLimits kCenterLimits{127, 208};
static_assert(2 * kRowLimits.value * (kCenterLimits.value + 128) <= INT16_MAX);
static_assert((kRowLimits.stretch_length + 4) * (kCenterLimits.stretch_length + 4) <= INT16_MAX);

constexpr uint32_t kByteOffsets = 0x80808080U;  // centres are stored 128 higher, without a sign

// For the vector in each lane, in steps of its integers.
struct ByteRounding {
  Floats unit;    // what 1 is worth in its bytes
  Floats length;  // at least its own
  Floats error;   // at least the length of what rounding has lost
};

// Words lie `stride` apart on both sides. Lanes that hold no vector give results without meaning.
NEARMEAN_OUTLINE ByteRounding round_to_bytes(const float* from, int64_t words, int64_t stride,
                                             ByteLimits limits, uint32_t offsets, float* to) {
  const auto word = [=](int64_t j) NEARMEAN_LAMBDA { return (Ints)load(from + j * stride); };
  Shorts highest{};
  Ints longest{};
  Words squares{};
  for (int64_t start = 0; start < words; start += 2 * kStretch) {
    Ints stretch{};
    const int64_t stop = lesser(start + 2 * kStretch, words);
#pragma GCC unroll 2
    for (int64_t j = start; j < stop; ++j) {
      const Ints pair = in_register(word(j));
      stretch = add_pair_products(stretch, pair, pair);
      highest = greater(highest, magnitude((Shorts)pair));
    }
    longest = greater(longest, stretch);
    squares += (Words)stretch;
  }
  const auto root = [](Ints sum) NEARMEAN_LAMBDA {
    return square_root(__builtin_convertvector(sum, Floats)) * (1 + 0x1p-20F) + 1;
  };
  const Ints peak = greater((Ints)highest & 0xFFFF, (Ints)highest >> 16);
  const Floats fit = lesser(limits.value / __builtin_convertvector(peak, Floats),
                            limits.stretch_length / root(longest));
  const Ints gain = __builtin_convertvector(lesser(fit * 32768, splat(32767.0F)), Ints);
  const Ints unit =
      __builtin_convertvector(32768 / __builtin_convertvector(gain, Floats) + 0.5F, Ints);

  using Halves = Vec<uint16_t>;
  const auto gains = (Shorts)((Words)gain * 0x10001U);
  const auto units = (Halves)((Words)unit * 0x10001U);
  Ints lost{};
  const auto rounded = [&](int64_t j) NEARMEAN_LAMBDA {
    const auto bytes = (Halves)scaled_down((Shorts)word(j), gains);
    const auto rest = (Ints)((Halves)word(j) - bytes * units);
    lost = add_pair_products(lost, rest, rest);
    return bytes;
  };
  const auto write = [&](Halves low, Halves high) NEARMEAN_LAMBDA {
    store(to, (Floats)((Words)((low & 0xFF) | high << 8) ^ offsets));
    to += stride;
  };
  for (int64_t j = 0; j + 1 < words; j += 2) write(rounded(j), rounded(j + 1));
  if (words % 2 != 0) write(rounded(words - 1), Halves{});
  return {__builtin_convertvector(unit, Floats), root((Ints)squares), root(lost)};
}

// A tile's centres are the first lanes of a vector.
ByteView round_centers(const ScreenView& screen, float* tiles, float* steps) {
  const int64_t words = screen.frame.slots - 1;
  ByteView view{tiles, steps};
  for (int first = 0; first < screen.centers.count; first += kTileItems) {
    const float* const tile = screen.tiles + first * (words + 1);
    const ByteRounding found = round_to_bytes(tile, words, kTileItems, kCenterLimits, kByteOffsets,
                                              tiles + first * byte_words(screen.frame));
    for (int i = 0; i < kTileItems; ++i) {
      steps[first + i] = tile[words * kTileItems + i] * found.unit[i];
      view.longest = greater(view.longest, found.length[i] / found.unit[i]);
      view.roughest = greater(view.roughest, found.error[i] / found.unit[i]);
    }
  }
  return view;
}

}  // namespace
}  // namespace nearmean::simd
#endif
