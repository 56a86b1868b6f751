#include "batch/pass.hpp"
#include "nearmean/batch.hpp"
#include "score/model_state.hpp"

namespace nearmean {

void label_rows(Crew& crew, const Source& source, const simd::ScreenView& screen, int32_t* labels,
                double* costs) {
  const Layout& layout = source.layout();
  const int k = screen.centers.count;
  for_each_block(crew, source, source.block_rows(k), layout.row_work(k), [&](const Block& block) {
    const simd::Rows rows = block.read();
    int32_t unwanted[kMostBlockRows];
    simd::Assignment out{};
    out.labels = labels == nullptr ? unwanted : labels + block.first;
    float* scratch = block.workspace.scratch.reserve(simd::assign_scratch(layout.geometry, k));
    if (!layout.kernels.assign(screen, rows, out, scratch)) source.reject();
    if (costs == nullptr) return;
    layout.kernels.pair_costs(layout.geometry, rows, screen.centers, out.labels, costs + block.first);
  });
}

void predict(const Model& model, const Table& table, int32_t* labels, double* costs,
             const Execution& execution) {
  const Scorer& scorer = model.state().scorer_for(table);
  const Source source(scorer.layout, table);
  Crew crew(execution, static_cast<double>(table.rows) * scorer.layout.row_work(scorer.centers.count));
  label_rows(crew, source, scorer.view, labels, costs);
  if (costs == nullptr || scorer.layout.cost_scale() == 1) return;
  for (int64_t row = 0; row < table.rows; ++row) costs[row] *= scorer.layout.cost_scale();
}

}  // namespace nearmean
