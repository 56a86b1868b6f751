// Single-row moves for sparse rows, by the Euclidean or the cosine cost.
//
// In text, a row's own part in its centre holds it there, and Lloyd's algorithm stalls. Moves allow
// for that part. They change only the clusters' sums, so their work follows the stored entries,
// where an iteration rewrites every feature of the centres.
#pragma once

#include <optional>

#include "fit/lloyd.hpp"
#include "fit/rough_sums.hpp"

namespace nearmean {

// A cluster's cost is its rows' squared lengths less its merit.
class SparseMoves {
 public:
  SparseMoves(Crew& crew, const Partition& partition);

  struct Choice {
    int cluster;
    double gain;
  };

  // The rows that have seen any cluster change, or only those that saw their own or their rival's.
  enum class Visit : uint8_t { all, disturbed };

  // Moves each of these rows that gains by it. Returns the cost saved.
  double sweep(Visit visit);
  // Moves these rows in turn, whatever it costs.
  void force(const std::vector<Transfer>& transfers);

  [[nodiscard]] const std::vector<int32_t>& labels() const { return labels_; }
  // By row: its best other cluster, as the last sweep saw it.
  [[nodiscard]] const std::vector<Choice>& rivals() const { return rivals_; }
  [[nodiscard]] std::vector<double> costs() const;
  [[nodiscard]] double cost() const;
  // False if the rows are so far from the origin that costs have lost their digits.
  [[nodiscard]] bool precise() const { return lengths() < kMostCancelled * cost(); }

 private:
  struct Cluster {
    int64_t size;
    double weight;
    double lengths;
    double squares;  // of its sums
    double merit;
    int64_t changed_at;
  };

  [[nodiscard]] double lengths() const;
  [[nodiscard]] double merit(double squares, double weight) const;
  [[nodiscard]] double squares_with(int cluster, double weight, double product, double norm) const;
  // Of giving a row to a cluster, or with a negative weight of taking it away.
  [[nodiscard]] double gain_from(int cluster, double weight, double product, double norm) const;
  // These need the row's products with the sums: all, or those of its own and the other cluster.
  [[nodiscard]] Choice best_move(int64_t row, const double* products) const;
  [[nodiscard]] Choice move_to(int64_t row, int cluster, const double* products) const;
  // These leave the products in the workspace.
  Choice revisit(const Block& block, const simd::Rows& rows, int row);
  Choice confirm(const Block& block, const simd::Rows& rows, int row);
  [[nodiscard]] bool is_due(int64_t row, Visit visit) const;
  [[nodiscard]] bool wants(int64_t row, Choice choice) const;
  // Leaves the cluster's squares and merit out of date.
  void add(const Block& block, const simd::Rows& rows, int row, int cluster, int sign);
  void measure();
  void make_rough_sums();
  double move_listed(const Block& block, const std::vector<int32_t>& listed);

  Crew& crew_;
  const Dataset& data_;
  const Layout& layout_;
  std::vector<Cluster> clusters_;
  const int64_t stride_;
  const bool alone_;     // the rows are too few for threads
  Buffer<double> sums_;  // [feature][cluster], scaled
  std::optional<RoughSums> rough_;
  std::vector<int32_t> labels_;
  std::vector<double> norms_;
  std::vector<Choice> rivals_;
  int64_t changes_ = 0;  // to any cluster so far, which serves as a clock
  std::vector<int64_t> seen_at_;
};

// Sums lose their digits if one row far outweighs another.
bool has_even_weights(const Dataset& data);

// What would turn the first labels into the second.
std::vector<Transfer> transfers_between(const int32_t* from, const std::vector<int32_t>& to);

}  // namespace nearmean
