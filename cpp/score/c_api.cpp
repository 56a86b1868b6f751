#include <cstdio>
#include <system_error>

#include "nearmean/model_file.hpp"
#include "nearmean/nearmean.h"
#include "score/row_scorer.hpp"
#include "score/source.hpp"

namespace {

constexpr size_t kFewestScreenedRows = 6;
constexpr int64_t kStackFloats = 8192;

}  // namespace

struct nearmean_model {  // NOLINT(readability-identifier-naming)
  explicit nearmean_model(nearmean::Model loaded)
      : model(std::move(loaded)),
        scratch_size(nearmean::simd::assign_scratch(model.state().compact.dense_view())),
        scratch(scratch_size > kStackFloats ? scratch_size : 0) {
    model.state().prepare_for_dense_rows();
  }

  const nearmean::Model model;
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

// Labels leading rows with the screen, and returns how many. It stops at a block with a bad row.
template <typename T>
__attribute__((noinline)) size_t screen_rows(const nearmean_model& handle, const T* rows,
                                             size_t count, int32_t* labels) {
  const Scorer& scorer = handle.model.state().compact;
  alignas(64) float stack[kStackFloats];
  std::unique_lock<std::mutex> turn(handle.scratch_lock, std::defer_lock);
  if (handle.scratch_size > kStackFloats && !turn.try_lock()) return 0;
  const int dims = scorer.layout.geometry.dims;
  for (size_t first = 0; first < count; first += kMostBlockRows) {
    const simd::Rows block{rows + first * dims,
                           dims,
                           std::is_same_v<T, float>,
                           nullptr,
                           every_row(),
                           static_cast<int>(std::min<size_t>(kMostBlockRows, count - first))};
    simd::Assignment out{};
    out.labels = labels + first;
    if (!scorer.layout.kernels.assign(scorer.dense_view(), block, out,
                                      turn ? handle.scratch.data() : stack))
      return first;
  }
  return count;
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
  size_t row = 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (count >= kFewestScreenedRows && distances == nullptr && state.reads_in_place) {
      row = screen_rows(*handle, rows, count, labels);
    }
  }
  for (; row < count; ++row) {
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
