// Runs of categorical columns that lie side by side, both in the table and in the words, and so can
// be packed together.
#pragma once

#include <memory>
#include <vector>

#include "nearmean/table.hpp"
#include "score/layout.hpp"

namespace nearmean {

constexpr int kOctet = 8;
constexpr size_t kPiece = 16;  // of a stretch of bytes
constexpr uint64_t kLowBits = 0x0101010101010101;

// A column's lookup, with the code that its field gives to an unknown category.
class Coder {
 public:
  Coder(const CodeColumn& column, const Field& field)
      : base_(static_cast<uint64_t>(column.base)),
        size_(static_cast<uint64_t>(column.lookup_size)),
        lookup_(column.lookup),
        largest_(std::min(static_cast<uint32_t>(field.cardinality), field.mask())) {}

  [[nodiscard]] bool has(uint64_t value) const { return value - base_ < size_; }
  [[nodiscard]] uint32_t code(uint64_t value) const {
    return std::min(static_cast<uint32_t>(lookup_[value - base_]), largest_);
  }

 private:
  uint64_t base_;
  uint64_t size_;
  const int32_t* lookup_;
  uint32_t largest_;
};

// Bytes that are 0 or 1, as bits.
constexpr uint64_t gather_bits(uint64_t bytes) { return bytes * 0x0102040810204080 >> 56; }

// Eight columns of bytes that are 0 or 1. Each mask has a byte for each.
struct Octet {
  uint64_t zero_codes = 0;
  uint64_t flips = 0;    // that turn those into the codes of 1
  uint64_t checked = 0;  // bits that must be as `required`, or a value is outside its lookup
  uint64_t required = 0;
};

// Columns of 0 and 1, for fields of one bit.
struct BitStretch {
  size_t first_field;
  std::vector<Octet> octets;
  std::vector<Octet> eights;  // eight octets each, with a bit for a column

  [[nodiscard]] size_t end_field() const { return first_field + kOctet * octets.size(); }
};

// Columns of integers below 128, each a constant away from its codes, for fields of one byte.
struct ByteStretch {
  size_t first_field;
  std::vector<uint8_t> least;
  std::vector<uint8_t> greatest;
  std::vector<uint8_t> to_code;

  [[nodiscard]] size_t end_field() const { return first_field + least.size(); }
};

struct Stretches {
  std::vector<BitStretch> bits;
  std::vector<ByteStretch> bytes;
  std::vector<size_t> other_fields;
};

// Null if the table has none, or too few rows to repay the search.
std::shared_ptr<const Stretches> find_stretches(const Layout& layout, const Table& table);

}  // namespace nearmean
