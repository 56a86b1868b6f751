#include "batch/columns.hpp"

#include <cfloat>
#include <cmath>

#include "batch/pass.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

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
  constexpr int64_t kFirstRows = 128;
  Table rows = table;
  rows.rows = std::min(table.rows, kFirstRows);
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

}  // namespace nearmean
