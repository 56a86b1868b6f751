// Rows meet all centres in bytes, at half the products, and in integers only the few that this
// leaves.
//
// Let a row be x + dx and a centre c + dc, where x and c are their bytes. The product of the bytes
// is off by at most |dx| |c + dc| + |x| |dc|. Less that doubt, a cost is at most the screened one,
// and serves in its place for any centre that it rules out.
#pragma once

#include "simd/byte_rounding.hpp"
#include "simd/lines.hpp"
#include "simd/sweep.hpp"

namespace nearmean::simd {
namespace {

#ifdef NEARMEAN_FAST_BYTES
// One panel of the integer form.
class ByteSweep {
 public:
  // The panel's values must have room for as many again.
  NEARMEAN_INLINE ByteSweep(const ScreenView& screen, const Panel& panel, float* costs)
      : screen_(screen),
        panel_(panel),
        costs_(costs),
        slots_(screen.frame.slots),
        words_(byte_words(screen.frame)),
        room_(panel.values + slots_ * kPanel) {}

  // Fills the costs, and ranks each half by a ceiling on its best and a floor under all others.
  // False if so many are left in doubt that a sweep in integers is quicker.
  NEARMEAN_OUTLINE bool rank(const Rows& rows, int next_row, Ranking (&tops)[2]) {
    round_rows();
    sweep(rows, next_row);
    uint32_t unsure = 0;
    for (int half = 0; half < 2; ++half) {
      Ranking& top = tops[half] =
          find_top_two<kForm>(costs_ + half * kLanes, screen_.centers.count);
      top.position = lesser(top.position, splat(screen_.centers.count - 1));  // if it is not finite
      const Floats steps = vector_of<float>(
          [&](int lane) NEARMEAN_LAMBDA { return screen_.bytes.steps[top.position[lane]]; });
      top.best -= 2 * doubts_[half] * steps;
      const Floats norms = reach_of<kForm>(screen_, panel_.norms[half]);
      const uint32_t inside = lane_bits(norms < kLargestNorm);
      unsure |= Interval<kForm>(screen_.frame, norms).in_doubt(top.best, top.second, inside)
                << half * kLanes;
    }
    unsure &= first_bits(panel_.count);
    return unsure == 0 || resolve(unsure, tops);
  }

 private:
  static constexpr Form kForm = Form::integer;
  static constexpr int kMostPairs = 512;

  // The room takes the bytes, and then what each stretch's sums start from to undo the offsets.
  NEARMEAN_INLINE void round_rows() {
    for (int half = 0; half < 2; ++half) {
      float* const bytes = room_ + half * kLanes;
      const float* const values = panel_.values + half * kLanes;
      const ByteRounding found = round_to_bytes(values, slots_ - 1, kPanel, kRowLimits, 0, bytes);
      const Floats step = load(values + (slots_ - 1) * kPanel);
      steps_[half] = step * found.unit;
      doubts_[half] = step * (1 + 0x1p-10F) *
                      (found.error * screen_.bytes.longest +
                       (found.length + found.error) * screen_.bytes.roughest);
      for (int64_t start = 0; start < words_; start += kStretch) {
        Shorts sum{};
        for (int64_t j = start; j < lesser(start + kStretch, words_); ++j)
          sum = add_byte_products(sum, splat(kByteOffsets), (Words)load(bytes + j * kPanel));
        store(bytes + (words_ + start / kStretch) * kPanel, (Floats) - (Vec<uint16_t>)sum);
      }
    }
  }

  NEARMEAN_OUTLINE void sweep(const Rows& rows, int next_row) const {
    PanelFetcher fetcher(screen_, rows, next_row);
    const int64_t words = words_;
    const float* tile = screen_.bytes.tiles;
    const float* steps = screen_.bytes.steps;  // which are negative
    const float* bias = screen_.bias;
    const float* const last_bias = bias + screen_.centers.count;
    const Floats row_steps[2] = {steps_[0], steps_[1]};
    const Floats doubts[2] = {doubts_[0], doubts_[1]};
    int64_t until_fetch = 0;
    for (float* __restrict out = costs_; bias < last_bias; out += kTileItems * kPanel) {
      const float* lanes = room_;
      const float* origins = room_ + words * kPanel;
      for (int64_t left = words; left > 0; left -= kStretch, origins += kPanel) {
        const int64_t count = lesser<int64_t>(kStretch, left);
        for (until_fetch -= 2 * count; until_fetch < 0;) until_fetch += fetcher.advance();
        Shorts sums[kTileItems * 2];
        NEARMEAN_UNROLL
        for (int i = 0; i < kTileItems * 2; ++i) sums[i] = (Shorts)load(origins + i % 2 * kLanes);
        for (int64_t j = 0; j < count; ++j, lanes += kPanel, tile += kTileItems) {
          const Words halves[2] = {(Words)load(lanes), (Words)load(lanes + kLanes)};
          NEARMEAN_UNROLL
          for (int i = 0; i < kTileItems * 2; ++i)
            sums[i] = add_byte_products(sums[i], (Words)splat_bits(tile + i / 2), halves[i % 2]);
        }
        // Until the last stretch, the costs hold the products so far.
        const auto write = [&](bool first, bool last) NEARMEAN_LAMBDA {
          NEARMEAN_UNROLL
          for (int i = 0; i < kTileItems * 2; ++i) {
            const Ints sum =
                sum_of_halves(sums[i]) + (first ? Ints{} : (Ints)load(out + i * kLanes));
            const Floats most =
                multiply_add(__builtin_convertvector(sum, Floats), row_steps[i % 2], doubts[i % 2]);
            store(out + i * kLanes,
                  last ? multiply_add(most, splat(steps[i / 2]), splat(bias[i / 2])) : (Floats)sum);
          }
        };
        if (left > kStretch)
          left == words ? write(true, false) : write(false, false);
        else
          left == words ? write(true, true) : write(false, true);
      }
      steps += kTileItems;
      bias += kTileItems;
    }
  }

