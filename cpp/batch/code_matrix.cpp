#include "batch/code_matrix.hpp"

#include "score/strip.hpp"
#include "score/vocabulary.hpp"

namespace nearmean {
namespace {

// The code of an integer, which is usually the next after the last one's.
int32_t code_after(int32_t last, const std::vector<Category>& vocabulary, int64_t value) {
  if (last + 1 < static_cast<int32_t>(vocabulary.size()) && value == static_cast<int32_t>(value)) {
    const Category& next = vocabulary[last + 1];
    if (is_number(next.kind) && next.number == static_cast<double>(value)) return last + 1;
  }
  return code_of(vocabulary, integer_category(value));
}

// Two values such as -1 and 1. An unknown code between them would cost them their single bit.
bool is_parted_pair(const Feature& feature) {
  const std::vector<Category>& vocabulary = feature.vocabulary;
  return vocabulary.size() == 2 && vocabulary[1].number - vocabulary[0].number > 1;
}

}  // namespace

CodeMatrix::CodeMatrix(size_t columns) {
  bases_.reserve(columns);
  starts_.reserve(columns + 1);
  lookups_.reserve(2 * columns);
}

bool CodeMatrix::add(const Feature& feature, Range range, const SmallValues* seen) {
  constexpr uint64_t kWidest = 255;
  const uint64_t width = static_cast<uint64_t>(range.greatest) - static_cast<uint64_t>(range.least);
  if (width > kWidest) return false;
  int32_t code = kUnknownCode;
  for (int64_t step = 0; step <= static_cast<int64_t>(width); ++step) {
    const int64_t value = range.least + step;
    const bool counts = feature.factor > 0 && (seen == nullptr || (*seen)[value + 1] != 0);
    if (counts) code = code_after(code, feature.vocabulary, value);
    if (code == kWrongTypeCode) return false;
    lookups_.push_back(counts ? code : 0);
  }
  bases_.push_back(range.least);
  starts_.push_back(static_cast<int64_t>(lookups_.size()));
  return true;
}

bool CodeMatrix::add(const Feature& feature, const SmallValues& seen) {
  if (seen.back() != 0) return false;
  const std::vector<int> values = listed(seen);
  return add(feature, {values.front(), values.back()}, &seen);
}

std::optional<CodeMatrix> CodeMatrix::of(const Space& space, const Strip& matrix, int64_t rows,
                                         const Execution& execution) {
  const std::vector<Feature>& features = space.features;
  const auto numeric = [](const Feature& feature) { return !feature.categorical; };
  if (rows == 0 || features.size() != static_cast<size_t>(matrix.columns) ||
      std::any_of(features.begin(), features.end(), numeric)) {
    return {};
  }
  const auto from = [&](const auto& columns) -> std::optional<CodeMatrix> {
    CodeMatrix coded(features.size());
    for (size_t j = 0; j < columns.size(); ++j) {
      if (!coded.add(features[j], columns[j])) return {};
    }
    return coded;
  };
  if (matrix.type == Dtype::boolean) return from(std::vector<Range>(features.size(), {0, 1}));
  // Ranges are much quicker to find, but cannot hold every unsigned number.
  return matrix.type == Dtype::u64 || std::any_of(features.begin(), features.end(), is_parted_pair)
             ? from(find_small_values(matrix, rows, execution))
             : from(find_ranges(matrix, rows, execution));
}

std::optional<std::pair<Space, CodeMatrix>> CodeMatrix::with_space(const Strip& matrix,
                                                                   int64_t rows, CategoryKind kind,
                                                                   const Execution& execution) {
  if (rows == 0 || matrix.columns == 0) return {};
  const std::vector<SmallValues> found = find_small_values(matrix, rows, execution);
  Space space = Space::numeric(matrix.columns, Metric::hamming);
  CodeMatrix coded(found.size());
  for (size_t j = 0; j < found.size(); ++j) {
    if (found[j].back() != 0) return {};
    Feature& feature = space.features[j];
    feature.categorical = true;
    const std::vector<int> values = listed(found[j]);
    feature.vocabulary.reserve(values.size());
    for (const int value : values) feature.vocabulary.push_back({kind, 1.0 * value, 0, {}});
    if (!coded.add(feature, {values.front(), values.back()}, &found[j])) return {};
  }
  return std::pair(std::move(space), std::move(coded));
}

std::vector<CodeColumn> CodeMatrix::columns(const Strip& matrix) const {
  const Strip first{matrix.data, matrix.type, matrix.row_stride, 0, 1};
  std::vector<CodeColumn> columns(bases_.size(), {first, 0, nullptr, 0});
  for (int j = 0; j < matrix.columns; ++j) {
    columns[j].raw.data = address_of(matrix, 0, j);
    columns[j].base = bases_[j];
    columns[j].lookup = lookups_.data() + starts_[j];
    columns[j].lookup_size = starts_[j + 1] - starts_[j];
  }
  return columns;
}

}  // namespace nearmean
