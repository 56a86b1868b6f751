// From what size each way of screening saves time on this processor. None of it changes a result.
#pragma once

#include "score/layout.hpp"

namespace nearmean {

// How long products take beside the upkeep of bounds, as a multiple of that with AVX-512.
int64_t product_time(const Layout& layout);

// Against floats: for a row on its own, and for rows in a batch.
bool integers_pay_alone(int dims, int centers);
bool integers_pay(int dims, int centers);

// Against a screen of the integer form.
bool bytes_pay(int64_t dims, int centers);

// Against a screen of the dot form.
bool narrow_bytes_pay(const Layout& layout, int centers);

}  // namespace nearmean