  // Screens these rows at their best centres, and then at any whose floors are not above that.
  NEARMEAN_OUTLINE bool resolve(uint32_t unsure, Ranking (&tops)[2]) {
    int32_t places[kMostPairs + 4 * kPanel + 8];  // in the costs
    int size = 0;
    for_each_bit(unsure, [&](int lane) NEARMEAN_LAMBDA {
      places[size++] = tops[lane / kLanes].position[lane % kLanes] * kPanel + lane;
      const float* const from = panel_.values + lane;
      float* const line = room_ + lane * slots_;
#pragma GCC unroll 4
      for (int64_t j = 0, slots = slots_; j < slots; ++j)
        __builtin_memcpy(line + j, from + j * kPanel, sizeof(float));
    });
    screen_pairs(places, size, [&](int place, float cost) NEARMEAN_LAMBDA {
      tops[place % kPanel / kLanes].best[place % kLanes] = cost;
    });
    Floats limits[2];
    uint32_t rivalled = 0;
    for (int half = 0; half < 2; ++half) {
      const Interval<kForm> interval(screen_.frame, reach_of<kForm>(screen_, panel_.norms[half]));
      const Floats limit = interval.most_screened(interval.upper(tops[half].best));
      const Ints open = lanes_of(unsure >> half * kLanes) & (tops[half].second <= limit);
      limits[half] = open ? limit : splat(-kInfinity);
      tops[half].second = open ? limit : tops[half].second;
      rivalled |= lane_bits(open);
    }
    if (rivalled == 0) return true;
    size = list_within(limits, places);
    if (size < 0) return false;
    int rivals = 0;
    for (int i = 0; i < size; ++i) {
      const int place = places[rivals] = places[i];
      rivals += static_cast<int>(tops[place % kPanel / kLanes].position[place % kLanes] !=
                                 place / kPanel);
    }
    screen_pairs(places, rivals, [&](int place, float cost) NEARMEAN_LAMBDA {
      tops[place % kPanel / kLanes].merge(place % kLanes, place / kPanel, cost);
    });
    return true;
  }

  // Returns how many places it has listed, or -1 if they would take longer than bytes have saved.
  NEARMEAN_INLINE int list_within(const Floats (&limits)[2], int32_t* places) const {
    const int count = screen_.centers.count;
    const auto most = static_cast<int>(lesser<int64_t>(
        kMostPairs, kPanel + int64_t{count} * kPanel * slots_ / (8 * slots_ + 200)));
    int size = 0;
    for (int first = 0; first < count; first += 4) {
      const float* const costs = costs_ + int64_t{first} * kPanel;
      const auto least = [=](int half) NEARMEAN_LAMBDA {
        const auto at = [=](int i)
                            NEARMEAN_LAMBDA { return load(costs + i * kPanel + half * kLanes); };
        return lesser(lesser(at(0), at(1)), lesser(at(2), at(3)));
      };
      if (lane_bits((least(0) <= limits[0]) | (least(1) <= limits[1])) == 0) continue;
      uint64_t close = 0;
      NEARMEAN_UNROLL
      for (int i = 0; i < 8; ++i)
        close |= uint64_t{lane_bits(load(costs + i * kLanes) <= limits[i % 2])} << i * kLanes;
      size = append_bits<4 * kPanel>(close, first * kPanel, places, size);
      if (size > most) return -1;
    }
    return size;
  }

  // Calls use(place, screened cost).
  template <typename Use>
  NEARMEAN_INLINE void screen_pairs(const int32_t* places, int size, Use use) const {
    for (int first = 0; first < size; first += kLanes) {
      const int count = lesser(kLanes, size - first);
      LineCosts<kForm> pairs(screen_);
      for (int i = first; i < first + count; ++i) {
        pairs.set(i - first, room_ + places[i] % kPanel * slots_,
                  pairs.line(places[lesser(i + 1, size - 1)] / kPanel), places[i] / kPanel);
      }
      const Floats found = pairs.costs(count);
      for (int i = 0; i < count; ++i) use(places[first + i], found[i]);
    }
  }

  const ScreenView& screen_;
  const Panel& panel_;
  float* const costs_;
  const int64_t slots_;
  const int64_t words_;
  float* const room_;  // for the bytes, and later for rows one after another
  Floats steps_[2];
  Floats doubts_[2];  // in steps of a centre's bytes
};

NEARMEAN_INLINE bool rank_in_bytes(const ScreenView& screen, const Panel& panel, float* costs,
                                   const Rows& rows, int next_row, Ranking (&tops)[2]) {
  return ByteSweep(screen, panel, costs).rank(rows, next_row, tops);
}
#else
template <typename... Unused>
NEARMEAN_INLINE bool rank_in_bytes(const Unused&... /*unused*/) {
  return false;
}
#endif

}  // namespace
}  // namespace nearmean::simd
