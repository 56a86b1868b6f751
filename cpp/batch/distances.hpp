// Distances from the rows of a source to a set of targets.
#pragma once

#include <optional>

#include "batch/pass.hpp"
#include "nearmean/batch.hpp"
#include "score/frame.hpp"

namespace nearmean {

// The distance of `transform`: the root of a Euclidean cost, and else the cost.
inline simd::Response default_response(const Layout& layout) {
  return layout.space.metric == Metric::euclidean ? simd::Response::root : simd::Response::cost;
}

struct DistanceOptions {
  bool single;  // float32 arithmetic will do
  bool single_rows;
  bool summed;  // errors will average out, so fewer entries need computing again
  simd::Response response;
  double scale;
  bool for_matrix = false;  // and not for `sum`, which has no quick way but tiles
};

class Targets {
 public:
  // Keeps references to the first two. Every panel must then be packed.
  Targets(const Layout& layout, const Centers& centers, DistanceOptions options);

  [[nodiscard]] int64_t panels() const { return tiled() ? ceil_div(centers_.count, lanes()) : 0; }
  void pack(int64_t panel, Workspace& workspace) const;

  // Writes each target's weighted sum of distances to the rows, padded to simd::kMaxPanel.
  // Returns false if one is not finite.
  bool sum(Workspace& workspace, const simd::Rows& rows, const double* weights, double* sums) const;

  // Writes the distances from consecutive rows to targets first..last, where `first` is a multiple
  // of simd::kMaxPanel. `out` points at the first row's distance to target 0. Returns as `sum`
  // does.
  bool write(Workspace& workspace, const simd::Rows& rows, int first, int last, DistanceMatrix out,
             int64_t stride) const;

  // Computes exactly each distance that is within the tiles' error of its row's least, so that
  // the matrix agrees with the labels.
  void sharpen_nearest(const simd::Rows& rows, DistanceMatrix out) const;

 private:
  // A panel holds two vectors of targets.
  [[nodiscard]] int lanes() const { return layout_.kernels.lanes * (view_.single ? 2 : 1); }
  [[nodiscard]] bool tiled() const { return view_.panels != nullptr; }
  [[nodiscard]] double response_to(double cost) const;
  [[nodiscard]] double exact_distance(const simd::Rows& rows, int row, int target) const;

  const Layout& layout_;
  const Centers& centers_;
  std::optional<Frame> frame_;
  Buffer<double> panels_;  // floats, if the view is single
  Buffer<double> bias_;
  simd::TargetView view_{};
};

}  // namespace nearmean
