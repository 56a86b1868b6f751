// Labels among many centres of few features. Rows meet all centres in bytes, with a whole panel in
// one vector, and in floats only the few tiles that this leaves.
//
// Rows and centres are rounded to one grid, so a distance moves by no more than what both have
// lost. For bytes q and p, a score is |p|^2 / 2 - q p, which is (|q - p|^2 - |q|^2) / 2, less a
// shift.
#pragma once

#include "simd/leasts.hpp"
#include "simd/one_row.hpp"

namespace nearmean::simd {
namespace {

#ifdef NEARMEAN_FAST_BYTES
// One panel of the dot form. Each 32-bit lane holds a row from both of its halves.
class NarrowSweep {
 public:
  NEARMEAN_INLINE NarrowSweep(const ScreenView& screen, const Panel& panel, float* scratch)
      : screen_(screen),
        panel_(panel),
        dims_(screen.geometry.dims),
        tiles_(tile_count(screen)),
        scores_(reinterpret_cast<int16_t*>(scratch)) {}

  // Labels the rows that it can, and returns the others as bits.
  NEARMEAN_OUTLINE uint32_t label(int32_t* labels) {
    round_rows();
    const auto best_tiles = (Words)sweep();
    Words limits{};
    for (int half = 0; half < 2; ++half) {
      const auto tiles = (Ints)(best_tiles >> 16 * half & 0xFFFFU);
      tops_[half] = open_tiles(screen_, panel_.values + half * kLanes, tiles);
      for (int lane = 0; lane < kLanes; ++lane)
        scores_[tiles[lane] * kPanel + 2 * lane + half] = INT16_MAX;
      limits |= ((Words)limit_of_scores(half) & 0xFFFFU) << 16 * half;
    }
    int32_t rivals[kMostRivals + kLanes];
    const int count = list_rivals((Shorts)limits, rivals);
    if (count > kMostRivals) return first_bits(panel_.count);
    for (int first = 0; first < count; first += kLanes)
      meet_rivals(rivals + first, lesser(kLanes, count - first));

    uint32_t unsure = 0;
    for (int half = 0; half < 2 && half * kLanes < panel_.count; ++half) {
      const Ranking& top = tops_[half];
      const uint32_t close = interval(half).in_doubt(top.best, top.second, first_bits(kLanes));
      unsure |= (close | lane_bits(~fits_[half])) << half * kLanes;
      scatter(labels, panel_.index + half * kLanes, top.position);
    }
    return unsure & first_bits(panel_.count);
  }

 private:
  using Grid = NarrowView;
  static constexpr int kMostRivals = 6 * kPanel;

  [[nodiscard]] NEARMEAN_INLINE Interval<Form::dot> interval(int half) const {
    return {screen_.frame, panel_.norms[half]};
  }

  NEARMEAN_INLINE void round_rows() {
    const Floats whole = splat(0x1.8p23F + Grid::kRowOffset);  // its last bit is worth 1
    const Floats most = splat(Grid::kRowOffset - 1.0F);
    const float gain = screen_.narrow.gain;
    for (int pair = 0; 2 * pair < dims_; ++pair) bytes_[pair] = Words{};
    for (int half = 0; half < 2; ++half) {
      Floats squares{};
      Floats lost{};
      for (int j = 0; j < dims_; ++j) {
        const Floats value = load(panel_.values + j * kPanel + half * kLanes) * gain;
        const Floats rounded = greater(lesser(value, most), -most) + whole;
        const Floats steps = rounded - whole;
        bytes_[j / 2] |= ((Words)rounded & 0xFFU) << (16 * half + j % 2 * 8);
        squares = multiply_add(steps, steps, squares);
        lost = multiply_add(value - steps, value - steps, lost);
      }
      squares_[half] = squares;
      lost_[half] = square_root(lost);
    }
  }

