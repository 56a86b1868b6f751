// The sums of many clusters again, in float32. Products with them mostly wait for memory, so they
// take half the time. They choose the move that a row tries, which the true sums then judge.
#pragma once

#include <cmath>

#include "batch/pass.hpp"

namespace nearmean {

class RoughSums {
 public:
  // For sums[feature][stride], of rows no longer than `length` and no heavier than `weight` in all.
  RoughSums(Crew& crew, const Layout& layout, const double* sums, int64_t stride, double length,
            double weight)
      : layout_(layout),
        stride_(round_up(stride, layout.kernels.lanes)),
        row_unit_(std::ldexp(1, -std::ilogb(length))),
        sum_unit_(std::ldexp(row_unit_, -std::ilogb(weight))),
        sums_(stride_ * layout.width()) {
    constexpr int64_t kFeatures = 256;
    const int64_t width = layout.width();
    crew.team.run(
        ceil_div(width, kFeatures), static_cast<double>(stride * width), [&](int64_t part, int) {
          for (int64_t j = part * kFeatures; j < std::min((part + 1) * kFeatures, width); ++j) {
            for (int64_t cluster = 0; cluster < stride; ++cluster)
              set(j, cluster, sums[j * stride + cluster]);
            std::fill_n(&sums_[j * stride_ + stride], stride_ - stride, 0.0F);
          }
        });
  }

  void set(int64_t feature, int64_t cluster, double sum) {
    sums_[feature * stride_ + cluster] = static_cast<float>(sum * sum_unit_);
  }

  // Writes a row's products with the sums, and up to a vector of floats' worth more.
  void multiply(const simd::Rows& rows, int row, double* products) const {
    layout_.kernels.rough_products(layout_.geometry, rows, row, row_unit_, sums_.data(), stride_,
                                   products);
    const double back = 1 / row_unit_ / sum_unit_;
    for (int64_t cluster = 0; cluster < stride_; ++cluster) products[cluster] *= back;
  }

 private:
  const Layout& layout_;
  const int64_t stride_;
  // Powers of two, so that the data's units change no result.
  const double row_unit_;
  const double sum_unit_;
  Buffer<float> sums_;
};

}  // namespace nearmean
