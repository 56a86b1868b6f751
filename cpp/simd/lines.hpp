// Features in lanes: the screened costs of single pairs, each a packed row and a centre.
#pragma once

#include "simd/exact.hpp"
#include "simd/tile.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

// Up to kLanes pairs, whose sums are finished together. The results are those of a tile.
template <Form F>
class LineCosts {
 public:
  NEARMEAN_INLINE explicit LineCosts(const ScreenView& screen)
      : screen_(screen),
        terms_(F == Form::integer ? screen.frame.slots - 1 : screen.frame.slots),
        width_(line_width(int64_t{screen.frame.slots} + screen.geometry.words)) {}

  [[nodiscard]] NEARMEAN_INLINE const float* line(int position) const {
    return screen_.lines + position * width_;
  }

  NEARMEAN_INLINE void set(int lane, const float* row, const float* ahead, int position) {
    const float* const line = this->line(position);
    auto sum = no_sum<F, float>();
    auto other_sum = sum;
    int j = 0;
    for (; j + 2 * kLanes <= terms_; j += 2 * kLanes) {
      __builtin_prefetch(ahead + j);
      if (kLanes > 8) __builtin_prefetch(ahead + j + kLanes);
      sum = add_term<F>(sum, load(row + j), load(line + j));
      other_sum = add_term<F>(other_sum, load(row + j + kLanes), load(line + j + kLanes));
    }
    if (j + kLanes <= terms_) {
      __builtin_prefetch(ahead + j);
      other_sum = add_term<F>(other_sum, load(row + j), load(line + j));
      j += kLanes;
    }
    if (j < terms_) {
      __builtin_prefetch(ahead + j);
      sum = add_term<F>(sum, load_until(row, j, terms_), load_until(line, j, terms_));
    }
    sums_[lane] = sum + other_sum;
    bias_[lane] = screen_.bias[position];
    if constexpr (F == Form::integer) steps_[lane] = row[terms_] * line[terms_];
    if (screen_.geometry.words == 0) return;
    const auto words = [&](const float* packed) {
      return reinterpret_cast<const uint32_t*>(packed + screen_.frame.slots);
    };
    bias_[lane] += static_cast<float>(mismatch_cost(screen_.geometry, words(row), words(line)) *
                                      screen_.frame.cost_unit);
  }

  // The lanes from `count` on mean nothing.
  NEARMEAN_INLINE Floats costs(int count) {
    for (int lane = count; lane < kLanes; ++lane) sums_[lane] = no_sum<F, float>();
    if constexpr (F == Form::integer) {
      return multiply_add(__builtin_convertvector(sum_each(sums_), Floats), load_singly(steps_),
                          load_singly(bias_));
    } else {
      return reduce_each(sums_, [](Floats a, Floats b) NEARMEAN_LAMBDA { return a + b; }) +
             load_singly(bias_);
    }
  }

 private:
  decltype(no_sum<F, float>()) sums_[kLanes];
  float bias_[kLanes] = {};
  float steps_[kLanes] = {};
  const ScreenView& screen_;
  const int terms_;
  const int64_t width_;
};

}  // namespace
}  // namespace nearmean::simd
