// Where a frame lies among some points, and centres brought into it.
#pragma once

#include "simd/pack.hpp"

namespace nearmean::simd {
namespace {

// Lane by lane, of the finite ones among up to kMedianPoints values; `none` if there is none.
template <typename Value>
NEARMEAN_INLINE Doubles median_of(int count, Doubles none, Value value) {
  const Doubles infinite = splat(__builtin_inf());
  Doubles lowest[kMedianPoints / 2 + 1];
  NEARMEAN_UNROLL
  for (Doubles& each : lowest) each = infinite;
  Doubles finite{};
  for (int i = 0; i < count; ++i) {
    Doubles rising = value(i);
    rising = magnitude(rising) < infinite ? rising : infinite;
    finite += rising < infinite ? splat(1.0) : Doubles{};
    NEARMEAN_UNROLL
    for (Doubles& each : lowest) {
      const Doubles kept = each;
      each = lesser(kept, rising);
      rising = greater(kept, rising);
    }
  }
  Doubles middle = none;
  NEARMEAN_UNROLL
  for (int rank = 0; rank <= kMedianPoints / 2; ++rank)
    middle = finite >= (rank == 0 ? 1.0 : 2.0 * rank) ? lowest[rank] : middle;
  return middle;
}

double find_middles(const Geometry& geometry, const CenterView& points, double* middles) {
  constexpr int kWidth = kLanesOf<double>;
  const Doubles infinite = splat(__builtin_inf());
  const int64_t dims = geometry.dims;
  const int size = lesser(points.count, kMedianPoints);
  const int groups = points.count >= kMedianPoints * kMedianPoints ? kMedianPoints : 1;
  int64_t starts[kMedianPoints * kMedianPoints];
  for (int i = 0; i < groups * size; ++i)
    starts[i] = int64_t{i} * points.count / (groups * size) * dims;
  for (int j = 0; j < dims; j += kWidth) {
    store(middles + j, median_of(groups, Doubles{}, [&](int group) NEARMEAN_LAMBDA {
            return median_of(size, infinite, [&](int i) NEARMEAN_LAMBDA {
              return load_until(points.values + starts[i * groups + group], j, dims);
            });
          }));
  }
  Doubles span{};
  for (int64_t i = 0; i < points.count; ++i) {
    for (int j = 0; j < dims; j += kWidth) {
      Doubles reach = magnitude(load_until(points.values + i * dims, j, dims) - load(middles + j));
      if (geometry.factors != nullptr) reach *= load_until(geometry.factors, j, dims);
      span = greater(reach < infinite ? reach : Doubles{}, span);
    }
  }
  return -least_lane(-span)[0];
}

double frame_center(const FrameView& given, int dims, const double* values, float* out) {
  constexpr int kWidth = kLanesOf<double>;
  const FrameView frame = given;
  const auto part = [&](int j) NEARMEAN_LAMBDA {
    return j + kLanes <= dims ? framed<float, true>(frame, values, j, kLanes)
                              : framed<float, false>(frame, values, j, dims - j);
  };
  Doubles norms[2] = {};
  for (int j = 0; j < dims; j += kLanes) {
    float lanes[kLanes];
    store(lanes, part(j));
    for (int half = 0; half < 2; ++half)
      norms[half] = add_to_norm(frame.form == Form::absolute, load_doubles(lanes + half * kWidth),
                                norms[half]);
    if (frame.form != Form::integer)
      store_converted(out + j, load(lanes) * (frame.form == Form::dot ? -2.0F : 1.0F), dims - j);
  }
  double norm = 0;
  for (int lane = 0; lane < kWidth; ++lane) norm += norms[0][lane] + norms[1][lane];
  if (frame.form != Form::integer) return norm;

  const int pairs = (dims + 1) / 2;
  const Floats step = integer_step(splat(static_cast<float>(lesser<double>(norm, kLargestNorm))));
  for (int j = 0; j < pairs; j += kLanes) {
    const Floats high = j + pairs < dims ? part(j + pairs) : Floats{};
    store_converted(reinterpret_cast<uint32_t*>(out + j), (Words)pair_up(part(j), high, 1 / step),
                    pairs - j);
  }
  out[pairs] = -2 * step[0];
  return norm;
}

}  // namespace
}  // namespace nearmean::simd
