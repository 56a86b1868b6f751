// The core against plain loops. It runs where Python cannot: under emulators, and at any width.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "batch/directions.hpp"
#include "check.hpp"
#include "fit/merges.hpp"
#include "nearmean/batch.hpp"
#include "nearmean/fit.hpp"
#include "nearmean/kernel_fit.hpp"
#include "nearmean/model_file.hpp"
#include "nearmean/validity.hpp"
#include "runtime/cpu_limit.hpp"
#include "runtime/random.hpp"
#include "runtime/stalls.hpp"
#include "score/model_state.hpp"
#include "simd/dispatch.hpp"

namespace nearmean {
namespace {

// Rows of numbers, then codes with the given cardinalities.
template <typename T>
struct Problem {
  Problem(int rows, int dims, std::vector<int> cardinalities, Metric metric)
      : n(rows),
        d(dims),
        space(Space::numeric(dims, metric)),
        numbers(size_t(n) * d),
        codes(n * cardinalities.size()),
        identity(70000) {
    Random random(uint64_t(n) * 31 + d);
    space.single = sizeof(T) == 4;
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = T(100 + random.uniform() + double(i / d % 5 == i % d % 5));
    std::iota(identity.begin(), identity.end(), 0);
    table = d > 0 ? Table::row_major(numbers.data(), n, d) : Table{n, {}, {}};
    for (size_t j = 0; j < cardinalities.size(); ++j) {
      Feature& feature = space.features.emplace_back();
      feature.categorical = true;
      for (int code = 0; code < cardinalities[j]; ++code)
        feature.vocabulary.push_back({CategoryKind::integer, double(code), 0, {}});
      for (int row = 0; row < n; ++row)
        codes[j * n + row] =
            cardinalities[j] - 1 - int(random.below(std::min(cardinalities[j], 4)));
      table.codes.push_back({{&codes[j * n], Dtype::i32, 4, 0, 1}, 0, identity.data(), 70000});
    }
  }

  [[nodiscard]] double cost(int row, const CenterTable& centers, int center) const {
    double total = 0;
    for (int j = 0; j < d; ++j) {
      const double difference =
          numbers[size_t(row) * d + j] - centers.numbers[size_t(center) * d + j];
      total += space.metric == Metric::manhattan ? std::abs(difference) : difference * difference;
    }
    const size_t fields = table.codes.size();
    for (size_t j = 0; j < fields; ++j)
      total += codes[j * n + row] != centers.codes[center * fields + j];
    return total;
  }

