// The rows to be clustered, with their weights.
#pragma once

#include <memory>
#include <vector>

#include "batch/pass.hpp"
#include "runtime/random.hpp"
#include "score/frame.hpp"

namespace nearmean {

// How far the terms of a cost may exceed it, so that it keeps about twelve digits.
constexpr double kMostCancelled = 0x1p14;

struct Dataset {
  Source source;
  const Frame& frame;
  const double* weights;  // null: all 1
  // For distinct rows: how many of positive weight each stands for.
  const int64_t* copies = nullptr;
  int64_t folded = 0;  // rows that others stand for

  [[nodiscard]] const Layout& layout() const { return source.layout(); }
  [[nodiscard]] int64_t rows() const { return source.rows(); }
  [[nodiscard]] int64_t unfolded_rows() const { return rows() + folded; }
  [[nodiscard]] double weight(int64_t row) const { return weights == nullptr ? 1 : weights[row]; }
};

// The source with its codes packed once, and its numbers converted once if they are few.
Source cached(Crew& crew, const Source& source);

// The listed rows, as kernels read them. Runs of rising rows are the quickest.
Source copy_of_rows(Crew& crew, const Source& source, const std::vector<int64_t>& rows);

// Whether rewriting the dense centres is a good part of an iteration on sparse rows.
bool has_bulky_centers(const Source& source, int clusters);

// The work of a pass, or 0 if threads would lose more by passing the centres from cache to cache.
double shared_work(const Source& source, int clusters);

// A frame around some evenly spaced rows.
Frame frame_of(const Source& source, int clusters);

// The sum of weight * value over all rows, in an order fixed by the data. Null values count as 1.
double weighted_sum(Crew& crew, const Dataset& data, const double* values);

}  // namespace nearmean
