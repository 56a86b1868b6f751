// Distance matrices and their sums: targets in lanes, with entries that lost digits redone.
#pragma once

#include "simd/exact_distances.hpp"
#include "simd/pack.hpp"
#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

template <Form F, typename T>
class DistanceTiles {
 public:
  DistanceTiles(const TargetView& targets, const Rows& rows, T* scratch)
      : targets_(targets),
        rows_(rows),
        width_(padded_width(targets.geometry)),
        packed_(scratch),
        norms_(scratch + width_ * rows.count) {
    for (int row = 0; row < rows.count; row += kWidth) {
      store(norms_ + row,
            pack_rows(targets.geometry, targets.frame, rows, row, lesser(kWidth, rows.count - row),
                      packed_ + row * width_, width_));
    }
    for (int row = 0; row < rows.count; ++row)
      copy_words(targets.geometry, rows, row, packed_ + row * width_ + targets.frame.slots);
  }

  template <typename Out>
  NEARMEAN_OUTLINE bool write(int first, int last, Out* out, int64_t stride) {
    const Finisher finish(targets_);
    // Runs of targets stay in the cache while every row passes, and fill long runs of output.
    const auto run =
        static_cast<int>(greater<int64_t>(1, 65536 / (width_ * NEARMEAN_BYTES))) * kTargets;
    for (int start = first; start < last; start += run) {
      for (int row = 0; row < rows_.count; row += kTileItems) {
        for (int target = start; target < lesser(start + run, last); target += kTargets) {
          visit_tile(finish, row, target, last,
                     [=](int at, int half, Vec<T> values) NEARMEAN_LAMBDA {
                       const int column = target + half * kWidth;
                       if (column < last)
                         store_converted(out + at * stride + column, values, last - column);
                     });
        }
      }
    }
    return finite_;
  }

  NEARMEAN_OUTLINE bool sum(const double* weights, double* sums) {
    const Finisher finish(targets_);
    const int last = targets_.centers.count;
    for (int target = 0; target < last; target += kTargets) {
      Vec<T> totals[2] = {};
      for (int row = 0; row < rows_.count; row += kTileItems) {
        visit_tile(finish, row, target, last, [&](int at, int half, Vec<T> values) NEARMEAN_LAMBDA {
          totals[half] = multiply_add(values, splat(static_cast<T>(weights[at])), totals[half]);
        });
      }
      T lanes[kTargets];
      store(lanes, totals[0]);
      store(lanes + kWidth, totals[1]);
      for (int lane = 0; lane < kTargets; lane += kLanesOf<double>)
        store(sums + target + lane, load_doubles(lanes + lane));
    }
    return finite_;
  }

 private:
  static constexpr int kWidth = kLanesOf<T>;
  static constexpr int kTargets = 2 * kWidth;

  // Costs in the frame become results.
  struct Finisher {
    explicit Finisher(const TargetView& targets)
        : trusted(static_cast<T>(targets.trusted)),
          scale(static_cast<T>(targets.scale / targets.frame.cost_unit)),
          least(targets.geometry.dims == 0 ? 0 : kSmallest / lesser(scale, T{1})),
          response(targets.response) {}

    static constexpr T kSmallest = sizeof(T) == 4 ? 0x1p-80 : 0x1p-800;  // underflow matters below
    T trusted;
    T scale;
    T least;
    Response response;
  };

  template <typename Visit>
  NEARMEAN_INLINE void visit_tile(const Finisher& finish, int first_row, int target, int last,
                                  Visit visit) {
    const Geometry& geometry = targets_.geometry;
    const int count = lesser(kTileItems, rows_.count - first_row);
    const T* items[kTileItems];
    NEARMEAN_UNROLL
    for (int i = 0; i < kTileItems; ++i)
      items[i] = packed_ + (first_row + lesser(i, count - 1)) * width_;
    const T* panel =
        static_cast<const T*>(targets_.panels) + int64_t{target} * (geometry.dims + geometry.words);
    Vec<T> costs[kTileItems][2];
    fill_listed_tile<F>(geometry, targets_.frame, panel, items,
                        static_cast<const T*>(targets_.bias) + target, costs);
    NEARMEAN_UNROLL
    for (int i = 0; i < kTileItems; ++i) {
      if (i == count) break;
      const int row = first_row + i;
      const T norm = norms_[row];
      const T floor = norm * finish.trusted + finish.least;
      const Vec<T> low = F == Form::dot ? costs[i][0] + norm : costs[i][0];
      const Vec<T> high = F == Form::dot ? costs[i][1] + norm : costs[i][1];
      Vec<T> scaled[2] = {low * finish.scale, high * finish.scale};
      const auto sound = (low >= floor) & (high >= floor) & (scaled[0] + scaled[1] < kLargestNorm);
      if (__builtin_expect(lane_bits((Ints)sound) != first_bits(kLanes), 0)) {
        visit(row, 0, redo(finish, row, target, last, low, floor));
        visit(row, 1, redo(finish, row, target + kWidth, last, high, floor));
        continue;
      }
      visit(row, 0, respond<T>(finish.response, scaled[0]));
      visit(row, 1, respond<T>(finish.response, scaled[1]));
    }
  }

