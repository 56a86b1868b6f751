// SplitMix64 (Steele, Lea and Flood 2014). Any draw can be had directly from its number, so
// threads can share a stream and still give the same bits.
#pragma once

#include <cstdint>

namespace nearmean {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  uint64_t next() { return mix(state_ += kStep); }
  double uniform() { return to_unit(next()); }
  int64_t below(int64_t limit) {
    return static_cast<int64_t>(next() % static_cast<uint64_t>(limit));
  }

  // An independent stream.
  Random fork() { return Random(next()); }
  [[nodiscard]] double uniform_at(int64_t draw) const {
    return to_unit(mix(state_ + kStep * static_cast<uint64_t>(draw + 1)));
  }

  static uint64_t mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL;
    return z ^ z >> 31;
  }

 private:
  static constexpr uint64_t kStep = 0x9E3779B97F4A7C15ULL;

  static double to_unit(uint64_t bits) {  // in [0, 1)
    return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53;
  }

  uint64_t state_;
};

}  // namespace nearmean
