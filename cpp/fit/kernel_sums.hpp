// A clustering in a kernel's feature space, as each row's sum of the kernel over each cluster.
// The sums change only by the rows that move, so no rows x rows matrix is ever stored.
#pragma once

#include <optional>

#include "fit/dataset.hpp"
#include "score/kernel_scorer.hpp"

namespace nearmean {

// The rows of a fit, in the kernel's units.
class KernelRows {
 public:
  KernelRows(Crew& crew, const Dataset& data, const Kernel& kernel);

  Crew& crew;
  const Dataset& data;
  const Kernel& kernel;

  [[nodiscard]] double self(int64_t row) const { return selves_[row]; }
  [[nodiscard]] const AlignedVector<double>& points() const { return points_; }

  // Adds each row's sums over the terms' groups to table[row][group].
  void add_sums(const std::vector<Support::Term>& terms, int groups, double* table);
  // The same for all rows, in another order and with half the kernel values.
  void add_sums_by_pairs(const int32_t* labels, int groups, double* table);
  [[nodiscard]] bool pairs_pay() const {
    return dims_ >= 32 && (kernel.kind == KernelKind::rbf || kernel.kind == KernelKind::laplacian);
  }
  struct Shift {
    int64_t row;
    int from;
    int to;
  };
  // Updates that table for rows that change groups.
  void shift_sums(const std::vector<Shift>& shifts, int groups, double* table);
  // The kernel between one row and every row.
  const double* column(int64_t row);

 private:
  const double* point(int64_t row, Workspace& workspace) const;
  const Support& all_rows();
  void check_symmetry();

  const int dims_;
  AlignedVector<double> points_;
  std::vector<double> selves_;
  std::optional<Support> all_rows_;
  Buffer<double> column_;
};

class KernelSums {
 public:
  KernelSums(KernelRows& rows, std::vector<int32_t> labels, int clusters);

  // Moves every row to its nearest centre, and refills empty clusters. Returns the rows moved.
  int64_t step();
  // Moves rows one at a time where that lowers the cost, at most `budget` of them.
  int64_t move_singly(int64_t budget);

  [[nodiscard]] bool would_empty_a_cluster() const;
  [[nodiscard]] double cost() const;
  [[nodiscard]] KernelCenters centers() const;
  [[nodiscard]] std::vector<int64_t> nearest_rows() const;
  struct Sums {
    std::vector<double> values;  // by row and cluster
    bool updated;                // else they have the bits that a model gets
  };
  // Empty unless they can stand in for the model's.
  [[nodiscard]] Sums sums() &&;

 private:
  [[nodiscard]] double mass(int64_t row) const { return rows_.data.weight(row) * degrees_[row]; }
  [[nodiscard]] double own(int64_t row) const {
    return rows_.self(row) / degrees_[row] / degrees_[row];
  }
  [[nodiscard]] double score(int64_t row, int cluster) const {
    return kernel_score(sums_[row * clusters_ + cluster], degrees_[row], masses_[cluster],
                        norms_[cluster]);
  }
  [[nodiscard]] std::vector<int32_t> nearest_centers() const;
  void measure_clusters();
  void refill(std::vector<int32_t>& next) const;

  KernelRows& rows_;
  const int clusters_;
  const int64_t count_;
  std::vector<int32_t> labels_;
  std::vector<double> sums_;
  bool changed_ = false;         // from the order in which a model sums
  std::vector<double> degrees_;  // all 1 unless normalised
  // By cluster:
  std::vector<int64_t> sizes_;
  std::vector<double> masses_;
  std::vector<double> norms_;
};

}  // namespace nearmean