  NEARMEAN_OUTLINE Vec<T> redo(const Finisher& finish, int row, int target, int last, Vec<T> costs,
                               T floor) {
    const Vec<T> scaled = costs * finish.scale;
    Vec<T> results = respond<T>(finish.response, scaled);
    const uint32_t unsound = lane_bits(~(Ints)((costs >= floor) & (scaled < kLargestNorm)));
    for_each_bit(sizeof(T) == 4 ? unsound : unsound & 0x5555U, [&](int bit) {
      const int lane = bit / (kLanes / kWidth);
      if (target + lane >= last) return;
      const double cost =
          exact_cost(targets_.geometry, rows_, row, targets_.centers, target + lane);
      finite_ = finite_ && cost < __builtin_inf();
      const double value = cost * targets_.scale;
      results[lane] = static_cast<T>(respond<double>(finish.response, splat(value))[0]);
    });
    return results;
  }

  const TargetView& targets_;
  const Rows& rows_;
  const int64_t width_;
  T* const packed_;
  T* const norms_;
  bool finite_ = true;
};

template <typename Body>
NEARMEAN_INLINE bool with_distance_tiles(const TargetView& targets, const Rows& rows, void* scratch,
                                         Body body) {
  return with_form(targets.frame.form, [&](auto tag) {
    // Integers are too coarse for results, so no frame of targets has that form.
    constexpr Form kForm = is_product(decltype(tag)::kForm) ? Form::dot : decltype(tag)::kForm;
    return targets.single
               ? body(DistanceTiles<kForm, float>(targets, rows, static_cast<float*>(scratch)))
               : body(DistanceTiles<kForm, double>(targets, rows, static_cast<double*>(scratch)));
  });
}

// The last target fills the lanes that are left over.
template <typename T>
void pack_targets_as(const TargetView& targets, int first, T* panel, T* bias, T* scratch) {
  constexpr int kWidth = kLanesOf<T>;
  const Geometry& geometry = targets.geometry;
  const CenterView centers = targets.centers;
  const int64_t width = padded_width(geometry);
  const bool dot = targets.frame.form == Form::dot;
  int32_t index[2 * kWidth];
  for (int i = 0; i < 2 * kWidth; ++i) index[i] = lesser(first + i, centers.count - 1);
  const Rows rows{centers.values, geometry.dims, false, centers.words, index, 2 * kWidth};
  for (int half = 0; half < 2; ++half) {
    const Vec<T> norms =
        pack_rows(geometry, targets.frame, rows, half * kWidth, kWidth, scratch, width);
    store(bias + half * kWidth, dot ? norms : Vec<T>{});
    for (int i = 0; i < kWidth; ++i)
      copy_words(geometry, rows, index[half * kWidth + i], scratch + i * width + geometry.dims);
    for (int64_t j = 0; j < geometry.dims + geometry.words; j += kWidth) {
      Floats block[kWidth];
      NEARMEAN_UNROLL
      for (int i = 0; i < kWidth; ++i) block[i] = (Floats)load(scratch + i * width + j);
      transpose<T>(block);
      NEARMEAN_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if (j + i == geometry.dims + geometry.words) break;
        const auto feature = (Vec<T>)block[i];
        store(panel + (2 * (j + i) + half) * kWidth,
              dot && j + i < geometry.dims ? feature * -2 : feature);
      }
    }
  }
}

void pack_targets(const TargetView& targets, int first, void* panel, void* bias, void* scratch) {
  const auto pack_as = [&](auto* lanes) {
    pack_targets_as(targets, first, lanes, static_cast<decltype(lanes)>(bias),
                    static_cast<decltype(lanes)>(scratch));
  };
  targets.single ? pack_as(static_cast<float*>(panel)) : pack_as(static_cast<double*>(panel));
}

bool distances(const TargetView& targets, const Rows& rows, int first, int last, void* out,
               bool single, int64_t out_stride, void* scratch) {
  if (targets.panels == nullptr) {
    return single
               ? write_exactly(targets, rows, first, last, static_cast<float*>(out), out_stride)
               : write_exactly(targets, rows, first, last, static_cast<double*>(out), out_stride);
  }
  return with_distance_tiles(targets, rows, scratch, [&](auto tiles) {
    return single ? tiles.write(first, last, static_cast<float*>(out), out_stride)
                  : tiles.write(first, last, static_cast<double*>(out), out_stride);
  });
}

bool distance_sums(const TargetView& targets, const Rows& rows, const double* weights, double* sums,
                   void* scratch) {
  return with_distance_tiles(targets, rows, scratch,
                             [&](auto tiles) { return tiles.sum(weights, sums); });
}

}  // namespace
}  // namespace nearmean::simd
