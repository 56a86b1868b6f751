// Chooses the kernels for this processor.
#pragma once

#include <vector>

#include "simd/kernels.hpp"

namespace nearmean::simd {

// The targets that this processor can run, slowest first.
std::vector<const Kernels*> supported_kernels();

// The best supported target that NEARMEAN_SIMD allows. Throws if that names no target.
const Kernels& kernels();

// Whether those kernels multiply pairs of 16-bit integers no quicker than floats.
bool has_slow_pairs();

}  // namespace nearmean::simd
