#include "batch/directions.hpp"

#include <array>
#include <cmath>

#include "batch/matrix.hpp"

namespace nearmean {
namespace {

constexpr int kStep = simd::kSketchStep;
constexpr int kProbes = 24;             // rows that directions are tried on
constexpr int kRowsPerDirection = 150;  // so that the search costs a tenth of a pass
constexpr int64_t kRowsPerSampled = 48;
constexpr int64_t kMostRows = 2048;
constexpr int kGlanceCenters = 64;
constexpr int kMostCenters = 2048;

// The time to label a row, in products of two features. The constants were measured.
struct WorkModel {
  double clusters;
  double dims;
  SketchUse use;
  bool in_bytes = false;  // the sweep that sketches would replace

  // Bounds leave about a sixth of the centres, or nearly a quarter if they come from sketches.
  [[nodiscard]] double to_beat() const {
    if (use == SketchUse::kept) return 0.9 * clusters / 6 * (dims + 68);
    return (in_bytes ? 0.5 : 0.75) * clusters * dims;
  }
  // A share of the centres is left, and screened in full.
  [[nodiscard]] double sketched(int count, double left) const {
    return left * clusters * (4 * dims + 600) + (use == SketchUse::kept
                                                     ? clusters / 4.4 * (count + 68)
                                                     : clusters * (count + 16) + count * dims);
  }
  // A fit keeps the sketches of its seeds, and all its later passes pay for their length.
  [[nodiscard]] double later(int count) const {
    return use == SketchUse::seeds ? 1.25 * clusters * count : 0;
  }
};

// Short centres lie near many rows, so the directions must suit them as well as the long ones.
// Rows, if there are any, weigh twice as much in all.
Matrix made_unit(const Matrix& centers, const Matrix& rows) {
  Matrix unit(centers.rows + rows.rows, centers.columns);
  for (int i = 0; i < unit.rows; ++i) {
    const bool center = i < centers.rows;
    const float* const point = center ? centers.row(i) : rows.row(i - centers.rows);
    const float weight =
        center ? 1 : 2 * static_cast<float>(centers.rows) / static_cast<float>(rows.rows);
    const float gain = std::sqrt(weight / (dot(point, point, unit.columns) + 1e-30F));
    std::transform(point, point + unit.columns, unit.row(i), [=](float x) { return x * gain; });
  }
  return unit;
}

class Finder {
 public:
  Finder(Crew& crew, const Source& source, const simd::ScreenView& screen)
      : crew_(crew),
        kernels_(source.layout().kernels),
        screen_(screen),
        dims_(screen.geometry.dims),
        scale_(1 /
               std::sqrt(1.0 + *std::max_element(screen.bias, screen.bias + screen.centers.count))),
        probes_(0, 0) {
    const Centers probes = source.read_spaced(kProbes);
    const simd::Rows lines = probes.as_rows();
    probes_ = framed(probes.view(), kProbes);
    for (int i = 0; i < kProbes; ++i) {
      const int64_t label = std::max(0, kernels_.label_one(screen, lines, i));
      double cost = 0;
      kernels_.row_costs(screen.geometry, lines, i,
                         {screen.centers.values + label * dims_, nullptr, 1}, &cost);
      least_costs_[i] = static_cast<float>(cost * screen.frame.cost_unit * scale_ * scale_);
    }
  }

  // A quick look: whether `count` directions might set typical rows further apart than rows are
  // from their centres. What they capture grows about as the root of their number.
  bool promising(int count) {
    const Matrix directions = principal(framed(screen_.centers, kGlanceCenters), kStep);
    const Matrix parts = times(probes_.view(), directions.transposed());
    int far = 0;
    for (int i = 0; i < kProbes; ++i) {
      const float* a = parts.row(i);
      const float* b = parts.row((i + kProbes / 2) % kProbes);
      const float apart = dot(a, a, kStep) + dot(b, b, kStep) - 2 * dot(a, b, kStep);
      far += static_cast<int>(apart * std::sqrt(1.0 * count / kStep) > 1.3 * least_costs_[i]);
    }
    return 2 * far >= kProbes;
  }

  Directions best(int most, const WorkModel& work, const Centers& rows) {
    const Matrix centers = framed(screen_.centers, kMostCenters);
    const Matrix directions = principal(made_unit(centers, framed(rows.view(), rows.count)), most);
    const std::vector<double> left = shares_left(centers, directions);
    double least = HUGE_VAL;
    int best = 0;
    for (int count = kStep; count <= most; count += kStep) {
      const double needed = work.sketched(count, left[count / kStep - 1]);
      const double in_all = needed + work.later(count);
      if (needed >= work.to_beat() || in_all >= least) continue;
      best = count;
      least = in_all;
    }
    return {best, {directions.row(0), directions.row(best)}};
  }

  bool pays(const Directions& found, const WorkModel& work) {
    const Matrix directions(found.count, dims_);
    std::copy(found.values.begin(), found.values.end(), directions.row(0));
    const double share = shares_left(framed(screen_.centers, kMostCenters), directions).back();
    return work.sketched(found.count, share) < work.to_beat();
  }

