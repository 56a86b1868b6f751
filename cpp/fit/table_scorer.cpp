#include "fit/table_scorer.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace nearmean {
namespace {

constexpr double kMostFactor = 0x1p200;
constexpr double kMostLength = 0x1p500;  // squared

}  // namespace

TableScorer::TableScorer(Crew& crew, const Layout& layout, const MeanTable& table)
    : crew_(crew),
      layout_(layout),
      table_(table),
      norms_(table.squared_lengths()),
      count_(static_cast<int>(norms_.size())),
      gains_(norms_.size(), 1),
      probes_(crew.team) {
  for (int center = 0; center < count_; ++center) {
    moderate_ = moderate_ && norms_[center] < kMostLength;
    if (!layout.cosine()) continue;
    moderate_ = moderate_ && norms_[center] > 1 / kMostLength;
    gains_[center] = 1 / std::sqrt(std::exchange(norms_[center], 1));
  }
  for (int j = 0; j < layout.geometry.dims && layout.geometry.factors != nullptr; ++j) {
    const double factor = layout.factor(j);
    largest_factor_ = std::max(largest_factor_, factor);
    moderate_ = moderate_ && factor < kMostFactor && (factor == 0 || factor > 1 / kMostFactor);
  }
}

void TableScorer::multiply(Probe& probe) const {
  const simd::Span span{0, static_cast<int>(probe.lines.size())};
  const simd::Rows row{probe.values, 0, false, nullptr, nullptr, 1, &span, probe.lines.data()};
  probe.products.resize(static_cast<size_t>(count_) + simd::kMaxLanes);
  layout_.kernels.sparse_products({}, row, 0, table_.line(0), count_, probe.products.data());
}

double TableScorer::aim(Probe& probe, Entries row) const {
  probe.lines.resize(static_cast<size_t>(row.size));
  for (int i = 0; i < row.size; ++i) probe.lines[i] = table_.line_of(row.features[i]);
  probe.values = row.values;
  if (layout_.geometry.factors != nullptr) {
    probe.scaled.resize(probe.lines.size());
    for (int i = 0; i < row.size; ++i)
      probe.scaled[i] =
          row.values[i] * layout_.factor(row.features[i]) * layout_.factor(row.features[i]);
    probe.values = probe.scaled.data();
  }
  multiply(probe);
  return sum_of(row.size, [&](int i) { return probe.values[i] * row.values[i]; });
}

// It covers the sums here, and those of the exact rule.
TableScorer::Doubt TableScorer::doubt_of_sums() const {
  return {(4.0 * layout_.geometry.dims + 32) * 0x1p-52, 0x1p-1000};
}

// Rounding moves a value by 2^-24 of it, or by 2^-150, and a row has at most 2^24 entries.
TableScorer::Doubt TableScorer::whole_doubt(double length) const {
  const Doubt sums = doubt_of_sums();
  if (!layout_.rounds_centers()) return sums;
  return {sums.margin + 0x1p-23, sums.slack + 0x1p-137 * largest_factor_ * std::sqrt(length)};
}

TableScorer::Nearest TableScorer::nearest(const Probe& probe, double length, Doubt doubt) const {
  int best = 0;
  double least = HUGE_VAL;
  double second = HUGE_VAL;
  for (int center = 0; center < count_; ++center) {
    const double low = floor_at(probe, center, doubt);
    second = std::min(second, std::max(low, least));
    best = low < least ? center : best;
    least = std::min(least, low);
  }
  const double limit = least + 2 * doubt.margin * (norms_[best] + length) + 4 * doubt.slack;
  return {best, limit, limit < second};
}

// If it is sure, that centre's product is left as that with the model's own values.
TableScorer::Nearest TableScorer::nearest_as_rounded(Probe& probe, double length) const {
  const Nearest rough = nearest(probe, length, whole_doubt(length));
  if (!layout_.rounds_centers()) return rough;
  const auto round = [&](int center) {
    const double* const column = table_.line(0) + center;
    probe.products[center] = sum_of(static_cast<int>(probe.lines.size()), [&](int i) {
      return probe.values[i] * static_cast<float>(column[int64_t{probe.lines[i]} * count_]);
    });
  };
  if (rough.sure) {
    round(rough.center);
    return rough;
  }
  for (int center = 0; center < count_; ++center) round(center);
  return nearest(probe, length, doubt_of_sums());
}

