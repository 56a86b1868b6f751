// Float64 sums of the rows in each cluster, measured from the cluster's anchor.
#pragma once

#include "simd/exact.hpp"
#include "simd/fetch.hpp"

namespace nearmean::simd {
namespace {

NEARMEAN_INLINE void add_moments(double* moments, double weight, double squares) {
  moments[kWeight] += weight;
  moments[kSquares] += weight * squares;
  moments[kWeightChurn] += magnitude(weight);
  moments[kSquaresChurn] += magnitude(weight * squares);
}

template <typename In, bool Scaled>
void accumulate_as(const Geometry& geometry, const Rows& rows, const Term* terms,
                   const double* anchors, double* all_sums) {
  const int dims = geometry.dims;
  const double* factors = geometry.factors;
  const RowFetcher fetcher(rows, dims);
  fetcher.begin();
  for (int i = 0; i < rows.count; ++i) {
    const In* ahead = fetcher.ahead_of<In>(i);
    const In* x = row_values<In>(rows, rows.index[i]);
    const double weight = terms[i].weight;
    const double* anchor = anchors + int64_t{terms[i].cluster} * dims;
    double* sums = all_sums + int64_t{terms[i].cluster} * (dims + kMoments);
    const double squares = ordered_sum(
        dims,
        [=](int j) NEARMEAN_LAMBDA {
          __builtin_prefetch(ahead + j);
          Doubles offset = load_doubles(x + j) - load(anchor + j);
          store(sums + j, load(sums + j) + offset * weight);
          if (Scaled) offset *= load(factors + j);
          return offset * offset;
        },
        [=](int j) NEARMEAN_LAMBDA {
          double offset = x[j] - anchor[j];
          sums[j] += offset * weight;
          if (Scaled) offset *= factors[j];
          return offset * offset;
        });
    add_moments(sums + dims, weight, squares);
  }
}

void accumulate(const Geometry& geometry, const Rows& rows, const Term* terms,
                const double* anchors, double* sums) {
  const bool scaled = geometry.factors != nullptr;
  const auto kernel = rows.single
                          ? (scaled ? accumulate_as<float, true> : accumulate_as<float, false>)
                          : (scaled ? accumulate_as<double, true> : accumulate_as<double, false>);
  kernel(geometry, rows, terms, anchors, sums);
}

}  // namespace
}  // namespace nearmean::simd
