// Searches past the local optimum that Lloyd's algorithm stops in.
#pragma once

#include <memory>

#include "fit/effort.hpp"
#include "fit/lloyd.hpp"

namespace nearmean {

// Tries swaps of centres, and leaves the best result in `lloyd`. Returns the best few, best first.
std::vector<Centers> search(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random);

// The finalist that does best on these rows.
std::unique_ptr<Lloyd> pick_finalist(Crew& crew, const Dataset& data,
                                     const std::vector<Centers>& finalists);

// Descends further than plain iterations would, by momentum and by moving single rows.
void polish(Crew& crew, Lloyd& lloyd, const Effort& effort);

// Both, on the same rows.
void search_and_polish(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random);

}  // namespace nearmean
