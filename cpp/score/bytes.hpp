// Little-endian values in a string of bytes, and the checks that guard them.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "nearmean needs a little-endian processor");

namespace nearmean {

[[noreturn]] inline void refuse_file(const std::string& reason) {
  throw std::invalid_argument("not a valid nearmean model: " + reason);
}

// CRC-32, as zlib computes it.
uint32_t checksum(std::string_view bytes);

bool is_utf8(std::string_view text);

class ByteWriter {
 public:
  template <typename T>
  void put(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <typename T>
  void put_all(const std::vector<T>& values) {
    if (!values.empty())
      bytes.append(reinterpret_cast<const char*>(values.data()), sizeof(T) * values.size());
  }
  void put_text(std::string_view text) {
    put(static_cast<uint32_t>(text.size()));
    bytes += text;
  }

  std::string bytes;
};

// Allocates only for bytes that are really there.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : left_(bytes) {}

  template <typename T>
  T take() {
    T value;
    std::memcpy(&value, take_bytes(1, sizeof value).data(), sizeof value);
    return value;
  }
  template <typename T>
  std::vector<T> take_all(uint64_t count) {
    const std::string_view bytes = take_bytes(count, sizeof(T));
    std::vector<T> values(count);
    if (count > 0) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  // A byte that stands for one of the values up to `last`.
  template <typename T>
  T take_choice(T last, const char* what) {
    const auto value = take<uint8_t>();
    if (value > static_cast<uint8_t>(last)) refuse_file(std::string("unknown ") + what);
    return static_cast<T>(value);
  }
  std::string take_text() {
    const std::string_view text = take_bytes(take<uint32_t>(), 1);
    if (!is_utf8(text)) refuse_file("a name or category is not UTF-8");
    return std::string(text);
  }
  [[nodiscard]] bool done() const { return left_.empty(); }

 private:
  std::string_view take_bytes(uint64_t count, size_t size) {
    if (count > left_.size() / size) refuse_file("it declares more than it holds");
    const std::string_view taken = left_.substr(0, count * size);
    left_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view left_;
};

}  // namespace nearmean
