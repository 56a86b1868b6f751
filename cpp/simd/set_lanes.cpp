#include "simd/set_lanes.hpp"

namespace nearmean::simd {

constexpr SetLanes kSetLanes = [] {
  SetLanes set{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int lane = 0; lane < 8; ++lane) {
      if ((bits >> lane & 1) != 0) set.lanes[bits][set.count[bits]++] = lane;
    }
  }
  return set;
}();

}  // namespace nearmean::simd
