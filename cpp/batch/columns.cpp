#include "batch/columns.hpp"

#include <cfloat>
#include <cmath>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string_view>

#include "batch/pass.hpp"
#include "runtime/random.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

constexpr int64_t kRowsAtOnce = 128;

// Sums each column about its origin and in its unit, in an order fixed by the data.
std::vector<simd::ColumnSums> sum_columns(Team& team, const Table& table, const double* weights,
                                          const std::vector<double>& origins,
                                          const std::vector<double>& units) {
  constexpr int kColumnsAtOnce = 16;
  constexpr int kColumnsInTask = 256;
  constexpr int64_t kRows = 256;
  constexpr int64_t kStride = kRows + 8;
  const auto dims = static_cast<int>(origins.size());
  const int64_t slab_rows =
      std::max<int64_t>(4096, ceil_div(table.rows, std::max(1, (1 << 16) / dims)));
  const int64_t slabs = std::max<int64_t>(1, ceil_div(table.rows, slab_rows));
  const int64_t parts = ceil_div(dims, kColumnsInTask);
  std::vector<simd::ColumnSums> sums(static_cast<size_t>(slabs * dims), simd::kNoColumnSums);
  const auto column_sums = simd::kernels().column_sums;
  team.run(slabs * parts, 1.0 * static_cast<double>(table.rows) * dims, [&](int64_t task, int) {
    const int64_t slab = task / parts;
    const int64_t end = std::min(table.rows, (slab + 1) * slab_rows);
    const auto start = static_cast<int>(task % parts * dims / parts);
    const auto stop = static_cast<int>((task % parts + 1) * dims / parts);
    alignas(64) double values[kColumnsAtOnce * kStride] = {};
    for (int64_t row = slab * slab_rows; row < end; row += kRows) {
      const auto count = static_cast<int>(std::min(kRows, end - row));
      double padded_weights[kRows] = {};
      for (int i = 0; i < count; ++i) padded_weights[i] = weights == nullptr ? 1 : weights[row + i];
      for (int first = start; first < stop; first += kColumnsAtOnce) {
        const int last = std::min(stop, first + kColumnsAtOnce);
        convert_strips(
            table.numbers.data(), first, last, count, [=](int i) { return row + i; },
            [&](int i) { return values + i; }, kStride);
        for (int j = first; j < last; ++j) {
          simd::ColumnSums& own = sums[slab * dims + j];
          own = merged(own, column_sums(values + (j - first) * kStride, padded_weights,
                                        static_cast<int>(round_up(count, simd::kColumnChains)),
                                        origins[j], units[j]));
        }
      }
    }
  });
  for (size_t i = dims; i < sums.size(); ++i) sums[i % dims] = merged(sums[i % dims], sums[i]);
  sums.resize(static_cast<size_t>(dims));
  return sums;
}

template <typename T>
struct Extremes {
  std::vector<T> least;
  std::vector<T> greatest;

  void widen_to(size_t size) {
    least.resize(size, std::numeric_limits<T>::max());
    greatest.resize(size, std::numeric_limits<T>::min());
  }
  void take(size_t j, T low, T high) {
    least[j] = std::min(least[j], low);
    greatest[j] = std::max(greatest[j], high);
  }
  // Of one value for each of the first columns. With a constant stride, this is vectorised.
  template <typename Stride>
  void take_row(const std::byte* row, int64_t count, Stride stride) {
    T* __restrict const low = least.data();
    T* __restrict const high = greatest.data();
    for (int64_t j = 0; j < count; ++j) {
      const T value = value_at<T>(row + j * stride);
      low[j] = std::min(low[j], value);
      high[j] = std::max(high[j], value);
    }
  }
  void take_column(size_t j, const std::byte* column, int64_t count) {
    T low = least[j];
    T high = greatest[j];
    for (int64_t i = 0; i < count; ++i) {
      const T value = value_at<T>(column + i * sizeof(T));
      low = std::min(low, value);
      high = std::max(high, value);
    }
    take(j, low, high);
  }
};

