#include "score/words.hpp"

#include <optional>
#include <stdexcept>

#include "score/strip.hpp"

namespace nearmean {
namespace {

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
uint64_t gather_bits(uint64_t bytes) { return bytes * 0x0102040810204080 >> 56; }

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

// Whether field f lies as far from the head of its stretch in the table as in the words.
bool is_in_step(const Layout& layout, const Table& table, size_t head, size_t f) {
  if (f >= layout.fields.size()) return false;
  const Field& first = layout.fields[head];
  const Field& field = layout.fields[f];
  const Strip& start = table.codes[head].raw;
  const Strip& raw = table.codes[f].raw;
  const auto place = static_cast<int64_t>(f - head);
  return field.bits == first.bits && raw.type == start.type && raw.row_stride == start.row_stride &&
         address_of(raw, 0, 0) - address_of(start, 0, 0) == place * size_of(raw.type) &&
         32 * (field.word - first.word) + field.shift - first.shift == place * field.bits;
}

// The octet that would lengthen the stretch.
std::optional<Octet> next_octet(const Layout& layout, const Table& table,
                                const BitStretch& stretch) {
  Octet octet;
  for (int i = 0; i < kOctet; ++i) {
    const size_t f = stretch.end_field() + i;
    if (!is_in_step(layout, table, stretch.first_field, f)) return {};
    const Coder coder(table.codes[f], layout.fields[f]);
    const bool has_zero = coder.has(0);
    const bool has_one = coder.has(1);
    if (coder.has(2) || !(has_zero || has_one)) return {};
    const uint64_t zero = has_zero ? coder.code(0) : 0;
    octet.zero_codes |= zero << 8 * i;
    octet.flips |= (zero ^ (has_one ? coder.code(1) : 0)) << 8 * i;
    octet.checked |= uint64_t{has_zero && has_one ? 0xFEU : 0xFFU} << 8 * i;
    octet.required |= uint64_t{has_zero ? 0U : 1U} << 8 * i;
  }
  return octet;
}

Octet in_bits(const Octet* eight) {
  Octet all;
  for (uint64_t Octet::* mask :
       {&Octet::zero_codes, &Octet::flips, &Octet::checked, &Octet::required}) {
    for (int i = 0; i < kOctet; ++i) all.*mask |= gather_bits(eight[i].*mask & kLowBits) << 8 * i;
  }
  return all;
}

BitStretch bits_from(const Layout& layout, const Table& table, size_t head) {
  BitStretch stretch{head, {}, {}};
  const Field& field = layout.fields[head];
  if (field.bits != 1 || field.shift % 8 != 0 || size_of(table.codes[head].raw.type) != 1)
    return stretch;
  while (const std::optional<Octet> octet = next_octet(layout, table, stretch))
    stretch.octets.push_back(*octet);
  for (size_t i = 0; i + kOctet <= stretch.octets.size(); i += kOctet)
    stretch.eights.push_back(in_bits(&stretch.octets[i]));
  return stretch;
}

// How much more the column's codes are than its values, if that is constant and those are small.
std::optional<uint8_t> distance_to_codes(const CodeColumn& column, const Field& field) {
  if (column.base < 0 || column.lookup_size < 1 || column.lookup_size > 128 - column.base)
    return {};
  const Coder coder(column, field);
  const auto first = static_cast<uint64_t>(column.base);
  for (uint64_t value = first + 1; coder.has(value); ++value) {
    if (coder.code(value) != coder.code(value - 1) + 1) return {};
  }
  return static_cast<uint8_t>(coder.code(first) - first);
}

ByteStretch bytes_from(const Layout& layout, const Table& table, size_t head) {
  ByteStretch stretch{head, {}, {}, {}};
  if (layout.fields[head].bits != 8 || !is_in_step(layout, table, head, head + kPiece - 1))
    return stretch;
  for (size_t f = head; is_in_step(layout, table, head, f); ++f) {
    const CodeColumn& column = table.codes[f];
    const std::optional<uint8_t> distance = distance_to_codes(column, layout.fields[f]);
    if (!distance) break;
    stretch.least.push_back(static_cast<uint8_t>(column.base));
    stretch.greatest.push_back(static_cast<uint8_t>(column.base + column.lookup_size - 1));
    stretch.to_code.push_back(*distance);
  }
  return stretch;
}

// The rows to pack, and where they go.
struct Packer {
  const Layout& layout;
  const Table& table;
  int64_t first;
  const int32_t* index;
  const int32_t* end;
  uint32_t* out;
  bool consecutive;

