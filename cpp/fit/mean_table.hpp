// The means of a stream of sparse rows, for only the features that the rows have used.
//
// The table has a line for each such feature, with a value for each centre. A first line of zeros
// stands for all other features. So a batch takes time for its entries and for the words seen so
// far, however wide the rows are. A last line keeps the centres' squared lengths, unscaled.
#pragma once

#include <functional>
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
  // Its means, centre by centre.
  static Centers spread(const Layout& layout, const StreamState& state);

  [[nodiscard]] int64_t lines() const { return lines_; }
  [[nodiscard]] int32_t line_of(int32_t feature) const { return line_of_[feature]; }
  [[nodiscard]] double factor_in(int64_t line) const { return layout_.factor(feature_in(line)); }
  [[nodiscard]] const double* line(int64_t number) const {
    return state_.means.get() + number * count_;
  }
  // By centre, scaled, and rounded as the model would be.
  [[nodiscard]] std::vector<double> squared_lengths() const;

  // What is not zero in the model's centres, bit for bit. For cosine, no mean may be zero.
  [[nodiscard]] std::vector<ListedCenter> centers() const;

  // It takes effect when the table is renewed.
  void add(Entries row, int center, double share);
  // Moves to new memory: rewrite(old line, new line) for each, and then what was added.
  using Rewrite = std::function<void(const double*, double*)>;
  void renew(const Rewrite& rewrite);

 private:
  struct Addition {
    int32_t line;
    int32_t center;
    double amount;
  };

  [[nodiscard]] int32_t feature_in(int64_t line) const { return features_[line - 1]; }
  int32_t listed_line(int32_t feature);
  // As `renew`, by write(number, new line).
  template <typename Write>
  void write_table(Write write);
  // Sums by centre what task(part, first line, last line, sums) adds, in parts that the threads do
  // not decide.
  template <typename Task>
  std::vector<double> sum_parts(Task task) const;
  void add_squares(const double* line, double factor, double* sums) const;
  [[nodiscard]] int64_t lines_in_part() const { return int64_t{1} << part_bits_; }

  Crew& crew_;
  const Layout& layout_;
  StreamState& state_;
  const int count_;
  const int part_bits_;
  const bool listed_;               // the state came with features
  std::vector<int32_t>& features_;  // the state's, with those that wait to be added
  std::vector<int32_t> line_of_;
  int64_t lines_ = 0;
  std::vector<std::vector<Addition>> additions_;  // by part
};

}  // namespace nearmean
