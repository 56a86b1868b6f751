#include "fit/mean_table.hpp"

#include <cmath>
#include <iterator>

namespace nearmean {
namespace {

template <typename Stored>
void add_squares_as(const double* __restrict line, int count, double factor,
                    double* __restrict sums) {
  for (int center = 0; center < count; ++center) {
    const double value = static_cast<Stored>(line[center]) * factor;
    sums[center] += value * value;
  }
}

}  // namespace

void MeanTable::add_squares(const double* line, double factor, double* sums) const {
  if (layout_.rounds_centers())
    add_squares_as<float>(line, count_, factor, sums);
  else
    add_squares_as<double>(line, count_, factor, sums);
}

template <typename Task>
std::vector<double> MeanTable::sum_parts(Task task) const {
  const int64_t size = lines_in_part();
  std::vector<std::vector<double>> parts(static_cast<size_t>(ceil_div(lines_, size)));
  crew_.team.run(ceil_div(lines_, size), static_cast<double>(lines_ * count_),
                 [&](int64_t part, int) {
                   parts[part].resize(static_cast<size_t>(count_));
                   task(part, part * size, std::min((part + 1) * size, lines_), parts[part].data());
                 });
  for (size_t part = 1; part < parts.size(); ++part) {
    for (int center = 0; center < count_; ++center) parts[0][center] += parts[part][center];
  }
  return std::move(parts[0]);
}

template <typename Write>
void MeanTable::write_table(Write write) {
  const auto table = std::make_shared<Buffer<double>>(size_of(state_));
  const auto line_at = [start = table->data(), this](int64_t number) {
    return start + number * count_;
  };
  lines_ = static_cast<int64_t>(features_.size()) + 1;
  additions_.resize(static_cast<size_t>(ceil_div(lines_, lines_in_part())));
  const std::vector<double> lengths =
      sum_parts([&](int64_t part, int64_t first, int64_t last, double* sums) {
        for (int64_t number = first; number < last; ++number) write(number, line_at(number));
        for (const Addition& each : additions_[part])
          line_at(each.line)[each.center] += each.amount;
        for (int64_t number = first; number < last; ++number) add_squares(line_at(number), 1, sums);
      });
  std::fill_n(std::copy(lengths.begin(), lengths.end(), line_at(lines_)), simd::kMaxLanes, 0.0);
  additions_.clear();
  state_.size = size_of(state_);
  state_.means = {table, table->data()};
}

MeanTable::MeanTable(Crew& crew, const Layout& layout, StreamState& state)
    : crew_(crew),
      layout_(layout),
      state_(state),
      count_(static_cast<int>(state.weights.size())),
      part_bits_(std::max(0, 14 - std::ilogb(count_))),
      listed_(state.features.has_value()),
      features_(listed_ ? state.features.value() : state.features.emplace()),
      line_of_(static_cast<size_t>(layout.geometry.dims)) {
  if (listed_) {
    for (lines_ = 1; lines_ <= static_cast<int64_t>(features_.size()); ++lines_)
      line_of_[feature_in(lines_)] = static_cast<int32_t>(lines_);
    return;
  }
  const double* const dense = state.means.get();
  const int64_t dims = dense != nullptr ? layout.geometry.dims : 0;
  for (int center = 0; center < count_; ++center) {
    crew.team.poll();
    for (int32_t feature = 0; feature < dims; ++feature) {
      if (dense[center * dims + feature] != 0) listed_line(feature);
    }
  }
  write_table([&](int64_t number, double* line) {
    for (int center = 0; center < count_; ++center)
      line[center] = number == 0 ? 0 : dense[center * dims + feature_in(number)];
  });
}

int64_t MeanTable::size_of(const StreamState& state) {
  return static_cast<int64_t>((state.features.value().size() + 2) * state.weights.size()) +
         simd::kMaxLanes;
}

Centers MeanTable::spread(const Layout& layout, const StreamState& state) {
  constexpr int kAtOnce = 8;  // centres: a cache line is read for all, and each is written in turn
  const std::vector<int32_t>& features = state.features.value();
  Centers means(layout.geometry, static_cast<int>(state.weights.size()));
  for (int first = 0; first < means.count; first += kAtOnce) {
    for (size_t i = 0; i < features.size(); ++i) {
      const double* const line = state.means.get() + (i + 1) * means.count;
      for (int center = first; center < std::min(first + kAtOnce, means.count); ++center) {
        if (line[center] != 0) means.values_of(center)[features[i]] = line[center];
      }
    }
  }
  return means;
}

std::vector<double> MeanTable::squared_lengths() const {
  if (layout_.geometry.factors == nullptr) return {line(lines_), line(lines_ + 1)};
  return sum_parts([&](int64_t, int64_t first, int64_t last, double* sums) {
    for (int64_t number = std::max<int64_t>(first, 1); number < last; ++number)
      add_squares(line(number), factor_in(number), sums);
  });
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
      found.features.push_back(feature_in(number));
      found.values.push_back(layout_.rounds_centers() ? static_cast<float>(value) : value);
    }
    if (layout_.cosine())
      normalize(found.values.data(), static_cast<int>(found.values.size()), found.features.data());
    centers[center] = std::move(found);
  });
  return centers;
}

int32_t MeanTable::listed_line(int32_t feature) {
  if (line_of_[feature] != 0) return line_of_[feature];
  features_.push_back(feature);
  return line_of_[feature] = static_cast<int32_t>(features_.size());
}

void MeanTable::add(Entries row, int center, double share) {
  additions_.resize(((features_.size() + static_cast<size_t>(row.size)) >> part_bits_) + 1);
  for (int i = 0; i < row.size; ++i) {
    const int32_t number = listed_line(row.features[i]);
    additions_[number >> part_bits_].push_back({number, center, share * row.values[i]});
  }
}

void MeanTable::renew(const Rewrite& rewrite) {
  write_table([&, old_lines = lines_](int64_t number, double* to) {
    if (number < old_lines)
      rewrite(line(number), to);
    else
      std::fill_n(to, count_, 0.0);
  });
}

}  // namespace nearmean
