#include "score/bad_row.hpp"

#include <cstdio>
#include <cstring>

namespace nearmean {

Message describe(const Space& space, const RowFault& fault, const char* table) {
  const auto row = static_cast<long long>(fault.row);
  char place[200];
  const int used = row < 0 ? 0 : std::snprintf(place, sizeof place, "row %lld, ", row);
  const size_t room = sizeof place - static_cast<size_t>(used);
  if (space.named) {
    const std::string& name = space.features[fault.feature].name;
    int length = static_cast<int>(std::min<size_t>(name.size(), 150));
    while (length > 0 && (name[length] & 0xC0) == 0x80) --length;  // keep characters whole
    std::snprintf(place + used, room, "column '%.*s'", length, name.c_str());
  } else {
    std::snprintf(place + used, room, "column %zu", fault.feature);
  }

  Message message{};
  char* const out = message.text;
  constexpr size_t kSize = sizeof message.text;
  switch (fault.kind) {
    case RowFault::Kind::nan:
      std::snprintf(out, kSize, "%s contains NaN at %s%s", table, place,
                    std::strcmp(table, "X") == 0
                        ? "; drop or fill it, or fit an estimator with missing='impute'"
                        : "");
      break;
    case RowFault::Kind::infinity:
      std::snprintf(out, kSize, "%s contains infinity at %s", table, place);
      break;
    case RowFault::Kind::zero_row:
      std::snprintf(out, kSize, "row %lld of %s is zero, so it has no cosine distance", row, table);
      break;
    case RowFault::Kind::text:
      std::snprintf(out, kSize, "%s has text at %s, which was fitted as numeric", table, place);
      break;
    case RowFault::Kind::wrong_type:
      std::snprintf(out, kSize,
                    "%s has a category of another type than was fitted at %s: text and numbers "
                    "never match, so convert the column to the fitted type",
                    table, place);
      break;
    default:
      std::snprintf(out, kSize,
                    "values, weights or centres are too large: the cost overflows float64 (the "
                    "largest value of %s is at %s)",
                    table, place);
  }
  return message;
}

}  // namespace nearmean
