// The shift and scale that let float32 stand in for the data, and the error that this brings.
#pragma once

#include <cmath>
#include <optional>

#include "runtime/buffer.hpp"
#include "score/layout.hpp"

namespace nearmean {

// The most that rounding to integers moves a vector, as a share of its length.
inline float integer_error(int dims) {
  return std::sqrt(static_cast<float>(dims)) * (0.51F / simd::kIntegerNorm);
}

// A few of the centres, each with its cost at the nearest one that a screen must tell from it.
struct Gap {
  int center;
  double cost;
};
std::vector<Gap> probe_gaps(const Layout& layout, const simd::CenterView& centers);

class Frame {
 public:
  // Centred on `points`, which should be typical of the rows. A poor frame is slow, never wrong.
  // `screened` is how many centres each row will meet; 0 if results need all of float32's digits.
  Frame(const Layout& layout, const Centers& points, int screened);
  // For sparse rows, which are not screened: only a unit for bounds, from their typical size.
  Frame(const Layout& layout, double span);

  // Moves the origin to the mean of clusters of these sizes, if that shortens most rows' centres by
  // much. Views and radii stay valid, but what was brought into the frame does not.
  bool centre_on(const Centers& centers, const std::vector<int64_t>& sizes);

  // The same frame, with integers in place of float products if the target has them.
  [[nodiscard]] Frame in_integers() const;
  // The reverse.
  [[nodiscard]] Frame in_floats() const;
  // A row that comes alone waits for loads of the centres, so integers may suit it though they do
  // not suit a batch. Empty if this frame is as good.
  [[nodiscard]] std::optional<Frame> for_lone_rows(const Centers& centers) const;
  // The same frame, with products in place of squared differences.
  [[nodiscard]] Frame in_products() const;
  // The same frame, by direct differences.
  [[nodiscard]] Frame direct() const;
  // By direct differences, and from the data's own origin. It rounds nothing but for factors.
  [[nodiscard]] Frame unshifted() const;
  // The same frame, with a slower form or a wider margin if this one cannot tell the centres apart.
  [[nodiscard]] Frame suited_to(const Centers& centers) const;

  // A limit on the centres' norms, if they are all alike, gives a tighter error.
  [[nodiscard]] simd::FrameView view(float largest_norm = HUGE_VALF) const;
  // Whether screened costs are the true ones, as they are for counts of equal weight.
  [[nodiscard]] bool lossless() const { return lossless_; }
  // False if there are so many features that float32 could rule out no centre.
  [[nodiscard]] bool screens() const { return view().margin < 0.125F; }
  // Whether suited_to found the centres in tight clumps, far apart.
  [[nodiscard]] bool clumped() const { return clumped_; }
  // The squared length of a point in the frame.
  [[nodiscard]] double norm_of(const double* point) const;
  // A true cost as a radius in the frame, rounded up.
  [[nodiscard]] float radius(double cost) const;

 private:
  const Layout& layout_;
  simd::Form form_;
  AlignedVector<double> shift_;
  AlignedVector<double> gain_;
  AlignedVector<float> shift32_;
  AlignedVector<float> gain32_;
  double cost_unit_ = 1;
  float balance_ = 0x1p-14F;  // of the squares form's error, between the cost and the row's norm
  bool fits_single_ = true;
  bool lossless_ = false;
  bool clumped_ = false;
};

}  // namespace nearmean
