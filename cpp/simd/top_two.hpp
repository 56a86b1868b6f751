// The least and second least of many costs, for each lane.
#pragma once

#include <type_traits>

#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

// Costs that cannot be negative are ordered as their bits are, and more units compare integers.
template <Form F>
using Ordered = std::conditional_t<(is_product(F) || kLanes < 8), Floats, Ints>;

template <Form F>
NEARMEAN_INLINE Floats cheaper(Floats a, Floats b) {
  return (Floats)lesser((Ordered<F>)a, (Ordered<F>)b);
}

struct Ranking {
  Floats best = splat(kInfinity);
  Floats second = splat(kInfinity);
  Ints position = {};

  // Takes in the best two of some other centres, for one lane. A branch could not be foreseen.
  NEARMEAN_INLINE void merge(int lane, int at, float cost, float next = kInfinity) {
    const float before = best[lane];
    position[lane] += static_cast<int>(cost < before) * (at - position[lane]);
    second[lane] = lesser(lesser(second[lane], next), greater(before, cost));
    best[lane] = lesser(before, cost);
  }
};

template <Form F>
struct TopTwo : Ranking {
  NEARMEAN_INLINE void offer(Floats cost, int at) {
    position = (Ordered<F>)cost < (Ordered<F>)best ? splat(at) : position;
    second = cheaper<F>(second, (Floats)greater((Ordered<F>)best, (Ordered<F>)cost));
    best = cheaper<F>(best, cost);
  }
};

// Reads the costs as a grid. Any cost but the least is in another line or another column than it,
// so the minima of lines and columns give both, in half the operations of a running pair.
constexpr int kGridColumns = 4;
template <Form F>
NEARMEAN_INLINE Ranking find_top_two(const float* costs, int count) {
  TopTwo<F> lines;
  Floats columns[kGridColumns];
  NEARMEAN_UNROLL
  for (Floats& column : columns) column = splat(kInfinity);
  for (int first = 0; first < count; first += kGridColumns, costs += kGridColumns * kPanel) {
    Floats line[kGridColumns];
    NEARMEAN_UNROLL
    for (int i = 0; i < kGridColumns; ++i) {
      line[i] = load(costs + i * kPanel);
      columns[i] = cheaper<F>(columns[i], line[i]);
    }
    lines.offer(cheaper<F>(cheaper<F>(line[0], line[1]), cheaper<F>(line[2], line[3])), first);
  }
  TopTwo<F> across;
  NEARMEAN_UNROLL
  for (int i = 0; i < kGridColumns; ++i) across.offer(columns[i], i);
  return {lines.best, lesser(lines.second, across.second), lines.position + across.position};
}

}  // namespace
}  // namespace nearmean::simd
