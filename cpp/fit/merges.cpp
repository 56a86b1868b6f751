#include "fit/merges.hpp"

#include <cmath>
#include <numeric>

#include "score/screen.hpp"

namespace nearmean {
namespace {

constexpr int kMostUnscreened = 128;  // centres, up to which screens would cost more than they save
constexpr int kFirstPartners = 32;
constexpr int kMostPartners = 512;  // in one screen
constexpr int kMostPartnerValues = 1 << 18;
constexpr int kBlock = 64;

class MergeFinder {
 public:
  MergeFinder(Crew& crew, const Layout& layout, const Centers& centers,
              const std::vector<double>& weights)
      : crew_(crew), layout_(layout), centers_(centers), merges_(weights) {}

  // Light partners come first, since they lose least. Their losses then limit how far off a heavier
  // one can be, and a screen rules out the rest.
  Merges run() && {
    const int count = centers_.count;
    const std::vector<double>& weights = merges_.weights;
    std::vector<int> order(weights.size());
    std::iota(order.begin(), order.end(), 0);
    if (count <= kMostUnscreened || centers_.dims == 0) {
      try_all(centers_, order.data());
      return std::move(merges_);
    }
    const auto rank = [&](int center) { return weights[center] > 0 ? weights[center] : HUGE_VAL; };
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return rank(a) < rank(b); });
    try_all(gathered(order.data(), kFirstPartners), order.data());
    const Frame frame = Frame(layout_, centers_, count).suited_to(centers_);
    const int most =
        std::clamp(kMostPartnerValues / layout_.width(), kFirstPartners, kMostPartners);
    for (int first = kFirstPartners; first < count && weights[order[first]] > 0;) {
      const int size = std::min({2 * first, most, count - first});
      try_near(frame, gathered(&order[first], size), &order[first]);
      first += size;
    }
    return std::move(merges_);
  }

 private:
  [[nodiscard]] Centers gathered(const int* numbers, int count) const {
    Centers some(layout_.geometry, count);
    for (int i = 0; i < count; ++i) some.set(i, centers_.as_rows(), numbers[i]);
    return some;
  }

  void try_all(const Centers& partners, const int* numbers) {
    const double work = 1.0 * centers_.count * partners.count * (4 + 0.1 * layout_.width());
    crew_.team.run(centers_.count, work, [&](int64_t task, int worker) {
      const auto center = static_cast<int>(task);
      double* costs = crew_.workspaces[worker].staging.values.reserve(partners.count);
      layout_.kernels.row_costs(layout_.geometry, centers_.as_rows(), center, partners.view(),
                                costs);
      for (int i = 0; i < partners.count; ++i) merges_.offer(center, numbers[i], costs[i]);
    });
  }

  // The first of the partners is the lightest.
  void try_near(const Frame& frame, const Centers& partners, const int* numbers) {
    const Screen screen(layout_, frame, partners);
    const simd::ScreenView view = screen.view();
    PerWorker<Buffer<simd::Improvement>> buffers(crew_.team);
    const double work = centers_.count * layout_.row_work(partners.count);
    crew_.team.run(ceil_div(centers_.count, kBlock), work, [&](int64_t block, int worker) {
      const int first = static_cast<int>(block) * kBlock;
      simd::Rows rows = centers_.as_rows();
      rows.values = centers_.values_of(first);
      rows.words = centers_.words_of(first);
      rows.index = every_row();
      rows.count = std::min(kBlock, centers_.count - first);
      double limits[kBlock];
      for (int i = 0; i < rows.count; ++i) {
        const double loss = merges_.losses[first + i];
        limits[i] = loss > 0 ? loss / merges_.loss_of(first + i, numbers[0], 1) : 0;
      }
      simd::Improvement* found = buffers[worker].reserve(int64_t{kBlock} * partners.count);
      float* scratch = crew_.workspaces[worker].scratch.reserve(simd::assign_scratch(view));
      const int size = layout_.kernels.improvements(view, rows, {limits}, found, scratch);
      for (int i = 0; i < size; ++i)
        merges_.offer(first + found[i].row, numbers[found[i].center], found[i].cost);
    });
  }

  Crew& crew_;
  const Layout& layout_;
  const Centers& centers_;
  Merges merges_;
};

}  // namespace

Merges find_merges(Crew& crew, const Layout& layout, const Centers& centers,
                   const std::vector<double>& weights) {
  return MergeFinder(crew, layout, centers, weights).run();
}

}  // namespace nearmean
