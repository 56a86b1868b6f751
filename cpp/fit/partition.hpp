// Which cluster each row is in, and which rows have just moved.
#pragma once

#include <vector>

#include "fit/dataset.hpp"

namespace nearmean {

// Packed by hand, since compilers write bit fields piece by piece, which stalls.
class Move {
 public:
  Move() = default;
  Move(uint64_t row, uint64_t from, uint64_t to) : bits_(row << 48 | from << 24 | to) {}

  [[nodiscard]] int32_t row() const { return static_cast<int32_t>(bits_ >> 48); }  // in its block
  [[nodiscard]] int32_t from() const { return static_cast<int32_t>(bits_ >> 24 & 0xFFFFFF); }
  [[nodiscard]] int32_t to() const { return static_cast<int32_t>(bits_ & 0xFFFFFF); }

 private:
  uint64_t bits_;
};

// The rows of positive weight in each cluster, in order.
struct Members {
  Buffer<int64_t> rows;
  std::vector<int64_t> starts;

  [[nodiscard]] const int64_t* of(int cluster) const { return rows.data() + starts[cluster]; }
};

class Partition {
 public:
  Partition(const Dataset& data, int clusters);

  const Dataset& data;
  const int block_rows;
  const int64_t blocks;
  Buffer<int32_t> labels;  // padded with zeros to whole vectors

  // A step is a batch of moves. In the first, every row arrives and no moves are listed.
  [[nodiscard]] bool first_step() const { return steps_ == 1; }
  void begin_step();
  // Blocks are read in order, and their moves lie too far apart for the processor to foresee.
  [[nodiscard]] Move* moves_in(int64_t block) const {
    const int64_t later = std::min(block + 3, blocks - 1);
    for (int i = 0; i < 32; i += 8) __builtin_prefetch(moves_.data() + later * block_rows + i);
    return moves_.data() + block * block_rows;
  }
  [[nodiscard]] int moved_in(int64_t block) const { return moved_in_[block]; }
  // Lists the moves of a block, given the labels that its rows had.
  void find_moves(int64_t block, int count, const int32_t* old_labels);
  void move(int64_t row, int cluster);
  // Counts the step's moves.
  void end_step(Crew& crew);

  // These count only rows of positive weight.
  [[nodiscard]] int64_t moved() const { return moved_; }
  [[nodiscard]] int64_t moved_copies() const { return moved_copies_; }
  [[nodiscard]] const std::vector<int64_t>& sizes() const { return sizes_; }
  [[nodiscard]] std::vector<int> empty_clusters() const;
  // By cluster: whether the step changed its rows.
  [[nodiscard]] const std::vector<char>& changed() const { return changed_; }
  const Members& members();

 private:
  Buffer<Move> moves_;
  std::vector<int> moved_in_;
  std::vector<int64_t> sizes_;
  std::vector<char> changed_;
  int64_t moved_ = 0;
  int64_t moved_copies_ = 0;
  int64_t steps_ = 0;
  Members members_;
  int64_t members_step_ = 0;
};

}  // namespace nearmean
