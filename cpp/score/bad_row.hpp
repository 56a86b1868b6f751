// Explains why a row cannot be scored, without allocating. Kernels only notice that it cannot.
#pragma once

#include <cmath>
#include <cstdint>

#include "score/layout.hpp"

namespace nearmean {

struct RowFault {
  enum class Kind : uint8_t { none, nan, infinity, zero_row, too_large, text, wrong_type };
  Kind kind = Kind::none;
  int64_t row = 0;  // negative: not known
  size_t feature = 0;

  explicit operator bool() const { return kind != Kind::none; }
};

// The largest scaled value seen: the one to blame if all are finite.
struct Extreme {
  double magnitude = -1;
  RowFault fault{RowFault::Kind::too_large, -1};
};

// Looks at a row's numbers as the caller gave them: entry(i) is a dimension and its value.
template <typename Entry>
RowFault find_fault(const Layout& layout, int count, Entry entry, int64_t row, Extreme& largest) {
  bool zero = layout.cosine();
  for (int i = 0; i < count; ++i) {
    const auto [j, given] = entry(i);
    const size_t feature = layout.numeric_features[j];
    const double value = std::isnan(given) && !layout.fills.empty() ? layout.fills[j] : given;
    if (std::isnan(value)) return {RowFault::Kind::nan, row, feature};
    if (std::isinf(value)) return {RowFault::Kind::infinity, row, feature};
    const double magnitude = std::abs(value - layout.offsets[j]) * layout.factors[j];
    if (magnitude > largest.magnitude)
      largest = {magnitude, {RowFault::Kind::too_large, row, feature}};
    zero = zero && magnitude == 0;
  }
  return {zero ? RowFault::Kind::zero_row : RowFault::Kind::none, row};
}

struct Message {
  char text[400];
};

Message describe(const Space& space, const RowFault& fault, const char* table = "X");

}  // namespace nearmean
