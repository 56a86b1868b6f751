#include "batch/directions.hpp"

#include <cmath>
#include <numeric>

namespace nearmean {
namespace {

constexpr int kProbes = 24;
constexpr int kRowsPerDirection = 150;  // so that a search in vain costs little
constexpr int kMostLearnedFrom = 2048;  // centres

// A matrix that owns its values, row by row.
struct Floats {
  Floats(int rows, int columns) : rows(rows), columns(columns), values(int64_t{rows} * columns) {}

  [[nodiscard]] float* row(int64_t i) const { return values.data() + i * columns; }
  [[nodiscard]] simd::Matrix view() const { return {values.data(), rows, columns, columns, 1}; }

  int rows;
  int columns;
  Buffer<float> values;
};

simd::Matrix transposed(const simd::Matrix& a) {
  return {a.values, a.columns, a.rows, a.column_step, a.row_step};
}
simd::Matrix columns_of(const simd::Matrix& a, int first, int count) {
  return {a.values + first * a.column_step, a.rows, count, a.row_step, a.column_step};
}

float dot(const float* a, const float* b, int count) {
  constexpr int kChains = 16;
  float sums[kChains] = {};
  int j = 0;
  for (; j + kChains <= count; j += kChains) {
    for (int chain = 0; chain < kChains; ++chain) sums[chain] += a[j + chain] * b[j + chain];
  }
  for (; j < count; ++j) sums[0] += a[j] * b[j];
  return std::accumulate(sums, sums + kChains, 0.0F);
}

// Gram and Schmidt's method. A row that the earlier ones nearly span becomes zero.
void orthonormalize(const Floats& vectors) {
  for (int i = 0; i < vectors.rows; ++i) {
    float* const row = vectors.row(i);
    const float before = dot(row, row, vectors.columns);
    for (int earlier = 0; earlier < i; ++earlier) {
      const float* other = vectors.row(earlier);
      const float part = dot(row, other, vectors.columns);
      for (int j = 0; j < vectors.columns; ++j) row[j] -= part * other[j];
    }
    const float after = dot(row, row, vectors.columns);
    const float gain = after > 1e-7F * before + 1e-30F ? 1 / std::sqrt(after) : 0;
    for (int j = 0; j < vectors.columns; ++j) row[j] *= gain;
  }
}

class Finder {
 public:
  Finder(Crew& crew, const Source& source, const simd::ScreenView& screen)
      : crew_(crew),
        source_(source),
        screen_(screen),
        dims_(screen.geometry.dims),
        scale_(1 /
               std::sqrt(1.0 + *std::max_element(screen.bias, screen.bias + screen.centers.count))),
        centers_(framed(screen.centers)) {}

  // Subspace iteration, which leaves the directions roughly in order of variance.
  Floats principal(int count) {
    simd::Matrix some = centers_.view();
    const auto stride = static_cast<int>(ceil_div(some.rows, kMostLearnedFrom));
    some.rows /= stride;
    some.row_step *= stride;
    simd::Matrix start = some;
    start.row_step *= some.rows / count;
    start.rows = count;
    const auto improved = [&](const simd::Matrix& directions) {
      Floats next = product(transposed(product(some, transposed(directions)).view()), some);
      orthonormalize(next);
      return next;
    };
    return improved(improved(start).view());
  }

