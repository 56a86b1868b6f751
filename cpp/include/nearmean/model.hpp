// A fitted clustering: immutable, and safe to share among threads.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "nearmean/space.hpp"
#include "nearmean/table.hpp"

namespace nearmean {

// One row for each centre: its numeric features, and its categories as vocabulary indexes.
struct CenterTable {
  int count = 0;
  std::vector<double> numbers;
  std::vector<int32_t> codes;
};

class Model {
 public:
  // Throws std::invalid_argument if the parts do not fit together.
  Model(Space space, CenterTable centers);

  // A model whose centres are the rows of a table.
  static Model from_centers(const Space& space, const Table& centers);

  [[nodiscard]] const Space& space() const;
  [[nodiscard]] const CenterTable& centers() const;

  struct State;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace nearmean
