#include "score/words.hpp"

#include <stdexcept>

#include "score/stretches.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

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
