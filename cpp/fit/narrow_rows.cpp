#include "fit/narrow_rows.hpp"

#include <algorithm>
#include <cmath>

#include "fit/job.hpp"
#include "score/sparse_rows.hpp"

namespace nearmean {
namespace {

constexpr int64_t kFewestColumns = 2048;

std::vector<double> factors_of(const Space& space) {
  std::vector<double> factors(space.features.size());
  for (size_t j = 0; j < factors.size(); ++j) factors[j] = space.features[j].factor;
  return factors;
}

double count_positive(const std::vector<double>& factors) {
  return static_cast<double>(
      std::count_if(factors.begin(), factors.end(), [](double factor) { return factor > 0; }));
}

}  // namespace

std::optional<NarrowRows> NarrowRows::of(const Space& space, const Table& table,
                                         const FitOptions& options) {
  if (!table.sparse || options.centers) return {};
  const SparseRows& sparse = *table.sparse;
  if (sparse.width < kFewestColumns || sparse.entries > 2 * sparse.width * options.clusters ||
      sparse.width != static_cast<int64_t>(space.features.size())) {
    return {};
  }
  check(table, options);
  SparseStaging rows;
  const std::vector<double> factors = factors_of(space);
  std::vector<uint8_t> users(factors.size());  // 2 stands for any more
  for (int64_t row = 0; row < table.rows; ++row) {
    rows.clear();
    for (int i = 0, size = rows.append(sparse, row).size; i < size; ++i) {
      // A value that could not be squared keeps its column, as if it were shared.
      const double scaled = std::abs(rows.values[i] * factors[rows.columns[i]]);
      uint8_t& count = users[rows.columns[i]];
      count = scaled > 1e-100 && scaled < 1e100 ? 1 + std::min<uint8_t>(count, 1) : 2;
    }
  }
  const int64_t lone = std::count(users.begin(), users.end(), 1);
  const int64_t shared = sparse.width - lone - std::count(users.begin(), users.end(), 0);
  const int64_t width = shared + std::min(lone, table.rows);
  if (3 * width > 2 * sparse.width) return {};

  NarrowRows narrow(space);
  std::vector<int32_t> places(users.size(), -1);
  narrow.space_->features.reserve(static_cast<size_t>(width));
  narrow.origins_.reserve(static_cast<size_t>(shared + lone));
  for (int32_t column = 0; column < sparse.width; ++column) {
    if (users[column] == 0 || (users[column] == 1 && lone > table.rows)) continue;
    places[column] = static_cast<int32_t>(narrow.space_->features.size());
    narrow.origins_.push_back({column, places[column]});
    narrow.space_->features.push_back(space.features[column]);
  }
  narrow.columns_.reserve(static_cast<size_t>(sparse.entries));
  narrow.values_.reserve(static_cast<size_t>(sparse.entries));
  for (int64_t row = 0; row < table.rows; ++row) {
    rows.clear();
    const int size = rows.append(sparse, row).size;
    narrow.append(rows.columns.data(), rows.values.data(), size, places, factors);
  }
  narrow.share_counted_ = count_positive(factors_of(*narrow.space_)) / count_positive(factors);
  if (!(narrow.share_counted_ > 0)) return {};
  return narrow;
}

void NarrowRows::append(const int32_t* columns, const double* values, int size,
                        const std::vector<int32_t>& places, const std::vector<double>& factors) {
  const auto own_column = static_cast<int32_t>(space_->features.size());
  const size_t first = origins_.size();
  double squares = 0;
  for (int i = 0; i < size; ++i) {
    if (places[columns[i]] >= 0) {
      columns_.push_back(places[columns[i]]);
      values_.push_back(values[i]);
      continue;
    }
    const double scaled = values[i] * factors[columns[i]];
    squares += scaled * scaled;
    origins_.push_back(
        {columns[i], own_column, space_->metric == Metric::cosine ? scaled : values[i]});
  }
  if (squares > 0) {
    space_->features.emplace_back();
    columns_.push_back(own_column);
    values_.push_back(std::sqrt(squares));
    for (size_t i = first; i < origins_.size(); ++i) origins_[i].length = values_.back();
  }
  starts_.push_back(static_cast<int64_t>(values_.size()));
}

Table NarrowRows::table() const {
  SparseRows sparse{};
  sparse.values = values_.data();
  sparse.type = Dtype::f64;
  sparse.columns = columns_.data();
  sparse.starts = starts_.data();
  sparse.wide_starts = true;
  sparse.entries = starts_.back();
  sparse.width = static_cast<int64_t>(space_->features.size());
  return {static_cast<int64_t>(starts_.size()) - 1, {}, {}, sparse};
}

FitOptions NarrowRows::narrowed(FitOptions options) const {
  options.tolerance *= share_counted_;
  return options;
}

CenterTable NarrowRows::widened(const CenterTable& centers) const {
  const size_t width = wide_space_.features.size();
  const bool single = wide_space_.single && space_->metric != Metric::cosine;
  CenterTable wide{centers.count, large_vector<double>(centers.count * width), {}};
  wide.numbers.resize(centers.count * width);
  for (size_t center = 0; center < static_cast<size_t>(centers.count); ++center) {
    const double* const values = centers.numbers.data() + center * space_->features.size();
    for (const Origin& origin : origins_) {
      const double value = values[origin.narrow] / origin.length * origin.value;
      wide.numbers[center * width + origin.wide] = single ? static_cast<float>(value) : value;
    }
  }
  return wide;
}

}  // namespace nearmean
