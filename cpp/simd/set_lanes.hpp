// The places of the set bits of each byte: one table for every instruction set.
#pragma once

#include <cstdint>

namespace nearmean::simd {

struct SetLanes {
  int32_t lanes[256][8];
  int32_t count[256];
};
extern const SetLanes kSetLanes;

}  // namespace nearmean::simd
