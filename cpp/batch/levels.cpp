#include "batch/levels.hpp"

#include <functional>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/buffer.hpp"
#include "runtime/random.hpp"
#include "runtime/team.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

// Of values of type In, kept as T.
template <typename In, typename T>
struct Extremes {
  std::vector<T> least;
  std::vector<T> greatest;
  uint64_t lost = 0;  // not 0 if a value does not fit

  static T read(const std::byte* address, uint64_t& excess) {
    const In value = value_at<In>(address);
    if constexpr (sizeof(T) < sizeof(In))
      excess |= (static_cast<uint64_t>(value) - std::numeric_limits<T>::min()) >> 8 * sizeof(T);
    return static_cast<T>(value);
  }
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
    uint64_t excess = 0;
    for (int64_t j = 0; j < count; ++j) {
      const T value = read(row + j * stride, excess);
      low[j] = std::min(low[j], value);
      high[j] = std::max(high[j], value);
    }
    lost |= excess;
  }
  void take_column(size_t j, const std::byte* column, int64_t count) {
    T low = least[j];
    T high = greatest[j];
    uint64_t excess = 0;
    for (int64_t i = 0; i < count; ++i) {
      const T value = read(column + i * sizeof(In), excess);
      low = std::min(low, value);
      high = std::max(high, value);
    }
    take(j, low, high);
    lost |= excess;
  }
};

template <typename In, typename T = In>
Extremes<In, T> find_extremes(const Strip& strip, int64_t rows, const Execution& execution) {
  constexpr std::integral_constant<int64_t, sizeof(In)> kSize;
  const int64_t columns = strip.columns;
  // Short rows that touch are read several at a time, as one long row.
  const bool touching = strip.column_stride == kSize && strip.row_stride == columns * kSize;
  const int64_t together = touching ? ceil_div(256, columns) : 1;
  const int64_t task_rows = std::max<int64_t>(256, (1 << 16) / columns);
  const double work = 0.06 * static_cast<double>(rows * columns * kSize);
  Team team(execution, work);
  PerWorker<Extremes<In, T>> found(team);
  team.run(ceil_div(rows, task_rows), work, [&](int64_t task, int worker) {
    Extremes<In, T>& own = found[worker];
    if (own.lost != 0) return;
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
  Extremes<In, T> all;
  all.widen_to(columns);
  for (int worker = 0; worker < team.size(); ++worker) {
    const Extremes<In, T>& own = found[worker];
    all.lost |= own.lost;
    for (size_t first = 0; first < own.least.size(); first += columns) {
      for (int64_t j = 0; j < columns; ++j)
        all.take(j, own.least[first + j], own.greatest[first + j]);
    }
  }
  return all;
}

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

std::vector<Range> find_ranges(const Strip& strip, int64_t rows, const Execution& execution) {
  std::vector<Range> ranges(static_cast<size_t>(strip.columns));
  if (strip.type == Dtype::i64) {  // SSE2 cannot compare those, and they are usually small
    const Extremes found = find_extremes<int64_t, int16_t>(strip, rows, execution);
    for (size_t j = 0; j < ranges.size(); ++j) ranges[j] = {found.least[j], found.greatest[j]};
    if (found.lost == 0) return ranges;
  }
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
  // Columns of 0 and 1 hold only their extremes, which are quicker to find.
  if (size_of(strip.type) == 1 && rows > 0 && strip.columns > 0) {
    const std::vector<Range> ranges = find_ranges(strip, rows, execution);
    if (std::all_of(ranges.begin(), ranges.end(),
                    [](Range range) { return range.least >= 0 && range.greatest <= 1; })) {
      for (size_t j = 0; j < all.size(); ++j)
        all[j][ranges[j].least + 1] = all[j][ranges[j].greatest + 1] = 1;
      return all;
    }
  }
  constexpr int64_t kRowsAtOnce = 128;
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

std::vector<int64_t> number_distinct(const Strip& column, int64_t rows, size_t item_size,
                                     int32_t* codes, const Execution& execution) {
  const auto with = [&](auto size) { return number_items(column, rows, size, codes, execution); };
  return item_size == 4   ? with(std::integral_constant<size_t, 4>())
         : item_size == 8 ? with(std::integral_constant<size_t, 8>())
                          : with(item_size);
}

}  // namespace nearmean
