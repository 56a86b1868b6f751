// Picks the rows that a run starts from.
#pragma once

#include <vector>

#include "fit/dataset.hpp"
#include "nearmean/fit.hpp"

namespace nearmean {

// `count` different rows. They repeat a value only once every distinct value is taken, except
// with Init::random.
std::vector<int64_t> choose_seeds(Crew& crew, const Dataset& data, Init init, int count,
                                  Random& random);

}  // namespace nearmean
