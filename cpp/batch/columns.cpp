#include "batch/columns.hpp"

#include <cfloat>
#include <cmath>
#include <stdexcept>
#include <string_view>

#include "batch/pass.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

constexpr int64_t kRowsAtOnce = 128;

// Folds each column's values into a Sums with add(sums, column, values, weights, count), then
// merges them in an order fixed by the data.
template <typename Sums, typename Add, typename Merge>
std::vector<Sums> fold_columns(Team& team, const Table& table, int dims, const double* weights,
                               Add add, Merge merge) {
  constexpr int kColumnsAtOnce = 32;
  const int64_t slab_rows =
      std::max<int64_t>(4096, ceil_div(table.rows, std::max(1, (1 << 16) / dims)));
  const int64_t slabs = std::max<int64_t>(1, ceil_div(table.rows, slab_rows));
  const int64_t parts = ceil_div(dims, kColumnsAtOnce);
  std::vector<Sums> sums(static_cast<size_t>(slabs * dims));
  team.run(slabs * parts, 2.0 * static_cast<double>(table.rows) * dims, [&](int64_t task, int) {
    const int64_t slab = task / parts;
    const auto first = static_cast<int>(task % parts * kColumnsAtOnce);
    const int last = std::min(dims, first + kColumnsAtOnce);
    const int64_t end = std::min(table.rows, (slab + 1) * slab_rows);
    double values[kColumnsAtOnce * (kRowsAtOnce + 8)];
    double ones[kRowsAtOnce];
    std::fill_n(ones, kRowsAtOnce, 1.0);
    for (int64_t row = slab * slab_rows; row < end; row += kRowsAtOnce) {
      const auto count = static_cast<int>(std::min(kRowsAtOnce, end - row));
      convert_strips(
          table.numbers.data(), first, last, count, [=](int i) { return row + i; },
          [&](int i) { return values + i; }, kRowsAtOnce + 8);
      for (int j = first; j < last; ++j) {
        Sums local = sums[slab * dims + j];
        const double* column = values + (j - first) * (kRowsAtOnce + 8);
        const double* weight = weights == nullptr ? ones : weights + row;
        for (int i = 0; i < count; ++i) {
          if (weight[i] > 0) add(local, j, column[i], weight[i]);
        }
        sums[slab * dims + j] = local;
      }
    }
  });
  for (size_t i = dims; i < sums.size(); ++i) merge(sums[i % dims], sums[i]);
  sums.resize(static_cast<size_t>(dims));
  return sums;
}

struct Extent {
  double weight = 0;
  double missing = 0;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  double sum = 0;
};

struct Moments {
  double first = 0;
  double second = 0;
};

}  // namespace

std::vector<ColumnSummary> summarize_columns(const Table& table, const double* weights,
                                             const Execution& execution) {
  int dims = 0;
  for (const Strip& strip : table.numbers) dims += strip.columns;
  if (dims == 0) return {};
  Team team(execution, 2.0 * static_cast<double>(table.rows) * dims);
  const auto widen = [](Extent& extent, const Extent& other) {
    extent = {extent.weight + other.weight, extent.missing + other.missing,
              std::min(extent.least, other.least), std::max(extent.greatest, other.greatest),
              extent.sum + other.sum};
  };
  const std::vector<Extent> extents = fold_columns<Extent>(
      team, table, dims, weights,
      [&](Extent& extent, int, double value, double weight) {
        if (std::isnan(value))
          extent.missing += weight;
        else
          widen(extent, {weight, 0, value, value, weight * value});
      },
      widen);

  // The second pass works near the mean and in units of the range, so that it neither cancels,
  // overflows nor underflows.
  std::vector<double> origins;
  std::vector<double> units;
  for (const Extent& extent : extents) {
    const double range = extent.greatest - extent.least;
    origins.push_back(
        std::max(extent.least, std::min(extent.greatest, extent.sum / extent.weight)));
    units.push_back(range >= DBL_MIN && range <= DBL_MAX ? std::ldexp(1, -std::ilogb(range)) : 1);
  }
  const std::vector<Moments> moments = fold_columns<Moments>(
      team, table, dims, weights,
      [origin = origins.data(), unit = units.data()](Moments& sums, int j, double value,
                                                     double weight) {
        if (std::isnan(value)) return;
        const double offset = (value - origin[j]) * unit[j];
        sums = {sums.first + weight * offset, sums.second + weight * offset * offset};
      },
      [](Moments& sums, const Moments& other) {
        sums = {sums.first + other.first, sums.second + other.second};
      });

  std::vector<ColumnSummary> summaries;
  for (int j = 0; j < dims; ++j) {
    const Extent& extent = extents[j];
    const double offset = moments[j].first / extent.weight;
    const double variance = std::max(0.0, moments[j].second / extent.weight - offset * offset);
    summaries.push_back({extent.weight, extent.missing, extent.least, extent.greatest,
                         origins[j] + offset / units[j], std::sqrt(variance) / units[j]});
  }
  return summaries;
}

