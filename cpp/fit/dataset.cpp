#include "fit/dataset.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace nearmean {
namespace {

// Larger tables that cannot be read in place are converted again on every pass.
constexpr int64_t kMostCachedBytes = int64_t{32} << 20;

// Stores the listed rows, or all of them if `listed` is null.
Source store(Crew& crew, const Source& source, const std::vector<int64_t>* listed,
             bool with_numbers) {
  if (source.sparse()) return source.over(*listed);
  const Layout& layout = source.layout();
  const int64_t size = listed == nullptr ? source.rows() : static_cast<int64_t>(listed->size());
  const int64_t bytes = with_numbers ? source.number_bytes() : 0;
  const int64_t width = layout.geometry.words;
  Buffer<std::byte> values(size * bytes);
  Buffer<uint32_t> words(size * width);
  const int64_t window = source.scoring_rows(1);
  const int64_t task_rows = std::min(source.block_rows(1), 256);
  const auto row_at = [&](int64_t slot) { return listed == nullptr ? slot : (*listed)[slot]; };
  const double work =
      static_cast<double>(size) * (20 + 0.5 * static_cast<double>(layout.space.features.size()));
  crew.team.run(ceil_div(size, task_rows), work, [&](int64_t task, int worker) {
    const int64_t end = std::min(size, (task + 1) * task_rows);
    for (int64_t slot = task * task_rows; slot < end;) {
      int32_t index[kMostBlockRows];
      const int64_t first = row_at(slot);
      int count = 0;
      for (int64_t last = first; slot + count < end; ++count) {
        const int64_t row = row_at(slot + count);
        if (row < std::exchange(last, row) || row >= first + window) break;
        index[count] = static_cast<int32_t>(row - first);
      }
      const simd::Rows rows = source.read(first, index, count, crew.workspaces[worker].staging);
      const auto* numbers = static_cast<const std::byte*>(rows.values);
      const int64_t stride = rows.stride * (rows.single ? 4 : 8);
      for (int i = 0; i < count; ++i, ++slot) {
        std::copy_n(numbers + index[i] * stride, bytes, values.data() + slot * bytes);
        std::copy_n(rows.words + index[i] * width, width, words.data() + slot * width);
      }
    }
  });
  return source.over(size, std::move(values), std::move(words));
}

// The largest scaled value in a few rows.
double sparse_span(const Source& source) {
  constexpr int kRows = 8;
  Staging staging;
  double span = 0;
  for (int64_t row = 0; row < source.rows(); row += ceil_div(source.rows(), kRows)) {
    const Entries entries(source.read(row, every_row(), 1, staging), 0);
    for (int i = 0; i < entries.size; ++i) {
      const double size = std::abs(entries.values[i] * source.layout().factor(entries.features[i]));
      if (std::isfinite(size)) span = std::max(span, size);
    }
  }
  return span;
}

}  // namespace

Source cached(Crew& crew, const Source& source) {
  if (source.sparse()) return source.converted_once(kMostCachedBytes);
  const bool with_numbers =
      !source.numbers_in_place() && source.rows() * source.number_bytes() <= kMostCachedBytes;
  if (!with_numbers && source.layout().geometry.words == 0) return source;
  return store(crew, source, nullptr, with_numbers);
}

Source copy_of_rows(Crew& crew, const Source& source, const std::vector<int64_t>& rows) {
  return store(crew, source, &rows, true);
}

bool has_bulky_centers(const Source& source, int clusters) {
  return source.sparse() && 32.0 * clusters * source.layout().width() >
                                static_cast<double>(source.rows()) * source.row_work(clusters);
}

double shared_work(const Source& source, int clusters) {
  constexpr double kShortPass = 1e6;
  const double work = static_cast<double>(source.rows()) * source.row_work(clusters);
  return work < kShortPass && has_bulky_centers(source, clusters) ? 0 : work;
}

Frame frame_of(const Source& source, int clusters) {
  if (source.sparse()) return {source.layout(), sparse_span(source)};
  return {source.layout(), source.read_spaced(simd::kMedianPoints), clusters};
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

}  // namespace nearmean
