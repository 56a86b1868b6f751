// The register tile behind every screen and distance matrix, and the error of its results.
#pragma once

#include "simd/scope.hpp"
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
  NEARMEAN_INLINE const float* at(int item, int64_t j) const {
    return tile + j * kTileItems + item;
  }
};
// One row of a panel.
struct PanelItem {
  const float* lane;
  NEARMEAN_INLINE const float* at(int /*item*/, int64_t j) const { return lane + j * kPanel; }
};

// Each byte of the result counts set bits (Bits is 1) or equal fields of a and b.
template <int Bits>
NEARMEAN_INLINE Words tally(Words counts, Words a, Words b) {
  if constexpr (Bits == 1) {
    return counts + bits_in_bytes(a ^ b);
  } else if constexpr (Bits == 8) {
    return (Words)((Vec<int8_t>)counts - (Vec<int8_t>)((Vec<int8_t>)a == (Vec<int8_t>)b));
  } else if constexpr (Bits == 16) {
    return (Words)((Vec<int16_t>)counts - ((Vec<int16_t>)a == (Vec<int16_t>)b));
  } else {
    return counts - (Words)(a == b);
  }
}

// The sum of a tally's bytes. That of fields fits in one byte.
template <int Bits>
NEARMEAN_INLINE Ints tallied(Words counts) {
  // Hidden where a multiplication is quicker than the shifts that GCC would use.
  const Ints ones = kLanes >= 8 ? in_register(splat(0x01010101)) : splat(0x01010101);
  if constexpr (Bits > 1) return (Ints)(counts * (Words)ones >> 24);
  const Words pairs = (counts & 0x00FF00FFU) + (counts >> 8 & 0x00FF00FFU);
  return (Ints)((pairs & 0xFFFFU) + (pairs >> 16));
}

template <int Bits, int Vectors, int Items, typename Source>
NEARMEAN_INLINE void add_run(const float* panel, Source items, int64_t first, int64_t last,
                             float weight, Floats (&costs)[Items][Vectors]) {
  constexpr int kWordsPerByte = 31;  // more could overflow a byte of the tally
  constexpr int kSome = Items % 2 == 0 ? Items / 2 : Items;  // all would not fit in registers
  for (int item = 0; item < Items; item += kSome) {
    for (int64_t start = first; start < last; start += kWordsPerByte) {
      const int64_t stop = lesser(start + kWordsPerByte, last);
      Words counts[kSome][Vectors] = {};
      for (int64_t j = start; j < stop; ++j) {
        NEARMEAN_UNROLL
        for (int b = 0; b < kSome; ++b) {
          uint32_t word = 0;
          __builtin_memcpy(&word, items.at(item + b, j), sizeof word);
          NEARMEAN_UNROLL
          for (int v = 0; v < Vectors; ++v) {
            const auto lanes = (Words)load(panel + (j * Vectors + v) * kLanes);
            counts[b][v] = tally<Bits>(counts[b][v], lanes, splat(word));
          }
        }
      }
      const int fields = static_cast<int>(stop - start) * (32 / Bits);
      NEARMEAN_UNROLL
      for (int i = 0; i < kSome * Vectors; ++i) {
        const Ints total = tallied<Bits>(counts[i / Vectors][i % Vectors]);
        const Floats mismatches =
            __builtin_convertvector(Bits == 1 ? total : fields - total, Floats);
        Floats& cost = costs[item + i / Vectors][i % Vectors];
        cost = multiply_add(mismatches, splat(weight), cost);
      }
    }
  }
}

