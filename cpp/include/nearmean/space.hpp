// The features of a table, and how differences in them add up to a cost.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace nearmean {

// With categorical features, each mismatch adds its feature's factor to the cost.
enum class Metric : uint8_t {
  euclidean,  // the sum of ((x - c) * factor)^2; centres are means
  cosine,     // 1 - cosine, after (x - offset) * factor; centres are unit means in that space
  manhattan,  // the sum of |x - c| * factor; centres are medians
  hamming,    // no numeric features
};

// A value of a categorical feature. True, 1 and 1.0 are one category; the kind only says how to
// show it. Categories sort as numbers, then text by its UTF-8 bytes, then the missing value.
enum class CategoryKind : uint8_t { boolean, integer, real, text, missing };
template <typename Text>
struct BasicCategory {
  CategoryKind kind = CategoryKind::missing;
  double number = 0;
  int64_t residue = 0;  // what `number` lost of a large integer
  Text text;
};
using Category = BasicCategory<std::string>;
using CategoryView = BasicCategory<std::string_view>;

struct Feature {
  std::string name;
  bool categorical = false;
  double factor = 1;
  double offset = 0;
  double fill = std::numeric_limits<double>::quiet_NaN();  // stands in for NaN; NaN: an error
  std::vector<Category> vocabulary;                        // sorted
};

struct Space {
  Metric metric = Metric::euclidean;
  bool single = false;  // the data is float32, so centres are rounded to float32
  bool named = false;
  std::vector<Feature> features;

  static Space numeric(int columns, Metric metric = Metric::euclidean) {
    return {metric, false, false, std::vector<Feature>(static_cast<size_t>(columns))};
  }

  // "column 3" or "column 'age'", for messages.
  [[nodiscard]] std::string describe(size_t feature) const {
    return "column " + (named ? "'" + features[feature].name + "'" : std::to_string(feature));
  }
};

// A space to fit in. The model copies one that is borrowed, and shares one that is shared, which
// must then never change.
class SpaceRef {
 public:
  SpaceRef(const Space& borrowed) : space_(std::shared_ptr<void>(), &borrowed) {}
  SpaceRef(std::shared_ptr<const Space> shared) : space_(std::move(shared)) {}

  const Space& operator*() const { return *space_; }
  [[nodiscard]] std::shared_ptr<const Space> kept() const {
    return space_.use_count() > 0 ? space_ : std::make_shared<const Space>(*space_);
  }

 private:
  std::shared_ptr<const Space> space_;
};

}  // namespace nearmean
