// Wide rows meet the centres' sketches first, and in full only the few that this leaves.
//
// A vector's sketch is its parts along some directions, then the length of the rest. By Cauchy and
// Schwarz, the product of two sketches is at least that of their vectors. So a sketched cost is at
// most the screened one, and serves in its place for any centre that it rules out.
#pragma once

#include "simd/assign.hpp"

namespace nearmean::simd {
namespace {

// Sketches keep the step of their vector.
NEARMEAN_OUTLINE void sketch_lines(const SketchView& sketch, const float* lines, int64_t width,
                                   int count, float* out) {
  constexpr int kRows = 4;
  const int dims = sketch.screen.geometry.dims;
  const int slots = sketch.full.slots;
  const float zeros[kPanel] = {};
  for (int first = 0; first < count; first += kRows) {
    const float* items[kRows];
    for (int i = 0; i < kRows; ++i) items[i] = lines + lesser(first + i, count - 1) * width;
    alignas(64) float parts[kRows][kMostSketchDims + kPanel];
    Floats squares[kRows] = {};
    for (int j = 0; j < dims; j += kPanel) {
      Floats found[kRows][2];
      fill_listed_tile<Form::integer>(Geometry{}, sketch.full,
                                      sketch.directions + int64_t{j} * slots, items, zeros, found);
      NEARMEAN_UNROLL
      for (int i = 0; i < 2 * kRows; ++i) {
        const Floats in_steps = found[i / 2][i % 2] * (1 / items[i / 2][slots - 1]);
        store(parts[i / 2] + j + i % 2 * kLanes, in_steps);
        squares[i / 2] = multiply_add(in_steps, in_steps, squares[i / 2]);
      }
    }
    for (int i = 0; i < lesser(kRows, count - first); ++i) {
      float rest = sketch.norm;
      for (int lane = 0; lane < kLanes; ++lane) rest -= squares[i][lane];
      store(parts[i] + dims, Floats{});
      parts[i][dims - 1] = __builtin_sqrtf(greater(rest, 0.0F));
      for (int j = 0; j < dims / 2; j += kLanes)
        store(parts[i] + j,
              pair_up(load(parts[i] + j), load(parts[i] + dims / 2 + j), splat(1.0F)));
      parts[i][dims / 2] = items[i][slots - 1];
      __builtin_memcpy(out + (first + i) * sketch_width(dims), parts[i],
                       sizeof(float) * sketch_width(dims));
    }
  }
}

// Labels rows against all centres, a panel at a time.
class SketchedSweep {
 public:
  SketchedSweep(const ScreenView& screen, const Rows& rows, float* scratch)
      : screen_(screen),
        sketch_(*screen.sketch),
        rows_(rows),
        width_(packed_width(screen.geometry, screen.frame)),
        panel_{scratch},
        room_for_lines_(scratch + padded_width(screen.geometry) * kPanel),
        sketches_(room_for_lines_ + padded_width(screen.geometry) * kPanel),
        costs_(sketches_ + padded_width(screen.geometry) * kPanel),
        places_(reinterpret_cast<int32_t*>(
            costs_ + (int64_t{screen.centers.count} + 2 * kTileItems) * kPanel)) {}

  bool run(const Assignment& out) {
    pad_costs(costs_, screen_.centers.count);
    for (int first = 0; first < rows_.count; first += kPanel) {
      pack(first);
      sweep_centers<kForm>(sketch_.screen, panel_.values, costs_, rows_, first + kPanel);
      if (!refine()) {
        Rows rest = rows_;
        rest.index += first;
        rest.count -= first;
        if (rest.packed == nullptr) {
          stage_values(rest, rest.index, rest.count);
          rest.stager = {};
        }
        return assign(screen_, rest, out, panel_.values);
      }
      for (int half = 0; half < 2 && half * kLanes < panel_.count; ++half) {
        if (!finish_half<kForm>(screen_, rows_, panel_, half, costs_, screen_.centers.count, out))
          return false;
      }
    }
    return true;
  }

 private:
  static constexpr Form kForm = Form::integer;

