#include "score/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace nearmean {
namespace {

constexpr size_t kMostFeatures = size_t{1} << 24;

// A few two-valued features among many others do not repay a run of their own.
bool repay_single_bits(int64_t two_valued, int64_t all) {
  return two_valued >= 8 && 4 * two_valued > all;
}

double squared_length(const double* vector, int size, const int32_t* columns, double scale) {
  const auto term = [=](int i) { return vector[i] * scale; };
  return columns == nullptr ? sum_of_squares(size, term) : sum_of_squares(size, columns, term);
}

constexpr std::array<int32_t, simd::kMostBlockRows> count_up() {
  std::array<int32_t, simd::kMostBlockRows> numbers{};
  for (int i = 0; i < simd::kMostBlockRows; ++i) numbers[i] = i;
  return numbers;
}

}  // namespace

const int32_t* every_row() {
  static constexpr std::array<int32_t, simd::kMostBlockRows> kNumbers = count_up();
  return kNumbers.data();
}

bool normalize(double* vector, int size, const int32_t* columns) {
  double scale = 1;
  double squares = squared_length(vector, size, columns, scale);
  if (squares < 1 / simd::kMostSquares || squares > simd::kMostSquares) {
    scale = squares < 1 ? 0x1p600 : 0x1p-600;
    squares = squared_length(vector, size, columns, scale);
  }
  if (!(squares > 0 && std::isfinite(squares))) return false;
  const double inverse = 1 / std::sqrt(squares);
  for (int j = 0; j < size; ++j) vector[j] = vector[j] * scale * inverse;
  return true;
}

void Centers::set(int center, const simd::Rows& rows, int row) {
  const int64_t start = row * rows.stride;
  if (rows.spans != nullptr) {
    std::fill_n(values_of(center), dims, 0.0);
    for (int64_t i = rows.spans[row].first; i < rows.spans[row].first + rows.spans[row].size; ++i) {
      values_of(center)[rows.columns[i]] = static_cast<const double*>(rows.values)[i];
    }
  } else if (rows.single) {
    std::copy_n(static_cast<const float*>(rows.values) + start, dims, values_of(center));
  } else {
    std::copy_n(static_cast<const double*>(rows.values) + start, dims, values_of(center));
  }
  std::copy_n(rows.words + int64_t{row} * width, width, words_of(center));
}

Layout::Packing Layout::packing_for(const Space& space, const Table& table) {
  auto column = table.codes.begin();
  for (const Feature& feature : space.features) {
    if (!feature.categorical || column == table.codes.end()) continue;
    const int32_t* end = column->lookup + column->lookup_size;
    if (feature.vocabulary.size() == 2 && std::find(column->lookup, end, kUnknownCode) != end)
      return Packing::roomy;
    ++column;
  }
  return Packing::compact;
}

Layout::Layout(SpaceRef given, Packing packing) : space_ref(std::move(given)) {
  if (space.features.empty() || space.features.size() > kMostFeatures) {
    throw std::invalid_argument("the number of features must be from 1 to 16,777,216");
  }
  numeric_features.reserve(space.features.size());
  factors.reserve(space.features.size());
  offsets.reserve(space.features.size());
  bool has_fills = false;
  for (size_t i = 0; i < space.features.size(); ++i) {
    const Feature& feature = space.features[i];
    if (!(feature.factor >= 0 && std::isfinite(feature.factor) && std::isfinite(feature.offset)) ||
        std::isinf(feature.fill)) {
      throw std::invalid_argument(space.describe(i) +
                                  " has a scale or weight that is out of range");
    }
    if (feature.categorical ? cosine() : space.metric == Metric::hamming) {
      throw std::invalid_argument(space.describe(i) + " is of a kind that the metric cannot take");
    }
    (feature.categorical ? categorical_features : numeric_features).push_back(i);
    if (feature.categorical) continue;
    factors.push_back(feature.factor);
    offsets.push_back(feature.offset);
    shifted = shifted || feature.offset != 0;
    scaled = scaled || feature.factor != 1;
    has_fills = has_fills || !std::isnan(feature.fill);
  }
  for (size_t j = 0; j < numeric_features.size() && has_fills; ++j)
    fills.push_back(space.features[numeric_features[j]].fill);
  geometry.dims = static_cast<int>(numeric_features.size());
  geometry.absolute = space.metric == Metric::manhattan || space.metric == Metric::hamming;
  geometry.factors = scaled && !cosine() ? factors.data() : nullptr;
  lay_out_fields(packing);
}

