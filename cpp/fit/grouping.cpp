#include "fit/grouping.hpp"

#include <cmath>
#include <numeric>

#include "score/payoff.hpp"

namespace nearmean {
namespace {

int64_t affordable_groups(const Source& source) {
  return 2 + spare_bytes(source) / (4 * source.rows());
}

// Whether the products repay the smallest groups that there is room for.
bool repays_fine_groups(const Layout& layout, int clusters) {
  const int dims = layout.geometry.dims;
  const int64_t time = product_time(layout);
  if (dims >= 96 && clusters >= 32) return true;
  return time > 1 && time * dims >= 96 && clusters >= 16 && time * dims * clusters >= 24000;
}

// Whether they repay a search by groups. With a feature or two, a single bound does as well.
bool repays_groups(const Layout& layout, int clusters) {
  return clusters * (product_time(layout) * std::max(layout.width() - 2, 0) + 10) >= 8000;
}

// For bounds of one byte; 0 if no one length of step suits most rows. Steps follow the distance
// from rows to their second centres, unless those start further off than the rows lie from each
// other.
float steps_per_radius(const Source& source, const Frame& frame, const Centers& centers) {
  constexpr int kProbes = 12;
  constexpr float kStepsOfFarRows = 128;
  constexpr float kFewestStepsOfNearRows = 4;
  const Layout& layout = source.layout();
  const Centers probes = source.read_spaced(kProbes);
  std::vector<double> costs(static_cast<size_t>(std::max(centers.count, probes.count)));
  const auto ranked_cost = [&](int probe, const Centers& others, int rank) {
    layout.kernels.row_costs(layout.geometry, probes.as_rows(), probe, others.view(), costs.data());
    const auto end = costs.begin() + others.count;
    std::replace_if(costs.begin(), end, [](double cost) { return std::isnan(cost); }, HUGE_VAL);
    std::nth_element(costs.begin(), costs.begin() + rank, end);
    return costs[rank];
  };
  std::vector<float> radii(static_cast<size_t>(probes.count));
  for (int i = 0; i < probes.count; ++i) {
    radii[i] = frame.radius(
        std::min(ranked_cost(i, centers, 1), ranked_cost(i, probes, probes.count / 2)));
  }
  std::sort(radii.begin(), radii.end());
  const float per_step = kStepsOfFarRows / radii[radii.size() * 4 / 5];
  const bool suits = per_step > 0x1p-50F && per_step < 0x1p40F &&
                     radii[radii.size() / 4] * per_step >= kFewestStepsOfNearRows;
  return suits ? per_step : 0;
}

// Halves a set of centres across the line between two that are far apart, and so on down.
class Splitter {
 public:
  Splitter(const Layout& layout, const Centers& centers, int group_size)
      : layout_(layout),
        centers_(centers),
        group_size_(group_size),
        side_(static_cast<size_t>(centers.count)) {}

  void split(int32_t* first, int32_t* last) {
    const int64_t groups = ceil_div(last - first, group_size_);
    if (groups < 2) return;
    const auto by_side = [&](int32_t a, int32_t b) { return side_[a] < side_[b]; };
    int32_t* const middle = first + groups / 2 * group_size_;
    Centers poles(layout_.geometry, 2);
    poles.set(0, centers_.as_rows(), *first);
    poles.set(1, centers_.as_rows(), *(last - 1));
    for (int round = 0; round < kRounds; ++round) {
      for (const int32_t* center = first; center != last; ++center) {
        double costs[2];
        layout_.kernels.row_costs(layout_.geometry, centers_.as_rows(), *center, poles.view(),
                                  costs);
        side_[*center] = std::isnan(costs[0] - costs[1]) ? 0 : costs[0] - costs[1];
      }
      std::sort(first, last, by_side);
      place_pole(poles, 0, first, middle, *first);
      place_pole(poles, 1, middle, last, *(last - 1));
    }
    split(first, middle);
    split(middle, last);
  }

 private:
  static constexpr int kRounds = 3;

  // The mean of a half's numbers, with the categories of its outermost centre.
  void place_pole(Centers& poles, int pole, const int32_t* first, const int32_t* last,
                  int outermost) const {
    poles.set(pole, centers_.as_rows(), outermost);
    double* mean = poles.values_of(pole);
    std::fill_n(mean, poles.dims, 0.0);
    const double share = 1 / static_cast<double>(last - first);
    for (; first != last; ++first) {
      const double* values = centers_.values_of(*first);
      for (int j = 0; j < poles.dims; ++j) mean[j] += values[j] * share;
    }
  }

  const Layout& layout_;
  const Centers& centers_;
  const int group_size_;
  std::vector<double> side_;
};

}  // namespace

Grouping choose_grouping(const Source& source, const Frame& frame, const Centers& centers) {
  const int clusters = centers.count;
  const Layout& layout = source.layout();
  const int lanes = layout.kernels.lanes;
  const int64_t affordable = affordable_groups(source);
  const auto sized = [&](int64_t size, bool searched) {
    return Grouping{static_cast<int>(ceil_div(clusters, size)), static_cast<int>(size), searched};
  };
  if (source.sparse()) return sized(clusters, false);
  if (repays_fine_groups(layout, clusters) && layout.geometry.words == 0 &&
      frame.view().form == simd::Form::integer) {
    Grouping fine = sized(round_up(ceil_div(clusters, 4 * affordable), 2), true);
    fine.per_step = steps_per_radius(source, frame, centers);
    if (fine.in_steps()) return fine;
  }
  // Narrow rows make a group's distances cheaper than its bookkeeping, so their groups are wider.
  const int64_t worthwhile = 256 / (layout.width() + 4);
  const int64_t size =
      round_up(std::max({int64_t{1}, worthwhile, ceil_div(clusters, affordable)}), lanes);
  if (clusters >= 4 * size && (repays_groups(layout, clusters) || frame.clumped()))
    return sized(size, true);
  // Very wide rows cost more to read than a bound for every centre.
  if (layout.width() >= 64 * clusters && clusters <= affordable) return sized(1, false);
  return sized(clusters, false);
}

std::vector<int32_t> order_by_groups(const Dataset& data, const Centers& centers, int group_size) {
  std::vector<int32_t> order(static_cast<size_t>(centers.count));
  std::iota(order.begin(), order.end(), 0);
  // The order within eight centres makes no difference.
  Splitter(data.layout(), centers, static_cast<int>(round_up(8, group_size)))
      .split(order.data(), order.data() + order.size());
  return order;
}

}  // namespace nearmean
