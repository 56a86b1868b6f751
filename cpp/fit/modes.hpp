// Weighted modes of the clusters that changed.
#pragma once

#include <array>

#include "fit/center_rule.hpp"

namespace nearmean {

// Counts the values of a few words' fields over some rows. One-bit fields are counted four at a
// time, as nibbles.
class Tally {
 public:
  static constexpr int kWords = 8;

  Tally(const Layout& layout, int first_word);

  // Adds rows[0..count) of the data, or its first `count` rows if that is null, or with a sign of
  // -1 takes them away. `counts` starts as size() zeros.
  void add(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
           int sign = 1) const;
  // Moves a centre's fields to their modes. A tie keeps the present value, or the loop could
  // cycle; among others, the lowest code wins.
  void move_to_modes(const double* counts, uint32_t* center) const;
  // The same, for the counts of these rows, which it clears.
  void take_modes(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
                  uint32_t* center) const;
  // The cost at a centre of the counted rows, whose weight is `total`.
  [[nodiscard]] double cost(const double* counts, double total, const uint32_t* center) const;
  // Turns counts into the weight of the rows that match, or differ from, each value, times the
  // feature's weight. Then `look_up` sums those for a row.
  enum class Count : uint8_t { matches, mismatches };
  void weigh(double* counts, Count wanted) const;
  [[nodiscard]] double look_up(const uint32_t* row, const double* counts) const;

  [[nodiscard]] int64_t size() const { return size_; }

 private:
  struct Slot {
    int word;
    int shift;
    uint32_t mask;
    uint32_t values;
    int64_t offset;
    int bits;  // one-bit fields in the nibble, or 0 for a whole field
    double weight;

    [[nodiscard]] uint32_t value(const uint32_t* words) const {
      return words[word] >> shift & mask;
    }
    [[nodiscard]] uint32_t mode(const double* weights, uint32_t present) const;
  };

  void add_by_value(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
                    int sign) const;
  void add_singly(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
                  int sign) const;

  int first_word_;
  std::vector<Slot> slots_;
  std::array<uint32_t, kWords> word_values_{};  // the most that one of its fields can take
  bool compares_ = true;                        // all fields are bytes of few values
  int64_t size_ = 0;
};

std::vector<Tally> tallies_of(const Layout& layout);

class Modes final : public CenterRule {
 public:
  Modes(Crew& crew, Partition& partition);

  void absorb(const Centers& centers) override;
  void place(const std::vector<int>& clusters, Centers& centers) override;

  // False if counts would be inexact, or larger than the rows. They are then made for each placing.
  [[nodiscard]] bool keeps_counts() const { return !kept_.empty(); }
  // From the kept counts.
  [[nodiscard]] double cost(int cluster, const uint32_t* center) const;

 private:
  // Returns false if the moves are too many to list.
  bool list_moves();
  [[nodiscard]] int64_t place_of(int64_t cluster, size_t tally) const {
    return cluster * offsets_.back() + offsets_[tally];
  }

  Crew& crew_;
  Partition& partition_;
  std::vector<Tally> tallies_;
  std::vector<int64_t> offsets_{0};  // of each tally in a cluster's counts
  std::vector<double> kept_;
  std::vector<std::vector<int64_t>> joined_;  // by cluster, in the last step
  std::vector<std::vector<int64_t>> left_;
  PerWorker<std::vector<double>> counts_;
};

// For each row, the weight of the rows that share each of its categories, summed over features.
Buffer<double> category_density(Crew& crew, const Dataset& data);

}  // namespace nearmean
