#include <cstring>
#include <numeric>

#include "fit/modes.hpp"
#include "validity/silhouette.hpp"

namespace nearmean {
namespace {

struct Entry {
  double value;
  int64_t row;
};

// Spreads the entries over buckets by value first, which leaves little for comparisons to do.
void sort_entries(const double* values, int64_t count, Entry* out) {
  const auto [least, greatest] = std::minmax_element(values, values + count);
  const double origin = *least;
  const double scale = static_cast<double>(count - 1) / (*greatest - origin);
  const auto bucket = [&](double value) {
    return scale < HUGE_VAL && scale > 0
               ? std::min(count - 1, static_cast<int64_t>((value - origin) * scale))
               : 0;
  };
  std::vector<int64_t> ends(static_cast<size_t>(count + 1));
  for (int64_t row = 0; row < count; ++row) ++ends[bucket(values[row]) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (int64_t row = 0; row < count; ++row) out[ends[bucket(values[row])]++] = {values[row], row};
  const auto lower = [](const Entry& a, const Entry& b) { return a.value < b.value; };
  for (int64_t start = 0, i = 0; i < count; start = ends[i++]) {
    if (ends[i] - start > 1 && !std::is_sorted(out + start, out + ends[i], lower))
      std::sort(out + start, out + ends[i], lower);
  }
}

// Every column, sorted.
Buffer<Entry> sort_columns(Crew& crew, const Dataset& data) {
  const int64_t n = data.rows();
  const int dims = data.layout().geometry.dims;
  Buffer<Entry> sorted(n * dims);
  std::vector<int64_t> rows(static_cast<size_t>(dims == 0 ? 0 : n));
  std::iota(rows.begin(), rows.end(), 0);
  crew.team.run(dims, 30.0 * static_cast<double>(n) * dims, [&](int64_t dim, int worker) {
    double* const values = crew.workspaces[worker].staging.values.reserve(n);
    for (int64_t first = 0; first < n; first += kMostBlockRows) {
      data.source.read_columns(rows.data() + first,
                               static_cast<int>(std::min<int64_t>(kMostBlockRows, n - first)),
                               static_cast<int>(dim), static_cast<int>(dim) + 1, values + first, n);
    }
    if (!std::all_of(values, values + n, [](double value) { return std::isfinite(value); }))
      data.source.reject();
    sort_entries(values, n, sorted.data() + dim * n);
  });
  return sorted;
}

// Walks a sorted column each way. The summed distance to the members already passed grows by
// their weight times each gap, so nothing is ever subtracted but neighbouring values.
void add_column(const Entry* column, int64_t n, double factor, const double* member_weights,
                double* sums) {
  double weights[2] = {};
  double distances[2] = {};
  for (int64_t i = 1; i < n; ++i) {
    weights[0] += member_weights[column[i - 1].row];
    distances[0] += weights[0] * ((column[i].value - column[i - 1].value) * factor);
    sums[column[i].row] += distances[0];
    weights[1] += member_weights[column[n - i].row];
    distances[1] += weights[1] * ((column[n - i].value - column[n - i - 1].value) * factor);
    sums[column[n - i - 1].row] += distances[1];
  }
}

}  // namespace

void additive_silhouettes(Crew& crew, const Dataset& data,
                          const std::vector<Neighbourhood>& labelings, double* out) {
  const Layout& layout = data.layout();
  const int64_t n = data.rows();
  const Buffer<Entry> columns = sort_columns(crew, data);
  const std::vector<Tally> tallies = tallies_of(layout);
  for (const Neighbourhood& neighbourhood : labelings) {
    PerWorker<std::vector<Neighbourhood::Means>> means(crew.team);
    const int clusters = neighbourhood.labeling.clusters;
    const double work =
        static_cast<double>(n) * clusters * static_cast<double>(layout.space.features.size());
    crew.team.run(clusters, work, [&](int64_t cluster, int worker) {
      double* const sums = crew.workspaces[worker].staging.values.reserve(2 * n);
      double* const member_weights = sums + n;
      std::vector<int64_t> members;
      for (int64_t row = 0; row < n; ++row) {
        sums[row] = 0;
        member_weights[row] = neighbourhood.labeling.labels[row] == cluster ? data.weight(row) : 0;
        if (!tallies.empty() && member_weights[row] > 0) members.push_back(row);
      }
      for (int dim = 0; dim < layout.geometry.dims; ++dim) {
        crew.team.check_in(worker);
        add_column(columns.data() + dim * n, n, layout.factor(dim), member_weights, sums);
      }
      for (const Tally& tally : tallies) {
        crew.team.check_in(worker);
        std::vector<double> counts(static_cast<size_t>(tally.size()));
        if (!members.empty())
          tally.add(data, members.data(), static_cast<int64_t>(members.size()), counts.data());
        tally.weigh(counts.data(), Tally::Count::mismatches);
        for (int64_t row = 0; row < n; ++row)
          sums[row] += tally.look_up(data.source.stored_words() + row * layout.geometry.words,
                                     counts.data());
      }
      means[worker].resize(static_cast<size_t>(n));
      for (int64_t row = 0; row < n; ++row)
        neighbourhood.offer(means[worker][row], row, static_cast<int>(cluster), sums[row]);
    });
    for (int64_t row = 0; row < n; ++row) {
      Neighbourhood::Means merged;
      for (int worker = 0; worker < crew.team.size(); ++worker) {
        if (means[worker].empty()) continue;
        merged = {merged.own + means[worker][row].own,
                  std::min(merged.other, means[worker][row].other)};
      }
      *out++ = neighbourhood.silhouette(row, merged);
    }
  }
}

}  // namespace nearmean
