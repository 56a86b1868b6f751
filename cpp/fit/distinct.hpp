// Rows that repeat, as pixels and counts do, are clustered once, with the weight of all copies.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "fit/dataset.hpp"
#include "nearmean/fit.hpp"

namespace nearmean {

// Rows are dealt to shards by their hashes, and each shard finds its own copies. So the order of
// the result depends on the values alone, never on their type or layout, or on the threads.
class DistinctRows {
 public:
  // Null unless they are about half of the rows or fewer, and the fit is long enough to repay the
  // search.
  static std::unique_ptr<DistinctRows> of(Crew& crew, const Dataset& all,
                                          const FitOptions& options);
  DistinctRows(Crew& crew, const Dataset& all);

  [[nodiscard]] const Dataset& data() const { return data_; }
  // Gives every row the label of the distinct row that it equals.
  void spread(const int32_t* distinct_labels, int32_t* labels) const;

 private:
  static constexpr int kShards = 16;
  using Starts = std::array<uint16_t, kShards + 1>;

  void deal(const Block& block);
  bool collect(int64_t most);

  Crew& crew_;
  const Dataset& all_;
  const int block_rows_;
  // Within each block, rows are listed shard by shard.
  std::vector<Starts> starts_;
  Buffer<uint16_t> listed_;
  Buffer<uint32_t> keys_;  // of the listed rows: first the hash, then the number within the shard
  std::array<int64_t, kShards + 1> offsets_{};  // of each shard in the result

  Buffer<double> weights_;
  Buffer<int64_t> copies_;
  Dataset data_;
};

}  // namespace nearmean