  // Tries each count on a few rows. Work is in products of two features.
  int best_count(const Floats& directions, SketchUse use) {
    std::vector<int64_t> rows(kProbes);
    for (int i = 0; i < kProbes; ++i)
      rows[i] = (2 * i + 1) * source_.rows() / (int64_t{2} * kProbes);
    const Floats probes = framed(source_.read_centers(rows).view());
    const Floats probe_parts = product(probes.view(), transposed(directions.view()));
    const Floats center_parts = product(centers_.view(), transposed(directions.view()));
    const Floats products = product(centers_.view(), transposed(probes.view()));
    const int k = centers_.rows;

    // Costs leave out the probe's norm. Rests are the squares beyond the directions so far.
    Floats costs(k, kProbes);
    std::vector<float> center_rests(static_cast<size_t>(k));
    float probe_rests[kProbes];
    float least[kProbes];
    std::fill_n(least, kProbes, HUGE_VALF);
    for (int i = 0; i < kProbes; ++i) probe_rests[i] = dot(probes.row(i), probes.row(i), dims_);
    for (int c = 0; c < k; ++c) {
      center_rests[c] = dot(centers_.row(c), centers_.row(c), dims_);
      for (int i = 0; i < kProbes; ++i) {
        costs.row(c)[i] = center_rests[c];
        least[i] = std::min(least[i], center_rests[c] - 2 * products.row(c)[i]);
      }
    }
    const auto length_beyond = [](float& rest, const float* parts) {
      rest = std::max(0.0F, rest - dot(parts, parts, kStep));
      return std::sqrt(rest);
    };
    // Bounds leave about a sixth of the centres, or a quarter if they come from sketches.
    const bool kept = use == SketchUse::kept;
    double least_work = 0.75 * k * dims_ / (kept ? 6 : 1);
    int best = 0;
    for (int first = 0; first < directions.rows; first += kStep) {
      const Floats gained = product(columns_of(center_parts.view(), first, kStep),
                                    transposed(columns_of(probe_parts.view(), first, kStep)));
      float lengths[kProbes];
      for (int i = 0; i < kProbes; ++i)
        lengths[i] = length_beyond(probe_rests[i], probe_parts.row(i) + first);
      int left = 0;
      for (int c = 0; c < k; ++c) {
        const float length = length_beyond(center_rests[c], center_parts.row(c) + first);
        float* const cost = costs.row(c);
        for (int i = 0; i < kProbes; ++i) {
          cost[i] -= 2 * gained.row(c)[i];
          left += static_cast<int>(!(cost[i] - 2 * length * lengths[i] > least[i]));
        }
      }
      const double count = first + kStep;
      const double sketching = kept ? k * count / 4 : k * (count + 16) + count * dims_;
      const double work = sketching + left * (3.0 * dims_ + 400) / kProbes;
      if (work < least_work) best = first + kStep;
      least_work = std::min(least_work, work);
    }
    return best;
  }

 private:
  static constexpr int kStep = simd::kSketchStep;

  // In the frame, scaled so that no centre is longer than 1.
  [[nodiscard]] Floats framed(const simd::CenterView& points) const {
    Floats found(points.count, dims_);
    for (int64_t i = 0; i < points.count; ++i) {
      for (int j = 0; j < dims_; ++j) {
        const double offset = points.values[i * dims_ + j] - screen_.frame.shift[j];
        found.row(i)[j] = static_cast<float>(offset * screen_.frame.gain[j] * scale_);
      }
    }
    return found;
  }

  Floats product(const simd::Matrix& a, const simd::Matrix& b) {
    constexpr int kColumns = simd::kMaxPanel;
    Floats out(a.rows, b.columns);
    crew_.team.run(ceil_div(b.columns, kColumns), a.rows / 30.0 * a.columns * b.columns,
                   [&](int64_t task, int worker) {
                     const int first = static_cast<int>(task) * kColumns;
                     source_.layout().kernels.multiply(
                         a, columns_of(b, first, std::min(kColumns, b.columns - first)),
                         out.row(0) + first, out.columns,
                         crew_.workspaces[worker].scratch.reserve(int64_t{b.rows} * kColumns));
                   });
    return out;
  }

  Crew& crew_;
  const Source& source_;
  const simd::ScreenView& screen_;
  const int dims_;
  const double scale_;
  const Floats centers_;
};

}  // namespace

Directions find_directions(Crew& crew, const Source& source, const simd::ScreenView& screen,
                           SketchUse use) {
  const int64_t affordable =
      std::min<int64_t>(source.rows() / kRowsPerDirection, simd::kMostSketchDims);
  const int most =
      std::min({screen.geometry.dims / 3, screen.centers.count / 4, static_cast<int>(affordable)}) /
      simd::kSketchStep * simd::kSketchStep;
  if (most < 2 * simd::kSketchStep || source.sparse() || screen.geometry.words > 0 ||
      screen.frame.form != simd::Form::integer || !screen.usable) {
    return {};
  }
  Finder finder(crew, source, screen);
  const Floats directions = finder.principal(most);
  const int count = finder.best_count(directions, use);
  return {count, {directions.row(0), directions.row(count)}};
}

}  // namespace nearmean
