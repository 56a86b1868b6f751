#include "fit/medians.hpp"

#include <cmath>

namespace nearmean {
namespace {

constexpr int64_t kValuesInCache = 1 << 17;
constexpr int64_t kMembersAtOnce = 256;

// Quickselect without branches in its passes. As in numpy.median, the result is midway between
// two values when they split the weight evenly. Overwrites both arrays.
template <bool Weighted>
double median(double* values, double* weights, int64_t size) {
  using Weight = std::conditional_t<Weighted, double, int64_t>;
  const auto weight = [&](int64_t i) {
    if constexpr (Weighted)
      return weights[i];
    else
      return int64_t{1};
  };
  Weight total = 0;
  for (int64_t i = 0; i < size; ++i) total += weight(i);
  const double half = static_cast<double>(total) / 2;
  const double rounding = Weighted ? half * 1e-12 : 0;

  Random random(0);
  double discarded = 0;    // the weight below the values that are left
  double next = HUGE_VAL;  // the least value above them
  for (;;) {
    const auto any = [&] {
      return values[static_cast<int64_t>(random.uniform() * static_cast<double>(size))];
    };
    const double a = any();
    const double b = any();
    const double pivot = std::max(std::min(a, b), std::min(std::max(a, b), any()));
    Weight under = 0;
    Weight through = 0;
    for (int64_t i = 0; i < size; ++i) {
      under += weight(i) * static_cast<Weight>(values[i] < pivot);
      through += weight(i) * static_cast<Weight>(values[i] <= pivot);
    }
    const auto keep = [&](auto wanted) {
      int64_t kept = 0;
      for (int64_t i = 0; i < size; ++i) {
        const double value = values[i];
        values[kept] = value;
        if constexpr (Weighted) weights[kept] = weights[i];
        kept += static_cast<int64_t>(wanted(value));
      }
      size = kept;
    };
    if (under > 0 && discarded + static_cast<double>(under) >= half - rounding) {
      keep([&](double value) { return value < pivot; });
      next = pivot;
      continue;
    }
    discarded += static_cast<double>(through);
    if (discarded > half + rounding) return pivot;
    keep([&](double value) { return value > pivot; });
    if (discarded >= half - rounding || size == 0) {
      for (int64_t i = 0; i < size; ++i) next = std::min(next, values[i]);
      return next == HUGE_VAL ? pivot : pivot / 2 + next / 2;
    }
  }
}

}  // namespace

void Medians::place(const std::vector<int>& clusters, Centers& centers) {
  const Dataset& data = partition_.data;
  const Members& members = partition_.members();
  struct Task {
    int cluster;
    int first;
    int last;
  };
  std::vector<Task> tasks;
  double work = 0;
  for (const int cluster : clusters) {
    const int64_t size = partition_.sizes()[cluster];
    const auto step = static_cast<int>(std::clamp<int64_t>(
        kValuesInCache / size, size > 4 * kValuesInCache ? 1 : 4, centers.dims + 4));
    for (int first = 0; first < centers.dims; first += step) {
      tasks.push_back({cluster, first, std::min(first + step, centers.dims)});
    }
    work += 4 * static_cast<double>(size) * centers.dims;
  }
  crew_.team.run(static_cast<int64_t>(tasks.size()), work, [&](int64_t number, int worker) {
    const Task task = tasks[number];
    const int64_t* rows = members.of(task.cluster);
    const int64_t size = partition_.sizes()[task.cluster];
    const int64_t stride = size | 8;
    const int64_t count = task.last - task.first;
    double* const columns =
        columns_[worker].reserve(stride * (count + (data.weights == nullptr ? 0 : 1)));
    for (int64_t i = 0; i < size; i += kMembersAtOnce) {
      data.source.read_columns(rows + i, static_cast<int>(std::min(kMembersAtOnce, size - i)),
                               task.first, task.last, columns + i, stride);
    }
    for (int64_t j = 0; j < count; ++j) {
      double* const weights = columns + count * stride;
      for (int64_t i = 0; i < size && data.weights != nullptr; ++i)
        weights[i] = data.weights[rows[i]];
      const double value = data.weights == nullptr
                               ? median<false>(columns + j * stride, nullptr, size)
                               : median<true>(columns + j * stride, weights, size);
      centers.values_of(task.cluster)[task.first + j] =
          data.layout().space.single ? static_cast<float>(value) : value;
    }
  });
}

}  // namespace nearmean
