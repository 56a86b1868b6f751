#include "batch/distances.hpp"

#include <cmath>
#include <stdexcept>

#include "score/model_state.hpp"

namespace nearmean {
namespace {

template <typename Body>
void with_entries(DistanceMatrix matrix, Body body) {
  if (matrix.single)
    body(static_cast<float*>(matrix.data));
  else
    body(static_cast<double*>(matrix.data));
}

// Copies the upper triangle of a square matrix to the lower, a tile at a time.
template <typename T>
void mirror(Team& team, T* entries, int64_t size) {
  constexpr int64_t kTile = 32;
  team.run(ceil_div(size, kTile), 0.5 * static_cast<double>(size * size), [&](int64_t band, int) {
    const int64_t bottom = std::min(size, (band + 1) * kTile);
    for (int64_t left = 0; left < bottom; left += kTile) {
      for (int64_t row = band * kTile; row < bottom; ++row) {
        for (int64_t column = left; column < std::min(left + kTile, row); ++column) {
          entries[row * size + column] = entries[column * size + row];
        }
      }
    }
  });
}

// A few targets would leave most lanes of a tile empty, and rows of one feature often tie with
// them.
bool are_few(const Layout& layout, int targets, bool single) {
  const simd::Geometry& geometry = layout.geometry;
  if (geometry.words > 0) return targets <= (single ? 3 : 4);
  const int most = (single ? 3 + layout.kernels.lanes / 4 : 8) + 16 / (geometry.dims + 1);
  // A tile of magnitudes saves no arithmetic, as one of products does.
  return geometry.dims == 1 || targets <= (!geometry.absolute ? most
                                           : single           ? most + 3
                                                              : 2 * most);
}

// Whether an eighth or so of the pairs of targets cost less than this share of their norms.
bool often_close(const Layout& layout, const Frame& frame, const Centers& targets, double share) {
  const int pairs = std::min(targets.count / 2, 24);
  int close = 0;
  for (int i = 0; i < pairs; ++i) {
    const auto first = static_cast<int>(int64_t{i} * (targets.count - 1) / pairs);
    const int second = (first + 1 + i * i) % targets.count;
    const double cost = layout.cost(targets.as_rows(), first, targets, second);
    close += static_cast<int>(cost > 0 && cost * frame.view().cost_unit <
                                              share * frame.norm_of(targets.values_of(first)));
  }
  return close > pairs / 12;
}

// The targets are centres, other rows, or the rows themselves.
enum class Against : uint8_t { centers, others, themselves };

void write_distances(const Source& source, const Centers& centers, DistanceMatrix out,
                     simd::Response response, double scale, Against against,
                     const Execution& execution) {
  if (source.rows() == 0 || centers.count == 0) return;
  const Layout& layout = source.layout();
  const bool sharpen = against == Against::centers;
  const double work = static_cast<double>(source.rows()) *
                      (source.reading_work() + layout.row_work(centers.count) + centers.count);
  Crew crew(execution, work);
  const Targets targets(layout, centers,
                        {out.single && (source.single() || layout.cosine()), source.single(), false,
                         response, scale, true});
  crew.team.run(targets.panels(), 0.5 * centers.count * layout.width(),
                [&](int64_t panel, int worker) { targets.pack(panel, crew.workspaces[worker]); });

  // With many targets, a task takes a share of them, so that a few rows still make many tasks.
  // Of a small triangle, large blocks would compute much twice.
  const bool triangle = against == Against::themselves;
  const bool small_triangle = triangle && centers.count < 2048;
  const int block_rows = std::min(source.scoring_rows(1), small_triangle       ? 64
                                                          : centers.count > 64 ? 128
                                                                               : kMostBlockRows);
  const int64_t share =
      sharpen ? centers.count : round_up(1 + (1 << 19) / (layout.width() + 32), simd::kMaxPanel);
  const int64_t shares = ceil_div(centers.count, share);
  crew.team.run(ceil_div(source.rows(), block_rows) * shares, work, [&](int64_t task, int worker) {
    const Block block = block_of(crew, source, block_rows, task / shares, worker);
    const int64_t start = task % shares * share;
    const auto first = static_cast<int>(triangle ? std::max(start, block.first) : start);
    const auto last = static_cast<int>(std::min<int64_t>(start + share, centers.count));
    if (first >= last) return;
    const simd::Rows rows = block.read();
    DistanceMatrix part = out;
    with_entries(out, [&](auto* entries) { part.data = entries + block.first * centers.count; });
    if (!targets.write(block.workspace, rows, first, last, part, centers.count)) source.reject();
    if (sharpen) targets.sharpen_nearest(rows, part);
  });
  if (triangle)
    with_entries(out, [&](auto* entries) { mirror(crew.team, entries, centers.count); });
}

void write_sparse_distances(const Source& source, const simd::ScreenView& screen,
                            DistanceMatrix out, const Execution& execution) {
  const int k = screen.centers.count;
  Crew crew(execution, static_cast<double>(source.rows()) * source.row_work(k));
  for_each_block(crew, source, source.block_rows(k), source.row_work(k), [&](const Block& block) {
    const simd::Rows rows = block.read();
    double* const costs = block.workspace.staging.values.reserve(k + simd::kMaxLanes);
    for (int row = 0; row < block.count; ++row) {
      source.layout().kernels.sparse_costs(screen, rows, row, costs);
      if (!std::all_of(costs, costs + k, [](double cost) { return std::isfinite(cost); }))
        source.reject();
      with_entries(out, [&](auto* entries) {
        std::transform(costs, costs + k, entries + (block.first + row) * k,
                       [&](double cost) { return source.layout().distance(cost); });
      });
    }
  });
}

}  // namespace

Targets::Targets(const Layout& layout, const Centers& centers, DistanceOptions options)
    : layout_(layout), centers_(centers) {
  view_.geometry = layout.geometry;
  view_.centers = centers.view();
  view_.response = options.response;
  view_.scale = options.scale;
  if (options.for_matrix && are_few(layout, centers.count, options.single)) return;
  const Frame centred(layout, centers, 0);
  const simd::FrameView frame = centred.view();
  const bool counts = centred.lossless() && frame.cost_unit == 1;
  const bool single =
      counts || (options.single && (!options.single_rows || frame.shift32 != nullptr) &&
                 std::abs(std::ilogb(frame.cost_unit)) < 100 &&
                 std::abs(std::ilogb(options.scale / frame.cost_unit)) < 100);
  if (layout.geometry.words > 0 && !counts && !(single && options.summed)) return;
  // The share of a row's norm below which a cost may have lost more than a few digits.
  const double trusted = (frame.form == simd::Form::dot       ? (single ? 0x1p-4 : 0x1p-10)
                          : frame.form == simd::Form::squares ? (single ? 0x1p-11 : 0x1p-24)
                                                              : (single ? 0x1p-6 : 0x1p-12)) /
                         (options.summed ? 4 : 1);
  // Differences of the data's own values lose none.
  const bool as_given =
      layout.geometry.factors == nullptr &&
      (!single || (options.single_rows && layout.space.single)) &&
      (frame.form != simd::Form::dot || often_close(layout, centred, centers, trusted));
  view_.frame = (as_given ? frame_.emplace(centred.unshifted()) : frame_.emplace(centred)).view();
  view_.single = single;
  view_.trusted = as_given ? 0 : trusted;
  const int64_t doubles = ceil_div(centers.count, lanes()) * layout.kernels.lanes;
  view_.panels = panels_.reserve(doubles * layout.width());
  view_.bias = bias_.reserve(doubles);
}

bool Targets::sum(Workspace& workspace, const simd::Rows& rows, const double* weights,
                  double* sums) const {
  if (tiled()) {
    float* scratch =
        workspace.scratch.reserve(2 * simd::distances_scratch(layout_.geometry, rows.count));
    return layout_.kernels.distance_sums(view_, rows, weights, sums, scratch);
  }
  for (int target = 0; target < centers_.count; ++target) {
    sums[target] = 0;
    for (int row = 0; row < rows.count; ++row)
      sums[target] += weights[row] * exact_distance(rows, row, target);
    if (!std::isfinite(sums[target])) return false;
  }
  return true;
}

void Targets::pack(int64_t panel, Workspace& workspace) const {
  const int64_t start = panel * layout_.kernels.lanes;
  layout_.kernels.pack_targets(
      view_, static_cast<int>(panel * lanes()), &panels_[start * layout_.width()], &bias_[start],
      workspace.scratch.reserve(simd::padded_width(layout_.geometry) * simd::kMaxLanes));
}

double Targets::response_to(double cost) const {
  const double scaled = cost * view_.scale;
  if (view_.response == simd::Response::root) return std::sqrt(scaled);
  return view_.response == simd::Response::decay ? std::exp(-scaled) : scaled;
}

double Targets::exact_distance(const simd::Rows& rows, int row, int target) const {
  return response_to(layout_.cost(rows, row, centers_, target));
}

bool Targets::write(Workspace& workspace, const simd::Rows& rows, int first, int last,
                    DistanceMatrix out, int64_t stride) const {
  float* scratch = workspace.scratch.reserve(
      tiled() ? 2 * simd::distances_scratch(layout_.geometry, rows.count) : 0);
  return layout_.kernels.distances(view_, rows, first, last, out.data, out.single, stride, scratch);
}

void Targets::sharpen_nearest(const simd::Rows& rows, DistanceMatrix out) const {
  if (layout_.geometry.words > 0 || !tiled()) return;  // already exact
  with_entries(out, [&](auto* entries) {
    using T = std::decay_t<decltype(*entries)>;
    const int count = centers_.count;
    for (int row = 0; row < rows.count; ++row, entries += count) {
      T least = HUGE_VALF;
      T second = HUGE_VALF;
      for (int target = 0; target < count; ++target) {
        second = std::min(second, std::max(least, entries[target]));
        least = std::min(least, entries[target]);
      }
      const T limit = least * static_cast<T>(view_.single ? 1 + 0x1p-12 : 1 + 0x1p-30);
      for (int target = 0; second <= limit && target < count; ++target) {
        if (entries[target] <= limit)
          entries[target] = static_cast<T>(exact_distance(rows, row, target));
      }
    }
  });
}

void transform(const Model& model, const Table& table, DistanceMatrix out,
               const Execution& execution) {
  const Scorer& scorer = model.state().scorer_for(table);
  const Source source(scorer.layout, table);
  if (model.state().kernel) {
    Crew crew(execution, static_cast<double>(table.rows) * model.state().row_work());
    return score_by_kernel(crew, source, model, nullptr, nullptr, out);
  }
  if (source.sparse())
    return write_sparse_distances(source, scorer.sparse_view(SparseScreen::Use::distances), out,
                                  execution);
  write_distances(source, scorer.centers(), out, default_response(scorer.layout),
                  scorer.layout.cost_scale(), Against::centers, execution);
}

void pairwise_distances(const Space& space, const Table& rows, const Table& targets,
                        DistanceMatrix out, PairwiseOptions options, const Execution& execution) {
  const Layout layout(space, Layout::packing_for(space, rows));
  if (rows.sparse) throw std::invalid_argument("pairwise distances need dense rows");
  if (options.gamma > 0 && !layout.fields.empty())
    throw std::invalid_argument("a kernel needs numeric features");
  const Centers centers = Source(layout, targets, &rows == &targets ? "X" : "Y").read_centers();
  const simd::Response response = options.gamma > 0 ? simd::Response::decay
                                  : options.squared ? simd::Response::cost
                                                    : default_response(layout);
  write_distances(Source(layout, rows), centers, out, response,
                  layout.cost_scale() * (options.gamma > 0 ? options.gamma : 1),
                  &rows == &targets ? Against::themselves : Against::others, execution);
}

}  // namespace nearmean
