// Each row's cost at its nearest seed, as seeds are added.
#pragma once

#include <optional>
#include <vector>

#include "fit/dataset.hpp"
#include "fit/sparse_candidates.hpp"

namespace nearmean {

class Coverage {
 public:
  Coverage(Crew& crew, const Dataset& data, const Centers& seeds);
  Coverage(Crew& crew, const Dataset& data, Buffer<double> costs);

  [[nodiscard]] const double* costs() const { return costs_.data(); }
  [[nodiscard]] double total() const { return running_.back(); }

  // A row, with a chance in proportion to its weight times its cost. The total must be positive.
  int64_t draw(Random& random) const;

  // Adds up to `count` of the candidate rows as seeds, each time the one that saves the most.
  // Returns those added.
  std::vector<int64_t> add_best(const std::vector<int64_t>& candidates, int count);
  // The same for one seed, of so many draws. Empty if none saves anything.
  std::optional<int64_t> add_drawn(int draws, Random& random);

 private:
  static constexpr int64_t kRun = simd::kMaxPanel;  // rows; every block has whole runs

  void find_improvements(const simd::ScreenView& candidates);
  // Lowers the costs that a candidate improves, and returns whether there were any.
  bool apply(int64_t block, int candidate);
  void count_savings(int64_t block, int candidates);
  void sum_block(int64_t block);
  void sum_blocks();

  Crew& crew_;
  const Dataset& data_;
  const int block_rows_;
  const int64_t blocks_;
  Buffer<double> costs_;
  Buffer<double> run_sums_;
  std::vector<double> block_sums_;
  std::vector<double> running_;
  std::vector<std::vector<simd::Improvement>> improvements_;  // by block
  std::vector<double> savings_;                               // [block][candidate]
  PerWorker<Buffer<simd::Improvement>> found_;
  SparseCandidates sparse_candidates_;
};

}  // namespace nearmean
