#include "score/vocabulary.hpp"

#include <algorithm>
#include <cstdlib>

namespace nearmean {
namespace {

enum Family : uint8_t { kNumber, kText, kMissing };

Family family(CategoryKind kind) {
  return is_number(kind) ? kNumber : kind == CategoryKind::text ? kText : kMissing;
}

template <typename T>
int order(T a, T b) {
  return static_cast<int>(a > b) - static_cast<int>(a < b);
}

int32_t find(const std::vector<Category>& vocabulary, const CategoryView& category) {
  for (size_t low = 0, high = vocabulary.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    const int side = compare(category, view_of(vocabulary[middle]));
    if (side == 0) return static_cast<int32_t>(middle);
    if (side < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return kUnknownCode;
}

// In a vocabulary of both text and numbers: is this "1" for a fitted 1?
bool spells_known_number(const std::vector<Category>& vocabulary, std::string_view text) {
  char digits[32] = {};
  if (text.empty() || text.size() >= sizeof digits) return false;
  text.copy(digits, text.size());
  char* end = nullptr;
  const double number = std::strtod(digits, &end);
  return *end == '\0' && !std::isnan(number) && find(vocabulary, real_category(number)) >= 0;
}

}  // namespace

CategoryView integer_category(uint64_t magnitude, bool negative) {
  const auto number = static_cast<double>(magnitude);
  const uint64_t rounded = number == 0x1p64 ? 0 : static_cast<uint64_t>(number);  // modulo 2^64
  const auto residue = static_cast<int64_t>(magnitude - rounded);
  return {CategoryKind::integer, negative ? -number : number, negative ? -residue : residue, {}};
}

int compare(const CategoryView& a, const CategoryView& b) {
  if (family(a.kind) != family(b.kind)) return order(family(a.kind), family(b.kind));
  if (a.kind == CategoryKind::text) return a.text.compare(b.text);
  return a.number != b.number ? order(a.number, b.number) : order(a.residue, b.residue);
}

void make_vocabulary(std::vector<Category>& categories) {
  std::stable_sort(categories.begin(), categories.end(), [](const Category& a, const Category& b) {
    return compare(view_of(a), view_of(b)) < 0;
  });
  const auto same = [](const Category& a, const Category& b) {
    return compare(view_of(a), view_of(b)) == 0;
  };
  categories.erase(std::unique(categories.begin(), categories.end(), same), categories.end());
}

int32_t code_of(const std::vector<Category>& vocabulary, const CategoryView& category) {
  const int32_t code = find(vocabulary, category);
  if (code >= 0 || category.kind == CategoryKind::missing) return code;
  const size_t known =
      vocabulary.size() - (vocabulary.back().kind == CategoryKind::missing ? 1 : 0);
  if (known == 0) return kUnknownCode;
  const bool has_numbers = family(vocabulary.front().kind) == kNumber;
  const bool has_text = family(vocabulary[known - 1].kind) == kText;
  const bool wrong =
      category.kind == CategoryKind::text
          ? !has_text || (has_numbers && spells_known_number(vocabulary, category.text))
          : !has_numbers;
  return wrong ? kWrongTypeCode : kUnknownCode;
}

}  // namespace nearmean
