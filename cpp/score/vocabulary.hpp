// Orders categories, and finds their codes.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "nearmean/space.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

// The code of a category that is text where numbers were fitted, or the reverse.
constexpr int32_t kWrongTypeCode = -2;

inline bool is_number(CategoryKind kind) {
  return kind != CategoryKind::missing && kind != CategoryKind::text;
}

inline CategoryView view_of(const Category& category) {
  return {category.kind, category.number, category.residue, category.text};
}

inline CategoryView real_category(double number) {
  if (std::isnan(number)) return {};
  return {CategoryKind::real, number, 0, {}};
}
inline CategoryView text_category(std::string_view text) {
  return {CategoryKind::text, 0, 0, text};
}
CategoryView integer_category(uint64_t magnitude, bool negative);
inline CategoryView integer_category(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return integer_category(value < 0 ? 0 - bits : bits, value < 0);
}

// Negative, zero or positive, as `a` sorts before, with or after `b`.
int compare(const CategoryView& a, const CategoryView& b);

// Sorts, and drops repeats.
void make_vocabulary(std::vector<Category>& categories);

// The category's index, kUnknownCode or kWrongTypeCode.
int32_t code_of(const std::vector<Category>& vocabulary, const CategoryView& category);

}  // namespace nearmean
