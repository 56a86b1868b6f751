#include "fit/assigner.hpp"

#include <cmath>
#include <numeric>

namespace nearmean {
namespace {

// Counts tie too often for bounds to spare a few centres much. Short rows have a quicker kernel.
bool bounds_spare_little(const simd::ScreenView& screen) {
  const int words = screen.geometry.words;
  return screen.lossless && int64_t{screen.centers.count} * (words <= 4 ? 1 : words) <= 48;
}

simd::Assignment from_row(simd::Assignment bounds, int row) {
  const auto skip = [row](auto*& values) { values += values == nullptr ? 0 : row; };
  skip(bounds.labels);
  skip(bounds.upper);
  skip(bounds.lower);
  skip(bounds.steps.lower);
  return bounds;
}

}  // namespace

Assigner::Assigner(Crew& crew, Partition& partition, const Centers& centers)
    : crew_(crew),
      partition_(partition),
      centers_(centers),
      clusters_(centers.count),
      frame_(RowCache::frame_for(partition.data).suited_to(centers)),
      grouping_(choose_grouping(partition.data.source, frame_, centers)),
      screen_(partition.data.source, frame_, centers,
              grouping_.searched ? order_by_groups(partition.data, centers, grouping_.size)
                                 : std::vector<int32_t>()),
      bounds_(partition, grouping_),
      drift_(static_cast<size_t>(clusters_)),
      group_drift_(static_cast<size_t>(grouping_.count)),
      cluster_drift_(drift_.size()) {}

void Assigner::center_moved(int center, double cost) {
  screen_.update(center);
  // Read first, so that threads do not fight over the line.
  if (settled_.load(std::memory_order_relaxed)) settled_.store(false, std::memory_order_relaxed);
  drift_[center] = (drift_[center] + frame_.radius(cost)) * (1 + 0x1p-22F);
}

simd::Drift Assigner::summarize_drift(const simd::ScreenView& screen) {
  std::fill(group_drift_.begin(), group_drift_.end(), 0.0F);
  float largest = 0;
  float second = 0;
  for (int center = 0; center < clusters_; ++center) {
    float& group = group_drift_[screen.position_of[center] / grouping_.size];
    group = std::max(group, drift_[center]);
    second = std::max(second, std::min(largest, drift_[center]));
    largest = std::max(largest, drift_[center]);
  }
  for (int center = 0; center < clusters_; ++center) {
    cluster_drift_[center] = {drift_[center], drift_[center] == largest ? second : largest, 0, 0};
  }
  if (grouping_.count == 1) find_neighbours();
  return {cluster_drift_.data(), group_drift_.data(), bounds_.charge(group_drift_)};
}

// A centre that is far from a row's own is far from the row, however much it has moved. In few
// dimensions this confines the effect of a change to the clusters around it.
void Assigner::find_neighbours() {
  constexpr int kNeighbours = 7;
  constexpr int kMostMovers = 24;  // the others are all taken to be neighbours
  const Layout& layout = partition_.data.layout();
  const double work = clusters_ * kMostMovers * (5 + 0.2 * layout.width());
  if (clusters_ <= 2 * kNeighbours || layout.width() > 12 ||
      work > 0.1 * static_cast<double>(partition_.data.rows()) * layout.row_work(clusters_)) {
    return;
  }
  std::vector<int32_t> movers(drift_.size());
  std::iota(movers.begin(), movers.end(), 0);
  const int count = std::min(kMostMovers, clusters_ - 1);
  std::nth_element(movers.begin(), movers.begin() + count, movers.end(),
                   [&](int32_t a, int32_t b) { return drift_[a] > drift_[b]; });
  Centers moved(layout.geometry, count);
  for (int i = 0; i < count; ++i) moved.set(i, centers_.as_rows(), movers[i]);
  reach_.resize(drift_.size(), -1);

  crew_.team.run(clusters_, work, [&](int64_t task, int worker) {
    const auto cluster = static_cast<int>(task);
    double* costs = crew_.workspaces[worker].staging.values.reserve(clusters_);
    // Any reach is valid, so it is measured again only after a long move.
    if (reach_[cluster] < 0 || drift_[cluster] > frame_.radius(reach_[cluster]) / 4) {
      layout.kernels.row_costs(layout.geometry, centers_.as_rows(), cluster, centers_.view(),
                               costs);
      std::nth_element(costs, costs + kNeighbours + 1, costs + clusters_);
      reach_[cluster] = costs[kNeighbours + 1];
    }
    layout.kernels.row_costs(layout.geometry, centers_.as_rows(), cluster, moved.view(), costs);
    float neighbours = drift_[movers[count]];
    for (int i = 0; i < count; ++i) {
      const bool near = costs[i] < reach_[cluster] && movers[i] != cluster;
      neighbours = std::max(neighbours, near ? drift_[movers[i]] : 0);
    }
    cluster_drift_[cluster].neighbours = neighbours;
    cluster_drift_[cluster].reach =
        std::min(frame_.radius(reach_[cluster]), 0x1p60F) * (1 - 0x1p-18F) - 0x1p-40F;
  });
}

int Assigner::list_unsure(const Block& block, const double* costs, int32_t* rows) const {
  float lower[kMostBlockRows];
  bounds_.write_least(block.number, block.count, lower);
  int count = 0;
  for (int row = 0; row < block.count; ++row) {
    rows[count] = row;
    count += static_cast<int>(costs[row] > 0 && lower[row] <= frame_.radius(costs[row]));
  }
  return count;
}

// The first pass keeps its sketches for the rest of the fit, if there is room.
void Assigner::prepare_first_pass() {
  if (!grouping_.searched) return;
  sketch_ = Sketch::if_it_pays(crew_, partition_.data.source, screen_.view(),
                               grouping_.in_steps() ? SketchUse::seeds : SketchUse::once);
  if (!sketch_ || !grouping_.in_steps()) return;
  if (!cache_.emplace(partition_, frame_, grouping_, sketch_->row_width()).keeps_sketches())
    cache_.reset();
}

// The error of a product shrinks with the centre's length. Means of wide rows lie nearer to their
// own mean than to the middle of a few rows.
void Assigner::centre_frame() {
  const Source& source = partition_.data.source;
  if (cache_ || source.sparse() || centers_.dims < 64 || source.rows() < int64_t{16} * clusters_ ||
      !frame_.centre_on(centers_, partition_.sizes()))
    return;
  for (int center = 0; center < clusters_; ++center) screen_.update(center);
}

// Sketches pay differently now: means are easier to tell apart than seeds, but bounds skip most.
void Assigner::prepare_later_passes() {
  const Source& source = partition_.data.source;
  prepared_ = true;
  centre_frame();
  const simd::ScreenView screen = screen_.view();
  if (cache_ && worth_keeping(crew_, source, screen, sketch_->directions())) return;
  cache_.reset();
  sketch_.reset();
  if (grouping_.in_steps()) sketch_ = Sketch::if_it_pays(crew_, source, screen, SketchUse::kept);
  const int64_t width = sketch_ ? sketch_->row_width() : 0;
  if (!cache_.emplace(partition_, frame_, grouping_, width).keeps_sketches()) sketch_.reset();
}

simd::ScreenView Assigner::prepare_screen() {
  const Source& source = partition_.data.source;
  const auto still = std::count(drift_.begin(), drift_.end(), 0.0F);
  if (SparseScreen* sparse = screen_.sparse(); sparse != nullptr && still < clusters_) {
    crew_.team.run(sparse->parts(), 1.0 * clusters_ * source.layout().width(),
                   [&](int64_t part, int) { sparse->refresh(part); });
  }
  if (partition_.first_step())
    prepare_first_pass();
  else if (!prepared_)
    prepare_later_passes();
  simd::ScreenView screen = screen_.view();
  if (sketch_) screen.sketch = sketch_->refresh(crew_, screen);
  // Only while most centres move do whole blocks meet them all. Finer bounds than steps would lose
  // more by bytes than they save.
  if (sketch_ || !grouping_.in_steps() || (!partition_.first_step() && 2 * still > clusters_))
    return screen;
  return bytes_.emplace(source.layout().kernels, screen).view();
}

void Assigner::assign() {
  const Source& source = partition_.data.source;
  const simd::Kernels& kernels = source.layout().kernels;
  partition_.begin_step();
  if (settled_.exchange(true)) return partition_.end_step(crew_);
  const simd::ScreenView screen = prepare_screen();
  const simd::Drift drift = summarize_drift(screen);
  const int rows = partition_.block_rows;
  const bool first = partition_.first_step();
  const bool unbounded = grouping_.count == 1 && bounds_spare_little(screen);
  const int64_t scratch = grouping_.searched ? simd::search_scratch(screen, bounds_.of(0))
                                             : simd::assign_scratch(screen);
  for_each_block(crew_, source, rows, source.row_work(clusters_), [&](const Block& block) {
    simd::Assignment bounds = bounds_.of(block.number);
    if (unbounded) bounds.upper = nullptr;
    float* const room = block.workspace.scratch.reserve(scratch);
    const auto label = [&](const simd::Rows& read, const simd::Assignment& out) {
      const bool finite = grouping_.searched && !first
                              ? kernels.reassign(screen, read, drift, out, room)
                              : kernels.assign(screen, read, out, room);
      if (!finite) source.reject();
    };
    int32_t stale[kMostBlockRows + simd::kMaxLanes];
    const bool all = first || unbounded;
    const int32_t* const index = all ? every_row() : stale;
    const int count = all ? block.count : kernels.stale_rows(drift, block.count, bounds, stale);
    if (count == 0) return;
    int32_t old_labels[kMostBlockRows];
    if (!first) std::copy_n(bounds.labels, block.count, old_labels);
    if (cache_ && cache_->serves(screen, block, count)) {
      label(cache_->read(screen, block, index, count, room), bounds);
    } else if (first || (!grouping_.searched && 3 * count >= block.count)) {
      block.read_in_pieces(index, count, [&](const Piece& piece) {
        label(piece.rows, from_row(bounds, piece.offset));
      });
    } else {  // pieces would leave lanes empty
      label(block.read(index, count), bounds);
    }
    if (!first) partition_.find_moves(block.number, block.count, old_labels);
  });
  std::fill(drift_.begin(), drift_.end(), 0.0F);
  partition_.end_step(crew_);
}

}  // namespace nearmean