  // Words are little-endian.
  [[nodiscard]] uint8_t* bytes_of(const Field& field) const {
    return reinterpret_cast<uint8_t*>(out + field.word) + field.shift / 8;
  }

  void clear() const {
    const int64_t words = layout.geometry.words;
    for (const int32_t* row = index; row != end; ++row) std::fill_n(out + *row * words, words, 0U);
  }

  // Each returns false if a value is not one that its stretch expects.
  [[nodiscard]] bool pack(const BitStretch& stretch) const {
    const Strip raw = table.codes[stretch.first_field].raw;
    const Octet* const octets = stretch.octets.data();
    const size_t count = stretch.octets.size();
    const int64_t stride = int64_t{4} * layout.geometry.words;
    uint8_t* const start = bytes_of(layout.fields[stretch.first_field]);
    uint64_t unexpected = 0;
    for (const int32_t* row = index; row != end; ++row) {
      const std::byte* const from = address_of(raw, first + *row, 0);
      uint8_t* const to = start + *row * stride;
      size_t i = 0;
      for (const Octet& eight : stretch.eights) {
        uint64_t bits = 0;
        uint64_t any = 0;
#pragma GCC unroll 8
        for (int octet = 0; octet < kOctet; ++octet) {
          const auto values = value_at<uint64_t>(from + kOctet * (i + octet));
          any |= values;
          bits |= gather_bits(values) << 8 * octet;
        }
        unexpected |= (any & ~kLowBits) | ((bits ^ eight.required) & eight.checked);
        const uint64_t codes = eight.zero_codes ^ (bits & eight.flips);
        std::memcpy(to + i, &codes, sizeof codes);
        i += kOctet;
      }
      for (; i < count; ++i) {
        const auto values = value_at<uint64_t>(from + kOctet * i);
        unexpected |= (values ^ octets[i].required) & octets[i].checked;
        to[i] =
            static_cast<uint8_t>(gather_bits(octets[i].zero_codes ^ (values & octets[i].flips)));
      }
    }
    return unexpected == 0;
  }

  [[nodiscard]] bool pack(const ByteStretch& stretch) const {
    const Strip raw = table.codes[stretch.first_field].raw;
    return with_type(raw.type, [&](auto zero) {
      if constexpr (std::is_integral_v<decltype(zero)>) return copy<decltype(zero)>(stretch, raw);
      return false;
    });
  }

  // In pieces of a fixed size, which are vectorised. The last one overlaps.
  template <typename T>
  [[nodiscard]] bool copy(const ByteStretch& stretch, const Strip raw) const {
    const size_t count = stretch.least.size();
    using Value = std::make_unsigned_t<decltype(value_at<T>(nullptr))>;
    const int64_t stride = int64_t{4} * layout.geometry.words;
    uint8_t* const start = bytes_of(layout.fields[stretch.first_field]);
    const uint8_t* const least = stretch.least.data();
    const uint8_t* const greatest = stretch.greatest.data();
    const uint8_t* const to_code = stretch.to_code.data();
    Value large[kPiece] = {};
    uint8_t outside[kPiece] = {};
    for (const int32_t *row = index, *last = end; row != last; ++row) {
      const std::byte* const from = address_of(raw, first + *row, 0);
      uint8_t* const to = start + *row * stride;
      for (size_t next = 0; next < count; next += kPiece) {
        const size_t j = std::min(next, count - kPiece);
        uint8_t codes[kPiece];
#pragma GCC unroll 1
        for (size_t i = 0; i < kPiece; ++i) {
          const auto value = static_cast<Value>(value_at<T>(from + (j + i) * sizeof(T)));
          const auto byte = static_cast<uint8_t>(value);
          large[i] |= value;
          outside[i] |= static_cast<uint8_t>((byte - least[j + i]) | (greatest[j + i] - byte));
          codes[i] = static_cast<uint8_t>(byte + to_code[j + i]);
        }
        std::memcpy(to + j, codes, kPiece);
      }
    }
    return *std::max_element(large, large + kPiece) < 128 &&
           *std::max_element(outside, outside + kPiece) < 128;
  }

