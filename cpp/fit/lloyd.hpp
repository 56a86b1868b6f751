// Lloyd's algorithm, for every metric.
#pragma once

#include <functional>
#include <memory>

#include "fit/assigner.hpp"
#include "fit/means.hpp"

namespace nearmean {

struct Stopping {
  int max_iterations;
  double tolerance;
};

// Between calls, every row is at its nearest centre.
class Lloyd {
 public:
  Lloyd(Crew& crew, const Dataset& data, Centers start);

  // Iterates, calling report(moved rows, cost) after each iteration. Leaves no cluster empty
  // unless every row of positive weight is a centre.
  void run(const Stopping& stopping, const std::function<void(int64_t, double)>& report);

  [[nodiscard]] const Centers& centers() const { return centers_; }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] double cost();

 private:
  void assign();
  void absorb();
  // Moves the centres of the clusters that changed. Returns their total squared shift, which is
  // infinite if a category changed.
  double place_centers();
  double commit_centers(const std::vector<int>& clusters);
  void refill_empty_clusters();
  void occupy_empty_clusters();
  double mean_variance();

  Crew& crew_;
  const Dataset& data_;
  Centers centers_;
  Centers next_;  // equal to centers_, except while they are being placed
  Partition partition_;
  Assigner assigner_;
  std::vector<std::unique_ptr<CenterRule>> rules_;
  Means* means_ = nullptr;
  std::vector<char> misplaced_;        // by cluster: its rows changed since its centre was placed
  std::vector<double> cluster_costs_;  // negative where out of date
};

}  // namespace nearmean
