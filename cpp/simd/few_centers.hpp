// Wide rows against a few centres, with features in lanes. Turning such rows into lanes would cost
// more than their products.
#pragma once

#include <type_traits>

#include "simd/pack.hpp"
#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

// Rows of the dot form come as they are, and those of the integer form come packed.
template <Form F>
class FewCenters {
 public:
  static NEARMEAN_INLINE bool pay(const ScreenView& screen, const Rows& rows) {
    if (screen.geometry.words > 0 || are_columns(rows) || are_packed(rows) != kPacked) {
      return false;
    }
    const int count = screen.centers.count;
    if (count > kMostCenters) return false;
    const bool one_pass = !kPacked && count <= kFirstCenters;
    if (one_pass) return screen.frame.slots >= (kLanes == 8 && rows.single ? 72 : 48);
    return screen.frame.slots >= 128 + (kPacked ? 8 : 3) * count;
  }

  // Fills a panel's norms, and its costs as `sweep_centers` would. Its values serve as scratch.
  static NEARMEAN_OUTLINE void sweep(const ScreenView& screen, const Rows& rows, int first,
                                     Panel& panel, float* costs) {
    panel.choose(rows, first);
    const RowFetcher fetcher(screen, rows);
    const int count = screen.centers.count;
    float norms[kPanel] = {};
    for (int row = 0; row < panel.count; row += kRows) {
      FewCenters some(screen, costs + row);
      const char* ahead[kRows];
      for (int i = 0; i < kRows; ++i) ahead[i] = fetcher.start(first + row + i + 2 * kRows);
      if constexpr (kPacked)
        some.take_packed(rows, panel.index + row, ahead, norms + row);
      else if (rows.single)
        some.take_values<float>(rows, panel.index + row, ahead, panel.values, norms + row);
      else
        some.take_values<double>(rows, panel.index + row, ahead, panel.values, norms + row);
      if constexpr (kMostCenters > kFirstCenters) {
        int position = kFirstCenters;
        for (; count - position > 2; position += kColumns) some.later_tile<kColumns>(position);
        if (position < count) some.later_tile<2>(position);
      }
    }
    for (int half = 0; half < 2; ++half) panel.norms[half] = load(norms + half * kLanes);
  }

 private:
  static constexpr bool kPacked = F == Form::integer;
  static constexpr int kColumns = 4;  // with kRows, the sums of a tile fill one vector
  static constexpr int kRows = kLanes / kColumns;
  static constexpr int kFirstCenters = kPacked ? kColumns : kColumns - 1;
  // Narrower vectors leave few rows in a tile, so lanes soon win.
  static constexpr int kMostCenters =
      kLanes == 16 ? 24 : kFirstCenters + (kLanes == 8 ? kColumns : 0);

  NEARMEAN_INLINE FewCenters(const ScreenView& screen, float* costs)
      : screen_(screen), costs_(costs), terms_(screen.frame.slots - (kPacked ? 1 : 0)) {}

  // The first tile, which brings the rows into the frame. Its last column is their norms.
  template <typename In>
  NEARMEAN_OUTLINE void take_values(const Rows& rows, const int32_t* index,
                                    const char* const* ahead, float* scratch, float* norms) {
    const FrameView frame = screen_.frame;
    const In* values[kRows];
    for (int i = 0; i < kRows; ++i) {
      values[i] = row_values<In>(rows, index[i]);
      lines_[i] = scratch + i * padded_width(screen_.geometry);
    }
    const auto read = [&](int i, int64_t j, auto whole) NEARMEAN_LAMBDA {
      __builtin_prefetch(ahead[i] + j * sizeof(In));
      if (sizeof(In) * kLanes > 64) __builtin_prefetch(ahead[i] + j * sizeof(In) + 64);
      return framed<float, whole()>(frame, values[i], static_cast<int>(j),
                                    frame.slots - static_cast<int>(j));
    };
    const int count = screen_.centers.count;
    Floats sums;
    if (kLanes == 16 || (kLanes == 8 && count > kFirstCenters))
      sums = tile<kFirstCenters, true>(0, read, scratch);
    else if (kLanes == 8 && count <= 2)
      sums = tile<2, true>(0, read);
    else
      sums = tile<kFirstCenters, true>(0, read);
    __builtin_memcpy(norms, reinterpret_cast<const float*>(&sums) + kLanes - kRows,
                     sizeof(float) * kRows);
  }

