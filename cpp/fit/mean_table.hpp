// The means of a stream of sparse rows, for only the features that the rows have used.
//
// The table has a line for each such feature, with a value for each centre. A first line of zeros
// stands for all other features. So a batch takes time for its entries and for the words seen so
// far, however wide the rows are. A last line keeps the centres' squared lengths for the next
// batch, or NaN if they depend on scales, which may change.
#pragma once

#include <vector>

#include "batch/pass.hpp"
#include "nearmean/stream.hpp"
#include "score/sparse_screen.hpp"

namespace nearmean {

class MeanTable {
 public:
  // Keeps references. A state that came from dense rows is rearranged.
  MeanTable(Crew& crew, const Layout& layout, StreamState& state);

  // Values in a state's table. Kernels read whole vectors, and so a little past the last line.
  static int64_t size_of(const StreamState& state);
  // Writes its means over zeros, centre by centre.
  static void spread(const StreamState& state, int64_t dims, double* means);

  [[nodiscard]] int64_t lines() const { return lines_; }
  [[nodiscard]] int32_t line_of(int32_t feature) const { return line_of_[feature]; }
  [[nodiscard]] double factor_in(int64_t line) const {
    return layout_.factor(features()[line - 1]);
  }
  [[nodiscard]] const double* line(int64_t number) const {
    return state_.means.get() + number * count_;
  }
  // By centre, scaled, and rounded as the model would be.
  [[nodiscard]] std::vector<double> squared_lengths() const;

  // What is not zero in the model's centres, bit for bit. For cosine, no mean may be zero.
  [[nodiscard]] std::vector<ListedCenter> centers() const;

  // To change the means: name the rows that will be added, renew the table, add them, and close.
  void expect(Entries row);
  // Moves to new memory, with each centre's values times its share.
  void renew(const std::vector<double>& shares);
  void add(Entries row, int center, double share);
  [[nodiscard]] double* line_to_change(int64_t number) { return renewed_ + number * count_; }
  void close();

 private:
  // By line, from the second on. They include those that are expected.
  [[nodiscard]] std::vector<int32_t>& features() const { return state_.features.value(); }
  [[nodiscard]] std::vector<double> sum_squares() const;
  void list(int32_t feature);
  // Calls task(part, first line, last line), in parts that the threads do not decide.
  template <typename Task>
  void for_each_part(Task task) const;
  [[nodiscard]] int64_t lines_in_part() const { return ceil_div(1 << 15, count_); }

  Crew& crew_;
  const Layout& layout_;
  StreamState& state_;
  const int count_;
  std::vector<int32_t> line_of_;
  int64_t lines_ = 0;
  double* renewed_ = nullptr;
};

}  // namespace nearmean