template <typename T>
Extremes<T> find_extremes(const Strip& strip, int64_t rows, const Execution& execution) {
  constexpr std::integral_constant<int64_t, sizeof(T)> kSize;
  const int64_t columns = strip.columns;
  // Short rows that touch are read several at a time, as one long row.
  const bool touching = strip.column_stride == kSize && strip.row_stride == columns * kSize;
  const int64_t together = touching ? ceil_div(256, columns) : 1;
  const int64_t task_rows = std::max<int64_t>(256, (1 << 16) / columns);
  const double work = 0.06 * static_cast<double>(rows * columns * kSize);
  Team team(execution, work);
  PerWorker<Extremes<T>> found(team);
  team.run(ceil_div(rows, task_rows), work, [&](int64_t task, int worker) {
    Extremes<T>& own = found[worker];
    own.widen_to(together * columns);
    const int64_t first = task * task_rows;
    const int64_t last = std::min(rows, first + task_rows);
    if (strip.row_stride == kSize) {
      for (int64_t j = 0; j < columns; ++j)
        own.take_column(j, address_of(strip, first, j), last - first);
      return;
    }
    for (int64_t row = first; row < last; row += together) {
      const int64_t count = std::min(together, last - row) * columns;
      if (strip.column_stride == kSize)
        own.take_row(address_of(strip, row, 0), count, kSize);
      else
        own.take_row(address_of(strip, row, 0), count, strip.column_stride);
    }
  });
  Extremes<T> all;
  all.widen_to(columns);
  for (int worker = 0; worker < team.size(); ++worker) {
    const Extremes<T>& own = found[worker];
    for (size_t first = 0; first < own.least.size(); first += columns) {
      for (int64_t j = 0; j < columns; ++j)
        all.take(j, own.least[first + j], own.greatest[first + j]);
    }
  }
  return all;
}

}  // namespace

std::vector<ColumnSummary> summarize_columns(const Table& table, const double* weights,
                                             const Execution& execution) {
  int dims = 0;
  for (const Strip& strip : table.numbers) dims += strip.columns;
  if (dims == 0) return {};
  Team team(execution, 2.0 * static_cast<double>(table.rows) * dims);
  std::vector<double> origins(static_cast<size_t>(dims), 0);
  std::vector<double> units(origins.size(), 1);
  std::vector<ColumnSummary> summaries(origins.size());
  // Sums near the mean and in units of the range neither cancel, overflow nor underflow. The first
  // rows give a guess at both; if a column belies it, the table is summed again.
  constexpr int kMostPasses = 4;
  Table rows = table;
  rows.rows = std::min(table.rows, kRowsAtOnce);
  for (int pass = 0; pass < kMostPasses; ++pass, rows.rows = table.rows) {
    const std::vector<simd::ColumnSums> found = sum_columns(team, rows, weights, origins, units);
    bool settled = rows.rows == table.rows;
    for (int j = 0; j < dims; ++j) {
      const simd::ColumnSums& sums = found[j];
      const double offset = sums.first / sums.weight;
      const double variance = std::max(0.0, sums.second / sums.weight - offset * offset);
      const double mean = origins[j] + offset / units[j];
      summaries[j] = {sums.weight,   sums.missing, sums.least,
                      sums.greatest, mean,         std::sqrt(variance) / units[j]};
      const double range = sums.greatest - sums.least;
      const bool in_units = range == 0 ? origins[j] == sums.least
                                       : range * units[j] > 0x1p-20 && range * units[j] < 0x1p20;
      if (sums.weight == 0 || (in_units && offset * offset <= 4 * variance)) continue;
      settled = false;
      origins[j] = std::max(sums.least, std::min(sums.greatest, mean));
      units[j] = range >= DBL_MIN && range <= DBL_MAX ? std::ldexp(1, -std::ilogb(range)) : 1;
    }
    if (settled) break;
  }
  return summaries;
}

std::vector<Range> find_ranges(const Strip& strip, int64_t rows, const Execution& execution) {
  std::vector<Range> ranges(static_cast<size_t>(strip.columns));
  with_type(strip.type, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (std::is_integral_v<T>) {
      // Booleans are compared as the bytes that they are.
      const Extremes found = find_extremes<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>(
          strip, rows, execution);
      for (size_t j = 0; j < ranges.size(); ++j) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): they are numbers
        ranges[j] = {static_cast<int64_t>(T(found.least[j])),
                     static_cast<int64_t>(T(found.greatest[j]))};
      }
    }
  });
  return ranges;
}

