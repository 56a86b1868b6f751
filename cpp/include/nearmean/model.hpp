// A fitted clustering: immutable, and safe to share among threads.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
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

enum class KernelKind : uint8_t {
  rbf,         // exp(-gamma * squared distance)
  laplacian,   // exp(-gamma * Manhattan distance)
  polynomial,  // (gamma * dot product + constant) ^ degree
  precomputed  // a row holds its kernel with each fitted row; `constant` is that with itself
};

struct Kernel {
  KernelKind kind = KernelKind::rbf;
  bool normalize = false;  // weigh each row by its degree (Dhillon, Guan and Kulis 2004)
  int degree = 3;
  double gamma = 1;
  double constant = 1;
};

// Centres in a kernel's feature space: each is its points' weighted sum, over its mass.
struct KernelCenters {
  Kernel kernel;
  double least_degree;
  std::vector<double> points;  // rows of (x - offset) * factor; none if precomputed
  std::vector<double> weights;
  std::vector<int32_t> labels;
  std::vector<double> masses;  // by centre; 0 if it has no points
  std::vector<double> norms;   // squared
};

class Model {
 public:
  // Throws std::invalid_argument if the parts do not fit together.
  // With `kernel`, that does the scoring, and `centers` are only typical rows.
  Model(Space space, CenterTable centers, std::optional<KernelCenters> kernel = std::nullopt);
  Model(std::shared_ptr<const Space> space, CenterTable centers,
        std::optional<KernelCenters> kernel = std::nullopt);

  // A model whose centres are the rows of a table.
  static Model from_centers(const SpaceRef& space, const Table& centers);

  [[nodiscard]] const Space& space() const;
  [[nodiscard]] const CenterTable& centers() const;

  [[nodiscard]] const std::optional<KernelCenters>& kernel() const;

  struct State;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace nearmean