template <int Vectors, int Items, typename Source>
NEARMEAN_OUTLINE void mismatch_tile(const Geometry& geometry, const FrameView& frame,
                                    const float* panel, Source items,
                                    Floats (&costs)[Items][Vectors]) {
  int64_t first = frame.slots;
  for (int r = 0; r < geometry.run_count; ++r) {
    const Run& run = geometry.runs[r];
    const auto weight = static_cast<float>(run.weight * frame.cost_unit);
    const int64_t last = first + run.words;
    if (run.bits == 1) add_run<1>(panel, items, first, last, weight, costs);
    if (run.bits == 8) add_run<8>(panel, items, first, last, weight, costs);
    if (run.bits == 16) add_run<16>(panel, items, first, last, weight, costs);
    if (run.bits == 32) add_run<32>(panel, items, first, last, weight, costs);
    first = last;
  }
}

constexpr bool is_product(Form form) { return form == Form::dot || form == Form::integer; }

template <Form F, typename T>
auto no_sum() {
  if constexpr (F == Form::integer)
    return Ints{};
  else
    return Vec<T>{};
}

template <Form F, typename Sum, typename V>
NEARMEAN_INLINE Sum add_term(Sum sum, V a, V b) {
  if constexpr (F == Form::dot)
    return multiply_add(a, b, sum);
  else if constexpr (F == Form::integer)
    return add_pair_products(sum, (Ints)a, (Ints)b);
  else if constexpr (F == Form::squares)
    return multiply_add(a - b, a - b, sum);
  else
    return sum + magnitude(a - b);
}

// A tile calls advance() now and then; it returns how many terms to add before the next call.
struct NoFetcher {
  static constexpr int64_t advance() { return INT32_MAX; }
};

// Sets costs[item][vector] to bias(item, vector) plus the cost between the lanes of `panel` and
// the item. In the product forms one side is stored times -2, and the row's norm is left out.
template <Form F, int Vectors, int Items, typename T, typename Source, typename Bias,
          typename Fetcher = NoFetcher>
NEARMEAN_INLINE void fill_tile(const Geometry& geometry, const FrameView& frame, const T* panel,
                               Source items, Bias bias, Vec<T> (&costs)[Items][Vectors],
                               Fetcher&& fetcher = {}) {
  const int64_t terms = F == Form::integer ? frame.slots - 1 : frame.slots;
  const auto lanes_at = [=](int64_t j, int v) NEARMEAN_LAMBDA {
    return load(panel + (j * Vectors + v) * kLanesOf<T>);
  };
  decltype(no_sum<F, T>()) sums[Items][Vectors];
  NEARMEAN_UNROLL
  for (int i = 0; i < Items * Vectors; ++i) {
    if constexpr (F == Form::integer)
      sums[i / Vectors][i % Vectors] = Ints{};
    else
      sums[i / Vectors][i % Vectors] = bias(i / Vectors, i % Vectors);
  }
  for (int64_t j = 0; j < terms;) {
    for (const int64_t stop = lesser(terms, j + fetcher.advance()); j < stop; ++j) {
      Vec<T> lanes[Vectors];
      NEARMEAN_UNROLL
      for (int v = 0; v < Vectors; ++v) lanes[v] = lanes_at(j, v);
      NEARMEAN_UNROLL
      for (int b = 0; b < Items; ++b) {
        const Vec<T> item = splat_bits(items.at(b, j));
        NEARMEAN_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          if constexpr (kFusesPairs && F == Form::integer && Items * Vectors == 1)
            sums[b][v] += add_term<F>(Ints{}, lanes[v], item);
          else
            sums[b][v] = add_term<F>(sums[b][v], lanes[v], item);
        }
      }
    }
  }
  NEARMEAN_UNROLL
  for (int i = 0; i < Items * Vectors; ++i) {
    const int b = i / Vectors;
    const int v = i % Vectors;
    if constexpr (F == Form::integer) {
      costs[b][v] = multiply_add(__builtin_convertvector(sums[b][v], Floats) * lanes_at(terms, v),
                                 splat(*items.at(b, terms)), bias(b, v));
    } else {
      costs[b][v] = sums[b][v];
    }
  }
  if constexpr (sizeof(T) == 4 && (kWordsInPanels || Items == 1)) {
    if (geometry.words > 0) mismatch_tile(geometry, frame, panel, items, costs);
  }
}