std::vector<int> listed(const SmallValues& seen) {
  std::vector<int> values;
  values.reserve(16);
  for (int first = 0; first < 256; first += 8) {
    if (value_at<uint64_t>(reinterpret_cast<const std::byte*>(&seen[first])) == 0) continue;
    for (int slot = first; slot < first + 8; ++slot) {
      if (seen[slot] != 0) values.push_back(slot - 1);
    }
  }
  return values;
}

std::vector<SmallValues> find_small_values(const Strip& strip, int64_t rows,
                                           const Execution& execution) {
  std::vector<SmallValues> all(static_cast<size_t>(strip.columns));
  if (size_of(strip.type) == 1 && rows > 0 &&
      strip.columns > 0) {  // two-valued columns hold only their extremes
    const std::vector<Range> ranges = find_ranges(strip, rows, execution);
    if (std::all_of(ranges.begin(), ranges.end(),
                    [](Range range) { return range.least >= 0 && range.greatest <= 1; })) {
      for (size_t j = 0; j < all.size(); ++j)
        all[j][ranges[j].least + 1] = all[j][ranges[j].greatest + 1] = 1;
      return all;
    }
  }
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
          const auto value = value_at<T>(start + i * stride);
          if constexpr (std::is_unsigned_v<T>)
            seen[std::min<uint64_t>(value, 255) + 1] = 1;
          else
            seen[std::min<uint64_t>(static_cast<uint64_t>(static_cast<int64_t>(value)) + 1, 256)] =
                1;
        }
      }
    });
  });
  for (int worker = 0; worker < team.size(); ++worker) {
    for (size_t j = 0; j < found[worker].size(); ++j) {
      const SmallValues own = found[worker][j];  // a copy cannot alias, so the loop is vectorised
      std::transform(own.begin(), own.end(), all[j].begin(), all[j].begin(), std::bit_or());
    }
  }
  return all;
}

namespace {

// `Size` is a constant for the sizes of numbers, which then need no call to be hashed or compared.
template <typename Size>
std::vector<int64_t> number_items(const Strip& column, int64_t rows, Size item_size, int32_t* codes,
                                  const Execution& execution) {
  Team team(execution, 0);
  std::vector<int64_t> firsts;
  std::string items;                    // side by side, to stay in the cache
  std::vector<int32_t> slots(256, -1);  // open addressing, at most a quarter full
  const auto item = [&](int32_t code) { return items.data() + code * item_size; };
  const auto hash = [=](const char* bytes) -> size_t {
    uint64_t bits = 0;
    if (item_size > sizeof bits) return std::hash<std::string_view>{}({bytes, item_size});
    std::memcpy(&bits, bytes, item_size);
    return Random::mix(bits);
  };
  const auto slot_of = [&](const char* bytes) -> int32_t& {
    size_t slot = hash(bytes);
    while (slots[slot &= slots.size() - 1] >= 0 &&
           std::memcmp(item(slots[slot]), bytes, item_size) != 0)
      ++slot;
    return slots[slot];
  };
  for (int64_t row = 0; row < rows; ++row) {
    if (row % 4096 == 0) team.poll();
    const auto* bytes = reinterpret_cast<const char*>(address_of(column, row, 0));
    int32_t& slot = slot_of(bytes);
    if (slot < 0) {
      if (firsts.size() == INT32_MAX)
        throw std::invalid_argument("a column has too many categories");
      slot = static_cast<int32_t>(firsts.size());
      firsts.push_back(row);
      items.append(bytes, item_size);
    }
    codes[row] = slot;
    if (4 * firsts.size() <= slots.size()) continue;
    slots.assign(2 * slots.size(), -1);
    for (int32_t code = 0; code < static_cast<int32_t>(firsts.size()); ++code)
      slot_of(item(code)) = code;
  }
  return firsts;
}

}  // namespace

std::vector<int64_t> number_distinct(const Strip& column, int64_t rows, size_t item_size,
                                     int32_t* codes, const Execution& execution) {
  const auto with = [&](auto size) { return number_items(column, rows, size, codes, execution); };
  return item_size == 4   ? with(std::integral_constant<size_t, 4>())
         : item_size == 8 ? with(std::integral_constant<size_t, 8>())
                          : with(item_size);
}

}  // namespace nearmean