  // Puts the sketches in the panel's lanes. Rows and sketches that were not kept are made here.
  void pack(int first) {
    panel_.choose(rows_, first);
    int32_t places[kPanel];
    for (int i = 0; i < kPanel; ++i) places[i] = lesser(i, panel_.count - 1);
    const bool packed = rows_.packed != nullptr;
    const bool sketched = rows_.sketches != nullptr;
    if (!packed) stage_values(rows_, panel_.index, panel_.count);
    for (int offset = 0; !packed && offset < panel_.count; offset += kLanes)
      pack_lines(screen_, rows_, first + offset, places + offset, room_for_lines_, panel_.values);
    for (int i = 0; i < kPanel; ++i)
      lines_[i] =
          packed ? rows_.packed + panel_.index[i] * width_ : room_for_lines_ + places[i] * width_;
    if (!sketched) sketch_lines(sketch_, room_for_lines_, width_, panel_.count, sketches_);
    for (int offset = 0; offset < kPanel; offset += kLanes) {
      copy_lanes<true>(sketched ? rows_.sketches : sketches_, sketch_.screen.frame.slots,
                       (sketched ? panel_.index : places) + offset, panel_.values + offset);
      panel_.norms[offset / kLanes] = vector_of<float>(
          [&](int lane) NEARMEAN_LAMBDA { return lines_[offset + lane][width_ - 1]; });
    }
  }

  // Puts screened costs in place of the sketched ones that cannot be ruled out. False if those are
  // so many that a sweep without sketches is quicker.
  NEARMEAN_OUTLINE bool refine() {
    const int64_t end = int64_t{screen_.centers.count} * kPanel;
    int32_t guesses[kPanel];
    guess(guesses);
    Floats guessed[2] = {};
    Floats limits[2] = {};
    for (int offset = 0; offset < panel_.count; offset += kLanes) {
      const int half = offset / kLanes;
      const int count = lesser(kLanes, panel_.count - offset);
      guessed[half] = screened(guesses + offset, count, count);
      const Interval<kForm> interval(screen_.frame, panel_.norms[half]);
      limits[half] = interval.most_screened(interval.upper(guessed[half]));
    }
    for (int i = 0; i < panel_.count; ++i) costs_[guesses[i]] = kInfinity;
    const uint32_t present = first_bits(panel_.count);
    const float* const costs = costs_;
    int32_t* const places = places_;
    int size = 0;
    for (int place = 0; place < end; place += kPanel) {
      const uint32_t close = lane_bits(load(costs + place) <= limits[0]) |
                             lane_bits(load(costs + place + kLanes) <= limits[1]) << kLanes;
      size = append_bits<kPanel>(close & present, place, places, size);
    }
    for (int i = 0; i < panel_.count; ++i) costs_[guesses[i]] = guessed[i / kLanes][i % kLanes];
    if (size > end / 4) return false;
    for (int first = 0; first < size; first += kLanes) {
      const int count = lesser(kLanes, size - first);
      const Floats found = screened(places_ + first, count, size - first);
      for (int i = 0; i < count; ++i) costs_[places_[first + i]] = found[i];
    }
    return true;
  }

  // Writes the place of each row's nearest centre, if the rests of the two were at right angles.
  NEARMEAN_INLINE void guess(int32_t* places) const {
    const float* step = panel_.values + int64_t{sketch_.screen.frame.slots - 1} * kPanel;
    Floats rests[2];
    for (int half = 0; half < 2; ++half, step += kLanes)
      rests[half] = __builtin_convertvector((Ints)load(step - kPanel) >> 16, Floats) * load(step);
    TopTwo<kForm> likeliest[2];
    for (int position = 0; position < screen_.centers.count; ++position) {
      NEARMEAN_UNROLL
      for (int half = 0; half < 2; ++half) {
        const Floats cost = load(costs_ + position * kPanel + half * kLanes);
        likeliest[half].offer(multiply_add(rests[half], splat(sketch_.rests[position]), cost),
                              position);
      }
    }
    for (int half = 0; half < 2; ++half)
      store(places + half * kLanes,
            likeliest[half].position * kPanel + half * kLanes + lane_numbers());
  }

  // Each pair fetches the centre of the next, if more are listed.
  NEARMEAN_INLINE Floats screened(const int32_t* places, int count, int listed) const {
    LineCosts<kForm> pairs(screen_);
    for (int i = 0; i < count; ++i) {
      const float* ahead = pairs.line(places[lesser(i + 2, listed - 1)] / kPanel);
      pairs.set(i, lines_[places[i] % kPanel], ahead, places[i] / kPanel);
    }
    return pairs.costs(count);
  }

  const ScreenView& screen_;
  const SketchView& sketch_;
  const Rows& rows_;
  const int64_t width_;
  Panel panel_;
  const float* lines_[kPanel] = {};  // the panel's rows in full
  float* const room_for_lines_;
  float* const sketches_;
  float* const costs_;
  int32_t* const places_;  // in costs_
};

bool assign_sketched(const ScreenView& screen, const Rows& rows, const Assignment& out,
                     float* scratch) {
  const bool sketchable = rows.packed == nullptr || rows.sketches != nullptr;
  return screen.sketch != nullptr && sketchable && can_screen(screen, rows)
             ? SketchedSweep(screen, rows, scratch).run(out)
             : assign(screen, rows, out, scratch);
}

}  // namespace
}  // namespace nearmean::simd