  // Stores the least score of each tile, and returns the best tiles.
  NEARMEAN_OUTLINE Shorts sweep() const {
    const int64_t pairs = (dims_ + 1) / 2;
    const uint32_t* words = screen_.narrow.tiles;
    int16_t* __restrict out = scores_;
    Shorts best = splat<int16_t>(INT16_MAX);
    Shorts best_tiles{};
    Shorts tile{};
    for (int left = tiles_; left > 0; --left, tile += 1, out += kPanel) {
      Shorts sums[kTileItems];
      NEARMEAN_UNROLL
      for (Shorts& sum : sums) sum = (Shorts)splat(*words++);
      for (int64_t pair = 0; pair < pairs; ++pair) {
        NEARMEAN_UNROLL
        for (Shorts& sum : sums) sum = add_byte_products(sum, bytes_[pair], splat(*words++));
      }
      NEARMEAN_UNROLL
      for (int item = 1; item < kTileItems; ++item) sums[0] = lesser(sums[0], sums[item]);
      store(out, sums[0]);
      best_tiles = greater(best_tiles, tile & (sums[0] < best));
      best = lesser(best, sums[0]);
    }
    return best_tiles;
  }

  // A centre with this score or more is farther than the best so far. The hundredth of a step
  // covers the rounding of floats, here and on the way into the frame.
  NEARMEAN_INLINE Ints limit_of_scores(int half) {
    const Floats radius = interval(half).upper(tops_[half].best) * screen_.narrow.gain +
                          lost_[half] + (screen_.narrow.roughest + 0.01F);
    const Floats limit = (radius * radius - squares_[half]) * 0.5F + (2.0F - Grid::kShift);
    fits_[half] = (squares_[half] <= Grid::kRowLength * Grid::kRowLength) & (limit < INT16_MAX);
    return __builtin_convertvector(fits_[half] ? limit : splat<float>(INT16_MIN), Ints);
  }

  // Lists their places in the scores, and stops once there are too many. It goes in two stages,
  // without the branches that could not be foreseen.
  NEARMEAN_INLINE int list_rivals(Shorts limits, int32_t* rivals) const {
    int32_t firsts[kMostRivals + 2];
    uint32_t close[kMostRivals + 2];
    int tiles = 0;
    for (int first = 0; first < tiles_ * kPanel && tiles <= kMostRivals; first += kPanel) {
      firsts[tiles] = first;
      close[tiles] = byte_bits((Bytes)(load(scores_ + first) < limits)) & 0x55555555U;
      tiles += static_cast<int>(close[tiles] != 0);
    }
    int count = 0;
    for (int i = 0; i < tiles && count <= kMostRivals; ++count) {
      rivals[count] = firsts[i] + __builtin_ctz(close[i]) / 2;
      close[i] &= close[i] - 1;
      i += static_cast<int>(close[i] == 0);
    }
    return count;
  }

  NEARMEAN_INLINE void meet_rivals(const int32_t* rivals, int count) {
    const Ints places = lane_numbers() < count ? load(rivals) : Ints{};
    const Ints rows = (places >> 1 & (kLanes - 1)) + (places & 1) * kLanes;
    alignas(64) float lanes[Grid::kMostDims * kPanel];
    for (int j = 0; j < dims_; ++j) {
      const float* const values = panel_.values + j * kPanel;
      store(lanes + j * kPanel, pick_lanes(load(values), load(values + kLanes), rows));
    }
    const Ranking found = open_tiles(screen_, lanes, places / kPanel);
    for (int i = 0; i < count; ++i)
      tops_[rows[i] / kLanes].merge(rows[i] % kLanes, found.position[i], found.best[i],
                                    found.second[i]);
  }

  const ScreenView& screen_;
  const Panel& panel_;
  const int dims_;
  const int tiles_;
  int16_t* const scores_;  // [tile][row]
  Words bytes_[Grid::kMostDims / 2];
  // By half:
  Floats squares_[2];
  Floats lost_[2];
  Ints fits_[2];  // no score can have wrapped
  Ranking tops_[2];
};

// False if it leaves so many rows that the panel is better swept in floats.
NEARMEAN_INLINE bool label_in_narrow_bytes(const ScreenView& screen, const Rows& rows,
                                           const Panel& panel, int32_t* labels, float* scratch) {
  uint32_t unsure = NarrowSweep(screen, panel, scratch).label(labels);
  if (__builtin_popcount(unsure) > kPanel / 4 || unsure == first_bits(panel.count)) return false;
  for (; unsure != 0; unsure &= unsure - 1) {
    if (!label_alone(screen, rows, panel.index[__builtin_ctz(unsure)], labels)) return false;
  }
  return true;
}
#else
template <typename... Unused>
NEARMEAN_INLINE bool label_in_narrow_bytes(const Unused&... /*unused*/) {
  return false;
}
#endif

}  // namespace
}  // namespace nearmean::simd
