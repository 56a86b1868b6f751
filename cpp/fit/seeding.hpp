// Picks the rows that a run starts from.
#pragma once

#include <vector>

#include "fit/sample.hpp"
#include "nearmean/fit.hpp"

namespace nearmean {

// Seeds that refinement will follow need less care, and landmarks even less. Hasty seeds are chosen
// several at a time from the start.
enum class Care : uint8_t { landmarks, hasty, quick, full };

// `count` different rows. They repeat a value only once every distinct value is taken, except
// with Init::random.
std::vector<int64_t> choose_seeds(Crew& crew, const Dataset& data, Init init, int count, Care care,
                                  Random& random);

// A sample of about `size` rows, drawn by weight and by cost at a few rough seeds. With full care,
// sparse rows draw the sample that dense ones would.
std::unique_ptr<Sample> draw_sample(Crew& crew, const Dataset& data, int64_t size, Care care,
                                    Random& random);

// The given centres, and as many rows after them as make `count`.
Centers complete_seeds(Crew& crew, const Dataset& data, Centers given, int count, Random& random);

}  // namespace nearmean
