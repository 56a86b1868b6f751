// Wide rows against a few centres, with features in lanes. Turning such rows into lanes would cost
// more than their products.
#pragma once

#include <type_traits>

#include "simd/pack.hpp"
#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

NEARMEAN_INLINE bool few_centers_pay(const ScreenView& screen, const Rows& rows) {
  const int count = screen.centers.count;
  // Narrower vectors leave too few rows in a later tile, which then waits for its loads.
  const bool few = count <= 3 ? screen.geometry.dims >= 48
                              : kLanes == 16 && screen.geometry.dims >= 128 + 3 * count;
  return few && screen.geometry.words == 0 && rows.packed == nullptr && rows.by_column == nullptr;
}

class FewCenters {
 public:
  // Fills a panel's norms, and its costs as `sweep_centers` would. Its values serve as scratch.
  static NEARMEAN_OUTLINE void sweep(const ScreenView& screen, const Rows& rows, int first,
                                     Panel& panel, float* costs) {
    panel.choose(rows, first);
    const RowFetcher fetcher(rows, screen.geometry.dims);
    const int count = screen.centers.count;
    float norms[kPanel] = {};
    for (int row = 0; row < panel.count; row += kRows) {
      const FewCenters some{screen, panel.values, costs + row};
      if (rows.single)
        some.first_tile<float>(rows, panel.index + row, fetcher, first + row, norms + row);
      else
        some.first_tile<double>(rows, panel.index + row, fetcher, first + row, norms + row);
      int position = kColumns - 1;
      for (; count - position > 2; position += kColumns) some.later_tile<kColumns>(position);
      if (position < count) some.later_tile<2>(position);
    }
    for (int half = 0; half < 2; ++half) panel.norms[half] = load(norms + half * kLanes);
  }

  const ScreenView& screen;
  float* const lines;  // the rows in the frame, a vector of each in turn
  float* const costs;

 private:
  // The sums of a tile fill one vector.
  static constexpr int kColumns = 4;
  static constexpr int kRows = kLanes / kColumns;

  // Brings the rows into the frame on the way. Its last column is their norms.
  template <typename In>
  NEARMEAN_OUTLINE void first_tile(const Rows& rows, const int32_t* index,
                                   const RowFetcher& fetcher, int first, float* norms) const {
    const FrameView frame = screen.frame;
    const In* values[kRows];
    const In* ahead[kRows];
    for (int i = 0; i < kRows; ++i) {
      values[i] = row_values<In>(rows, index[i]);
      ahead[i] = reinterpret_cast<const In*>(fetcher.start(first + i + 2 * kRows));
    }
    const Floats sums = tile<kColumns - 1, true>(0, [&](int i, int j, auto whole) NEARMEAN_LAMBDA {
      __builtin_prefetch(ahead[i] + j);
      if (sizeof(In) * kLanes > 64) __builtin_prefetch(ahead[i] + j + kLanes / 2);
      return framed<float, whole()>(frame, values[i], j, frame.slots - j);
    });
    __builtin_memcpy(norms, reinterpret_cast<const float*>(&sums) + kLanes - kRows,
                     sizeof(float) * kRows);
  }

  template <int Centers>
  NEARMEAN_OUTLINE void later_tile(int position) const {
    tile<Centers, false>(position, [from = lines](int i, int j, auto) NEARMEAN_LAMBDA {
      return load(from + j * kRows + i * kLanes);
    });
  }

  template <int Centers, bool Norms, typename Read>
  NEARMEAN_INLINE Floats tile(int position, Read read) const {
    const int dims = screen.geometry.dims;
    const int count = screen.centers.count;
    float* const out = lines;
    const float* centers[Centers];
    NEARMEAN_UNROLL
    for (int c = 0; c < Centers; ++c)
      centers[c] = screen.lines + lesser(position + c, count - 1) * line_width(dims);
    Floats sums[kLanes] = {};
    const auto add = [&](int j, auto whole) NEARMEAN_LAMBDA {
      Floats parts[Centers];
      NEARMEAN_UNROLL
      for (int c = 0; c < Centers; ++c)
        parts[c] = whole() ? load(centers[c] + j) : load_first(centers[c] + j, dims - j);
      Floats rows[kRows];
      NEARMEAN_UNROLL
      for (int i = 0; i < kRows; ++i) rows[i] = read(i, j, whole);
      NEARMEAN_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const Floats row = rows[i];
        if (Norms) store(out + j * kRows + i * kLanes, row);
        NEARMEAN_UNROLL
        for (int c = 0; c < Centers + Norms; ++c)
          sums[c * kRows + i] =
              multiply_add(row, c < Centers ? parts[c] : row, sums[c * kRows + i]);
      }
    };
    int j = 0;
    for (; j + kLanes <= dims; j += kLanes) add(j, std::true_type{});
    if (j < dims) add(j, std::false_type{});
    const Floats found =
        reduce_each(sums, [](Floats a, Floats b) NEARMEAN_LAMBDA { return a + b; });
    NEARMEAN_UNROLL
    for (int c = 0; c < Centers; ++c) {
      if (position + c >= count) break;
      const Floats biased = found + screen.bias[position + c];
      __builtin_memcpy(costs + (position + c) * kPanel,
                       reinterpret_cast<const float*>(&biased) + c * kRows, sizeof(float) * kRows);
    }
    return found;
  }
};

}  // namespace
}  // namespace nearmean::simd
