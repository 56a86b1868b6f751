// What a Model works out once, for all its scoring.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "nearmean/model.hpp"
#include "nearmean/table.hpp"
#include "score/direction_screen.hpp"
#include "score/fixed_screen.hpp"
#include "score/kernel_scorer.hpp"
#include "score/narrow_bytes.hpp"

namespace nearmean {

// The centres in one packing. They and each screen are made on first use, since wide ones are
// costly.
class Scorer {
 public:
  // Keeps references.
  Scorer(const Space& space, const CenterTable& table, Layout::Packing packing)
      : layout(space, packing), table_(table) {}

  const Layout layout;

  [[nodiscard]] const Centers& centers() const {
    std::call_once(packed_, [&] { centers_ = layout.pack(table_); });
    return centers_;
  }
  [[nodiscard]] const simd::ScreenView& dense_view() const {
    const simd::ScreenView* view = dense_view_.load(std::memory_order_acquire);
    return view == nullptr ? make_dense_view() : *view;
  }
  // For labels or distances.
  [[nodiscard]] simd::ScreenView sparse_view(SparseScreen::Use use) const {
    if (!SparseScreen::may_take_singles(layout, table_.count)) use = SparseScreen::Use::distances;
    Sparse& sparse = sparse_[use == SparseScreen::Use::labels ? 0 : 1];
    std::call_once(sparse.made, [&] {
      sparse.screen.emplace(layout, simd::CenterView{table_.numbers.data(), nullptr, table_.count},
                            use);
    });
    return sparse.screen.value().view();
  }

 private:
  struct Dense {
    Dense(const Layout& layout, const Centers& centers, const std::vector<int32_t>& order);

    const FixedScreen screen;
    simd::ScreenView view;
    const DirectionScreen directions;
    const NarrowBytes narrow;
    std::optional<FixedScreen> lone;
    std::vector<float> boxes;
  };
  struct Sparse {
    std::once_flag made;
    std::optional<SparseScreen> screen;
  };
  const simd::ScreenView& make_dense_view() const;

  const CenterTable& table_;
  mutable std::once_flag packed_;
  mutable Centers centers_;
  mutable std::atomic<const simd::ScreenView*> dense_view_{nullptr};  // call_once is slow to ask
  mutable std::once_flag dense_made_;
  mutable std::optional<Dense> dense_;
  mutable Sparse sparse_[2];
};

struct Model::State {
  State(std::shared_ptr<const Space> model_space, CenterTable model_centers,
        std::optional<KernelCenters> model_kernel);

  // After this, scoring a row allocates nothing.
  void prepare_for_dense_rows() const;

  // The packing that has room for every code of the table.
  [[nodiscard]] const Scorer& scorer_for(const Table& table) const;

  // The packing for single rows, whose codes are not known in advance.
  [[nodiscard]] const Scorer& row_scorer() const { return roomy ? *roomy : compact; }

  [[nodiscard]] double row_work() const {
    return kernel ? kernel->row_work() : compact.layout.row_work(centers.count);
  }
  // Doubles that scoring one row needs.
  [[nodiscard]] int64_t row_room() const {
    return int64_t{row_scorer().layout.width()} + (kernel ? centers.count : 0);
  }

  const std::shared_ptr<const Space> shared_space;
  const Space& space = *shared_space;
  const CenterTable centers;
  const std::optional<KernelCenters> kernel_centers;
  const Scorer compact;
  std::optional<KernelScorer> kernel;
  std::optional<Scorer> roomy;  // only if it differs
  const bool reads_in_place;    // rows are numbers that need no preparing

  // Room for a single row that is too wide for the stack.
  static constexpr int kStackRow = 4096;
  Buffer<double> spare;
  mutable std::mutex spare_lock;
};

}  // namespace nearmean
