// The C API, on the saved sample models. Usage: test_c_api FOLDER
#include <nearmean/nearmean.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "check.hpp"

namespace {
std::atomic<long> allocations{0};
}

// The library allocates only through these, so counting them counts everything.
#define REPLACEMENT __attribute__((visibility("default"), noinline))
REPLACEMENT void* operator new(size_t size) {
  ++allocations;
  return std::malloc(size);
}
REPLACEMENT void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return operator new(size);
}
REPLACEMENT void* operator new[](size_t size) { return operator new(size); }
REPLACEMENT void operator delete(void* memory) noexcept { std::free(memory); }
REPLACEMENT void operator delete(void* memory, size_t) noexcept { std::free(memory); }
REPLACEMENT void operator delete[](void* memory) noexcept { std::free(memory); }
REPLACEMENT void operator delete[](void* memory, size_t) noexcept { std::free(memory); }

namespace {

bool says(const nearmean_error& error, nearmean_status status, const char* text) {
  return error.status == status && std::strstr(error.message, text) != nullptr;
}

void check_numeric_model(const nearmean_model* model) {
  constexpr size_t kRows = 1100;
  const size_t d = nearmean_n_features(model);
  const size_t k = nearmean_n_clusters(model);
  std::vector<double> rows(kRows * d);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = double(i * i % 23) - 4.5;
  const std::vector<float> singles(rows.begin(), rows.end());
  std::vector<int32_t> batch(kRows);
  std::vector<int32_t> others[3] = {batch, batch, batch};
  std::vector<double> distances(k);
  nearmean_error error{};

  const long before = allocations;
  CHECK(nearmean_predict(model, rows.data(), kRows, d, batch.data(), nullptr, &error) ==
        NEARMEAN_OK);
  CHECK(nearmean_predict_f32(model, singles.data(), kRows, d, others[0].data(), nullptr, nullptr) ==
        NEARMEAN_OK);
  size_t agreed = 0;
  for (size_t row = 0; row < kRows; ++row) {
    int32_t label = -1;
    nearmean_predict(model, &rows[row * d], 1, d, &label, distances.data(), &error);
    agreed += label == batch[row] &&
              distances[label] == *std::min_element(distances.begin(), distances.end());
  }
  CHECK(agreed == kRows);
  CHECK(allocations == before);

  std::thread other(
      [&] { nearmean_predict(model, rows.data(), kRows, d, others[1].data(), nullptr, nullptr); });
  nearmean_predict(model, rows.data(), kRows, d, others[2].data(), nullptr, nullptr);
  other.join();
  CHECK(others[0] == batch && others[1] == batch && others[2] == batch);
}

// Rows on the very border of two clusters, some with a gap, get one label alone and in a batch.
void check_borders(const nearmean_model* model) {
  constexpr size_t kRows = 300;
  const size_t d = nearmean_n_features(model);
  const auto label_of = [&](const double* row) {
    int32_t label = -1;
    nearmean_predict(model, row, 1, d, &label, nullptr, nullptr);
    return label;
  };
  std::mt19937 random(1);
  const auto draw = [&] {
    std::vector<double> row(d);
    for (double& value : row) value = static_cast<double>(random() % 2001) / 100 - 10;
    return row;
  };
  std::vector<double> rows;
  std::vector<int32_t> expected;
  while (expected.size() < kRows) {
    std::vector<double> ends[2] = {draw(), draw()};
    std::vector<double> middle(d);
    for (int step = 0; step < 45; ++step) {
      for (size_t j = 0; j < d; ++j) middle[j] = (ends[0][j] + ends[1][j]) / 2;
      ends[label_of(middle.data()) == label_of(ends[0].data()) ? 0 : 1] = middle;
    }
    if (random() % 8 == 0) middle[0] = NAN;
    if (label_of(middle.data()) < 0) continue;  // the model fills no gaps
    rows.insert(rows.end(), middle.begin(), middle.end());
    expected.push_back(label_of(middle.data()));
  }
  std::vector<int32_t> labels(kRows);
  CHECK(nearmean_predict(model, rows.data(), kRows, d, labels.data(), nullptr, nullptr) ==
        NEARMEAN_OK);
  CHECK(labels == expected);
}

void check_errors(const std::string& folder) {
  nearmean_model* model = nullptr;
  nearmean_error error{};
  CHECK(nearmean_load_file((folder + "/absent").c_str(), &model, &error) == NEARMEAN_IO_ERROR &&
        model == nullptr);
  CHECK(nearmean_load_file(nullptr, &model, nullptr) == NEARMEAN_BAD_ARGUMENT);
  std::ifstream file(folder + "/v1-euclidean.nearmean", std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  nearmean_load_memory(bytes.data(), bytes.size() - 1, &model, &error);
  CHECK(says(error, NEARMEAN_BAD_MODEL, "truncated"));

  const long unloaded = allocations;
  CHECK(nearmean_load_memory(bytes.data(), bytes.size(), &model, &error) == NEARMEAN_OK);
  CHECK(allocations > unloaded);
  CHECK(nearmean_feature_name(model, 0) == nullptr);
  std::vector<double> rows(9 * 40);
  int32_t labels[40];
  rows[9 * 33 + 2] = NAN;
  const long before = allocations;
  nearmean_predict(model, rows.data(), 40, 9, labels, nullptr, &error);
  CHECK(says(error, NEARMEAN_BAD_ROW, "NaN at row 33, column 2"));
  nearmean_predict(model, rows.data(), 1, 8, labels, nullptr, &error);
  CHECK(says(error, NEARMEAN_BAD_ARGUMENT, "has 9 features"));
  CHECK(nearmean_predict(model, nullptr, 1, 9, labels, nullptr, nullptr) == NEARMEAN_BAD_ARGUMENT);
  CHECK(nearmean_predict(model, nullptr, 0, 9, nullptr, nullptr, nullptr) == NEARMEAN_OK);
  CHECK(allocations == before);
  nearmean_free(model);
  nearmean_free(nullptr);
}

void check_mixed_model(const std::string& folder) {
  nearmean_model* model = nullptr;
  nearmean_error error{};
  nearmean_load_file((folder + "/v1-mixed.nearmean").c_str(), &model, &error);
  CHECK(std::strcmp(nearmean_feature_name(model, 2), "member") == 0 &&
        nearmean_feature_name(model, 5) == nullptr);
  CHECK(nearmean_feature_is_categorical(model, 0) == 1 &&
        nearmean_feature_is_categorical(model, 1) == 0);
  nearmean_value row[] = {{NEARMEAN_TEXT, 0, 0, "Oslo"},
                          {NEARMEAN_MISSING, 0, 0, nullptr},
                          {NEARMEAN_INTEGER, 0, 1, nullptr},
                          {NEARMEAN_NUMBER, 3e4, 0, nullptr},
                          {NEARMEAN_INTEGER, 0, 10, nullptr}};
  int32_t label = -1;
  const long before = allocations;
  CHECK(nearmean_predict_values(model, row, 1, 5, &label, nullptr, &error) == NEARMEAN_OK &&
        label >= 0);
  row[4] = {NEARMEAN_TEXT, 0, 0, "10"};
  nearmean_predict_values(model, row, 1, 5, &label, nullptr, &error);
  CHECK(says(error, NEARMEAN_BAD_ROW, "column 'plan'"));
  row[4].text = nullptr;
  CHECK(nearmean_predict_values(model, row, 1, 5, &label, nullptr, &error) ==
        NEARMEAN_BAD_ARGUMENT);
  CHECK(allocations == before);
  nearmean_free(model);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    if (entry.path().extension() != ".nearmean") continue;
    nearmean_model* model = nullptr;
    CHECK(nearmean_load_file(entry.path().string().c_str(), &model, nullptr) == NEARMEAN_OK);
    if (entry.path().stem().string().find("mixed") == std::string::npos) {
      check_numeric_model(model);
      check_borders(model);
    }
    nearmean_free(model);
  }
  check_errors(argv[1]);
  check_mixed_model(argv[1]);
  return report();
}