// Out of line, so that the pointers have the registers to themselves.
template <Form F, int Vectors, int Items, typename T>
NEARMEAN_OUTLINE void fill_listed_tile(const Geometry& geometry, const FrameView& frame,
                                       const T* panel, const T* const* items, const T* bias,
                                       Vec<T> (&costs)[Items][Vectors]) {
  fill_tile<F>(
      geometry, frame, panel, ListedItems<T>{items},
      [=](int, int v) NEARMEAN_LAMBDA { return load(bias + v * kLanesOf<T>); }, costs);
}

template <Form F>
struct FormTag {
  static constexpr Form kForm = F;
};

template <typename Body>
NEARMEAN_INLINE auto with_form(Form form, Body body) {
  if (form == Form::dot) return body(FormTag<Form::dot>{});
  if (form == Form::integer) return body(FormTag<Form::integer>{});
  if (form == Form::squares) return body(FormTag<Form::squares>{});
  return body(FormTag<Form::absolute>{});
}

// Turns the results of a tile into bounds on the true cost, for rows of the given norms.
template <Form F>
struct Interval {
  const FrameView& frame;
  Floats norms;
  Floats below;
  Floats above;
  float margin;

  NEARMEAN_INLINE Interval(const FrameView& frame, Floats norms)
      : frame(frame), norms(norms), margin(frame.margin) {
    Floats slack = norms * frame.slack + frame.floor;
    if (F == Form::integer) slack += square_root(norms + 0x1p-100F) * frame.cross;
    below = is_product(F) ? norms - slack : -slack;
    above = is_product(F) ? norms + slack : slack;
  }

  static NEARMEAN_INLINE Floats radius(Floats cost) {
    return F == Form::absolute ? cost : square_root(cost);
  }
  // The static forms are for callers that keep `below` by row.
  static NEARMEAN_INLINE Floats lower(float margin, Floats below, Floats screened) {
    return radius(greater((screened + below) * (1 - margin), Floats{}));  // NaN becomes 0
  }
  NEARMEAN_INLINE Floats lower(Floats screened) const { return lower(margin, below, screened); }
  NEARMEAN_INLINE Floats upper(Floats screened) const {
    return radius((screened + above) * (1 + margin));
  }
  // Those of the lanes in which the first is not surely the lower cost. Products have a second,
  // finer test, which leaves out the error of the row's norm, since all centres share it. Its last
  // term is for the exact rule.
  NEARMEAN_INLINE uint32_t in_doubt(Floats screened, Floats other, uint32_t lanes) const {
    lanes &= ~lane_bits((screened + above) * (1 + margin) < (other + below) * (1 - margin));
    if (!is_product(F) || lanes == 0) return lanes;
    const Floats lead = frame.lead + square_root(norms + 0x1p-100F) * frame.lead_by_length +
                        norms * (frame.slack * 0x1p-20F);
    return lanes & ~lane_bits(other - screened > lead);
  }
  // A centre that is screened above this lies beyond the radius.
  NEARMEAN_INLINE Floats most_screened(Floats radius) const {
    return most_cost(margin, radius) - below;
  }
  template <typename T>
  static NEARMEAN_INLINE T most_cost(float margin, T radius) {
    return (F == Form::absolute ? radius : radius * radius) * (1 + 4 * margin);
  }
};

// An exact cost as a radius in the frame, rounded up or down.
NEARMEAN_INLINE float exact_radius(const FrameView& frame, double cost, bool up) {
  if (up && !(cost * frame.cost_unit < 0x1p120)) return kInfinity;
  const auto framed = static_cast<float>(lesser(cost * frame.cost_unit, 0x1p120));
  const float padded =
      up ? framed * (1 + 0x1p-20F) + 0x1p-90F : greater(framed * (1 - 0x1p-20F) - 0x1p-90F, 0.0F);
  return frame.form == Form::absolute ? padded : __builtin_sqrtf(padded);
}

}  // namespace
}  // namespace nearmean::simd
