// Among many centres of few features, storing and ranking the costs would take as long as computing
// them. Only the least cost of each tile is kept, and each row then meets its best tile again.
#pragma once

#include "simd/top_two.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

NEARMEAN_INLINE bool leasts_pay(const ScreenView& screen) {
  constexpr int kMostDims = 48;
  constexpr int kOpening = kLanes == 8 ? 4 : 8;  // a tile nearly fills a vector of eight
  return screen.geometry.words == 0 && screen.geometry.dims <= kMostDims &&
         screen.centers.count >= kLanes * (kOpening + screen.frame.slots);
}

NEARMEAN_INLINE int tile_count(const ScreenView& screen) {
  return (screen.centers.count + kTileItems - 1) / kTileItems;
}

// Writes them as [tile][kPanel].
template <Form F>
NEARMEAN_OUTLINE void sweep_for_leasts(const ScreenView& screen, const float* panel,
                                       float* __restrict leasts) {
  const FrameView frame = screen.frame;
  const float* tile = screen.tiles;
  const float* const end = screen.bias + screen.centers.count;
  for (const float* bias = screen.bias; bias < end; bias += kTileItems) {
    Floats costs[kTileItems][2];
    fill_tile<F>(
        Geometry{}, frame, panel, InterleavedItems{tile},
        [=](int item, int) NEARMEAN_LAMBDA { return splat(bias[item]); }, costs);
    NEARMEAN_UNROLL
    for (int half = 0; half < 2; ++half, leasts += kLanes) {
      const auto pair = [&](int item) NEARMEAN_LAMBDA {
        return cheaper<F>(costs[item][half], costs[item + 1][half]);
      };
      static_assert(kTileItems == 6);
      store(leasts, cheaper<F>(cheaper<F>(pair(0), pair(2)), pair(4)));
    }
    tile += int64_t{kTileItems} * frame.slots;
  }
}

// Sets costs[lane] to the screened costs of that row at its own tile, from the centre `Item` on.
// The bias is left out, and lanes past the tile mean nothing.
template <Form F, int Item>
NEARMEAN_INLINE void meet_own_tiles(const ScreenView& screen, const float* lanes,
                                    const int32_t* starts, Floats* costs) {
  const int64_t slots = screen.frame.slots;
  const int64_t terms = F == Form::integer ? slots - 1 : slots;
  const float* tiles[kLanes];
  for (int lane = 0; lane < kLanes; ++lane)
    tiles[lane] = screen.tiles + starts[lane] * slots + Item;
  const auto centers_at = [&](int64_t j, int lane)
                              NEARMEAN_LAMBDA { return load(tiles[lane] + j * kTileItems); };
  decltype(no_sum<F, float>()) sums[kLanes] = {};
  for (int64_t j = 0; j < terms; ++j) {
    NEARMEAN_UNROLL
    for (int lane = 0; lane < kLanes; ++lane)
      sums[lane] =
          add_term<F>(sums[lane], splat_bits(lanes + j * kPanel + lane), centers_at(j, lane));
  }
  NEARMEAN_UNROLL
  for (int lane = 0; lane < kLanes; ++lane)
    costs[lane] = __builtin_convertvector(sums[lane], Floats);
  for (int lane = 0; F == Form::integer && lane < kLanes; ++lane) {
    // Those lanes hold integers, which would be slow to multiply as floats.
    const Floats steps = lane_numbers() < kTileItems - Item ? centers_at(terms, lane) : Floats{};
    costs[lane] = costs[lane] * lanes[terms * kPanel + lane] * steps;
  }
}

// The best two centres of one tile for each row, in half of a panel.
NEARMEAN_OUTLINE Ranking open_tiles(const ScreenView& screen, const float* lanes, Ints tiles) {
  // A row that is not finite may have any position.
  int32_t starts[kLanes];
  store(starts, lesser(tiles, splat(tile_count(screen) - 1)) * kTileItems);
  TopTwo<Form::dot> within;
  const auto offer_from = [&](auto item) NEARMEAN_LAMBDA {
    Floats found[kLanes];
    with_form(screen.frame.form, [&](auto tag) NEARMEAN_LAMBDA {
      meet_own_tiles<decltype(tag)::kForm, decltype(item)::value>(screen, lanes, starts, found);
    });
    Floats costs[kLanes];
    NEARMEAN_UNROLL
    for (int lane = 0; lane < kLanes; ++lane)
      costs[lane] = found[lane] + load(screen.bias + starts[lane] + item);
    transpose(costs);
    const int count = lesser<int>(kLanes, kTileItems - item);
    NEARMEAN_UNROLL
    for (int i = 0; i < count; ++i) within.offer(costs[i], item + i);
  };
  offer_from(std::integral_constant<int, 0>{});
  if constexpr (kLanes < kTileItems) offer_from(std::integral_constant<int, kLanes>{});
  return {within.best, within.second, load(starts) + within.position};
}

}  // namespace
}  // namespace nearmean::simd