 private:
  // Up to `most` evenly spaced points in the frame, scaled so that no centre is longer than 1.
  [[nodiscard]] Matrix framed(const simd::CenterView& points, int most) const {
    Matrix found(std::min(points.count, most), dims_);
    for (int64_t i = 0; i < found.rows; ++i) {
      const double* point = points.values + i * points.count / found.rows * dims_;
      float* const out = found.row(i);
      for (int j = 0; j < dims_; ++j)
        out[j] = static_cast<float>((point[j] - screen_.frame.shift[j]) * screen_.frame.gain[j] *
                                    scale_);
    }
    return found;
  }

  Matrix times(const simd::MatrixView& a, const simd::MatrixView& b) {
    return product(crew_, kernels_, a, b);
  }

  // Two rounds of subspace iteration, which leave the directions roughly in order of variance.
  Matrix principal(const Matrix& points, int count) {
    const auto improved = [&](const simd::MatrixView& columns) {
      Matrix next = times(times(points.view(), columns).transposed(), points.view());
      orthonormalize(crew_.team, next);
      return next;
    };
    simd::MatrixView start = points.transposed();
    start.column_step *= points.rows / count;
    start.columns = count;
    return improved(improved(start).transposed());
  }

  // For each kStep more directions: the share of centres that a probe does not rule out.
  std::vector<double> shares_left(const Matrix& centers, const Matrix& directions) {
    const Matrix probe_parts = times(probes_.view(), directions.transposed());
    const Matrix center_parts = times(centers.view(), directions.transposed());
    std::vector<double> left(static_cast<size_t>(directions.rows / kStep));
    std::vector<std::array<float, kProbes>> probe_rests(left.size());
    const auto rest_after = [](float& squares, const float* parts) {
      squares -= dot(parts, parts, kStep);
      return std::sqrt(std::max(0.0F, squares));
    };
    float probe_norms[kProbes];
    Matrix by_direction(directions.rows, kProbes);
    for (int i = 0; i < kProbes; ++i) {
      float squares = probe_norms[i] = dot(probes_.row(i), probes_.row(i), dims_);
      for (size_t step = 0; step < left.size(); ++step)
        probe_rests[step][i] = rest_after(squares, probe_parts.row(i) + step * kStep);
      for (int j = 0; j < directions.rows; ++j) by_direction.row(j)[i] = probe_parts.row(i)[j];
    }
    for (int center = 0; center < centers.rows; ++center) {
      const float* parts = center_parts.row(center);
      float squares = dot(centers.row(center), centers.row(center), dims_);
      float spare[kProbes];  // half of the cost so far, less the least
      for (int i = 0; i < kProbes; ++i) spare[i] = (probe_norms[i] + squares - least_costs_[i]) / 2;
      for (size_t step = 0; step < left.size(); ++step) {
        for (size_t j = step * kStep; j < (step + 1) * kStep; ++j) {
          const float* probed = by_direction.row(static_cast<int64_t>(j));
          for (int i = 0; i < kProbes; ++i) spare[i] -= parts[j] * probed[i];
        }
        const float rest = rest_after(squares, parts + step * kStep);
        int close = 0;
        for (int i = 0; i < kProbes; ++i)
          close += static_cast<int>(!(spare[i] > rest * probe_rests[step][i]));
        left[step] += close;
      }
    }
    for (double& share : left) share /= kProbes * centers.rows;
    return left;
  }

  Crew& crew_;
  const simd::Kernels& kernels_;
  const simd::ScreenView& screen_;
  const int dims_;
  const double scale_;
  Matrix probes_;
  float least_costs_[kProbes] = {};
};

}  // namespace

Directions find_directions(Crew& crew, const Source& source, const simd::ScreenView& screen,
                           SketchUse use) {
  const int dims = screen.geometry.dims;
  const int clusters = screen.centers.count;
  const bool in_bytes = screen.bytes.tiles != nullptr;
  const auto affordable = static_cast<int>(
      std::min<int64_t>(source.rows() / (in_bytes ? 2 * kRowsPerDirection : kRowsPerDirection),
                        simd::kMostSketchDims));
  const int most = std::min({dims / 3, clusters / 4, affordable}) / kStep * kStep;
  if (most == 0 || std::min(dims / 3, affordable) < 2 * kStep || source.sparse() ||
      screen.geometry.words > 0 || screen.frame.form != simd::Form::integer || !screen.usable) {
    return {};
  }
  Finder finder(crew, source, screen);
  if (!finder.promising(most)) return {};
  // Rows show where the centres are going to move.
  const int64_t rows =
      use == SketchUse::seeds ? std::min(kMostRows, source.rows() / kRowsPerSampled) : 0;
  return finder.best(most, {1.0 * clusters, 1.0 * dims, use, in_bytes}, source.read_spaced(rows));
}

bool worth_keeping(Crew& crew, const Source& source, const simd::ScreenView& screen,
                   const Directions& directions) {
  const WorkModel work{1.0 * screen.centers.count, 1.0 * screen.geometry.dims, SketchUse::kept};
  return screen.usable && Finder(crew, source, screen).pays(directions, work);
}

}  // namespace nearmean
