#include "fit/elimination.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/buffer.hpp"

namespace nearmean {
namespace {

constexpr int kPollEvery = 16;  // points
// Once every point neighbours this share of the rest, dense arithmetic is quicker.
constexpr double kDenseShare = 0.25;

// Who neighbours whom, in bits. A point keeps its neighbours that were eliminated before it.
class Adjacency {
 public:
  explicit Adjacency(int points)
      : words_(ceil_div(points, 64)),
        bits_(static_cast<size_t>(words_ * points)),
        gone_(static_cast<size_t>(words_)),
        degrees_(static_cast<size_t>(points)) {
    for (int point = 0; point < points; ++point) set(of(point), point);
  }

  void join(int64_t a, int64_t b) {
    degrees_[a] += set(of(a), b);
    degrees_[b] += set(of(b), a);
  }

  // The first point of least degree, or -1 if that is `limit` or more.
  [[nodiscard]] int loneliest(double limit) const {
    int32_t least = INT32_MAX;
    for (const int32_t degree : degrees_) least = std::min(least, degree);
    const auto found = std::find(degrees_.begin(), degrees_.end(), least) - degrees_.begin();
    return least < limit ? static_cast<int>(found) : -1;
  }

  // Its neighbours become each other's.
  void eliminate(int point) {
    set(gone_.data(), point);
    degrees_[point] = INT32_MAX;
    live_.clear();
    for (int64_t w = 0; w < words_; ++w) {
      if (const uint64_t bits = of(point)[w] & ~gone_[w]) live_.emplace_back(w, bits);
    }
    for (const auto& [word, others] : live_) {
      for_each_in(word, others, [&](int other) {
        uint64_t* const own = of(other);
        int32_t degree = degrees_[other] - 1;
        for (const auto& [w, bits] : live_) {
          for (uint64_t fresh = bits & ~own[w]; fresh != 0; fresh &= fresh - 1) ++degree;
          own[w] |= bits;
        }
        degrees_[other] = degree;
      });
    }
  }

  [[nodiscard]] bool is_gone(int point) const { return degrees_[point] == INT32_MAX; }

  template <typename Visit>
  void for_each_gone_neighbour(int point, Visit visit) {
    for (int64_t w = 0; w < words_; ++w) for_each_in(w, of(point)[w] & gone_[w], visit);
  }

 private:
  uint64_t* of(int64_t point) { return bits_.data() + point * words_; }

  // Returns 1 if the bit was clear.
  static int set(uint64_t* words, int64_t bit) {
    const uint64_t before = words[bit / 64];
    return static_cast<int>((words[bit / 64] |= uint64_t{1} << bit % 64) != before);
  }

  template <typename Visit>
  static void for_each_in(int64_t word, uint64_t bits, Visit visit) {
    for (; bits != 0; bits &= bits - 1) visit(static_cast<int>(64 * word) + __builtin_ctzll(bits));
  }

