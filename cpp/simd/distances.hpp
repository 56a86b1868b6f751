// Distance matrices: targets in lanes, with the entries that lost digits computed again.
#pragma once

#include "simd/pack.hpp"
#include "simd/tile.hpp"

namespace nearmean::simd {
namespace {

template <Form F, typename T, typename Out>
class DistanceWriter {
 public:
  DistanceWriter(const TargetView& targets, const Rows& rows, Out* out, int64_t stride, T* scratch)
      : targets_(targets),
        rows_(rows),
        out_(out),
        stride_(stride),
        width_(padded_width(targets.geometry)),
        packed_(scratch),
        norms_(scratch + width_ * rows.count) {}

  bool write(int first, int last) {
    for (int row = 0; row < rows_.count; row += kWidth) {
      store(norms_ + row, pack_rows(targets_.geometry, targets_.frame, rows_, row,
                                    lesser(kWidth, rows_.count - row), packed_ + row * width_, width_));
    }
    // Runs of targets stay in the cache while every row passes, and fill long runs of output.
    const auto run = static_cast<int>(greater<int64_t>(1, 65536 / (width_ * NEARMEAN_BYTES))) * kTargets;
    for (int start = first; start < last; start += run) {
      for (int row = 0; row < rows_.count; row += kTileItems) {
        for (int target = start; target < lesser(start + run, last); target += kTargets) {
          write_tile(row, target, lesser(kTargets, last - target));
        }
      }
    }
    return finite_;
  }

 private:
  static constexpr int kWidth = kLanesOf<T>;
  static constexpr int kTargets = 2 * kWidth;

  NEARMEAN_INLINE void write_tile(int first_row, int target, int count) {
    const Geometry& geometry = targets_.geometry;
    const T* bias = static_cast<const T*>(targets_.bias) + target;
    const T* items[kTileItems];
    for (int i = 0; i < kTileItems; ++i) items[i] = packed_ + lesser(first_row + i, rows_.count - 1) * width_;
    const T* panel =
        static_cast<const T*>(targets_.panels) + int64_t{target} * (geometry.dims + geometry.words);
    Vec<T> results[kTileItems][2];
    fill_listed_tile<F>(geometry, targets_.frame, panel, items, bias, results);
    for (int i = 0; i < lesser(kTileItems, rows_.count - first_row); ++i) {
      write_vector(first_row + i, target, count, results[i][0]);
      if (count > kWidth) write_vector(first_row + i, target + kWidth, count - kWidth, results[i][1]);
    }
  }

  NEARMEAN_INLINE void write_vector(int row, int target, int count, Vec<T> cost) {
    constexpr T kSmallest = sizeof(T) == 4 ? 0x1p-80 : 0x1p-800;  // below, underflow may matter
    if (F == Form::dot) cost += norms_[row];
    const T floor = targets_.geometry.dims == 0 ? 0 : norms_[row] * trusted_ + kSmallest;
    const Vec<T> scaled = cost * scale_;
    const auto sound = (cost >= floor) & (scaled < kLargestNorm) & ((scaled >= kSmallest) | (cost == 0));
    const Vec<T> distance = root_ ? square_root(scaled) : scaled;
    Out* to = out_ + row * stride_ + target;
    if (count >= kWidth) {
      NEARMEAN_UNROLL
      for (int lane = 0; lane < kWidth; ++lane) to[lane] = static_cast<Out>(distance[lane]);
    } else {
      for (int lane = 0; lane < count; ++lane) to[lane] = static_cast<Out>(distance[lane]);
    }
    const uint32_t unsound = lane_bits(~(Ints)sound) & first_bits(count * (kLanes / kWidth));
    if (unsound != 0) redo(row, target, unsound, to);
  }

  NEARMEAN_OUTLINE void redo(int row, int target, uint32_t bits, Out* to) {
    for_each_bit(sizeof(T) == 4 ? bits : bits & 0x5555U, [&](int bit) {
      const int lane = bit / (kLanes / kWidth);
      const double cost =
          targets_.scale * exact_cost(targets_.geometry, rows_, row, targets_.centers, target + lane);
      finite_ = finite_ && cost < __builtin_inf();
      to[lane] = static_cast<Out>(root_ ? __builtin_sqrt(cost) : cost);
    });
  }

  const TargetView& targets_;
  const Rows& rows_;
  Out* const out_;
  const int64_t stride_;
  const int64_t width_;
  T* const packed_;
  T* const norms_;
  const T trusted_ = static_cast<T>(targets_.trusted);
  const T scale_ = static_cast<T>(targets_.scale / targets_.frame.cost_unit);
  const bool root_ = targets_.root;
  bool finite_ = true;
};

bool distances(const TargetView& targets, const Rows& rows, int first, int last, void* out,
               bool single, int64_t out_stride, void* scratch) {
  return with_form(targets.frame.form, [&](auto tag) {
    // Integers are too coarse for results, so no frame of targets has that form.
    constexpr Form kForm = is_product(decltype(tag)::kForm) ? Form::dot : decltype(tag)::kForm;
    const auto write = [&](auto work, auto result) {
      using T = decltype(work);
      using Out = decltype(result);
      return DistanceWriter<kForm, T, Out>(targets, rows, static_cast<Out*>(out),
                                                          out_stride, static_cast<T*>(scratch))
          .write(first, last);
    };
    if (targets.single) return single ? write(0.0F, 0.0F) : write(0.0F, 0.0);
    return single ? write(0.0, 0.0F) : write(0.0, 0.0);
  });
}

}  // namespace
}  // namespace nearmean::simd
