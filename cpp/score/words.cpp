#include "score/words.hpp"

#include <optional>
#include <stdexcept>

#include "score/strip.hpp"

namespace nearmean {
namespace {

constexpr int kOctet = 8;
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

// Octets that lie side by side, both in the table and in the words.
struct Stretch {
  size_t first_field;
  std::vector<Octet> octets;
  std::vector<Octet> eights;  // for fields of one bit: eight octets each, with a bit for a column

  [[nodiscard]] size_t end_field() const { return first_field + kOctet * octets.size(); }
};

// The octet that would lengthen the stretch.
std::optional<Octet> next_octet(const Layout& layout, const Table& table, const Stretch& stretch) {
  const Field& head = layout.fields[stretch.first_field];
  const Strip& raw = table.codes[stretch.first_field].raw;
  if (stretch.end_field() + kOctet > layout.fields.size() || head.bits > 8 || head.shift % 8 != 0 ||
      head.cardinality > 2 || size_of(raw.type) != 1) {
    return {};
  }
  Octet octet;
  for (int i = 0; i < kOctet; ++i) {
    const Field& field = layout.fields[stretch.end_field() + i];
    const CodeColumn& column = table.codes[stretch.end_field() + i];
    const auto place = static_cast<int>(kOctet * stretch.octets.size()) + i;
    const bool adjacent =
        column.raw.data == address_of(raw, 0, 0) + place &&
        column.raw.row_stride == raw.row_stride && column.raw.type == raw.type &&
        field.bits == head.bits &&
        32 * (field.word - head.word) + field.shift - head.shift == place * head.bits;
    const Coder coder(column, field);
    const bool has_zero = coder.has(0);
    const bool has_one = coder.has(1);
    if (!adjacent || coder.has(2) || !(has_zero || has_one)) return {};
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

  // Returns false if a value is not one that its octet expects.
  template <int Bits>
  [[nodiscard]] bool pack_octets(const Stretch& stretch) const {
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
        uint64_t codes = octets[i].zero_codes ^ (values * 255 & octets[i].flips);
        if (Bits == 1) codes = gather_bits(codes);
        std::memcpy(to + Bits * i, &codes, Bits);
      }
    }
    return unexpected == 0;
  }

  [[nodiscard]] bool pack_stretch(const Stretch& stretch) const {
    return layout.fields[stretch.first_field].bits == 1 ? pack_octets<1>(stretch)
                                                        : pack_octets<8>(stretch);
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

struct Stretches : std::vector<Stretch> {};

std::shared_ptr<const Stretches> find_stretches(const Layout& layout, const Table& table) {
  Stretches stretches;
  for (size_t f = 0; f < layout.fields.size() && table.rows >= kOctet;) {
    Stretch stretch{f, {}, {}};
    while (const std::optional<Octet> octet = next_octet(layout, table, stretch))
      stretch.octets.push_back(*octet);
    for (size_t i = 0; layout.fields[f].bits == 1 && i + kOctet <= stretch.octets.size();
         i += kOctet)
      stretch.eights.push_back(in_bits(&stretch.octets[i]));
    f = std::max(f + 1, stretch.end_field());
    if (!stretch.octets.empty()) stretches.push_back(std::move(stretch));
  }
  return stretches.empty() ? nullptr : std::make_shared<const Stretches>(std::move(stretches));
}

double packing_work(const Layout& layout, const Stretches* stretches) {
  size_t steps = layout.fields.size();
  for (size_t i = 0; stretches != nullptr && i < stretches->size(); ++i)
    steps -= (kOctet - 1) * (*stretches)[i].octets.size();
  return static_cast<double>(steps);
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
    const auto pack = [&](const Stretch& stretch) { return packer.pack_stretch(stretch); };
    if (stretches != nullptr && !std::all_of(stretches->begin(), stretches->end(), pack)) {
      stretches = nullptr;
      packer.clear();
    }
    size_t f = 0;
    for (size_t i = 0; stretches != nullptr && i < stretches->size(); ++i) {
      while (f < (*stretches)[i].first_field) packer.pack_column(f++);
      f = (*stretches)[i].end_field();
    }
    while (f < layout.fields.size()) packer.pack_column(f++);
  }
}

}  // namespace nearmean
