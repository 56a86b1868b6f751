// What the C library never asks of a kernel, so that the code for it drops out of that build.
#pragma once

#include "simd/kernels.hpp"

namespace nearmean::simd {
namespace {

#ifdef NEARMEAN_SCORING_ONLY
constexpr bool kScoringOnly = true;
#else
constexpr bool kScoringOnly = false;
#endif

constexpr bool are_packed(const Rows& rows) { return !kScoringOnly && rows.packed != nullptr; }
constexpr bool are_columns(const Rows& rows) { return !kScoringOnly && rows.by_column != nullptr; }
// It scores rows with categories one by one, so its panels hold only numbers.
constexpr bool kWordsInPanels = !kScoringOnly;
constexpr bool keeps_bounds(const Assignment& out) { return !kScoringOnly && out.upper != nullptr; }

}  // namespace
}  // namespace nearmean::simd
