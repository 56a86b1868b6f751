// The cost that decides every label: float64 direct differences, with no fused operations.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace nearmean::simd {
namespace {

// Sums term(j) over j < count in an order that ignores the vector width: eight running sums,
// added as a tree, then the tail. NumPy sums up to 128 values in the same order.
template <typename VectorTerm, typename ScalarTerm>
NEARMEAN_INLINE double ordered_sum(int count, VectorTerm vector_term, ScalarTerm scalar_term) {
  constexpr int kWidth = kLanesOf<double>;
  constexpr int kVectors = 8 / kWidth;
  double total = 0;
  int j = 0;
  if (count >= 8) {
    Doubles sums[kVectors];
    NEARMEAN_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] = vector_term(v * kWidth);
    for (j = 8; j + 8 <= count; j += 8) {
      NEARMEAN_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[v] += vector_term(j + v * kWidth);
    }
    const auto pair = [&](int i) NEARMEAN_LAMBDA {
      return sums[i / kWidth][i % kWidth] + sums[i / kWidth][i % kWidth + 1];
    };
    total = (pair(0) + pair(2)) + (pair(4) + pair(6));
  }
  for (; j < count; ++j) total += scalar_term(j);
  return total;
}

NEARMEAN_INLINE int differing_fields(const uint32_t* a, const uint32_t* b, const Run& run) {
  // Adding all ones below a field's top bit carries into it unless the field is zero.
  const uint64_t low = run.bits == 1    ? 0
                       : run.bits == 8  ? 0x7F7F7F7F7F7F7F7FU
                       : run.bits == 16 ? 0x7FFF7FFF7FFF7FFFU
                                        : 0x7FFFFFFF7FFFFFFFU;
  const auto count = [low](uint64_t x) NEARMEAN_LAMBDA {
    return __builtin_popcountll((((x & low) + low) | x) & ~low);
  };
  int total = run.words % 2 == 0 ? 0 : count(a[run.words - 1] ^ b[run.words - 1]);
  for (int w = 0; w + 1 < run.words; w += 2) {
    uint64_t pairs[2];
    __builtin_memcpy(&pairs[0], a + w, 8);
    __builtin_memcpy(&pairs[1], b + w, 8);
    total += count(pairs[0] ^ pairs[1]);
  }
  return total;
}

// Counts are pooled while the weight stays the same, so the packing cannot change the rounding.
NEARMEAN_OUTLINE double mismatch_cost(const Geometry& geometry, const uint32_t* a,
                                      const uint32_t* b) {
  double total = 0;
  int count = 0;
  for (int r = 0; r < geometry.run_count; ++r) {
    const Run& run = geometry.runs[r];
    Run rest = run;
    for (; run.bits == 8 && rest.words >= kLanes; rest.words -= kLanes, a += kLanes, b += kLanes)
      count += kLanesOf<uint8_t> -
               __builtin_popcountll(byte_bits((Bytes)((Bytes)load(a) == (Bytes)load(b))));
    count += differing_fields(a, b, rest);
    a += rest.words;
    b += rest.words;
    if (r + 1 == geometry.run_count || geometry.runs[r + 1].weight != run.weight) {
      total += run.weight * count;
      count = 0;
    }
  }
  return total;
}

template <typename In>
NEARMEAN_INLINE const In* row_values(const Rows& rows, int row) {
  return static_cast<const In*>(rows.values) + row * rows.stride;
}

// Feature j of as many rows as there are lanes.
template <typename In>
NEARMEAN_INLINE Doubles feature_of(const In* const* rows, int j) {
  return vector_of<double>([=](int lane) NEARMEAN_LAMBDA { return double{rows[lane][j]}; });
}

template <typename In, bool Absolute, bool Scaled>
struct ExactCost {
  const Geometry geometry;
  const Rows rows;
  const CenterView centers;

  template <typename T>
  static NEARMEAN_INLINE T penalty(T difference) {
    return Absolute ? magnitude(difference) : difference * difference;
  }

  NEARMEAN_INLINE double operator()(int row, int center) const {
    const In* x = row_values<In>(rows, row);
    const double* c = centers.values + int64_t{center} * geometry.dims;
    const double* f = geometry.factors;
    const double numeric = ordered_sum(
        geometry.dims,
        [=](int j) NEARMEAN_LAMBDA {
          const Doubles difference = load_doubles(x + j) - load(c + j);
          return penalty(Scaled ? difference * load(f + j) : difference);
        },
        [=](int j)
            NEARMEAN_LAMBDA { return penalty(Scaled ? (x[j] - c[j]) * f[j] : x[j] - c[j]); });
    if (__builtin_expect(geometry.words == 0, 1)) return numeric;
    return numeric + mismatch_cost(geometry, rows.words + int64_t{row} * geometry.words,
                                   centers.words + int64_t{center} * geometry.words);
  }
};

// The same for categories alone, all of one width and weight.
struct CountedCost {
  const Run run;
  const uint32_t* const rows;
  const uint32_t* const centers;

  NEARMEAN_INLINE double operator()(int64_t row, int64_t center) const {
    return run.weight * differing_fields(rows + row * run.words, centers + center * run.words, run);
  }
};

