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

  // By row.
  struct Placing {
    std::vector<int32_t> labels;
    std::vector<Choice> rivals;  // as last seen; a gain of 0 asks for a visit
  };

  // Visits the rows that ask for it and those that came closest to moving, and moves each that
  // gains by it. Returns the cost saved.
  double sweep();
  // All rows ask for a visit, as they do at first.
  void unsettle();
  // Moves rows, whatever it costs.
  void force(const Placing& placing);

  [[nodiscard]] const Placing& placing() const { return placing_; }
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
  // For each unit of a row's weight.
  [[nodiscard]] double least_close_gain() const;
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
  Placing placing_;
  std::vector<double> norms_;
};

// Sums lose their digits if one row far outweighs another.
bool has_even_weights(const Dataset& data);

// What would turn the first labels into the second.
std::vector<Transfer> transfers_between(const int32_t* from, const std::vector<int32_t>& to);

}  // namespace nearmean
