// What a Model works out once, so that scoring has nothing to prepare.
#pragma once

#include <mutex>
#include <optional>

#include "nearmean/model.hpp"
#include "nearmean/table.hpp"
#include "score/kernel_scorer.hpp"
#include "score/screen.hpp"

namespace nearmean {

// The centres in one packing.
struct Scorer {
  Scorer(const Space& space, const CenterTable& table, Layout::Packing packing)
      : layout(space, packing),
        centers(layout.pack(table)),
        frame(Frame(layout, centers, centers.count).suited_to(centers)),
        screen(layout, frame, centers),
        view(screen.view()) {}

  const Layout layout;
  const Centers centers;
  const Frame frame;
  const Screen screen;
  const simd::ScreenView view;

  // The screen for these rows. That for sparse rows is made on first use.
  [[nodiscard]] simd::ScreenView view_for(const Source& rows) const {
    if (!rows.sparse()) return view;
    std::call_once(sparse_made_, [&] { sparse_.emplace(rows, frame, centers); });
    return sparse_.value().view();
  }

 private:
  mutable std::once_flag sparse_made_;
  mutable std::optional<Screen> sparse_;
};

struct Model::State {
  State(Space model_space, CenterTable model_centers, std::optional<KernelCenters> model_kernel);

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

  const Space space;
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