std::vector<SmallValues> find_small_values(const Strip& strip, int64_t rows,
                                           const Execution& execution) {
  const double work = 0.7 * static_cast<double>(rows) * strip.columns;
  Team team(execution, work);
  PerWorker<std::vector<SmallValues>> found(team);
  team.run(ceil_div(rows, kRowsAtOnce), work, [&](int64_t task, int worker) {
    found[worker].resize(static_cast<size_t>(strip.columns));
    const int64_t count = std::min(kRowsAtOnce, rows - task * kRowsAtOnce);
    const int64_t stride = strip.row_stride;
    with_type(strip.type, [&](auto zero) {
      using T = decltype(zero);
      for (int j = 0; j < strip.columns; ++j) {
        uint8_t* const seen = found[worker][j].data();
        const std::byte* const start = address_of(strip, task * kRowsAtOnce, j);
        for (int64_t i = 0; i < count; ++i) {
          const T value = value_at<T>(start + i * stride);
          if constexpr (std::is_unsigned_v<T>)
            seen[std::min<uint64_t>(value, 255) + 1] = 1;
          else
            seen[std::min<uint64_t>(static_cast<uint64_t>(static_cast<int64_t>(value)) + 1, 256)] =
                1;
        }
      }
    });
  });
  std::vector<SmallValues> all(static_cast<size_t>(strip.columns));
  for (int worker = 0; worker < team.size(); ++worker) {
    for (size_t j = 0; j < found[worker].size(); ++j) {
      for (size_t value = 0; value < all[j].size(); ++value)
        all[j][value] |= found[worker][j][value];
    }
  }
  return all;
}

std::vector<int64_t> number_distinct(const Strip& column, int64_t rows, size_t item_size,
                                     int32_t* codes, const Execution& execution) {
  Team team(execution, 0);
  std::vector<int64_t> firsts;
  std::string items;                    // side by side, to stay in the cache
  std::vector<int32_t> slots(256, -1);  // open addressing, at most a quarter full
  const auto item = [&](int32_t code) {
    return std::string_view(items).substr(code * item_size, item_size);
  };
  const auto slot_of = [&](std::string_view bytes) -> int32_t& {
    size_t slot = std::hash<std::string_view>{}(bytes);
    while (slots[slot &= slots.size() - 1] >= 0 && item(slots[slot]) != bytes) ++slot;
    return slots[slot];
  };
  for (int64_t row = 0; row < rows; ++row) {
    if (row % 4096 == 0) team.poll();
    const std::string_view bytes(reinterpret_cast<const char*>(address_of(column, row, 0)),
                                 item_size);
    int32_t& slot = slot_of(bytes);
    if (slot < 0) {
      if (firsts.size() == INT32_MAX)
        throw std::invalid_argument("a column has too many categories");
      slot = static_cast<int32_t>(firsts.size());
      firsts.push_back(row);
      items += bytes;
    }
    codes[row] = slot;
    if (4 * firsts.size() <= slots.size()) continue;
    slots.assign(2 * slots.size(), -1);
    for (int32_t code = 0; code < static_cast<int32_t>(firsts.size()); ++code)
      slot_of(item(code)) = code;
  }
  return firsts;
}

}  // namespace nearmean
