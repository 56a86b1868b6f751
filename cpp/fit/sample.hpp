// A copy of some rows, weighted so that their cost estimates that of all rows.
#pragma once

#include <vector>

#include "fit/dataset.hpp"

namespace nearmean {

class Sample {
 public:
  static constexpr int kRegions = 4;

  // Draws about `size` rows. Given each row's cost at some centres, half of the draws go by cost,
  // so that small, distant clusters are not missed (Bachem, Lucic and Krause 2018). One that holds
  // such a centre has little cost. So if `regions` gives each row's centre, none gets few draws.
  Sample(Crew& crew, const Dataset& all, const double* costs, int64_t size, Random random,
         const int32_t* regions = nullptr);
  // Draws exactly `size` rows, which keep their own weights, in time independent of all the rest.
  Sample(Crew& crew, const Dataset& all, int64_t size, Random& random);
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;

  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] int64_t original_row(int64_t row) const { return rows_[static_cast<size_t>(row)]; }

 private:
  std::vector<int64_t> rows_;
  std::vector<double> weights_;
  Dataset data_;
};

}  // namespace nearmean
