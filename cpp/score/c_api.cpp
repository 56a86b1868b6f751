#include <cstdio>
#include <system_error>

#include "nearmean/model_file.hpp"
#include "nearmean/nearmean.h"
#include "score/row_scorer.hpp"
#include "score/source.hpp"

namespace {

constexpr size_t kFewestScreenedRows = 6;
constexpr int64_t kStackFloats = 8192;

// Rows that must be prepared take a part of the scratch. 0: rows are scored one by one.
int rows_in_block(const nearmean::Model::State& state) {
  if (state.reads_in_place) return nearmean::kMostBlockRows;
  const nearmean::Layout& layout = state.compact.layout;
  if (state.kernel || !layout.fields.empty()) return 0;
  return nearmean::simd::kMaxPanel * std::max(1, 32 / layout.geometry.dims);
}

}  // namespace

struct nearmean_model {  // NOLINT(readability-identifier-naming)
  explicit nearmean_model(nearmean::Model loaded)
      : model(std::move(loaded)),
        block_rows(rows_in_block(model.state())),
        screen_floats(nearmean::simd::assign_scratch(model.state().compact.dense_view())),
        scratch_size(screen_floats +
                     (model.state().reads_in_place
                          ? 0
                          : int64_t{2} * block_rows * model.state().compact.layout.geometry.dims +
                                nearmean::simd::kMaxLanes)),
        scratch(scratch_size > kStackFloats ? scratch_size : 0) {
    model.state().prepare_for_dense_rows();
  }

  const nearmean::Model model;
  const int block_rows;
  const int64_t screen_floats;
  // For batches on a model too large for the stack. Threads that find it taken go row by row.
  const int64_t scratch_size;
  const nearmean::Buffer<float> scratch;
  mutable std::mutex scratch_lock;
};

namespace nearmean {
namespace {

nearmean_status fail(nearmean_error* error, nearmean_status status, const char* message) {
  if (error != nullptr) {
    error->status = status;
    std::snprintf(error->message, sizeof error->message, "%s", message);
  }
  return status;
}

template <typename Load>
nearmean_status load_with(const void* from, nearmean_model** model, nearmean_error* error,
                          Load read) noexcept {
  if (model != nullptr) *model = nullptr;
  if (model == nullptr || from == nullptr)
    return fail(error, NEARMEAN_BAD_ARGUMENT, "a pointer is null");
  try {
    *model = new nearmean_model(read());
    return NEARMEAN_OK;
  } catch (const std::bad_alloc&) {
    return fail(error, NEARMEAN_OUT_OF_MEMORY, "out of memory");
  } catch (const std::system_error& failure) {
    return fail(error, NEARMEAN_IO_ERROR, failure.what());
  } catch (const std::exception& failure) {
    return fail(error, NEARMEAN_BAD_MODEL, failure.what());
  }
}

// Labels a block with the screen, and gives -1 to rows that must be scored alone.
template <typename T>
void screen_block(const nearmean_model& handle, const T* rows, int count, int32_t* labels,
                  float* scratch) {
  const Layout& layout = handle.model.state().compact.layout;
  const simd::ScreenView& screen = handle.model.state().compact.dense_view();
  const int dims = layout.geometry.dims;
  auto* const prepared = reinterpret_cast<double*>(scratch + handle.screen_floats);
  simd::Rows block{rows, dims, std::is_same_v<T, float>, nullptr, every_row(), count};
  if (screen.directions != nullptr) {
    const auto stage = [&](const int32_t* index, int size) {
      layout.write_units({rows, dims, block.single, nullptr, index, size}, prepared);
    };
    simd::Rows units{prepared, dims, false, nullptr, every_row(), count};
    units.stager = {[](const void* call, const int32_t* index, int size) {
                      (*static_cast<decltype(&stage)>(call))(index, size);
                    },
                    &stage};
    if (!layout.kernels.assign_directions(*screen.directions, block, units, labels, scratch))
      std::fill_n(labels, count, -1);
    return;
  }
  if (layout.prepares_rows()) {
    std::copy_n(rows, int64_t{count} * dims, prepared);
    block = {prepared, dims, false, nullptr, every_row(), count};
    for (int64_t row = 0; row < count; ++row) layout.fill_gaps(prepared + row * dims);
    if (layout.cosine()) layout.write_units(block, prepared);
  }
  simd::Assignment out{};
  out.labels = labels;
  if (!layout.kernels.assign(screen, block, out, scratch)) std::fill_n(labels, count, -1);
}

// Returns false, having done nothing, if another thread has the scratch.
template <typename T>
__attribute__((noinline)) bool screen_rows(const nearmean_model& handle, const T* rows,
                                           size_t count, int32_t* labels) {
  alignas(64) float stack[kStackFloats];
  std::unique_lock<std::mutex> turn(handle.scratch_lock, std::defer_lock);
  if (handle.scratch_size > kStackFloats && !turn.try_lock()) return false;
  const size_t dims = handle.model.space().features.size();
  for (size_t first = 0; first < count; first += handle.block_rows) {
    screen_block(handle, rows + first * dims,
                 static_cast<int>(std::min<size_t>(handle.block_rows, count - first)),
                 labels + first, turn ? handle.scratch.data() : stack);
  }
  return true;
}

bool is_valid(const nearmean_value& value) {
  return value.type == NEARMEAN_TEXT ? value.text != nullptr
                                     : value.type >= 0 && value.type < NEARMEAN_TEXT;
}

CategoryView category_of(const nearmean_value& value) {
  if (value.type == NEARMEAN_NUMBER) return real_category(value.number);
  if (value.type == NEARMEAN_INTEGER) return integer_category(value.integer);
  return value.type == NEARMEAN_TEXT ? text_category(value.text) : CategoryView{};
}

template <typename T>
nearmean_status score(const nearmean_model* handle, const T* rows, size_t count, size_t features,
                      int32_t* labels, double* distances, nearmean_error* error) noexcept {
  if (handle == nullptr || (count > 0 && (rows == nullptr || labels == nullptr))) {
    return fail(error, NEARMEAN_BAD_ARGUMENT, "model, rows or labels is null");
  }
  const Model::State& state = handle->model.state();
  if (features != state.space.features.size()) {
    Message message;
    std::snprintf(message.text, sizeof message.text,
                  "n_features is %zu, but the model has %zu features", features,
                  state.space.features.size());
    return fail(error, NEARMEAN_BAD_ARGUMENT, message.text);
  }
  bool screened = false;
  if constexpr (std::is_floating_point_v<T>) {
    screened = count >= kFewestScreenedRows && distances == nullptr && handle->block_rows > 0 &&
               screen_rows(*handle, rows, count, labels);
  }
  for (size_t row = 0; row < count; ++row) {
    if (screened) row = static_cast<size_t>(std::find(labels + row, labels + count, -1) - labels);
    if (row == count) break;
    const T* cells = rows + row * features;
    double* out = distances == nullptr ? nullptr : distances + row * state.centers.count;
    RowFault fault;
    if constexpr (std::is_floating_point_v<T>) {
      fault = score_numbers(state, cells, labels[row], out);
    } else {
      if (!std::all_of(cells, cells + features, is_valid)) {
        Message message;
        std::snprintf(message.text, sizeof message.text,
                      "row %zu has a value of unknown type, or null text", row);
        return fail(error, NEARMEAN_BAD_ARGUMENT, message.text);
      }
      fault =
          score_cells(state, [cells](size_t f) { return category_of(cells[f]); }, labels[row], out);
    }
    if (fault) {
      fault.row = static_cast<int64_t>(row);
      return fail(error, NEARMEAN_BAD_ROW, describe(state.space, fault).text);
    }
  }
  return NEARMEAN_OK;
}

}  // namespace
}  // namespace nearmean