// Calls body(cost) with the cost function for these rows, so that its loops hold no dispatch.
template <bool... Known, typename Body>
NEARMEAN_INLINE auto with_exact_cost(const Geometry& geometry, const Rows& rows,
                                     const CenterView& centers, Body body) {
  if constexpr (sizeof...(Known) == 2) {
    return rows.single ? body(ExactCost<float, Known...>{geometry, rows, centers})
                       : body(ExactCost<double, Known...>{geometry, rows, centers});
  } else {
    if constexpr (sizeof...(Known) == 0) {
      if (geometry.dims == 0 && geometry.run_count == 1 && geometry.words < 24)
        return body(CountedCost{geometry.runs[0], rows.words, centers.words});
    }
    const bool next = sizeof...(Known) == 0 ? geometry.absolute : geometry.factors != nullptr;
    return next ? with_exact_cost<Known..., true>(geometry, rows, centers, body)
                : with_exact_cost<Known..., false>(geometry, rows, centers, body);
  }
}

// Call before rows that were given in a shorter form are packed.
NEARMEAN_INLINE void stage_values(const Rows& rows, const int32_t* index, int count) {
  if (rows.stager.call != nullptr) rows.stager.call(rows.stager.context, index, count);
}

// Call before a packed row is scored exactly.
NEARMEAN_INLINE void stage_values(const Geometry& geometry, const Rows& rows, int row) {
  if (rows.stager.call != nullptr) return stage_values(rows, &row, 1);
  const int64_t size = rows.single ? 4 : 8;
  const char* values = static_cast<const char*>(rows.values) + row * rows.stride * size;
  for (int64_t byte = 0; byte < geometry.dims * size + 63; byte += 64)
    __builtin_prefetch(values + byte);
}

[[maybe_unused]] void own_costs(const ScreenView& screen, const Rows& rows, const int32_t* labels,
                                double* costs) {
  with_exact_cost(screen.geometry, rows, screen.centers, [&](const auto& cost) {
    for (int i = 0; i < rows.count; ++i) {
      costs[rows.index[i]] = cost(rows.index[i], labels[rows.index[i]]);
    }
  });
}

// At the listed centres, or at the first ones if the list is null.
NEARMEAN_OUTLINE void listed_costs(const Geometry& geometry, const Rows& rows, int row,
                                   const CenterView& centers, const int32_t* listed, int count,
                                   double* costs) {
  with_exact_cost(geometry, rows, centers, [&](const auto& cost) {
    for (int i = 0; i < count; ++i) costs[i] = cost(row, listed == nullptr ? i : listed[i]);
  });
}

void row_costs(const Geometry& geometry, const Rows& rows, int row, const CenterView& centers,
               double* costs) {
  listed_costs(geometry, rows, row, centers, nullptr, centers.count, costs);
}

NEARMEAN_INLINE double exact_cost(const Geometry& geometry, const Rows& rows, int row,
                                  const CenterView& centers, int32_t center) {
  double cost = 0;
  listed_costs(geometry, rows, row, centers, &center, 1, &cost);
  return cost;
}

// The nearest of the centres offered, in any order. The lowest index wins a tie.
struct Nearest {
  double cost = __builtin_inf();
  double second = __builtin_inf();
  int center = -1;

  NEARMEAN_INLINE void offer(double other_cost, int other) {
    second = lesser(second, greater(cost, other_cost));
    if (other_cost < cost || (other_cost == cost && other < center)) {
      cost = other_cost;
      center = other;
    }
  }
};

// The centres that a screen leaves for one row. They are scored together, since choosing the cost
// function takes longer than a short row's cost.
class Shortlist {
 public:
  NEARMEAN_INLINE Shortlist(const ScreenView& screen, const Rows& rows, int row)
      : screen_(screen), rows_(rows), row_(row) {}

  NEARMEAN_INLINE void add(int center) {
    if (size_ == kMost) nearest();
    centers_[size_++] = center;
  }
  // The centre, if only one was added. Else -1.
  [[nodiscard]] NEARMEAN_INLINE int sole() const {
    return size_ == 1 && nearest_.center < 0 ? centers_[0] : -1;
  }
  NEARMEAN_OUTLINE Nearest nearest() {
    double costs[kMost];
    listed_costs(screen_.geometry, rows_, row_, screen_.centers, centers_, size_, costs);
    Nearest found = nearest_;
    for (int i = 0; i < size_; ++i) found.offer(costs[i], centers_[i]);
    size_ = 0;
    return nearest_ = found;
  }

 private:
  static constexpr int kMost = 64;

  const ScreenView& screen_;
  const Rows& rows_;
  const int row_;
  int size_ = 0;
  int32_t centers_[kMost];
  Nearest nearest_;
};

int nearest(const Geometry& geometry, const Rows& rows, int row, const CenterView& centers) {
  return with_exact_cost(geometry, rows, centers, [&](const auto& cost) {
    double least = __builtin_inf();
    int label = -1;
    for (int center = 0; center < centers.count; ++center) {
      const double candidate = cost(row, center);
      label = candidate < least ? center : label;
      least = lesser(candidate, least);
    }
    return label;
  });
}

}  // namespace
}  // namespace nearmean::simd