  int n;
  int d;
  Space space;
  std::vector<T> numbers;
  std::vector<int32_t> codes;
  std::vector<int32_t> identity;
  Table table;
};

bool near(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::abs(b);
}

template <typename T>
Model check_fit(const Problem<T>& problem, int k) {
  const int n = problem.n;
  const int d = problem.d;
  const Metric metric = problem.space.metric;
  FitOptions options;
  options.clusters = k;
  options.max_iterations = 4;
  options.refine = k < 50 ? Refine::automatic : Refine::none;
  std::vector<int32_t> labels(n);
  std::vector<int32_t> predicted(n);
  std::vector<T> distances(size_t(n) * k);
  const FitResult result = fit(problem.space, problem.table, options, labels.data(), {3, {}});
  Model model = from_bytes(to_bytes(result.model));
  predict(model, problem.table, predicted.data());
  transform(model, problem.table, {distances.data(), sizeof(T) == 4});

  int wrong_labels = 0;
  int wrong_distances = 0;
  double inertia = 0;
  for (int row = 0; row < n; ++row) {
    std::vector<double> costs;
    for (int center = 0; center < k; ++center) {
      costs.push_back(problem.cost(row, model.centers(), center));
      const double expected = metric == Metric::euclidean ? std::sqrt(costs.back()) : costs.back();
      wrong_distances +=
          !near(distances[size_t(row) * k + center], expected, sizeof(T) == 4 ? 1e-4 : 1e-10);
    }
    const auto least = std::min_element(costs.begin(), costs.end());
    wrong_labels +=
        d == 0 ? labels[row] != least - costs.begin() : !near(costs[labels[row]], *least, 1e-14);
    inertia += *least;
  }
  CHECK(wrong_labels == 0);
  CHECK(wrong_distances == 0);
  CHECK(labels == predicted);
  CHECK(near(result.inertia, inertia, 1e-10));
  CHECK(result.occupied == k);
  return model;
}

template <typename T>
void check_fit(int n, int d, int k, Metric metric, std::vector<int> cardinalities = {}) {
  check_fit(Problem<T>(n, d, std::move(cardinalities), metric), k);
}

int sketch_size(const Model& model, const Table& table, SketchUse use) {
  const Execution execution;
  Crew crew(execution, 0);
  const Scorer& scorer = model.state().compact;
  simd::ScreenView screen = scorer.dense_view();
  screen.bytes = {};  // as in a fit
  return find_directions(crew, Source(scorer.layout, table), screen, use).count;
}

void check_sketches() {
  constexpr int kDims = 201;
  constexpr int kRank = 6;
  Problem<float> problem(4900, kDims, {}, Metric::euclidean);
  Random random(1);
  for (size_t i = 0; i < problem.numbers.size(); ++i) {
    const double part = random.uniform_at(int64_t(i / kDims * kRank + i % kDims % kRank));
    problem.numbers[i] = float(part + 0.1 * Random(i).uniform());
  }
  const Model model = check_fit(problem, 131);
  check_fit(Problem<double>(700, 99, {}, Metric::euclidean), 33);  // bounds in steps, unsketched
  check_fit(problem, 66);                                          // the shortest sketches
  // Without AVX-512, narrower rows and fewer centres have such bounds too.
  check_fit(Problem<float>(900, 25, {}, Metric::euclidean), 245);
  check_fit(Problem<float>(300, 771, {}, Metric::euclidean), 17);
  for (const SketchUse use : {SketchUse::once, SketchUse::kept})
    CHECK((sketch_size(model, problem.table, use) > 0) == simd::kernels().fast_integers);
  for (float& number : problem.numbers) number = float(random.uniform());
  const CenterTable noise{131, {problem.numbers.data(), problem.numbers.data() + 131 * kDims}, {}};
  CHECK(sketch_size(Model(problem.space, noise), problem.table, SketchUse::once) == 0);
}

// Against Ward's formula on every pair, with weights that are uneven, equal or 0.
void check_merges(int count, int dims) {
  const Space space = Space::numeric(dims, Metric::euclidean);
  const Layout layout(space);
  Random random(3);
  Centers centers(layout.geometry, count);
  for (double& value : centers.values) value = random.uniform();
  std::vector<double> weights(count);
  for (double& weight : weights) weight = double(random.below(1 + random.below(200)));
  const Execution execution;
  Crew crew(execution, 1e9);
  const Merges merges = find_merges(crew, layout, centers, weights);
  int wrong = 0;
  for (int a = 0; a < count; ++a) {
    std::vector<double> losses(count, HUGE_VAL);
    for (int b = 0; b < count; ++b) {
      if (b == a || weights[b] == 0) continue;
      double cost = 0;
      for (int j = 0; j < dims; ++j)
        cost += std::pow(centers.values_of(a)[j] - centers.values_of(b)[j], 2);
      losses[b] = cost * weights[a] * weights[b] / (weights[a] + weights[b]);
    }
    const double least = *std::min_element(losses.begin(), losses.end());
    wrong += !near(merges.losses[a], least, 1e-9) || merges.partners[a] == a ||
             (weights[a] > 0 && !near(losses[merges.partners[a]], least, 1e-9));
  }
  CHECK(wrong == 0);
}

// Column sums have one order at every width, which this repeats.
void check_column_sums() {
  constexpr int kCount = 5 * simd::kColumnChains;
  Random random(2);
  double values[kCount];
  double weights[kCount];
  double chains[simd::kColumnChains] = {};
  for (int i = 0; i < kCount; ++i) {
    values[i] = i == 3 ? std::nan("") : i == 9 ? HUGE_VAL : i + random.uniform();
    weights[i] = i == 9 ? 0 : 2;
    if (i != 3 && i != 9) chains[i % simd::kColumnChains] += 2 * ((values[i] - 7) * 0.5);
  }
  const simd::ColumnSums sums = simd::kernels().column_sums(values, weights, kCount, 7, 0.5);
  CHECK(sums.weight == 2 * (kCount - 2) && sums.missing == 2);
  CHECK(sums.least == values[0] && sums.greatest == values[kCount - 1]);
  CHECK(sums.first == std::accumulate(chains, chains + simd::kColumnChains, 0.0));
}

void check_sparse_rows() {
  Problem<double> problem(200, 43, {}, Metric::euclidean);
  std::vector<double> values;
  std::vector<int32_t> columns;
  std::vector<int32_t> starts{0};
  for (size_t i = 0; i < problem.numbers.size(); ++i) {
    problem.numbers[i] = std::max(0.0, problem.numbers[i] - 100.8);
    if (problem.numbers[i] > 0)
      values.push_back(problem.numbers[i]), columns.push_back(int(i % 43));
    if (i % 43 == 42) starts.push_back(int(values.size()));
  }
  const Table sparse{200,
                     {},
                     {},
                     SparseRows{values.data(), Dtype::f64, columns.data(), false, starts.data(),
                                false, int64_t(values.size()), 43}};
  for (const int k : {3, 21, 117}) {
    FitOptions options;
    options.clusters = k;
    std::vector<int32_t> labels(200);
    std::vector<int32_t> dense(200);
    predict(fit(problem.space, sparse, options, labels.data()).model, problem.table, dense.data());
    CHECK(labels == dense);
  }
}

void check_kernel_and_silhouette() {
  const std::vector<double> rows{0, 0, 0, 2, 4, 6, 8};
  const Table table = Table::row_major(rows.data(), 7, 1);
  FitOptions options;
  options.clusters = 2;
  options.starts.assign(10, Init::kmeans_plusplus);
  std::vector<int32_t> labels(7);
  const double expected = 3 - 1.5 * std::exp(-4.0) - std::exp(-16.0) - 0.5 * std::exp(-36.0);
  CHECK(near(kernel_fit(Space::numeric(1), table, {}, options, {}, labels.data()).inertia, expected,
             1e-13));
  std::vector<double> values(7);
  silhouettes(Space::numeric(1), table, {{labels.data(), 2}}, {}, values.data());
  CHECK(near(values[3], -0.5, 1e-12));
  CHECK(near(values[6], 0.5, 1e-12));
  pairwise_distances(Space::numeric(1), table, Table::row_major(rows.data(), 1, 1),
                     {values.data(), false}, {true, 3});
  CHECK(near(values[6], std::exp(-192.0), 1e-13));
}

int quota_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const auto root = std::filesystem::temp_directory_path() /
                    ("nearmean-" + std::to_string(std::random_device()()));
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  const int quota = cpu_quota(root.string());
  std::filesystem::remove_all(root);
  return quota;
}

void check_container_quotas() {
  const std::string self = "proc/self/cgroup";
  const std::string mount = "sys/fs/cgroup/";
  CHECK(quota_with({}) == 0);
  CHECK(quota_with({{self, "0::/\n"}, {mount + "cpu.max", "max 100000\n"}}) == 0);
  CHECK(quota_with({{self, "0::/\n"}, {mount + "cpu.max", "100000 100000\n"}}) == 1);
  CHECK(quota_with({{self, "0::/a/b\n"},
                    {mount + "a/cpu.max", "250000 100000\n"},
                    {mount + "a/b/cpu.max", "800000 100000\n"}}) == 3);
  for (const auto& [quota, cpus] : {std::pair("50000\n", 1), std::pair("-1\n", 0)}) {
    CHECK(quota_with({{self, "5:cpuset:/x\n4:cpu,cpuacct:/docker/1\n"},
                      {mount + "cpu/cpu.cfs_quota_us", quota},
                      {mount + "cpu/cpu.cfs_period_us", "100000\n"}}) == cpus);
  }
}

template <typename T>
void check_shapes() {
  for (const int d : {1, 3, 8, 17, 33}) {
    for (const int k : {1, 7, 33})
      check_fit<T>(130 + d, d, k, d % 2 == 0 ? Metric::manhattan : Metric::euclidean);
  }
  check_fit<T>(1100, 2, 20, Metric::euclidean);
  check_fit<T>(900, 3, 290, Metric::euclidean);
  check_fit<T>(300, 90, 5, Metric::euclidean);
  for (const int k : {3, 9}) check_fit<T>(201, 421, k, Metric::euclidean);
  check_fit<T>(700, 67, 130, Metric::euclidean);
  check_fit<T>(700, 15, 370, Metric::euclidean);
  check_fit<T>(500, 70, 115, Metric::manhattan);
  check_fit<T>(300, 26, 30, Metric::euclidean, {3, 300, 2, 66000});
}

void check_team(int threads, int count) {
  Execution execution;
  execution.threads = threads;
  Team team(execution, 1e9);
  for (int failing = 0; failing <= count; ++failing) {
    std::vector<std::atomic<int>> calls(count);
    int64_t thrown = count;
    try {
      team.run(count, 1e9, [&](int64_t index, int) {
        ++calls[index];
        if (index >= failing && (index - failing) % 7 == 0) throw index;
      });
    } catch (const int64_t index) {
      thrown = index;
    }
    CHECK(thrown == failing);
    CHECK(std::count(calls.begin(), calls.begin() + failing, 1) == failing);
  }
}

void check_stalls() {
  constexpr double kMs = 1e6;
  Stalls stalls;
  stalls.record(4 * kMs, 0);
  CHECK(!stalls.outweigh(kMs, 1));
  stalls.record(4 * kMs, 10 * kMs);
  CHECK(stalls.outweigh(kMs, 11 * kMs));
  CHECK(!stalls.outweigh(100 * kMs, 11 * kMs));
  for (int i = 0; i < 100; ++i) stalls.record(9000 * kMs, 20 * kMs);
  CHECK(!stalls.outweigh(kMs, 400 * kMs));
  for (int i = 0; i < 8; ++i) stalls.record(0, 500 * kMs);
  stalls.record(4 * kMs, 600 * kMs);
  CHECK(!stalls.outweigh(kMs, 601 * kMs));
}

}  // namespace
}  // namespace nearmean

int main() {
  using namespace nearmean;
  std::printf("%s, %d lanes\n", simd::kernels().name, simd::kernels().lanes);
  check_shapes<float>();
  check_shapes<double>();
  check_fit<double>(200, 0, 9, Metric::hamming, std::vector<int>(1100, 2));
  check_fit<double>(400, 0, 9, Metric::hamming, {5, 5, 3, 9, 400, 66000});
  check_fit<double>(600, 0, 200, Metric::hamming, std::vector<int>(140, 4));
  check_fit<float>(3000, 3, 701, Metric::euclidean);  // centres in boxes
  check_fit<double>(3000, 2, 701, Metric::manhattan);
  check_sketches();
  check_merges(40, 7);
  check_merges(333, 2);
  check_merges(333, 50);
  check_column_sums();
  check_sparse_rows();
  check_kernel_and_silhouette();
  check_container_quotas();
  for (const int threads : {2, 3, 7}) {
    for (const int count : {2, 5, 130}) check_team(threads, count);
  }
  check_stalls();
  return report();
}
