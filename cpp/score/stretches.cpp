#include "score/stretches.hpp"

#include <optional>

#include "score/strip.hpp"

namespace nearmean {
namespace {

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

}  // namespace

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

}  // namespace nearmean
