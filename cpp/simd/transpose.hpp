// Square blocks of numbers turned from rows into lanes, with shuffles that every target has.
#pragma once

#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

// The even or odd elements of a, then of b. The first two stages of a transposition do this to
// floats within each 128 bits; later ones do it to the 128-bit pieces themselves. For doubles, one
// stage stands for the first two.
constexpr int kDoublesStage = -1;
template <typename V>
constexpr int first_stage() {
  return sizeof(V{}[0]) == 4 ? 0 : kDoublesStage;
}
constexpr int next_stage(int stage) { return stage == kDoublesStage ? 2 : stage + 1; }
constexpr bool has_stage(int stage) { return stage < 0 || 1 << stage < kLanes; }
constexpr int unzip_source(int stage, int odd, int lane) {
  if (stage == kDoublesStage)
    return lane / 4 * 4 + odd * 2 + lane % 2 + (lane % 4 < 2 ? 0 : kLanes);
  if (stage < 2) return lane / 4 * 4 + lane % 2 * 2 + odd + (lane % 4 < 2 ? 0 : kLanes);
  return (lane / 4 * 2 + odd) * 4 + lane % 4;
}

// The given elements of a and b, counted as one.
template <int... Source>
NEARMEAN_INLINE Floats shuffle(Floats a, Floats b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Source...);
#else
  return __builtin_shuffle(a, b, Ints{Source...});
#endif
}

template <int Stage, int Odd, int... Lane>
NEARMEAN_INLINE Floats unzip(Floats a, Floats b) {
  if constexpr (sizeof...(Lane) < kLanes)
    return unzip<Stage, Odd, Lane..., sizeof...(Lane)>(a, b);
  else
    return shuffle<unzip_source(Stage, Odd, Lane)...>(a, b);
}

// Values First, First + Step and so on of the vectors, counted as one. Each takes Size lanes.
template <int Step, int First, int Size, int... Lane>
NEARMEAN_INLINE Floats every_nth(const Floats (&block)[4]) {
  if constexpr (sizeof...(Lane) < kLanes) {
    return every_nth<Step, First, Size, Lane..., sizeof...(Lane)>(block);
  } else {
    const auto from = [&](int i) NEARMEAN_LAMBDA {
      return shuffle<((First + Lane / Size * Step) * Size + Lane % Size) % (2 * kLanes)...>(
          block[i], block[i + 1]);
    };
    return shuffle<((First + Lane / Size * Step) * Size < 2 * kLanes ? Lane : kLanes + Lane)...>(
        from(0), from(2));
  }
}

// fields[f][lane] is rows[lane * width + f], for rows of up to four values.
template <int Width = 4, typename T>
NEARMEAN_INLINE void transpose_adjacent(const T* rows, int64_t width, Vec<T> (&fields)[4]) {
  if constexpr (Width > 1) {
    if (width < Width) return transpose_adjacent<Width - 1>(rows, width, fields);
  }
  constexpr int kSize = sizeof(T) / 4;
  Floats block[4] = {};
  NEARMEAN_UNROLL
  for (int i = 0; i < Width; ++i) block[i] = (Floats)load(rows + i * kLanesOf<T>);
  fields[0] = (Vec<T>)every_nth<Width, 0, kSize>(block);
  fields[1] = Width > 1 ? (Vec<T>)every_nth<Width, 1, kSize>(block) : Vec<T>{};
  fields[2] = Width > 2 ? (Vec<T>)every_nth<Width, 2, kSize>(block) : Vec<T>{};
  fields[3] = Width > 3 ? (Vec<T>)every_nth<Width, 3, kSize>(block) : Vec<T>{};
}

NEARMEAN_INLINE bool are_adjacent(const int32_t* index) {
  return lane_bits(load(index) - lane_numbers() != index[0]) == 0;
}

template <typename T = float, int Stage = first_stage<Vec<T>>()>
NEARMEAN_INLINE void transpose(Floats* block) {
  constexpr int kSize = kLanesOf<T>;
  if constexpr (has_stage(Stage)) {
    Floats next[kSize];
    NEARMEAN_UNROLL
    for (int i = 0; i < kSize / 2; ++i) {
      next[i] = unzip<Stage, 0>(block[2 * i], block[2 * i + 1]);
      next[i + kSize / 2] = unzip<Stage, 1>(block[2 * i], block[2 * i + 1]);
    }
    NEARMEAN_UNROLL
    for (int i = 0; i < kSize; ++i) block[i] = next[i];
    transpose<T, next_stage(Stage)>(block);
  }
}

// The least of the lanes, in every lane.
template <typename V, int Stage = first_stage<V>()>
NEARMEAN_INLINE V least_lane(V values) {
  if constexpr (has_stage(Stage)) {
    const auto bits = (Floats)values;
    return least_lane<V, next_stage(Stage)>(
        lesser((V)unzip<Stage, 0>(bits, bits), (V)unzip<Stage, 1>(bits, bits)));
  } else {
    return values;
  }
}

// fields[f][lane] is address(lane)[f].
template <typename Address>
NEARMEAN_INLINE void transpose_quads(Address address, Floats (&fields)[4]) {
  Floats quads[4];
  NEARMEAN_UNROLL
  for (int i = 0; i < 4; ++i)
    quads[i] = load_quads([=](int lane) NEARMEAN_LAMBDA { return address(lane + i); });
  const Floats even[2] = {unzip<0, 0>(quads[0], quads[1]), unzip<0, 0>(quads[2], quads[3])};
  const Floats odd[2] = {unzip<0, 1>(quads[0], quads[1]), unzip<0, 1>(quads[2], quads[3])};
  fields[0] = unzip<1, 0>(even[0], even[1]);
  fields[1] = unzip<1, 0>(odd[0], odd[1]);
  fields[2] = unzip<1, 1>(even[0], even[1]);
  fields[3] = unzip<1, 1>(odd[0], odd[1]);
}

// Lane i of the result is the elements of block[i], combined. Overwrites the block.
template <typename V, int Stage = first_stage<V>(), int Size = sizeof(V) / sizeof(V{}[0]),
          typename Combine>
NEARMEAN_INLINE V reduce_each(V* block, Combine combine) {
  if constexpr (Size > 1) {
    NEARMEAN_UNROLL
    for (int i = 0; i < Size / 2; ++i) {
      const auto a = (Floats)block[2 * i];
      const auto b = (Floats)block[2 * i + 1];
      block[i] = combine((V)unzip<Stage, 0>(a, b), (V)unzip<Stage, 1>(a, b));
    }
    return reduce_each<V, next_stage(Stage), Size / 2>(block, combine);
  } else {
    return block[0];
  }
}

// Lane i of the result is the sum of block[i], which may wrap on the way.
NEARMEAN_INLINE Ints sum_each(const Ints* block) {
  Floats parts[kLanes];
  NEARMEAN_UNROLL
  for (int i = 0; i < kLanes; ++i) parts[i] = (Floats)in_register(block[i]);
  return (Ints)reduce_each(
      parts, [](Floats a, Floats b) NEARMEAN_LAMBDA { return (Floats)((Words)a + (Words)b); });
}

}  // namespace
}  // namespace nearmean::simd