  const int64_t words_;
  std::vector<uint64_t> bits_;
  std::vector<uint64_t> gone_;
  std::vector<int32_t> degrees_;
  std::vector<std::pair<int64_t, uint64_t>> live_;
};

// For each of `count` items, the lists that hold it.
Lists transposed(const Lists& lists, int count) {
  Lists turned{std::vector<int64_t>(static_cast<size_t>(count) + 1),
               std::vector<int32_t>(lists.items.size())};
  for (const int32_t item : lists.items) ++turned.starts[item + 1];
  std::partial_sum(turned.starts.begin(), turned.starts.end(), turned.starts.begin());
  std::vector<int64_t> next = turned.starts;
  for (size_t list = 0; list + 1 < lists.starts.size(); ++list) {
    for (int64_t i = lists.starts[list]; i < lists.starts[list + 1]; ++i)
      turned.items[next[lists.items[i]]++] = static_cast<int32_t>(list);
  }
  return turned;
}

}  // namespace

Elimination::Elimination(Team& team, int points, const int64_t* ends, int64_t edges) {
  Adjacency graph(points);
  for (int64_t edge = 0; edge < edges; ++edge) graph.join(ends[2 * edge], ends[2 * edge + 1]);
  std::vector<int32_t> places(static_cast<size_t>(points));
  const auto place = [&](int point) {
    if (order.size() % kPollEvery == 0) team.poll();
    places[point] = static_cast<int32_t>(order.size());
    order.push_back(point);
    graph.for_each_gone_neighbour(point, [&](int other) { rows.items.push_back(places[other]); });
    rows.starts.push_back(static_cast<int64_t>(rows.items.size()));
  };
  for (int point = 0; (point = graph.loneliest(kDenseShare * (points - eliminated - 1))) >= 0;
       ++eliminated) {
    place(point);
    graph.eliminate(point);
  }
  for (int point = 0; point < points; ++point) {
    if (!graph.is_gone(point)) place(point);
  }
  columns = transposed(rows, eliminated);

  Lists earlier_ends;
  for (int64_t edge = 0; edge < edges; ++edge) {
    const auto [earlier, later] = std::minmax(places[ends[2 * edge]], places[ends[2 * edge + 1]]);
    earlier_ends.items.push_back(earlier);
    earlier_ends.starts.push_back(edge + 1);
    later_ends.push_back(later);
  }
  edges_at = transposed(earlier_ends, points);
}

// Each column gathers the updates of the eliminated columns that reach it.
PartialFactor::PartialFactor(Team& team, const Elimination& elimination, const double* diagonal,
                             const double* entries, double* core)
    : shape_(elimination), values_(shape_.columns.items.size()) {
  const Lists& columns = shape_.columns;
  const int64_t core_size = points() - shape_.eliminated;
  std::vector<int64_t> reached = columns.starts;
  std::vector<double> column(shape_.order.size());
  for (int64_t j = 0; j < points(); ++j) {
    if (j % kPollEvery == 0) team.poll();
    column[j] = diagonal[j];
    for (int64_t i = shape_.edges_at.starts[j]; i < shape_.edges_at.starts[j + 1]; ++i)
      column[shape_.later_ends[shape_.edges_at.items[i]]] += entries[shape_.edges_at.items[i]];
    for (int64_t i = shape_.rows.starts[j]; i < shape_.rows.starts[j + 1]; ++i) {
      const int32_t earlier = shape_.rows.items[i];
      const double factor = values_[reached[earlier]] * pivots_[earlier];
      for (int64_t at = reached[earlier]++; at < columns.starts[earlier + 1]; ++at)
        column[columns.items[at]] -= values_[at] * factor;
    }
    if (j >= shape_.eliminated) {
      std::copy(column.begin() + shape_.eliminated, column.end(),
                core + (j - shape_.eliminated) * core_size);
      std::fill(column.begin() + j, column.end(), 0.0);
      continue;
    }
    pivots_.push_back(column[j]);
    for (int64_t at = columns.starts[j]; at < columns.starts[j + 1]; ++at)
      values_[at] = std::exchange(column[columns.items[at]], 0) / column[j];
  }
}

void PartialFactor::forward(Team& team, double* block, int64_t width) const {
  const Lists& columns = shape_.columns;
  for (int64_t j = 0; j < shape_.eliminated; ++j) {
    if (j % kPollEvery == 0) team.poll();
    double* __restrict const own = block + j * width;
    for (int64_t at = columns.starts[j]; at < columns.starts[j + 1]; ++at) {
      double* __restrict const later = block + columns.items[at] * width;
      const double value = values_[at];
      for (int64_t i = 0; i < width; ++i) later[i] -= value * own[i];
    }
    for (int64_t i = 0; i < width; ++i) own[i] /= pivots_[j];
  }
}

void PartialFactor::backward(Team& team, double* block, int64_t width) const {
  const Lists& columns = shape_.columns;
  for (int64_t j = shape_.eliminated - 1; j >= 0; --j) {
    if (j % kPollEvery == 0) team.poll();
    double* __restrict const own = block + j * width;
    for (int64_t at = columns.starts[j]; at < columns.starts[j + 1]; ++at) {
      const double* __restrict const later = block + columns.items[at] * width;
      const double value = values_[at];
      for (int64_t i = 0; i < width; ++i) own[i] -= value * later[i];
    }
  }
}

}  // namespace nearmean
