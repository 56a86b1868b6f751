#include "score/frame.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "runtime/buffer.hpp"
#include "score/payoff.hpp"

namespace nearmean {
namespace {

// Points span about 2^20 in the frame: 2^35 is left for outliers, and 2^65 for fine detail.
constexpr int kSpanExponent = 20;
constexpr int kSpareExponent = 50;
constexpr int kGainExponent = 120;
constexpr float kRounding = 0x1p-24F;

float to_single(double value) {
  return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
}

double choose_unit(const Layout& layout, double span) {
  // The cap keeps float64's own underflow within the screen's allowance for underflow.
  int exponent = span == 0 ? 0 : std::clamp(kSpanExponent - std::ilogb(span), -400, 400);
  const double largest =
      layout.geometry.factors == nullptr
          ? 1
          : std::max(DBL_MIN, *std::max_element(layout.factors.begin(), layout.factors.end()));
  // Some fine detail is a fair price for gains that float32 can hold.
  const int fitting = kGainExponent - 1 - std::ilogb(largest);
  if (fitting > exponent - kSpareExponent) exponent = std::min(exponent, fitting);
  return std::ldexp(1, exponent);
}

// As a share of a row's length. The unit is a power of two, and so rounds nothing.
float framing_error(const Layout& layout) {
  return (layout.geometry.factors == nullptr ? 2.0F : 4.0F) * kRounding;
}

// The error of integers grows with the number of features.
bool takes_integers(const Layout& layout) {
  return layout.kernels.fast_integers && layout.geometry.dims <= 8192;
}

simd::Form choose_form(const Layout& layout, int screened) {
  const int dims = layout.geometry.dims;
  if (layout.geometry.absolute) return simd::Form::absolute;
  if (dims <= simd::kMostDirectDims) return simd::Form::squares;
  return integers_pay(dims, screened) && takes_integers(layout) ? simd::Form::integer
                                                                : simd::Form::dot;
}

}  // namespace

std::vector<Gap> probe_gaps(const Layout& layout, const simd::CenterView& centers) {
  const int probes = int64_t{centers.count} * layout.width() <= 8192 ? 11 : 5;
  const simd::Rows rows{centers.values, layout.geometry.dims, false, centers.words, nullptr, 0};
  std::vector<Gap> gaps(static_cast<size_t>(std::min(probes, centers.count)));
  std::vector<double> costs(static_cast<size_t>(centers.count));
  // Among many wide centres, scoring a few exactly costs less than a finer screen of all.
  const int64_t dims = layout.geometry.dims;
  const int64_t spared = dims < 64 ? 0 : centers.count * (dims - 32) / (32 * dims);
  for (size_t i = 0; i < gaps.size(); ++i) {
    const auto center = static_cast<int>((2 * i + 1) * costs.size() / (2 * gaps.size()));
    layout.kernels.row_costs(layout.geometry, rows, center, centers, costs.data());
    for (double& cost : costs) cost = cost > 0 ? cost : HUGE_VAL;
    std::partial_sort(costs.begin(), costs.begin() + spared + 1, costs.end());
    gaps[i] = {center, costs[spared]};
  }
  return gaps;
}

Frame::Frame(const Layout& layout, const Centers& points, int screened)
    : layout_(layout), form_(choose_form(layout, screened)) {
  const simd::Geometry& geometry = layout.geometry;
  const auto padded = static_cast<size_t>(geometry.dims) + simd::kMaxLanes;
  shift_.resize(padded);
  gain_.resize(padded);
  shift32_.resize(padded);
  gain32_.resize(padded);

  // Medians, because one outlier would drag a mean away from all the other rows.
  double span = layout.kernels.find_middles(geometry, points.view(), shift_.data());
  const double heaviest =
      geometry.run_count == 0 ? 0 : geometry.runs[geometry.run_count - 1].weight;
  span = std::max(span, geometry.absolute ? heaviest : std::sqrt(heaviest));
  const double unit = choose_unit(layout, span);
  cost_unit_ = geometry.absolute ? unit : unit * unit;
  lossless_ = geometry.dims == 0 && geometry.runs[0].weight == heaviest && heaviest > 0x1p-400 &&
              heaviest < 0x1p400;
  if (lossless_) cost_unit_ = 1 / heaviest;

  const double most_gain = std::ldexp(1, kGainExponent);
  for (int j = 0; j < geometry.dims; ++j) {
    gain_[j] = layout.factor(j) * unit;
    gain32_[j] = to_single(gain_[j]);
    shift32_[j] = to_single(shift_[j]);
    if (std::abs(shift32_[j] - shift_[j]) * layout.factor(j) <= span / 16) shift_[j] = shift32_[j];
    fits_single_ = fits_single_ && shift_[j] == shift32_[j] &&
                   (gain_[j] == 0 || (gain_[j] >= 2 / most_gain && gain_[j] < most_gain));
  }
}

Frame::Frame(const Layout& layout, double span)
    : layout_(layout),
      form_(simd::Form::squares),
      cost_unit_(std::pow(choose_unit(layout, span), 2)) {}

// With u = 2^-24, a row y and a centre at distance D: rounding both into the frame moves D by at
// most r|y| + uD, where r is 4u, or 2u without factors. A sum of m terms is off by mu times the sum
// of their magnitudes, which for the dot form is at most (2|y| + D)^2 <= 5|y|^2 + 5D^2. For the
// squares form, 2D * r|y| <= tD^2 + r^2 |y|^2 / t with any t, and the best t is r|y| / D. The
// margins of sums are doubled to cover their own rounding.
// Integers move each vector by at most e = sqrt(dims) / 2 steps, so the cost by about
// 4e|y||c|, with e as a share of the length. That is at most e(6|y|^2 + 2D^2).
simd::FrameView Frame::view(float largest_norm) const {
  const int dims = layout_.geometry.dims;
  const float sum_error = static_cast<float>(layout_.width() + 12) * kRounding;
  simd::FrameView view{form_,
                       dims,
                       shift_.data(),
                       gain_.data(),
                       fits_single_ ? shift32_.data() : nullptr,
                       gain32_.data(),
                       cost_unit_,
                       8 * kRounding,
                       2 * sum_error,
                       0x1p-90F,
                       0};
  if (form_ == simd::Form::squares) {
    const float error = framing_error(layout_);
    view.slack = error * error * (1 + 1 / balance_) * (1.03F + 2 * sum_error);
    view.margin += balance_;
  } else if (form_ != simd::Form::absolute) {
    view.slack = 5 * sum_error * (1 + 16 * sum_error);
    view.margin *= 5;
  }
  if (form_ == simd::Form::integer) {
    const float step_error = integer_error(dims);
    view.slots = (dims + 1) / 2 + 1;
    view.slack /= 4;  // only the norms are sums of floats
    view.margin /= 4;
    if (largest_norm < HUGE_VALF) {
      view.cross = 4.02F * step_error * std::sqrt(largest_norm + 0x1p-100F);
    } else {
      view.slack += 6 * step_error;
      view.margin += 3 * step_error;
    }
  }
  // Less the row's norm, a cost is a sum of terms of at most |c|^2 + 2|y||c|, and two are compared.
  const bool products = form_ == simd::Form::dot || form_ == simd::Form::integer;
  if (products && layout_.geometry.words == 0 && largest_norm < HUGE_VALF) {
    const float error = 2.1F * sum_error * (1 + 16 * sum_error);
    view.lead = error * largest_norm + 2 * view.floor;
    view.lead_by_length = 2 * (error * std::sqrt(largest_norm + 0x1p-100F) + view.cross);
  }
  return view;
}

bool Frame::centre_on(const Centers& centers, const std::vector<int64_t>& sizes) {
  const auto dims = static_cast<size_t>(centers.dims);
  const auto rows = static_cast<double>(std::accumulate(sizes.begin(), sizes.end(), int64_t{0}));
  std::vector<double> mean(dims);
  for (int center = 0; center < centers.count; ++center) {
    const double share = static_cast<double>(sizes[center]) / rows;
    for (size_t j = 0; j < dims; ++j) mean[j] += share * centers.values_of(center)[j];
  }
  for (size_t j = 0; j < dims && fits_single_; ++j) mean[j] = to_single(mean[j]);
  double helped = 0;
  for (int center = 0; center < centers.count; ++center) {
    const auto norm_from = [&, values = centers.values_of(center)](const double* origin) {
      return sum_of_squares(centers.dims,
                            [&](int j) { return (values[j] - origin[j]) * gain_[j]; });
    };
    if (norm_from(mean.data()) < 0.7 * norm_from(shift_.data()))
      helped += static_cast<double>(sizes[center]);
  }
  if (2 * helped <= rows) return false;
  std::copy(mean.begin(), mean.end(), shift_.begin());
  std::transform(mean.begin(), mean.end(), shift32_.begin(), to_single);
  return true;
}

Frame Frame::in_integers() const {
  Frame rounded = *this;
  if (form_ == simd::Form::dot && takes_integers(layout_)) rounded.form_ = simd::Form::integer;
  return rounded;
}

Frame Frame::in_floats() const {
  Frame unrounded = *this;
  if (form_ == simd::Form::integer) unrounded.form_ = simd::Form::dot;
  return unrounded;
}

std::optional<Frame> Frame::for_lone_rows(const Centers& centers) const {
  if (form_ != simd::Form::dot || !integers_pay_alone(centers.dims, centers.count)) return {};
  Frame rounded = in_integers().suited_to(centers);
  if (rounded.form_ != simd::Form::integer) return {};
  return rounded;
}

Frame Frame::in_products() const {
  Frame multiplied = *this;
  if (form_ == simd::Form::squares) multiplied.form_ = simd::Form::dot;
  return multiplied;
}

Frame Frame::direct() const {
  Frame plain = *this;
  if (form_ != simd::Form::absolute) plain.form_ = simd::Form::squares;
  return plain;
}

Frame Frame::unshifted() const {
  Frame plain = direct();
  std::fill(plain.shift_.begin(), plain.shift_.end(), 0);
  std::fill(plain.shift32_.begin(), plain.shift32_.end(), 0);
  return plain;
}

double Frame::norm_of(const double* point) const {
  return sum_of_squares(layout_.geometry.dims,
                        [&](int j) { return (point[j] - shift_[j]) * gain_[j]; });
}

Frame Frame::suited_to(const Centers& centers) const {
  Frame suited = *this;
  const bool sparse = shift_.empty();
  if (sparse || form_ == simd::Form::absolute || centers.count < 2 || !screens()) return suited;
  std::vector<double> shares;  // of the norms
  for (const auto [center, cost] : probe_gaps(layout_, centers.view())) {
    const double norm = 1 + norm_of(centers.values_of(center));
    shares.push_back(norm < HUGE_VAL ? cost * cost_unit_ / norm : 0);
  }
  std::sort(shares.begin(), shares.end());
  const double typical = shares[shares.size() / 2];
  suited.clumped_ = form_ != simd::Form::squares && typical < 0.01;
  // Products that fail for a quarter of the rows lose more than they save on the others.
  const double coarsest = std::min(typical / 40, shares[(shares.size() + 1) / 6] / 4);
  if (form_ == simd::Form::integer && view().slack > coarsest) suited.form_ = simd::Form::dot;
  if (suited.form_ == simd::Form::dot && suited.view().slack > coarsest)
    suited.form_ = simd::Form::squares;
  const auto best_for = [&](double share, double most) {
    return static_cast<float>(std::min(framing_error(layout_) / std::sqrt(share), most));
  };
  suited.balance_ = std::max({balance_, best_for(shares[0], 0x1p-8), best_for(typical, 0x1p-4)});
  return suited;
}

float Frame::radius(double cost) const {
  const double framed = cost * cost_unit_;
  const double radius =
      (form_ == simd::Form::absolute ? framed : std::sqrt(framed)) * (1 + 0x1p-20);
  return radius < FLT_MAX ? static_cast<float>(radius) + 0x1p-100F : HUGE_VALF;
}

}  // namespace nearmean
