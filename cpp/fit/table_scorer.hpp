// Scores sparse rows by their products with a table of means, with no dense centres.
#pragma once

#include "fit/dataset.hpp"
#include "fit/mean_table.hpp"
#include "fit/merges.hpp"

namespace nearmean {

class TableScorer {
 public:
  // Keeps references, and lasts until the table changes.
  TableScorer(Crew& crew, const Layout& layout, const MeanTable& table);

  // Writes the model's labels, and costs whose total is good to about eleven digits. Returns false
  // if only dense centres can: rows lie too near theirs, beside their lengths, or values are
  // extreme.
  bool score(const Dataset& batch, int32_t* labels, double* costs);

  // Only after that has succeeded.
  Merges merges(const std::vector<double>& weights);

 private:
  // Entries by the table's lines, times their squared factors, and their products with the means.
  struct Probe {
    std::vector<int32_t> lines;
    const double* values;
    std::vector<double> scaled;  // for values that the row itself does not have
    std::vector<double> products;
  };
  // A product may be off by `margin` of the two squared lengths, and by `slack`.
  struct Doubt {
    double margin;
    double slack;
  };
  struct Nearest {
    int center;
    double limit;  // a centre whose floor is above this is farther
    bool sure;
  };

  void multiply(Probe& probe) const;
  // Fills the probe from a row, and returns that row's squared length.
  double aim(Probe& probe, Entries row) const;
  [[nodiscard]] Doubt doubt_of_sums() const;
  // With that of rounding the centres too.
  [[nodiscard]] Doubt whole_doubt(double length) const;
  // A lower bound on a cost, less the row's own squared length.
  [[nodiscard]] double floor_at(const Probe& probe, int center, Doubt doubt) const {
    return norms_[center] * (1 - doubt.margin) - 2 * gains_[center] * probe.products[center];
  }
  [[nodiscard]] Nearest nearest(const Probe& probe, double length, Doubt doubt) const;
  Nearest nearest_as_rounded(Probe& probe, double length) const;
  // Scores exactly the rows whose label is -1.
  void settle_ties(const Source& source, int32_t* labels, double* costs);

  Crew& crew_;
  const Layout& layout_;
  const MeanTable& table_;
  std::vector<double> norms_;  // the centres' squared lengths
  const int count_;
  std::vector<double> gains_;  // what makes each mean its centre
  double largest_factor_ = 1;
  bool moderate_ = true;  // no product can overflow, or lose what matters to underflow
  PerWorker<Probe> probes_;
};

}  // namespace nearmean
