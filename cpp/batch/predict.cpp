#include "batch/pass.hpp"
#include "batch/sketch.hpp"
#include "nearmean/batch.hpp"
#include "score/model_state.hpp"

namespace nearmean {
namespace {

double labelling_work(const Source& source, int centers) {
  return source.row_work(centers) + (source.plain_columns() == nullptr ? source.reading_work() : 0);
}

void label_directions(Crew& crew, const Source& source, const simd::ScreenView& screen,
                      int32_t* labels) {
  const int k = screen.centers.count;
  for_each_block(crew, source, source.block_rows(k), source.row_work(k), [&](const Block& block) {
    if (!source.layout().kernels.assign_directions(
            screen, source.raw_directions(block.first, every_row(), block.count),
            block.promise(every_row(), block.count), labels + block.first,
            block.workspace.scratch.reserve(simd::assign_scratch(screen)))) {
      source.reject();
    }
  });
}

}  // namespace

void label_rows(Crew& crew, const Source& source, simd::ScreenView screen, int32_t* labels,
                double* costs) {
  const std::unique_ptr<Sketch> sketch = Sketch::if_it_pays(crew, source, screen, SketchUse::once);
  if (sketch) screen.sketch = sketch->refresh(crew, screen);
  if (costs == nullptr && !sketch && screen.directions != nullptr && source.has_raw_directions() &&
      source.rows() >= simd::kMaxLanes / 2) {
    return label_directions(crew, source, *screen.directions, labels);
  }
  const Layout& layout = source.layout();
  const int k = screen.centers.count;
  // Costs and sketches need every row in one piece.
  const void* const* columns = costs == nullptr && !sketch ? source.plain_columns() : nullptr;
  for_each_block(crew, source, source.scoring_rows(k), labelling_work(source, k),
                 [&](const Block& block) {
                   int32_t unwanted[kMostBlockRows];
                   simd::Assignment out{};
                   out.labels = labels == nullptr ? unwanted : labels + block.first;
                   float* scratch = block.workspace.scratch.reserve(simd::assign_scratch(screen));
                   simd::Rows rows =
                       columns == nullptr ? block.read() : block.promise(every_row(), block.count);
                   rows.by_column = columns;
                   rows.first_in_column = block.first;
                   if (!layout.kernels.assign(screen, rows, out, scratch)) source.reject();
                   if (costs == nullptr) return;
                   layout.kernels.own_costs(screen, rows, out.labels, costs + block.first);
                 });
}

void score_by_kernel(Crew& crew, const Source& source, const Model& model, int32_t* labels,
                     double* costs, DistanceMatrix distances) {
  const KernelScorer& scorer = model.state().kernel.value();
  const int64_t k = model.centers().count;
  for_each_block(crew, source, rows_at_once(scorer.row_work()), scorer.row_work(),
                 [&](const Block& block) {
                   const simd::Rows rows = block.read();
                   Centers points(source.layout().geometry, block.count);
                   for (int i = 0; i < block.count; ++i) points.set(i, rows, i);
                   std::vector<double> found(static_cast<size_t>(block.count * k));
                   KernelScorer::Scored scored[simd::kSupportRows];
                   scorer.score(points.values.data(), block.count, found.data(), scored);
                   for (int i = 0; i < block.count; ++i) {
                     if (scored[i].label < 0) source.reject();
                     if (labels != nullptr) labels[block.first + i] = scored[i].label;
                     if (costs != nullptr) costs[block.first + i] = scored[i].cost;
                   }
                   if (distances.data == nullptr) return;
                   if (distances.single)
                     std::copy(found.begin(), found.end(),
                               static_cast<float*>(distances.data) + block.first * k);
                   else
                     std::copy(found.begin(), found.end(),
                               static_cast<double*>(distances.data) + block.first * k);
                 });
}

void predict(const Model& model, const Table& table, int32_t* labels, double* costs,
             const Execution& execution) {
  const Scorer& scorer = model.state().scorer_for(table);
  const Source source(scorer.layout, table);
  Crew crew(execution, static_cast<double>(table.rows) *
                           (model.state().kernel ? model.state().row_work()
                                                 : labelling_work(source, model.centers().count)));
  if (model.state().kernel) return score_by_kernel(crew, source, model, labels, costs, {});
  label_rows(crew, source,
             source.sparse() ? scorer.sparse_view(SparseScreen::Use::labels) : scorer.dense_view(),
             labels, costs);
  if (costs == nullptr || scorer.layout.cost_scale() == 1) return;
  for (int64_t row = 0; row < table.rows; ++row) costs[row] *= scorer.layout.cost_scale();
}

}  // namespace nearmean
