#include "score/bytes.hpp"

namespace nearmean {
namespace {

// entries[n][b] is the remainder of byte b followed by n zero bytes, so eight bytes go at once.
struct Remainders {
  uint32_t entries[8][256] = {};
  constexpr Remainders() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (auto& table : entries) {
        for (int bit = 0; bit < 8; ++bit)
          remainder = remainder >> 1 ^ (remainder & 1) * 0xEDB88320U;
        table[byte] = remainder;
      }
    }
  }
};

}  // namespace

uint32_t checksum(std::string_view bytes) {
  static constexpr Remainders kRemainders;
  uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= kRemainders.entries[7 - i][word >> 8 * i & 255];
  }
  for (const char byte : bytes)
    crc = crc >> 8 ^ kRemainders.entries[0][(crc ^ static_cast<uint8_t>(byte)) & 255];
  return ~crc;
}

bool is_utf8(std::string_view text) {
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    if (lead < 0x80) continue;
    const size_t extra = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
    if (lead < 0xC2 || lead > 0xF4 || extra > text.size() - i) return false;
    uint32_t point = lead & (0x3FU >> extra);
    for (const char next : text.substr(i, extra)) {
      if ((next & 0xC0) != 0x80) return false;
      point = point << 6 | (next & 0x3F);
    }
    i += extra;
    const uint32_t least = extra == 3 ? 0x10000 : extra == 2 ? 0x800 : 0x80;
    if (point < least || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return false;
  }
  return true;
}

}  // namespace nearmean
