// The register tile behind every screen and distance matrix, and the error of its results.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

// Items by pointer, or interleaved as in ScreenView::tiles.
template <typename T>
struct ListedItems {
  const T* const* items;
  NEARMEAN_INLINE const T* at(int item, int64_t j) const { return items[item] + j; }
};
struct InterleavedItems {
  const float* tile;
  NEARMEAN_INLINE const float* at(int item, int64_t j) const { return tile + j * kTileItems + item; }
};

// Each byte of the result counts set bits (Bits is 1) or equal fields of a and b.
template <int Bits>
NEARMEAN_INLINE Words tally(Words counts, Words a, Words b) {
  if constexpr (Bits == 1) {
    Words x = a ^ b;
    x -= x >> 1 & 0x55555555U;
    x = (x & 0x33333333U) + (x >> 2 & 0x33333333U);
    return counts + ((x + (x >> 4)) & 0x0F0F0F0FU);
  } else if constexpr (Bits == 8) {
    return (Words)((Vec<int8_t>)counts - (Vec<int8_t>)((Vec<int8_t>)a == (Vec<int8_t>)b));
  } else if constexpr (Bits == 16) {
    return (Words)((Vec<int16_t>)counts - ((Vec<int16_t>)a == (Vec<int16_t>)b));
  } else {
    return counts - (Words)(a == b);
  }
}

template <int Bits, int Vectors, int Items, typename Source>
NEARMEAN_INLINE void add_run(const float* panel, Source items, int64_t first, int64_t last,
                             float weight, Floats (&costs)[Items][Vectors]) {
  constexpr int kWordsPerByte = 31;  // more could overflow a byte of the tally
  for (int64_t start = first; start < last; start += kWordsPerByte) {
    const int64_t stop = lesser(start + kWordsPerByte, last);
    Words counts[Items][Vectors] = {};
    for (int64_t j = start; j < stop; ++j) {
      NEARMEAN_UNROLL
      for (int b = 0; b < Items; ++b) {
        uint32_t word = 0;
        __builtin_memcpy(&word, items.at(b, j), sizeof word);
        NEARMEAN_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const auto lanes = (Words)load(panel + (j * Vectors + v) * kLanes);
          counts[b][v] = tally<Bits>(counts[b][v], lanes, splat(word));
        }
      }
    }
    const int fields = static_cast<int>(stop - start) * (32 / Bits);
    for (int b = 0; b < Items; ++b) {
      for (int v = 0; v < Vectors; ++v) {
        const Words pairs = (counts[b][v] & 0x00FF00FFU) + (counts[b][v] >> 8 & 0x00FF00FFU);
        const auto total = (Ints)((pairs & 0xFFFFU) + (pairs >> 16));
        const Floats mismatches = __builtin_convertvector(Bits == 1 ? total : fields - total, Floats);
        costs[b][v] = multiply_add(mismatches, splat(weight), costs[b][v]);
      }
    }
  }
}

template <int Vectors, int Items, typename Source>
NEARMEAN_OUTLINE void mismatch_tile(const Geometry& geometry, double cost_unit, const float* panel,
                                    Source items, Floats (&costs)[Items][Vectors]) {
  int64_t first = geometry.dims;
  for (int r = 0; r < geometry.run_count; ++r) {
    const Run& run = geometry.runs[r];
    const auto weight = static_cast<float>(run.weight * cost_unit);
    const int64_t last = first + run.words;
    if (run.bits == 1) add_run<1>(panel, items, first, last, weight, costs);
    if (run.bits == 8) add_run<8>(panel, items, first, last, weight, costs);
    if (run.bits == 16) add_run<16>(panel, items, first, last, weight, costs);
    if (run.bits == 32) add_run<32>(panel, items, first, last, weight, costs);
    first = last;
  }
}

// Adds the costs between the lanes of `panel` and each item to `costs`. In the dot form one side
// is stored times -2, and the norms are the caller's to add.
template <Form F, int Vectors, int Items, typename T, typename Source>
NEARMEAN_INLINE void add_tile(const Geometry& geometry, double cost_unit, const T* panel,
                              Source items, Vec<T> (&costs)[Items][Vectors]) {
  if constexpr (sizeof(T) == 4) {
    if (geometry.words > 0) {
      Floats mismatches[Items][Vectors] = {};  // apart, so that `costs` can stay in registers
      mismatch_tile(geometry, cost_unit, panel, items, mismatches);
      NEARMEAN_UNROLL
      for (int i = 0; i < Items * Vectors; ++i) {
        costs[i / Vectors][i % Vectors] += mismatches[i / Vectors][i % Vectors];
      }
    }
  }
  const int64_t dims = geometry.dims;
  for (int64_t j = 0; j < dims; ++j) {
    Vec<T> lanes[Vectors];
    NEARMEAN_UNROLL
    for (int v = 0; v < Vectors; ++v) lanes[v] = load(panel + (j * Vectors + v) * kLanesOf<T>);
    NEARMEAN_UNROLL
    for (int b = 0; b < Items; ++b) {
      const Vec<T> item = splat(*items.at(b, j));
      NEARMEAN_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        if constexpr (F == Form::dot) {
          costs[b][v] = multiply_add(lanes[v], item, costs[b][v]);
        } else if constexpr (F == Form::squares) {
          costs[b][v] = multiply_add(lanes[v] - item, lanes[v] - item, costs[b][v]);
        } else {
          costs[b][v] += magnitude(lanes[v] - item);
        }
      }
    }
  }
}

template <Form F>
struct FormTag {
  static constexpr Form kForm = F;
};

template <typename Body>
NEARMEAN_INLINE auto with_form(Form form, Body body) {
  if (form == Form::dot) return body(FormTag<Form::dot>{});
  if (form == Form::squares) return body(FormTag<Form::squares>{});
  return body(FormTag<Form::absolute>{});
}

// Turns the results of a tile into bounds on the true cost, for rows of the given norms.
template <Form F>
struct Interval {
  static constexpr float kUnderflow = 0x1p-90F;
  Floats below;
  Floats above;
  float margin;

  NEARMEAN_INLINE Interval(const FrameView& frame, Floats norms) : margin(frame.margin) {
    const Floats slack = norms * frame.slack + kUnderflow;
    below = F == Form::dot ? norms - slack : -slack;
    above = F == Form::dot ? norms + slack : slack;
  }

  static NEARMEAN_INLINE Floats radius(Floats cost) {
    return F == Form::absolute ? cost : square_root(cost);
  }
  NEARMEAN_INLINE Floats least_cost(Floats screened) const {
    return greater((screened + below) * (1 - margin), Floats{});  // NaN becomes 0
  }
  NEARMEAN_INLINE Floats lower(Floats screened) const { return radius(least_cost(screened)); }
  NEARMEAN_INLINE Floats upper(Floats screened) const {
    return radius((screened + above) * (1 + margin));
  }
};

}  // namespace
}  // namespace nearmean::simd