  NEARMEAN_OUTLINE void take_packed(const Rows& rows, const int32_t* index,
                                    const char* const* ahead, float* norms) {
    const int64_t width = packed_width(screen_.geometry, screen_.frame);
    for (int i = 0; i < kRows; ++i) lines_[i] = rows.packed + index[i] * width;
    tile<kFirstCenters, false>(0, [&](int i, int64_t j, auto) NEARMEAN_LAMBDA {
      __builtin_prefetch(ahead[i] + j * sizeof(float));
      return load(lines_[i] + j);
    });
    for (int i = 0; i < kRows; ++i) {
      __builtin_prefetch(ahead[i] + (width - 1) * sizeof(float));
      norms[i] = lines_[i][width - 1];
    }
  }

  template <int Centers>
  NEARMEAN_OUTLINE void later_tile(int position) const {
    tile<Centers, false>(
        position, [&](int i, int64_t j, auto) NEARMEAN_LAMBDA { return load(lines_[i] + j); });
  }

  // Writes the costs at some centres, and returns the sums. Given a scratch, it keeps the rows.
  template <int Centers, bool WithNorms, typename Read, typename Scratch = std::nullptr_t>
  NEARMEAN_INLINE Floats tile(int position, Read read, Scratch scratch = nullptr) const {
    const int64_t terms = terms_;
    const int64_t width = padded_width(screen_.geometry);
    const int count = screen_.centers.count;
    const float* centers[Centers];
    NEARMEAN_UNROLL
    for (int c = 0; c < Centers; ++c)
      centers[c] =
          screen_.lines + lesser(position + c, count - 1) * line_width(screen_.frame.slots);
    decltype(no_sum<F, float>()) sums[kLanes] = {};
    const auto add = [&](int64_t j, auto whole) NEARMEAN_LAMBDA {
      Floats parts[Centers];
      NEARMEAN_UNROLL
      for (int c = 0; c < Centers; ++c) {
        parts[c] = whole() ? load(centers[c] + j) : load_until(centers[c], j, terms);
        // Or GCC loads it again for each row. With norms, the registers are better spent on rows.
        if (!WithNorms) parts[c] = (Floats)in_register((Ints)parts[c]);
      }
      Floats rows[kRows];
      NEARMEAN_UNROLL
      for (int i = 0; i < kRows; ++i) rows[i] = read(i, j, whole);
      NEARMEAN_UNROLL
      for (int i = 0; i < kRows; ++i) {
        if constexpr (std::is_pointer_v<Scratch>) store(scratch + i * width + j, rows[i]);
        NEARMEAN_UNROLL
        for (int c = 0; c < Centers; ++c)
          sums[c * kRows + i] = add_term<F>(sums[c * kRows + i], rows[i], parts[c]);
        if constexpr (WithNorms)
          sums[kLanes - kRows + i] = add_term<F>(sums[kLanes - kRows + i], rows[i], rows[i]);
      }
    };
    int64_t j = 0;
    for (; j + kLanes <= terms; j += kLanes) add(j, std::true_type{});
    if (j < terms) add(j, std::false_type{});

    Floats found;
    if constexpr (kPacked) {
      found =
          __builtin_convertvector(sum_each(sums), Floats) *
          vector_of<float>([&](int lane) NEARMEAN_LAMBDA { return lines_[lane % kRows][terms]; });
    } else {
      found = reduce_each(sums, [](Floats a, Floats b) NEARMEAN_LAMBDA { return a + b; });
    }
    NEARMEAN_UNROLL
    for (int c = 0; c < Centers; ++c) {
      if (position + c >= count) break;
      const Floats bias = splat(screen_.bias[position + c]);
      const Floats costs =
          kPacked ? multiply_add(found, splat(centers[c][terms]), bias) : found + bias;
      __builtin_memcpy(costs_ + (position + c) * kPanel,
                       reinterpret_cast<const float*>(&costs) + c * kRows, sizeof(float) * kRows);
    }
    return found;
  }

  const ScreenView& screen_;
  float* const costs_;
  const int64_t terms_;
  const float* lines_[kRows];
};

// Does the work of packing and sweeping a panel, if the centres are few enough.
template <Form F>
NEARMEAN_INLINE bool sweep_if_few(const ScreenView& screen, const Rows& rows, int first,
                                  Panel& panel, float* costs) {
  if constexpr (is_product(F)) {
    if (!FewCenters<F>::pay(screen, rows)) return false;
    FewCenters<F>::sweep(screen, rows, first, panel, costs);
  }
  return is_product(F);
}

}  // namespace
}  // namespace nearmean::simd
