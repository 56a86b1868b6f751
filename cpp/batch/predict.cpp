#include "batch/pass.hpp"
#include "batch/sketch.hpp"
#include "nearmean/batch.hpp"
#include "score/model_state.hpp"
#include "score/rough_labels.hpp"

namespace nearmean {
namespace {

double labelling_work(const Source& source, int centers) {
  return source.row_work(centers) + (source.plain_columns() == nullptr ? source.reading_work() : 0);
}

// Labels most rows of a cosine block, and lists the others.
int list_doubtful(const Block& block, const simd::ScreenView& screen, int32_t* labels,
                  float* scratch, int32_t* doubtful) {
  Workspace& workspace = block.workspace;
  label_roughly(
      block.source.layout(), screen,
      block.source.raw_directions(block.first, every_row(), block.count, workspace.staging), labels,
      workspace.lines.reserve(int64_t{block.count} * screen.geometry.dims + simd::kMaxLanes),
      scratch);
  int count = 0;
  for (int row = 0; row < block.count; ++row) {
    if (labels[row] < 0) doubtful[count++] = row;
  }
  return count;
}

}  // namespace

void label_rows(Crew& crew, const Source& source, simd::ScreenView screen, int32_t* labels,
                double* costs) {
  const std::unique_ptr<Sketch> sketch = Sketch::if_it_pays(crew, source, screen, SketchUse::once);
  if (sketch) screen.sketch = sketch->refresh(crew, screen);
  const Layout& layout = source.layout();
  const int k = screen.centers.count;
  // Costs and sketches need every row in one piece.
  const void* const* columns = costs == nullptr && !sketch ? source.plain_columns() : nullptr;
  const bool rough_first =
      costs == nullptr && source.has_raw_directions() && can_label_roughly(layout, screen);
  for_each_block(
      crew, source, source.scoring_rows(k), labelling_work(source, k), [&](const Block& block) {
        int32_t unwanted[kMostBlockRows];
        simd::Assignment out{};
        out.labels = labels == nullptr ? unwanted : labels + block.first;
        float* scratch = block.workspace.scratch.reserve(simd::assign_scratch(screen));
        const bool roughly = rough_first && block.count >= simd::kMaxLanes;
        int32_t doubtful[kMostBlockRows];
        const int32_t* const index = roughly ? doubtful : every_row();
        const int count =
            roughly ? list_doubtful(block, screen, out.labels, scratch, doubtful) : block.count;
        if (count == 0) return;
        simd::Rows rows =
            columns == nullptr ? block.read(index, count) : block.promise(index, count);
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
                                                 : labelling_work(source, scorer.centers.count)));
  if (model.state().kernel) return score_by_kernel(crew, source, model, labels, costs, {});
  label_rows(crew, source, scorer.view_for(source), labels, costs);
  if (costs == nullptr || scorer.layout.cost_scale() == 1) return;
  for (int64_t row = 0; row < table.rows; ++row) costs[row] *= scorer.layout.cost_scale();
}

}  // namespace nearmean
