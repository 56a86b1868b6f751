#include "fit/coverage.hpp"

#include <cmath>
#include <numeric>

#include "score/screen.hpp"

namespace nearmean {
namespace {

Buffer<double> costs_at(Crew& crew, const Source& rows, const simd::ScreenView& seeds) {
  Buffer<double> costs(rows.rows());
  label_rows(crew, rows, seeds, nullptr, costs.data());
  return costs;
}

}  // namespace

Coverage::Coverage(Crew& crew, const Dataset& data, const Centers& seeds)
    : Coverage(crew, data,
               costs_at(crew, data.source, Screen(data.source, data.frame, seeds).view())) {}

Coverage::Coverage(Crew& crew, const Dataset& data, Buffer<double> costs)
    : crew_(crew),
      data_(data),
      block_rows_(std::min(data.source.block_rows(1), 512)),
      blocks_(ceil_div(data.rows(), block_rows_)),
      costs_(std::move(costs)),
      run_sums_(ceil_div(data.rows(), kRun)),
      block_sums_(static_cast<size_t>(blocks_)),
      running_(block_sums_.size()),
      improvements_(block_sums_.size()),
      found_(crew.team),
      sparse_candidates_(data.source) {
  for_each_block(crew, data.source, block_rows_, 1,
                 [&](const Block& block) { sum_block(block.number); });
  sum_blocks();
  if (!std::isfinite(total())) data.source.reject();
}

void Coverage::sum_block(int64_t block) {
  const int64_t end = std::min((block + 1) * block_rows_, data_.rows());
  const double* costs = costs_.data();
  double total = 0;
  for (int64_t row = block * block_rows_; row < end;) {
    const int64_t run = row / kRun;
    const int64_t last = std::min(row + kRun, end);
    double sums[4] = {};
    for (; row + 4 <= last; row += 4) {
      for (int lane = 0; lane < 4; ++lane)
        sums[lane] += data_.weight(row + lane) * costs[row + lane];
    }
    for (; row < last; ++row) sums[0] += data_.weight(row) * costs[row];
    total += run_sums_[run] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  block_sums_[block] = total;
}

void Coverage::sum_blocks() {
  std::partial_sum(block_sums_.begin(), block_sums_.end(), running_.begin());
}

int64_t Coverage::draw(Random& random) const {
  const double target = std::min(random.uniform() * total(), std::nextafter(total(), 0.0));
  const int64_t block =
      std::upper_bound(running_.begin(), running_.end(), target) - running_.begin();
  double left = target - (block == 0 ? 0 : running_[block - 1]);
  // The item in whose share `left` falls, which becomes the place within that share.
  const auto find = [&left](int64_t first, int64_t last, auto share_of) {
    int64_t found = first;
    double rest = left;
    for (int64_t item = first; item < last && rest >= 0; ++item) {
      const double share = share_of(item);
      found = share > 0 ? item : found;
      left = share > 0 ? rest : left;
      rest -= share;
    }
    return found;
  };
  const int64_t end = std::min((block + 1) * block_rows_, data_.rows());
  const int64_t run = find(block * block_rows_ / kRun, ceil_div(end, kRun),
                           [&](int64_t i) { return run_sums_[i]; });
  return find(run * kRun, std::min((run + 1) * kRun, end),
              [&](int64_t row) { return data_.weight(row) * costs_[row]; });
}

void Coverage::find_improvements(const simd::ScreenView& candidates) {
  const Layout& layout = data_.layout();
  const int count = candidates.centers.count;
  savings_.resize(static_cast<size_t>(blocks_ * count));
  for_each_block(
      crew_, data_.source, block_rows_, 2 * data_.source.row_work(count), [&](const Block& block) {
        simd::Improvement* found = found_[block.worker].reserve(int64_t{block_rows_} * count);
        float* scratch = block.workspace.scratch.reserve(simd::assign_scratch(candidates));
        std::vector<simd::Improvement>& pairs = improvements_[block.number];
        pairs.clear();
        block.read_in_pieces([&](const Piece& piece) {
          const int size = layout.kernels.improvements(
              candidates, piece.rows, {costs() + block.first + piece.offset}, found, scratch);
          for (int i = 0; i < size && piece.offset > 0; ++i) found[i].row += piece.offset;
          pairs.insert(pairs.end(), found, found + size);
        });
        count_savings(block.number, count);
      });
}

bool Coverage::apply(int64_t block, int candidate) {
  double* const costs = costs_.data() + block * block_rows_;
  bool changed = false;
  for (const simd::Improvement& pair : improvements_[block]) {
    if (pair.center != candidate) continue;
    changed |= pair.cost < costs[pair.row];
    costs[pair.row] = std::min(costs[pair.row], pair.cost);
  }
  return changed;
}

void Coverage::count_savings(int64_t block, int candidates) {
  const int64_t first = block * block_rows_;
  const double* const costs = costs_.data() + first;
  double* const savings = savings_.data() + block * candidates;
  std::fill_n(savings, candidates, 0.0);
  for (const simd::Improvement& pair : improvements_[block]) {
    const double saved = costs[pair.row] - std::min(costs[pair.row], pair.cost);
    savings[pair.center] += data_.weight(first + pair.row) * saved;
  }
}

std::vector<int64_t> Coverage::add_best(const std::vector<int64_t>& candidates, int count) {
  const auto size = static_cast<int>(candidates.size());
  if (data_.source.sparse()) {
    find_improvements(sparse_candidates_.screen(candidates));
  } else {
    const Centers centers = data_.source.read_centers(candidates);
    find_improvements(Screen(data_.source, data_.frame, centers).view());
  }
  double work = 0;
  for (const auto& pairs : improvements_) work += 3 * static_cast<double>(pairs.size());

  std::vector<int64_t> added;
  std::vector<double> totals(candidates.size());
  while (static_cast<int>(added.size()) < count) {
    std::fill(totals.begin(), totals.end(), 0.0);
    for (int64_t block = 0; block < blocks_; ++block) {
      for (int i = 0; i < size; ++i) totals[i] += savings_[block * size + i];
    }
    // Rounding must not break a tie, or the choice would depend on the data's units.
    int best = 0;
    for (int i = 1; i < size; ++i) best = totals[i] > totals[best] * (1 + 1e-10) ? i : best;
    if (!(totals[best] > 0)) break;
    added.push_back(candidates[best]);
    crew_.team.run(blocks_, work, [&](int64_t block, int) {
      if (apply(block, best) && static_cast<int>(added.size()) < count) count_savings(block, size);
    });
  }
  for_each_block(crew_, data_.source, block_rows_, 0.5,
                 [&](const Block& block) { sum_block(block.number); });
  sum_blocks();
  return added;
}

std::optional<int64_t> Coverage::add_drawn(int draws, Random& random) {
  if (!(total() > 0)) return {};
  std::vector<int64_t> candidates(static_cast<size_t>(draws));
  for (int64_t& candidate : candidates) candidate = draw(random);
  const std::vector<int64_t> added = add_best(candidates, 1);
  return added.empty() ? std::nullopt : std::optional(added[0]);
}

}  // namespace nearmean
