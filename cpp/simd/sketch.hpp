// Wide rows meet the centres' sketches first, and in full only the few that this leaves.
//
// A vector's sketch is its parts along some directions, then the length of the rest. By Cauchy and
// Schwarz, the product of two sketches is at least that of their vectors. So a sketched cost is at
// most the screened one, and serves in its place for any centre that it rules out.
#pragma once

#include "simd/assign.hpp"

namespace nearmean::simd {
namespace {

NEARMEAN_OUTLINE void sketch_lines(const SketchView& sketch, const float* lines, int64_t line_width,
                                   int count, float* out) {
  constexpr int kRows = 8;
  const int dims = sketch.screen.geometry.dims;
  const int slots = sketch.full.slots;
  const float zeros[kLanes] = {};
  for (int first = 0; first < count; first += kRows) {
    const float* items[kRows];
    for (int i = 0; i < kRows; ++i) items[i] = lines + lesser(first + i, count - 1) * line_width;
    alignas(64) float parts[kRows][kMostSketchDims];
    Floats squares[kRows] = {};
    for (int j = 0; j < dims; j += kLanes) {
      Floats found[kRows][1];
      fill_listed_tile<Form::integer>(Geometry{}, sketch.full,
                                      sketch.directions + int64_t{j} * slots, items, zeros, found);
      NEARMEAN_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const Floats in_steps = found[i][0] * (1 / items[i][slots - 1]);
        store(parts[i] + j, in_steps);
        squares[i] = multiply_add(in_steps, in_steps, squares[i]);
      }
    }
    for (int i = 0; i < lesser(kRows, count - first); ++i) {
      float rest = sketch.norm;
      for (int lane = 0; lane < kLanes; ++lane) rest -= squares[i][lane];
      parts[i][dims - 1] = __builtin_sqrtf(greater(rest, 0.0F));
      float words[kMostSketchDims / 2];
      for (int j = 0; j < dims / 2; j += kLanes)
        store(words + j, pair_up(load(parts[i] + j), load(parts[i] + dims / 2 + j), splat(1.0F)));
      float* const to = out + (first + i) * sketch_width(dims);
      __builtin_memcpy(to, words, sizeof(float) * (dims / 2));
      to[dims / 2] = items[i][slots - 1];
    }
  }
}

// Puts screened costs in place of the sketched ones that cannot be ruled out.
class PanelRefiner {
 public:
  PanelRefiner(const ScreenView& screen, const float* lines, float* costs, int32_t* places)
      : screen_(screen),
        lines_(lines),
        width_(packed_width(screen.geometry, screen.frame)),
        costs_(costs),
        places_(places) {}

  // False if the sketches leave so many centres that a sweep of all would be quicker.
  NEARMEAN_OUTLINE bool run(const Panel& panel) {
    const int centers = screen_.centers.count;
    int size = 0;
    for (int offset = 0; offset < panel.count; offset += kLanes) {
      const int count = lesser(kLanes, panel.count - offset);
      int32_t guesses[kLanes];
      store(guesses, guess(panel, offset) + lane_numbers());
      const Floats guessed = screened(guesses, count, count);
      const Interval<Form::integer> interval(screen_.frame, panel.norms[offset / kLanes]);
      const Floats limits = interval.most_screened(interval.upper(guessed));
      for (int lane = 0; lane < count; ++lane) costs_[guesses[lane]] = kInfinity;
      for (int place = offset; place < centers * kPanel; place += kPanel) {
        size = append_lanes(lane_bits(load(costs_ + place) <= limits) & first_bits(count), place,
                            places_, size);
      }
      for (int lane = 0; lane < count; ++lane) costs_[guesses[lane]] = guessed[lane];
    }
    if (size > centers * kPanel / 4) return false;
    for (int first = 0; first < size; first += kLanes) {
      const int count = lesser(kLanes, size - first);
      const Floats found = screened(places_ + first, count, size - first);
      for (int i = 0; i < count; ++i) costs_[places_[first + i]] = found[i];
    }
    return true;
  }

 private:
  // The place of each row's likeliest centre: the nearest, if their rests were at right angles.
  NEARMEAN_INLINE Ints guess(const Panel& panel, int offset) const {
    const SketchView& sketch = *screen_.sketch;
    const float* step = panel.values + int64_t{sketch.screen.frame.slots - 1} * kPanel + offset;
    const Floats rests =
        __builtin_convertvector((Ints)load(step - kPanel) >> 16, Floats) * load(step);
    TopTwo<Form::integer> likeliest;
    for (int position = 0; position < screen_.centers.count; ++position) {
      const int place = position * kPanel + offset;
      likeliest.offer(multiply_add(rests, splat(sketch.rests[position]), load(costs_ + place)),
                      place);
    }
    return greater(likeliest.position, splat(offset));
  }

  // Each pair fetches the centre of the next, if more are listed.
  NEARMEAN_INLINE Floats screened(const int32_t* places, int count, int listed) const {
    LineCosts<Form::integer> pairs(screen_);
    for (int i = 0; i < count; ++i) {
      pairs.set(i, lines_ + places[i] % kPanel * width_,
                pairs.line(places[lesser(i + 1, listed - 1)] / kPanel), places[i] / kPanel);
    }
    return pairs.costs(count);
  }

  const ScreenView& screen_;
  const float* lines_;  // the panel's rows, packed
  const int64_t width_;
  float* costs_;
  int32_t* places_;  // in costs_
};

bool assign_sketched(const ScreenView& screen, const Rows& rows, const Assignment& out,
                     float* scratch) {
  if (screen.sketch == nullptr || !can_screen(screen, rows))
    return assign(screen, rows, out, scratch);
  const ScreenView& sketched = screen.sketch->screen;
  const int64_t width = packed_width(screen.geometry, screen.frame);
  const int64_t rows_room = padded_width(screen.geometry) * kPanel;
  float* const lines = scratch + rows_room;
  float* const sketches = lines + rows_room;
  float* const costs = sketches + rows_room;
  float* const places = costs + (int64_t{screen.centers.count} + 2 * kTileItems) * kPanel;
  pad_costs(screen, costs);
  PanelRefiner refiner(screen, lines, costs, reinterpret_cast<int32_t*>(places));
  Panel panel{scratch};
  for (int first = 0; first < rows.count; first += kPanel) {
    panel.choose(rows, first);
    int32_t order[kPanel];
    for (int i = 0; i < kPanel; ++i) order[i] = lesser(i, panel.count - 1);
    for (int offset = 0; offset < panel.count; offset += kLanes)
      pack_lines(screen, rows, first + offset, order + offset, lines, scratch);
    sketch_lines(*screen.sketch, lines, width, panel.count, sketches);
    for (int half = 0; half < 2; ++half) {
      const int32_t* lanes = order + half * kLanes;
      copy_lanes<true>(sketches, sketched.frame.slots, lanes, scratch + half * kLanes);
      panel.norms[half] = vector_of<float>(
          [&](int lane) NEARMEAN_LAMBDA { return lines[(lanes[lane] + 1) * width - 1]; });
    }
    sweep_centers<Form::integer>(sketched, scratch, costs, rows, first + kPanel);
    if (!refiner.run(panel)) {
      Rows rest = rows;
      rest.index += first;
      rest.count -= first;
      return assign(screen, rest, out, scratch);
    }
    for (int half = 0; half < 2 && half * kLanes < panel.count; ++half) {
      if (!finish_half<Form::integer>(screen, rows, panel, half, costs, out)) return false;
    }
  }
  return true;
}

}  // namespace
}  // namespace nearmean::simd
