#include "fit/used_columns.hpp"

#include <algorithm>

#include "fit/job.hpp"
#include "score/sparse_rows.hpp"

namespace nearmean {
namespace {

constexpr int64_t kFewestColumns = 2048;

double counted_features(const Space& space) {
  return static_cast<double>(std::count_if(space.features.begin(), space.features.end(),
                                           [](const Feature& each) { return each.factor > 0; }));
}

}  // namespace

std::optional<UsedColumns> UsedColumns::of(const Space& space, const Table& table,
                                           const FitOptions& options) {
  if (!table.sparse || options.centers) return {};
  const SparseRows& sparse = *table.sparse;
  if (sparse.width < kFewestColumns || sparse.entries > 2 * sparse.width * options.clusters ||
      sparse.width != static_cast<int64_t>(space.features.size())) {
    return {};
  }
  check(table, options);
  UsedColumns narrow(space, table);
  std::vector<int32_t> places(space.features.size());
  const simd::Span last = span_of(sparse, table.rows - 1);
  narrow.columns_.resize(static_cast<size_t>(last.first + last.size));
  for (int64_t i = 0; i < last.first + last.size; ++i)
    narrow.columns_[i] = static_cast<int32_t>(index_at(sparse.columns, sparse.wide_columns, i));
  for (const int32_t column : narrow.columns_) places[column] = 1;
  const int64_t used = std::count(places.begin(), places.end(), 1);
  if (used == 0 || 3 * used > 2 * sparse.width) return {};

  narrow.space_ = {space.metric, space.single, space.named, {}};
  narrow.space_.features.reserve(static_cast<size_t>(used));
  for (int32_t column = 0; column < sparse.width; ++column) {
    if (places[column] == 0) continue;
    places[column] = static_cast<int32_t>(narrow.used_.size());
    narrow.used_.push_back(column);
    narrow.space_.features.push_back(space.features[column]);
  }
  if (counted_features(narrow.space_) == 0) return {};
  for (int32_t& column : narrow.columns_) column = places[column];
  return narrow;
}

Table UsedColumns::table() const {
  SparseRows sparse = wide_table_.sparse.value();
  sparse.columns = columns_.data();
  sparse.wide_columns = false;
  sparse.entries = static_cast<int64_t>(columns_.size());
  sparse.width = static_cast<int64_t>(used_.size());
  return {wide_table_.rows, {}, {}, sparse};
}

FitOptions UsedColumns::narrowed(FitOptions options) const {
  options.tolerance *= counted_features(space_) / counted_features(wide_space_);
  return options;
}

Model UsedColumns::widened(const Model& narrow) const {
  const CenterTable& centers = narrow.centers();
  const size_t width = wide_space_.features.size();
  CenterTable wide{centers.count, std::vector<double>(centers.count * width), {}};
  auto value = centers.numbers.begin();
  for (size_t start = 0; start < wide.numbers.size(); start += width) {
    for (const int32_t column : used_) wide.numbers[start + column] = *value++;
  }
  return {wide_space_, std::move(wide)};
}

}  // namespace nearmean
