#include "fit/dataset.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

namespace nearmean {
namespace {

// Larger tables that cannot be read in place are converted again on every pass.
constexpr int64_t kMostCachedBytes = int64_t{32} << 20;
constexpr int64_t kFrameRows = 15;

// Stores the listed rows, or all of them if `listed` is null.
Source store(Crew& crew, const Source& source, const std::vector<int64_t>* listed, bool with_numbers) {
  const Layout& layout = source.layout();
  const int64_t size = listed == nullptr ? source.rows() : static_cast<int64_t>(listed->size());
  const int64_t bytes = with_numbers ? source.number_bytes() : 0;
  const int64_t width = layout.geometry.words;
  Buffer<std::byte> values(size * bytes);
  Buffer<uint32_t> words(size * width);
  const double share = static_cast<double>(size) / static_cast<double>(source.rows());
  const double row_work = share * (layout.geometry.dims + static_cast<double>(layout.fields.size()));
  for_each_block(crew, source, source.block_rows(1), row_work, [&](const Block& block) {
    int32_t index[kMostBlockRows];
    int64_t slot = block.first;
    int count = 0;
    if (listed != nullptr) {
      slot = std::lower_bound(listed->begin(), listed->end(), block.first) - listed->begin();
      for (; slot + count < size && (*listed)[slot + count] < block.first + block.count; ++count) {
        index[count] = static_cast<int32_t>((*listed)[slot + count] - block.first);
      }
    }
    const simd::Rows rows = listed == nullptr ? block.read() : block.read(index, count);
    const auto* numbers = static_cast<const std::byte*>(rows.values);
    const int64_t stride = rows.stride * (rows.single ? 4 : 8);
    for (int i = 0; i < rows.count; ++i, ++slot) {
      std::copy_n(numbers + rows.index[i] * stride, bytes, values.data() + slot * bytes);
      std::copy_n(rows.words + rows.index[i] * width, width, words.data() + slot * width);
    }
  });
  return source.over(size, std::move(values), std::move(words));
}

}  // namespace

Source cached(Crew& crew, const Source& source) {
  const bool with_numbers =
      !source.numbers_in_place() && source.rows() * source.number_bytes() <= kMostCachedBytes;
  if (!with_numbers && source.layout().geometry.words == 0) return source;
  return store(crew, source, nullptr, with_numbers);
}

Frame frame_of(const Source& source, int clusters) {
  std::vector<int64_t> rows(static_cast<size_t>(std::min(kFrameRows, source.rows())));
  const auto count = static_cast<int64_t>(rows.size());
  for (int64_t i = 0; i < count; ++i) rows[i] = (2 * i + 1) * source.rows() / (2 * count);
  return {source.layout(), source.read_centers(rows), clusters};
}

double weighted_sum(Crew& crew, const Dataset& data, const double* values) {
  if (values == nullptr && data.weights == nullptr) return static_cast<double>(data.rows());
  std::vector<double> sums(static_cast<size_t>(ceil_div(data.rows(), kMostBlockRows)));
  for_each_block(crew, data.source, kMostBlockRows, 1, [&](const Block& block) {
    double sum = 0;
    for (int64_t row = block.first; row < block.first + block.count; ++row) {
      sum += data.weight(row) * (values == nullptr ? 1 : values[row]);
    }
    sums[block.number] = sum;
  });
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  if (!std::isfinite(total)) data.source.reject();
  return total;
}

Sample::Sample(Crew& crew, const Dataset& all, const double* costs, int64_t size, Random random)
    : data_(all) {
  const double total_weight = weighted_sum(crew, all, nullptr);
  const double total_cost = costs == nullptr ? 0 : weighted_sum(crew, all, costs);
  const double draws = static_cast<double>(size) / (total_cost > 0 ? 2 : 1);
  const double inverse_weight = 1 / total_weight;
  const auto chance = [&](int64_t row) {
    const double weight = all.weight(row);
    const double by_cost = total_cost > 0 ? weight * costs[row] / total_cost : 0;
    return std::min(1.0, draws * (weight * inverse_weight + by_cost));
  };
  constexpr int kChunk = 16 * kMostBlockRows;
  std::vector<std::vector<int64_t>> drawn(static_cast<size_t>(ceil_div(all.rows(), kChunk)));
  for_each_block(crew, all.source, kChunk, 2, [&](const Block& block) {
    std::vector<int64_t> rows;
    for (int64_t row = block.first; row < block.first + block.count; ++row) {
      if (random.uniform_at(row) < chance(row)) rows.push_back(row);
    }
    drawn[block.number] = std::move(rows);
  });
  for (const std::vector<int64_t>& rows : drawn) rows_.insert(rows_.end(), rows.begin(), rows.end());
  weights_.reserve(rows_.size());
  for (const int64_t row : rows_) weights_.push_back(all.weight(row) / chance(row));
  data_.source = store(crew, all.source, &rows_, true);
  data_.weights = weights_.data();
}

}  // namespace nearmean
