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

// Writes the distance between rows i and j, for i <= j, at out[i * rows + j].
void write_upper_triangle(const Source& source, double* out, const Execution& execution);

struct DistanceOptions {
  bool single;  // float32 arithmetic will do
  bool summed;  // errors will average out, so fewer entries need computing again
  simd::Response response;
  double scale;
  bool for_matrix = false;  // and not for `sum`, which has no quick way but tiles
};

class Targets {
 public:
  // Keeps references to the first two. With no crew, it is made on this thread.
  Targets(const Layout& layout, const Centers& centers, DistanceOptions options,
          Crew* crew = nullptr);

  // Writes each target's weighted sum of distances to the rows, padded to simd::kMaxPanel.
  // Returns false if one is not finite.
  bool sum(Workspace& workspace, const simd::Rows& rows, const double* weights, double* sums) const;

  // Writes the distances from a whole block's rows to targets first..last, where `first` is a
  // multiple of simd::kMaxPanel. `out` points at the block's distance to target 0.
  void write(const Block& block, const simd::Rows& rows, int first, int last, DistanceMatrix out,
             int64_t stride) const;

  // Computes exactly each distance that is within the tiles' error of its row's least, so that
  // the matrix agrees with the labels.
  void sharpen_nearest(const simd::Rows& rows, DistanceMatrix out) const;

 private:
  void pack(Crew* crew);
  [[nodiscard]] bool tiled() const { return view_.panels != nullptr; }
  [[nodiscard]] double response_to(double cost) const;
  [[nodiscard]] double exact_distance(const simd::Rows& rows, int row, int target) const;

  const Layout& layout_;
  const Centers& centers_;
  std::optional<Frame> frame_;
  Buffer<double> panels_;
  Buffer<double> bias_;
  simd::TargetView view_{};
};

}  // namespace nearmean