  [[noreturn]] void refuse(size_t f) const {
    throw std::invalid_argument(layout.space.describe(layout.categorical_features[f]) +
                                " holds a code that is outside its dictionary");
  }

  template <typename T, typename Write>
  void read_column(size_t f, Write write) const {
    const CodeColumn column = table.codes[f];
    const Coder coder(column, layout.fields[f]);
    const std::byte* const start = address_of(column.raw, first, 0);
    const auto code_in = [=](int64_t row) __attribute__((always_inline)) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): pandas marks a gap with -1
      const auto raw = static_cast<int64_t>(value_at<T>(start + row * column.raw.row_stride));
      if (!coder.has(static_cast<uint64_t>(raw))) refuse(f);
      return coder.code(static_cast<uint64_t>(raw));
    };
    if (consecutive) {
#pragma GCC unroll 4
      for (int64_t row = index[0], last = end[-1]; row <= last; ++row) write(row, code_in(row));
      return;
    }
    for (const int32_t *each = index, *last = end; each != last; ++each)
      write(*each, code_in(*each));
  }

  void pack_column(size_t f) const {
    const Field& field = layout.fields[f];
    const int64_t words = layout.geometry.words;
    with_type(table.codes[f].raw.type, [&](auto zero) {
      using T = decltype(zero);
      if (field.bits == 8) {
        return read_column<T>(
            f, [stride = 4 * words, to = bytes_of(field)](int64_t row, uint32_t code) {
              to[row * stride] = static_cast<uint8_t>(code);
            });
      }
      read_column<T>(f, [words, to = out + field.word, shift = field.shift](
                            int64_t row, uint32_t code) { to[row * words] |= code << shift; });
    });
  }
};

}  // namespace

struct Stretches {
  std::vector<BitStretch> bits;
  std::vector<ByteStretch> bytes;
  std::vector<size_t> other_fields;
};

std::shared_ptr<const Stretches> find_stretches(const Layout& layout, const Table& table) {
  Stretches found;
  for (size_t f = 0; f < layout.fields.size() && table.rows >= kOctet;) {
    const auto take = [&](auto stretch, size_t fewest, auto& list) {
      if (stretch.end_field() < f + fewest) return false;
      f = list.emplace_back(std::move(stretch)).end_field();
      return true;
    };
    if (!take(bits_from(layout, table, f), kOctet, found.bits) &&
        !take(bytes_from(layout, table, f), kPiece, found.bytes))
      found.other_fields.push_back(f++);
  }
  if (found.bits.empty() && found.bytes.empty()) return nullptr;
  return std::make_shared<const Stretches>(std::move(found));
}

double packing_work(const Layout& layout, const Stretches* stretches) {
  const size_t singly =
      stretches == nullptr ? layout.fields.size() : stretches->other_fields.size();
  return static_cast<double>(singly) + static_cast<double>(layout.fields.size() - singly) / kOctet;
}

void pack_words(const Layout& layout, const Table& table, const Stretches* stretches, int64_t first,
                const int32_t* index, int count, uint32_t* out) {
  constexpr int kRowsAtOnce = 128;  // so that row-major input stays in the cache between columns
  for (int start = 0; start < count; start += kRowsAtOnce) {
    const Packer packer{layout,
                        table,
                        first,
                        index + start,
                        index + std::min(count, start + kRowsAtOnce),
                        out,
                        index == every_row()};
    packer.clear();
    const auto pack_all = [&](const auto& list) {
      return std::all_of(list.begin(), list.end(),
                         [&](const auto& stretch) { return packer.pack(stretch); });
    };
    if (stretches != nullptr) {
      if (pack_all(stretches->bits) && pack_all(stretches->bytes)) {
        for (const size_t f : stretches->other_fields) packer.pack_column(f);
        continue;
      }
      stretches = nullptr;
      packer.clear();
    }
    for (size_t f = 0; f < layout.fields.size(); ++f) packer.pack_column(f);
  }
}

}  // namespace nearmean