// Fields of one weight lie together, narrowest first, and those of few categories before the
// others. Otherwise they keep their order, so that a row of a matrix can be copied.
void Layout::lay_out_fields(Packing packing) {
  const auto weight = [&](size_t i) { return space.features[categorical_features[i]].factor; };
  for (const size_t feature : categorical_features) {
    const auto size = static_cast<int32_t>(space.features[feature].vocabulary.size());
    fields.push_back({0, 0, size <= 0xFF ? 8 : size <= 0xFFFF ? 16 : 32, size});
  }
  std::vector<size_t> order(fields.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](size_t i) {
    return std::tuple(weight(i), fields[i].bits, fields[i].cardinality > kFewCategories, i);
  };
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return rank(a) < rank(b); });
  const auto two_valued = [&](size_t i) { return fields[i].cardinality <= 2; };
  for (auto first = order.begin(); first != order.end() && packing == Packing::compact;) {
    const auto last =
        std::find_if(first, order.end(), [&](size_t i) { return weight(i) != weight(*first); });
    if (repay_single_bits(std::count_if(first, last, two_valued), last - first)) {
      const auto others = std::stable_partition(first, last, two_valued);
      std::for_each(first, others, [&](size_t i) { fields[i].bits = 1; });
    }
    first = last;
  }
  int used = 32;
  for (const size_t i : order) {
    Field& field = fields[i];
    if (runs_.empty() || runs_.back().bits != field.bits || runs_.back().weight != weight(i)) {
      runs_.push_back({field.bits, 0, weight(i)});
      used = 32;
    }
    if (used == 32) {
      ++runs_.back().words;
      ++geometry.words;
      used = 0;
    }
    field.word = geometry.words - 1;
    field.shift = used;
    used += field.bits;
  }
  geometry.runs = runs_.data();
  geometry.run_count = static_cast<int>(runs_.size());
}

template <typename T>
void Layout::fill_gaps(T* row) const {
  const double* fill = fills.data();
  for (size_t j = 0, dims = fills.size(); j < dims; ++j)
    row[j] = std::isnan(row[j]) ? static_cast<T>(fill[j]) : row[j];
}
template void Layout::fill_gaps(float*) const;
template void Layout::fill_gaps(double*) const;

void Layout::write_units(const simd::Rows& rows, double* out) const {
  int32_t odd[simd::kMostBlockRows];
  const int count = kernels.unit_rows(
      {offsets.data(), factors.data(), geometry.dims, !shifted && !scaled}, rows, out, odd);
  for (int i = 0; i < count; ++i) {
    double* const row = out + int64_t{odd[i]} * geometry.dims;
    if (!normalize(row, geometry.dims)) row[0] = std::nan("");
  }
}

void Layout::prepare(double* row) const {
  fill_gaps(row);
  if (cosine()) write_units({row, 0, false, nullptr, every_row(), 1}, row);
}

Centers Layout::pack(const CenterTable& table) const {
  Centers centers(geometry, table.count, table.numbers);
  const int32_t* code = table.codes.data();
  for (int center = 0; center < table.count; ++center) {
    for (const Field& field : fields)
      field.set(centers.words_of(center), static_cast<uint32_t>(*code++));
  }
  return centers;
}

CenterTable Layout::unpack(const Centers& centers) const {
  CenterTable table{centers.count, large_copy(centers.values), {}};
  for (int center = 0; center < centers.count; ++center) {
    for (const Field& field : fields) {
      table.codes.push_back(static_cast<int32_t>(field.get(centers.words_of(center))));
    }
  }
  return table;
}

}  // namespace nearmean
