#include "fit/mean_table.hpp"

#include <cmath>
#include <iterator>

namespace nearmean {
namespace {

template <typename Stored>
void add_squares(const double* __restrict line, int count, double factor, double* __restrict sums) {
  for (int center = 0; center < count; ++center) {
    const double value = static_cast<Stored>(line[center]) * factor;
    sums[center] += value * value;
  }
}

}  // namespace

MeanTable::MeanTable(Crew& crew, const Layout& layout, StreamState& state)
    : crew_(crew),
      layout_(layout),
      state_(state),
      count_(static_cast<int>(state.weights.size())),
      line_of_(static_cast<size_t>(layout.geometry.dims)) {
  if (state.features) {
    for (lines_ = 1; lines_ <= static_cast<int64_t>(features().size()); ++lines_)
      line_of_[features()[lines_ - 1]] = static_cast<int32_t>(lines_);
    return;
  }
  state.features.emplace();
  const std::shared_ptr<const double> dense = state.means;
  const int64_t dims = dense ? layout.geometry.dims : 0;
  const auto for_each_nonzero = [&](auto visit) {
    for (int center = 0; center < count_; ++center) {
      crew.team.poll();
      for (int32_t feature = 0; feature < dims; ++feature) {
        if (const double value = dense.get()[center * dims + feature]; value != 0)
          visit(center, feature, value);
      }
    }
  };
  for_each_nonzero([&](int, int32_t feature, double) { list(feature); });
  renew({});
  for_each_nonzero([&](int center, int32_t feature, double value) {
    line_to_change(line_of(feature))[center] = value;
  });
  close();
}

int64_t MeanTable::size_of(const StreamState& state) {
  return static_cast<int64_t>((state.features.value().size() + 2) * state.weights.size()) +
         simd::kMaxLanes;
}

void MeanTable::spread(const StreamState& state, int64_t dims, double* means) {
  constexpr int kAtOnce = 8;  // centres: a cache line is read for all, and each is written in turn
  const std::vector<int32_t>& features = state.features.value();
  const auto count = static_cast<int>(state.weights.size());
  for (int first = 0; first < count; first += kAtOnce) {
    for (size_t i = 0; i < features.size(); ++i) {
      const double* const line = state.means.get() + (i + 1) * count;
      for (int center = first; center < std::min(first + kAtOnce, count); ++center)
        means[center * dims + features[i]] = line[center];
    }
  }
}

template <typename Task>
void MeanTable::for_each_part(Task task) const {
  const int64_t size = lines_in_part();
  crew_.team.run(
      ceil_div(lines_, size), static_cast<double>(lines_ * count_),
      [&](int64_t part, int) { task(part, part * size, std::min((part + 1) * size, lines_)); });
}

std::vector<double> MeanTable::squared_lengths() const {
  if (layout_.geometry.factors != nullptr || std::isnan(*line(lines_))) return sum_squares();
  return {line(lines_), line(lines_ + 1)};
}

void MeanTable::close() {
  const std::vector<double> lengths =
      layout_.geometry.factors == nullptr ? sum_squares() : std::vector{std::nan("")};
  std::copy(lengths.begin(), lengths.end(), line_to_change(lines_));
}

std::vector<double> MeanTable::sum_squares() const {
  const auto add = layout_.rounds_centers() ? add_squares<float> : add_squares<double>;
  std::vector<std::vector<double>> parts(static_cast<size_t>(ceil_div(lines_, lines_in_part())));
  for_each_part([&](int64_t part, int64_t first, int64_t last) {
    parts[part].resize(static_cast<size_t>(count_));
    for (int64_t number = std::max<int64_t>(first, 1); number < last; ++number)
      add(line(number), count_, factor_in(number), parts[part].data());
  });
  for (size_t part = 1; part < parts.size(); ++part) {
    for (int center = 0; center < count_; ++center) parts[0][center] += parts[part][center];
  }
  return std::move(parts[0]);
}

std::vector<ListedCenter> MeanTable::centers() const {
  std::vector<int32_t> rising;
  std::copy_if(line_of_.begin(), line_of_.end(), std::back_inserter(rising),
               [](int32_t number) { return number != 0; });
  std::vector<ListedCenter> centers(static_cast<size_t>(count_));
  crew_.team.run(count_, 4.0 * static_cast<double>(lines_ * count_), [&](int64_t center, int) {
    ListedCenter found;
    for (const int32_t number : rising) {
      const double value = line(number)[center];
      if (value == 0) continue;
      found.features.push_back(features()[number - 1]);
      found.values.push_back(layout_.rounds_centers() ? static_cast<float>(value) : value);
    }
    if (layout_.cosine())
      normalize(found.values.data(), static_cast<int>(found.values.size()), found.features.data());
    centers[center] = std::move(found);
  });
  return centers;
}

void MeanTable::list(int32_t feature) {
  if (line_of_[feature] != 0) return;
  features().push_back(feature);
  line_of_[feature] = static_cast<int32_t>(features().size());
}

void MeanTable::expect(Entries row) {
  for (int i = 0; i < row.size; ++i) list(row.features[i]);
}

void MeanTable::renew(const std::vector<double>& shares) {
  const std::shared_ptr<const double> old = state_.means;
  const int64_t old_lines = lines_;
  state_.size = size_of(state_);
  const auto table = std::make_shared<Buffer<double>>(state_.size);
  renewed_ = table->data();
  state_.means = {table, renewed_};
  lines_ = static_cast<int64_t>(features().size()) + 1;
  for_each_part([&](int64_t, int64_t first, int64_t last) {
    const int64_t kept = std::clamp(old_lines, first, last);
    for (int64_t number = first; number < kept; ++number) {
      const double* __restrict const from = old.get() + number * count_;
      double* __restrict const to = line_to_change(number);
      for (int center = 0; center < count_; ++center) to[center] = from[center] * shares[center];
    }
    std::fill(line_to_change(kept), line_to_change(last), 0.0);
  });
  std::fill(line_to_change(lines_), renewed_ + state_.size, 0.0);
}

void MeanTable::add(Entries row, int center, double share) {
  for (int i = 0; i < row.size; ++i)
    line_to_change(line_of(row.features[i]))[center] += share * row.values[i];
}

}  // namespace nearmean
