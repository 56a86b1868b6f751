// Scores sparse rows by their products with a table of means, from which no centre is ever made.
#pragma once

#include "fit/dataset.hpp"
#include "fit/mean_table.hpp"
#include "fit/merges.hpp"

namespace nearmean {

class TableScorer {
 public:
  // Keeps references, and lasts until the table changes.
  TableScorer(Crew& crew, const Layout& layout, const MeanTable& table);

  // Worst first. Only the centres themselves can make up for the first two.
  enum class Verdict : uint8_t {
    imprecise,  // rows lie too near their centres, beside their lengths, or values are extreme
    tied,       // some row's nearest centre is in doubt
    settled     // the labels are the model's, and the total cost is good to about eleven digits
  };
  Verdict score(const Dataset& batch, int32_t* labels, double* costs);

  // For a table that is not imprecise.
  Merges merges(const std::vector<double>& weights);

 private:
  // Entries by the table's lines, times their squared factors, and their products with the means.
  struct Probe {
    std::vector<int32_t> lines;
    const double* values;
    std::vector<double> scaled;  // for values that the row itself does not have
    std::vector<double> products;
  };
  struct Nearest {
    int center;
    bool sure;
  };

  void multiply(Probe& probe) const;
  // Returns the row's squared length.
  double aim(Probe& probe, Entries row) const;
  // Each product may be off by `margin` of the two squared lengths, and by `slack`.
  [[nodiscard]] Nearest nearest(const Probe& probe, double length, double margin,
                                double slack) const;
  Nearest settle(Probe& probe, double length) const;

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