void TableScorer::settle_ties(const Source& source, int32_t* labels, double* costs) {
  const std::vector<ListedCenter> centers = table_.centers();
  const double work = static_cast<double>(table_.lines()) + source.row_work(count_);
  for_each_block(crew_, source, simd::kMaxPanel, work, [&](const Block& block) {
    Probe& probe = probes_[block.worker];
    for (int32_t i = 0; i < block.count; ++i) {
      const int64_t row = block.first + i;
      if (labels[row] >= 0) continue;
      crew_.team.check_in(block.worker);
      const simd::Rows rows = block.read(&i, 1);
      const double length = aim(probe, Entries(rows, i));
      const Doubt doubt = whole_doubt(length);
      const double limit = nearest(probe, length, doubt).limit;
      costs[row] = HUGE_VAL;
      for (int center = 0; center < count_; ++center) {
        if (floor_at(probe, center, doubt) > limit) continue;
        const double cost =
            layout_.kernels.sparse_cost(layout_.geometry, rows, i, centers[center].view());
        if (cost < costs[row]) labels[row] = center;
        costs[row] = std::min(costs[row], cost);
      }
    }
  });
}

bool TableScorer::score(const Dataset& batch, int32_t* labels, double* costs) {
  if (!moderate_) return false;
  const Source& source = batch.source;
  const int block_rows = source.block_rows(count_);
  // By block: what its cost leaves, once it has paid for the digits that cancel.
  std::vector<double> spare(static_cast<size_t>(ceil_div(batch.rows(), block_rows)));
  for_each_block(crew_, source, block_rows, source.row_work(count_), [&](const Block& block) {
    Probe& probe = probes_[block.worker];
    const simd::Rows rows = block.read();
    double left = 0;
    for (int i = 0; i < block.count; ++i) {
      const double length = aim(probe, Entries(rows, i));
      if (!(length < kMostLength)) left = -HUGE_VAL;
      const auto [center, limit, sure] = nearest_as_rounded(probe, length);
      const int64_t row = block.first + i;
      const double lengths = length + norms_[center];
      labels[row] = sure ? center : -1;
      costs[row] = std::max(0.0, lengths - 2 * gains_[center] * probe.products[center]);
      left += batch.weight(row) * (costs[row] - lengths / kMostCancelled);
    }
    spare[block.number] = left;
  });
  if (!(std::accumulate(spare.begin(), spare.end(), 0.0) > 0)) return false;
  if (std::count(labels, labels + batch.rows(), -1) > 0) settle_ties(source, labels, costs);
  return true;
}

Merges TableScorer::merges(const std::vector<double>& weights) {
  Merges merges(weights);
  const double work = static_cast<double>(table_.lines() * count_) * (2 + count_ / 32.0);
  crew_.team.run(count_, work, [&](int64_t task, int worker) {
    const auto center = static_cast<int>(task);
    Probe& probe = probes_[worker];
    probe.lines.resize(static_cast<size_t>(table_.lines()));
    probe.scaled.resize(probe.lines.size());
    probe.values = probe.scaled.data();
    size_t size = 0;
    for (int32_t line = 1; line < table_.lines(); ++line) {
      const double value = table_.line(line)[center];
      probe.lines[size] = line;
      probe.scaled[size] = value * table_.factor_in(line) * table_.factor_in(line);
      size += value != 0 ? 1 : 0;
    }
    probe.lines.resize(size);
    multiply(probe);
    for (int other = 0; other < count_; ++other) {
      const double product = probe.products[other] * gains_[center] * gains_[other];
      merges.offer(center, other, std::max(0.0, norms_[center] + norms_[other] - 2 * product));
    }
  });
  return merges;
}

}  // namespace nearmean
