// Scores rows on the calling thread, with no allocation and no exception.
#pragma once

#include <algorithm>
#include <mutex>
#include <type_traits>

#include "score/bad_row.hpp"
#include "score/model_state.hpp"
#include "score/vocabulary.hpp"

namespace nearmean {

// Room for one prepared row: on the stack, or for a very wide model its own, taken in turns.
class RowRoom {
 public:
  explicit RowRoom(const Model::State& state) {
    if (state.row_room() <= Model::State::kStackRow) return;
    turn_ = std::unique_lock<std::mutex>(state.spare_lock);
    data_ = state.spare.data();
  }
  [[nodiscard]] double* data() const { return data_; }

 private:
  double stack_[Model::State::kStackRow];
  double* data_ = stack_;
  std::unique_lock<std::mutex> turn_;
};

// Labels a prepared row, and writes its distances unless they are null. -1: no finite cost.
inline int32_t score_prepared(const Scorer& scorer, const simd::Rows& row, double* distances) {
  const Layout& layout = scorer.layout;
  const simd::ScreenView& screen = scorer.dense_view();
  if (distances == nullptr) return layout.kernels.label_one(screen, row, 0);
  const simd::CenterView centers = screen.centers;
  layout.kernels.row_costs(layout.geometry, row, 0, centers, distances);
  double* const end = distances + centers.count;
  if (!std::all_of(distances, end, [](double cost) { return std::isfinite(cost); })) return -1;
  const auto label = static_cast<int32_t>(std::min_element(distances, end) - distances);
  std::transform(distances, end, distances, [&](double cost) { return layout.distance(cost); });
  return label;
}

// Scores the row whose feature f is cell(f), a CategoryView.
template <typename Cell>
RowFault score_cells(const Model::State& state, Cell cell, int32_t& label,
                     double* distances = nullptr) {
  const Scorer& scorer = state.row_scorer();
  const Layout& layout = scorer.layout;
  const int dims = layout.geometry.dims;
  const RowRoom room(state);
  double* const values = room.data();
  auto* const words = reinterpret_cast<uint32_t*>(values + dims);

  const auto number = [](const CategoryView& value) {
    return value.kind == CategoryKind::missing ? std::nan("") : value.number;
  };
  for (int j = 0; j < dims; ++j) {
    const CategoryView value = cell(layout.numeric_features[j]);
    if (value.kind == CategoryKind::text)
      return {RowFault::Kind::text, 0, layout.numeric_features[j]};
    values[j] = number(value);
  }
  std::fill_n(words, layout.geometry.words, 0U);
  for (size_t i = 0; i < layout.fields.size(); ++i) {
    const size_t index = layout.categorical_features[i];
    const Feature& feature = layout.space.features[index];
    if (feature.factor == 0) continue;
    const int32_t code = code_of(feature.vocabulary, cell(index));
    if (code == kWrongTypeCode) return {RowFault::Kind::wrong_type, 0, index};
    layout.fields[i].set(words,
                         static_cast<uint32_t>(code < 0 ? layout.fields[i].cardinality : code));
  }
  if (layout.prepares_rows()) layout.prepare(values);
  if (state.kernel) {
    KernelScorer::Scored scored{};
    state.kernel->score(values, 1, distances == nullptr ? values + dims : distances, &scored);
    label = scored.label;
  } else {
    label = score_prepared(scorer, {values, dims, false, words, nullptr, 1}, distances);
  }
  if (label >= 0) return {};
  Extreme largest;
  const RowFault fault = find_fault(
      layout, dims, [&](int j) { return std::pair(j, number(cell(layout.numeric_features[j]))); },
      0, largest);
  return fault ? fault : largest.fault;
}

// The same for a row of floats or doubles, which is read in place if it needs no preparing.
template <typename T>
RowFault score_numbers(const Model::State& state, const T* row, int32_t& label,
                       double* distances = nullptr) {
  if (state.reads_in_place) {
    label = score_prepared(state.compact, {row, 0, std::is_same_v<T, float>, nullptr, nullptr, 1},
                           distances);
    if (label >= 0) return {};
  }
  return score_cells(
      state, [row](size_t feature) { return real_category(row[feature]); }, label, distances);
}

}  // namespace nearmean
