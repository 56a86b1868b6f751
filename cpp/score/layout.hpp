// A Space as the kernels see it: numbers first, then category codes packed into words.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "nearmean/model.hpp"
#include "nearmean/space.hpp"
#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"

namespace nearmean {

// 0, 1, 2, ...: the index of a whole block.
const int32_t* every_row();

constexpr int kFewCategories = 31;  // up to here, a fit counts values by comparing bytes

// Where a categorical feature's code lies. Its cardinality is the code of an unknown category.
struct Field {
  int word;
  int shift;
  int bits;
  int32_t cardinality;

  [[nodiscard]] uint32_t mask() const { return ~0U >> (32 - bits); }
  [[nodiscard]] uint32_t get(const uint32_t* words) const { return words[word] >> shift & mask(); }
  void set(uint32_t* words, uint32_t code) const {
    words[word] = (words[word] & ~(mask() << shift)) | code << shift;
  }
};

// Centres, or any other rows held in full precision.
struct Centers {
  int count = 0;
  int dims = 0;
  int width = 0;  // words in a centre
  AlignedVector<double> values;
  std::vector<uint32_t> words;

  Centers() = default;
  Centers(const simd::Geometry& geometry, int size)
      : count(size),
        dims(geometry.dims),
        width(geometry.words),
        values(static_cast<size_t>(size) * static_cast<size_t>(dims)),
        words(static_cast<size_t>(size) * static_cast<size_t>(width)) {}

  // With these values, which spares clearing them first.
  Centers(const simd::Geometry& geometry, int size, const std::vector<double>& numbers)
      : count(size),
        dims(geometry.dims),
        width(geometry.words),
        values(numbers.begin(), numbers.end()),
        words(static_cast<size_t>(size) * static_cast<size_t>(width)) {}

  double* values_of(int64_t center) { return values.data() + center * dims; }
  uint32_t* words_of(int64_t center) { return words.data() + center * width; }
  [[nodiscard]] const double* values_of(int64_t center) const {
    return values.data() + center * dims;
  }
  [[nodiscard]] const uint32_t* words_of(int64_t center) const {
    return words.data() + center * width;
  }

  void set(int center, const simd::Rows& rows, int row);
  [[nodiscard]] bool same_words(int center, const Centers& other) const {
    return std::equal(words_of(center), words_of(center + 1), other.words_of(center));
  }
  [[nodiscard]] bool same(int center, const Centers& other) const {
    return std::equal(values_of(center), values_of(center + 1), other.values_of(center)) &&
           same_words(center, other);
  }
  [[nodiscard]] simd::CenterView view() const { return {values.data(), words.data(), count}; }
  [[nodiscard]] simd::Rows as_rows() const {
    return {values.data(), dims, false, words.data(), nullptr, count};
  }
};

class Layout {
 public:
  // Only the compact packing puts two-valued features in single bits, which leave no room for a
  // third, unknown category. Both give the same costs.
  enum class Packing : uint8_t { compact, roomy };

  // The tightest packing that has room for every code of the table.
  static Packing packing_for(const Space& space, const Table& table);

  // Throws std::invalid_argument if the space is inconsistent.
  explicit Layout(SpaceRef given, Packing packing = Packing::compact);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  const SpaceRef space_ref;
  const Space& space = *space_ref;
  const simd::Kernels& kernels = simd::kernels();
  simd::Geometry geometry{};
  std::vector<size_t> numeric_features;
  std::vector<size_t> categorical_features;
  std::vector<Field> fields;  // by categorical feature
  AlignedVector<double> factors;
  AlignedVector<double> offsets;
  std::vector<double> fills;  // empty if no feature has one
  bool shifted = false;       // some offset is not 0
  bool scaled = false;        // some factor is not 1

  [[nodiscard]] int width() const { return geometry.dims + geometry.words; }
  [[nodiscard]] bool cosine() const { return space.metric == Metric::cosine; }
  // Between unit vectors, half the squared distance is 1 - cosine.
  [[nodiscard]] double cost_scale() const { return cosine() ? 0.5 : 1; }
  // The exact cost of one row at one centre.
  [[nodiscard]] double cost(const simd::Rows& rows, int row, const Centers& centers,
                            int center) const {
    return kernels.exact_cost(geometry, rows, row, centers.view(), center);
  }
  // What `transform` reports for a kernel's cost.
  [[nodiscard]] double distance(double cost) const {
    return space.metric == Metric::euclidean ? std::sqrt(cost) : cost * cost_scale();
  }
  [[nodiscard]] bool rounds_centers() const { return space.single && !cosine(); }
  // Rounds centres to the precision that the model keeps.
  template <typename Values>
  void round(Values& values) const {
    if (!rounds_centers()) return;
    for (double& value : values) value = static_cast<float>(value);
  }
  [[nodiscard]] double factor(int dim) const {
    return geometry.factors == nullptr ? 1 : geometry.factors[dim];
  }
  // Whether rows must be changed before kernels read them.
  [[nodiscard]] bool prepares_rows() const { return cosine() || !fills.empty(); }
  template <typename T>
  void fill_gaps(T* row) const;
  // Writes distinct rows at unit length, which may be in place. A zero row becomes NaN.
  void write_units(const simd::Rows& rows, double* out) const;
  // Fills gaps, and for cosine brings the row to unit length.
  void prepare(double* row) const;

  [[nodiscard]] Centers pack(const CenterTable& table) const;
  [[nodiscard]] CenterTable unpack(const Centers& centers) const;
  [[nodiscard]] Model model_at(const Centers& centers) const {
    return {space_ref.kept(), unpack(centers)};
  }

  // Nanoseconds to score one row against `centers` centres, roughly.
  [[nodiscard]] double row_work(int centers) const {
    return 4 + 0.15 * width() + centers * (width() + 4.0) / 40;
  }

 private:
  void lay_out_fields(Packing packing);

  std::vector<simd::Run> runs_;
};

// Scales to unit length. Returns false, and changes nothing, for a zero or non-finite vector.
// Given the `columns` of a sparse vector, the result is that of the dense one, bit for bit.
bool normalize(double* vector, int size, const int32_t* columns = nullptr);

// The sum of term(j), in four chains to hide the latency of adding.
template <typename Term>
double sum_of(int count, Term term) {
  double sums[4] = {};
  int j = 0;
  for (; j + 4 <= count; j += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += term(j + lane);
  }
  for (; j < count; ++j) sums[j % 4] += term(j);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <typename Term>
double sum_of_squares(int count, Term term) {
  return sum_of(count, [&](int j) { return term(j) * term(j); });
}

// The same bits, from only the terms at these rising places.
template <typename Term>
double sum_of_squares(int count, const int32_t* places, Term term) {
  double sums[4] = {};
  for (int i = 0; i < count; ++i) sums[places[i] % 4] += term(i) * term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace nearmean