nearmean_status nearmean_load_file(const char* path, nearmean_model** model,
                                   nearmean_error* error) {
  return nearmean::load_with(path, model, error,
                             [=] { return nearmean::load(std::filesystem::u8path(path)); });
}

nearmean_status nearmean_load_memory(const void* bytes, size_t size, nearmean_model** model,
                                     nearmean_error* error) {
  return nearmean::load_with(bytes, model, error, [=] {
    return nearmean::from_bytes({static_cast<const char*>(bytes), size});
  });
}

void nearmean_free(nearmean_model* model) { delete model; }

size_t nearmean_n_clusters(const nearmean_model* model) {
  return model == nullptr ? 0 : static_cast<size_t>(model->model.centers().count);
}

size_t nearmean_n_features(const nearmean_model* model) {
  return model == nullptr ? 0 : model->model.space().features.size();
}

const char* nearmean_feature_name(const nearmean_model* model, size_t feature) {
  if (feature >= nearmean_n_features(model) || !model->model.space().named) return nullptr;
  return model->model.space().features[feature].name.c_str();
}

int nearmean_feature_is_categorical(const nearmean_model* model, size_t feature) {
  return static_cast<int>(feature < nearmean_n_features(model) &&
                          model->model.space().features[feature].categorical);
}

nearmean_status nearmean_predict(const nearmean_model* model, const double* rows, size_t n_rows,
                                 size_t n_features, int32_t* labels, double* distances,
                                 nearmean_error* error) {
  return nearmean::score(model, rows, n_rows, n_features, labels, distances, error);
}

nearmean_status nearmean_predict_f32(const nearmean_model* model, const float* rows, size_t n_rows,
                                     size_t n_features, int32_t* labels, double* distances,
                                     nearmean_error* error) {
  return nearmean::score(model, rows, n_rows, n_features, labels, distances, error);
}

nearmean_status nearmean_predict_values(const nearmean_model* model, const nearmean_value* rows,
                                        size_t n_rows, size_t n_features, int32_t* labels,
                                        double* distances, nearmean_error* error) {
  return nearmean::score(model, rows, n_rows, n_features, labels, distances, error);
}
