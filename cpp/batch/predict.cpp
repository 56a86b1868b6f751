#include "batch/pass.hpp"
#include "nearmean/batch.hpp"
#include "score/model_state.hpp"

namespace nearmean {

void label_rows(Crew& crew, const Source& source, const simd::ScreenView& screen, int32_t* labels,
                double* costs) {
  const Layout& layout = source.layout();
  const int k = screen.centers.count;
  for_each_block(crew, source, source.block_rows(k), source.row_work(k), [&](const Block& block) {
    const simd::Rows rows = block.read();
    int32_t unwanted[kMostBlockRows];
    simd::Assignment out{};
    out.labels = labels == nullptr ? unwanted : labels + block.first;
    float* scratch = block.workspace.scratch.reserve(simd::assign_scratch(layout.geometry, k));
    if (!layout.kernels.assign(screen, rows, out, scratch)) source.reject();
    if (costs == nullptr) return;
    layout.kernels.own_costs(screen, rows, out.labels, costs + block.first);
  });
}

void score_by_kernel(Crew& crew, const Source& source, const Model& model, int32_t* labels,
                     double* costs, DistanceMatrix distances) {
  const KernelScorer& scorer = model.state().kernel.value();
  const int64_t k = model.centers().count;
  const auto block_rows =
      static_cast<int>(std::clamp(2e5 / scorer.row_work(), 1.0, 1.0 * source.block_rows(1)));
  for_each_block(crew, source, block_rows, scorer.row_work(), [&](const Block& block) {
    const simd::Rows rows = block.read();
    Centers point(source.layout().geometry, 1);
    std::vector<double> found(static_cast<size_t>(k));
    for (int i = 0; i < block.count; ++i) {
      const int64_t row = block.first + i;
      point.set(0, rows, i);
      const KernelScorer::Scored scored = scorer.score(point.values.data(), found.data());
      if (scored.label < 0) source.reject();
      if (labels != nullptr) labels[row] = scored.label;
      if (costs != nullptr) costs[row] = scored.cost;
      if (distances.data == nullptr) continue;
      if (distances.single)
        std::copy(found.begin(), found.end(), static_cast<float*>(distances.data) + row * k);
      else
        std::copy(found.begin(), found.end(), static_cast<double*>(distances.data) + row * k);
    }
  });
}

void predict(const Model& model, const Table& table, int32_t* labels, double* costs,
             const Execution& execution) {
  const Scorer& scorer = model.state().scorer_for(table);
  const Source source(scorer.layout, table);
  Crew crew(execution, static_cast<double>(table.rows) *
                           (model.state().kernel ? model.state().row_work()
                                                 : source.row_work(scorer.centers.count)));
  if (model.state().kernel) return score_by_kernel(crew, source, model, labels, costs, {});
  label_rows(crew, source, scorer.view_for(source), labels, costs);
  if (costs == nullptr || scorer.layout.cost_scale() == 1) return;
  for (int64_t row = 0; row < table.rows; ++row) costs[row] *= scorer.layout.cost_scale();
}

}  // namespace nearmean
