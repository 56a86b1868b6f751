#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "score/boxes.hpp"
#include "score/model_state.hpp"
#include "score/payoff.hpp"
#include "score/source.hpp"
#include "score/vocabulary.hpp"

namespace nearmean {
namespace {

bool is_sound(const std::vector<Category>& vocabulary) {
  for (size_t i = 0; i < vocabulary.size(); ++i) {
    const Category& category = vocabulary[i];
    if (category.kind == CategoryKind::real ? std::isnan(category.number)
                                            : !std::isfinite(category.number))
      return false;
    if (i > 0 && compare(view_of(vocabulary[i - 1]), view_of(category)) >= 0) return false;
  }
  return true;
}

CenterTable checked(const Space& space, CenterTable centers) {
  std::vector<size_t> cardinalities;
  for (const Feature& feature : space.features) {
    if (feature.categorical) cardinalities.push_back(feature.vocabulary.size());
    if (!is_sound(feature.vocabulary)) throw std::invalid_argument("a vocabulary is out of order");
  }
  const auto count = static_cast<size_t>(std::max(centers.count, 0));
  if (count == 0 || centers.codes.size() != count * cardinalities.size() ||
      centers.numbers.size() != count * (space.features.size() - cardinalities.size())) {
    throw std::invalid_argument("a model needs at least one centre, with a value for each feature");
  }
  for (const double number : centers.numbers) {
    if (!std::isfinite(number)) throw std::invalid_argument("a centre is not finite");
  }
  for (size_t i = 0; i < centers.codes.size(); ++i) {
    if (static_cast<size_t>(centers.codes[i]) >= cardinalities[i % cardinalities.size()]) {
      throw std::invalid_argument("a centre has a category that is not in the vocabulary");
    }
  }
  return centers;
}

Frame frame_for(const Layout& layout, const Centers& centers, bool boxed) {
  const Frame frame(layout, centers, centers.count);
  if (boxed) return frame.direct().suited_to(centers);
  if (narrow_bytes_pay(layout, centers.count)) return frame.in_floats().suited_to(centers);
  // These centres stay where they are, so it is known whether products can tell them apart.
  return (layout.geometry.dims > 1 ? frame.in_products() : frame).suited_to(centers);
}

}  // namespace

Scorer::Dense::Dense(const Layout& layout, const Centers& centers,
                     const std::vector<int32_t>& order)
    : screen(layout, frame_for(layout, centers, !order.empty()), centers, order),
      view(screen.view()),
      directions(layout, view),
      narrow(layout, view) {
  view.narrow = narrow.view();
  view.directions = directions.view();
  if (std::optional<Frame> frame = screen.frame().for_lone_rows(centers))
    view.lone = &lone.emplace(layout, std::move(*frame), centers).view();
  if (!view.reordered) return;
  boxes = boxes_of(layout, view);
  view.boxes = boxes.data();
}

const simd::ScreenView& Scorer::make_dense_view() const {
  std::call_once(dense_made_, [&] {
    dense_view_ = &dense_.emplace(layout, centers(), order_for_boxes(layout, centers())).view;
  });
  return *dense_view_;
}

Model::State::State(std::shared_ptr<const Space> model_space, CenterTable model_centers,
                    std::optional<KernelCenters> model_kernel)
    : shared_space(std::move(model_space)),
      centers(checked(space, std::move(model_centers))),
      kernel_centers(std::move(model_kernel)),
      compact(space, centers, Layout::Packing::compact),
      reads_in_place(!kernel_centers && compact.layout.fields.empty() &&
                     !compact.layout.prepares_rows()) {
  const std::vector<Field>& fields = compact.layout.fields;
  if (std::any_of(fields.begin(), fields.end(),
                  [](const Field& field) { return field.bits == 1; })) {
    roomy.emplace(space, centers, Layout::Packing::roomy);
  }
  if (kernel_centers) kernel.emplace(compact.layout, *kernel_centers, centers.count);
  if (row_room() > kStackRow) spare.reserve(row_room());
}

void Model::State::prepare_for_dense_rows() const {
  if (!kernel) static_cast<void>(row_scorer().dense_view());
}

const Scorer& Model::State::scorer_for(const Table& table) const {
  return roomy && Layout::packing_for(space, table) == Layout::Packing::roomy ? *roomy : compact;
}

Model::Model(Space space, CenterTable centers, std::optional<KernelCenters> kernel)
    : Model(std::make_shared<const Space>(std::move(space)), std::move(centers),
            std::move(kernel)) {}

Model::Model(std::shared_ptr<const Space> space, CenterTable centers,
             std::optional<KernelCenters> kernel)
    : state_(
          std::make_shared<const State>(std::move(space), std::move(centers), std::move(kernel))) {}

Model Model::from_centers(const SpaceRef& space, const Table& centers) {
  const Layout layout(space);
  return layout.model_at(Source(layout, centers, "centers").read_centers());
}

const Space& Model::space() const { return state_->space; }
const std::optional<KernelCenters>& Model::kernel() const { return state_->kernel_centers; }
const CenterTable& Model::centers() const { return state_->centers; }

}  // namespace nearmean
