// Scores rows against centres that are weighted sums of rows in a kernel's feature space.
#pragma once

#include <optional>
#include "runtime/buffer.hpp"
#include "score/layout.hpp"

namespace nearmean {

// Weighted rows in groups, arranged for sums of the kernel function.
class Support {
 public:
  struct Term {
    int64_t row;  // of `points`; for a precomputed kernel, the column that stands for it
    int group;
    double weight;
  };
  // `points` are rows of `dims` scaled numbers. A precomputed kernel has none.
  Support(const Kernel& kernel, int dims, const double* points, const std::vector<Term>& terms,
          int groups);

  // For up to kSupportRows rows, writes each group's weighted sum of the kernel. For kernels of a
  // distance, it is first lessened by `shift`, and each row's least distance is written too.
  void sum(const double* rows, int count, double* sums, double* least, double shift = 0) const;
  // For as many rows, writes the kernel with each term of the panel that starts at `first`.
  void list(int64_t first, const double* rows, int count, double* out) const;

  [[nodiscard]] int64_t size() const { return starts_.back(); }
  [[nodiscard]] double row_work() const {
    return static_cast<double>(size()) * (1 + (precomputed_ ? 0 : 0.1 * view_.dims));
  }

 private:
  const simd::Kernels& kernels_ = simd::kernels();
  const bool precomputed_;
  std::vector<int64_t> starts_;
  std::vector<int64_t> rows_;
  std::vector<double> weights_;
  Buffer<double> panels_;
  simd::SupportView view_;
};

// Rows that meet a support together: fewer if each is so slow that Ctrl-C would have to wait.
inline int rows_at_once(double row_work) {
  return static_cast<int>(std::clamp(2e7 / (row_work + 1), 1.0, 1.0 * simd::kSupportRows));
}

// Takes a row from the user's units to those of the kernel, in place.
void scale_for_kernel(const Layout& layout, double* row);

// The kernel of a scaled row with itself.
double self_similarity(const Kernel& kernel, const double* row, int dims);

// Throws std::invalid_argument unless the parameters make a kernel.
void check_kernel(const Layout& layout, const Kernel& kernel);

// The part of a row's squared distance to a centre that depends on the centre.
inline double kernel_score(double sum, double degree, double mass, double norm) {
  return mass > 0 ? norm - 2 * (sum / degree) / mass : HUGE_VAL;
}

class KernelScorer {
 public:
  // Keeps references to both. Throws std::invalid_argument if they do not fit together.
  KernelScorer(const Layout& layout, const KernelCenters& centers, int clusters);

  struct Scored {
    int32_t label;  // -1: no finite cost
    double cost;    // the squared distance, times the row's degree if normalised
  };
  // Scales up to kSupportRows rows in place. Leaves their distances to the centres in `distances`.
  void score(double* rows, int count, double* distances, Scored* scored) const;
  void score_scaled(const double* rows, int count, double* distances, Scored* scored) const;
  // Turns the sums of a scaled row into its distances. `known_least` is what Support::sum gave.
  Scored finish(const double* row, double* distances, std::optional<double> known_least = {}) const;

  [[nodiscard]] double row_work() const { return support_.row_work(); }

 private:
  const Layout& layout_;
  const KernelCenters& centers_;
  const int clusters_;
  const Support support_;
};

}  // namespace nearmean
