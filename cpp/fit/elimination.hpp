// The sparse part of solving a positive definite system on a graph of a few thousand points.
// Points are eliminated while they have few neighbours; the dense core that is left suits LAPACK.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/team.hpp"

namespace nearmean {

// Lists of numbers, end to end.
struct Lists {
  std::vector<int64_t> starts{0};
  std::vector<int32_t> items;
};

// An order by minimum degree (Tinney and Walker 1967), and where its factor has entries.
struct Elimination {
  // Edge i joins ends[2 * i] and ends[2 * i + 1].
  Elimination(Team& team, int points, const int64_t* ends, int64_t edges);

  std::vector<int32_t> order;  // the rest counts points by their place in this
  int eliminated = 0;          // the core follows them
  Lists rows;                  // by point: its eliminated neighbours before it
  Lists columns;               // by eliminated point: its later neighbours, rising
  Lists edges_at;              // by the earlier end
  std::vector<int32_t> later_ends;
};

// The eliminated columns of L and D, where the matrix is L D L'.
class PartialFactor {
 public:
  // Takes the diagonal in the elimination's order, and an entry for each edge. Writes the upper
  // triangle of what is left for the core. Keeps a reference to the elimination.
  PartialFactor(Team& team, const Elimination& elimination, const double* diagonal,
                const double* entries, double* core);

  // A solve is `forward`, then the core's own solve on the last rows, then `backward`.
  void forward(Team& team, double* block, int64_t width) const;
  void backward(Team& team, double* block, int64_t width) const;

  [[nodiscard]] int64_t points() const { return static_cast<int64_t>(shape_.order.size()); }

 private:
  const Elimination& shape_;
  std::vector<double> values_;  // beside the columns' items
  std::vector<double> pivots_;
};

}  // namespace nearmean
