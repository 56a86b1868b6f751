// The nearest centre so far of each row of a block, and the rivals that challenge it. A row is read
// in full only when it has to be.
#pragma once

#include "simd/steps.hpp"

namespace nearmean::simd {
namespace {

// What a search needs of a row, in one load.
struct Standing {
  float step;        // of its integers
  float below;       // as in Interval
  float most;        // a centre that is screened above this is no rival
  int32_t position;  // of its centre
};

// What groups are measured on: sketches, if there are any, or else the lines themselves.
struct Coarse {
  const ScreenView& screen;
  const float* const* rows;

  // The last group may have positions without a centre, which no row comes close to.
  [[nodiscard]] NEARMEAN_INLINE const float* line(int position) const {
    return screen.lines +
           lesser(position, screen.centers.count - 1) * line_width(screen.frame.slots);
  }
  [[nodiscard]] NEARMEAN_INLINE float bias(int position) const {
    return screen.bias[lesser(position, screen.centers.count)];
  }
};

// Returns the lanes whose cost is at most `most`. The others enter `least`.
NEARMEAN_INLINE uint32_t sift(Floats costs, Floats most, Floats& least) {
  const Ints close = costs <= most;
  least = lesser(least, close ? splat(kInfinity) : costs);
  return lane_bits(close);
}

class Contest {
 public:
  struct Challenge {
    int32_t row;
    int32_t position;
  };
  static constexpr int kMostChallenges = 2048;

  struct Room {
    Standing standings[kMostBlockRows];
    uint8_t needed[kMostBlockRows];  // steps that rule a group out; 0 for rows that take no part
    const float* lines[kMostBlockRows];  // null until the row has been read
    float costs[kMostBlockRows];         // screened, once it has been read
    Challenge challenges[kMostChallenges];
  };

  // The scratch is for packed rows.
  Contest(const ScreenView& screen, const Rows& rows, const Assignment& out, Room& room,
          float* scratch)
      : screen_(screen),
        rows_(rows),
        out_(out),
        room_(room),
        width_(packed_width(screen.geometry, screen.frame)),
        framed_(scratch),
        packed_(scratch + kLanes * padded_width(screen.geometry)) {
    __builtin_memset(room.needed, 0, out.stride);
  }

  // Enters a row by its upper bound. The step of its integers gives its norm, nearly.
  NEARMEAN_INLINE void enter(int row, float step) {
    const float length = step * (kIntegerNorm * (1 - 0x1p-20F));
    room_.lines[row] = nullptr;
    room_.standings[row] = {step, Interval<kForm>(screen_.frame, splat(length * length)).below[0],
                            0, screen_.position_of[out_.labels[row]]};
    set_limit(row, out_.upper[row]);
  }

  // Reads the rows, and measures each against its own centre. False if one has no finite cost.
  NEARMEAN_OUTLINE bool read(const int32_t* list, int size) {
    if (size == 0) return true;
    Rows rows = rows_;
    rows.index = list;
    rows.count = size;
    const bool kept = rows.packed != nullptr;
    if (!kept) stage_values(rows, list, size);
    const RowFetcher fetcher(screen_, rows);
    if (kept) fetcher.begin();
    for (int first = 0; first < size; first += kLanes) {
      const int count = lesser(kLanes, size - first);
      int32_t places[kLanes];
      store(places, lane_numbers() + packed_count_);
      if (!kept) pack_lines(screen_, rows, first, places, packed_, framed_);
      packed_count_ += count;
      LineCosts<kForm> own(screen_);
      float norms[kLanes] = {};
      for (int i = 0; i < count; ++i) {
        const int row = list[first + i];
        const float* line = kept ? rows.packed + row * width_ : packed_ + places[i] * width_;
        const int position = screen_.position_of[out_.labels[row]];
        const int later = screen_.position_of[out_.labels[list[lesser(first + i + 2, size - 1)]]];
        own.set(i, line, kept ? fetcher.ahead_of<float>(first + i) : own.line(later), position);
        room_.lines[row] = line;
        room_.standings[row].step = line[screen_.frame.slots - 1];
        room_.standings[row].position = position;
        norms[i] = line[width_ - 1];
      }
      const Floats costs = own.costs(count);
      const Interval<kForm> interval(screen_.frame, load_singly(norms));
      const Floats limits = interval.upper(costs);
      for (int i = 0; i < count; ++i) {
        const int row = list[first + i];
        room_.costs[row] = costs[i];
        room_.standings[row].below = interval.below[i];
        set_limit(row, limits[i]);
      }
    }
    for (int i = 0; i < size; ++i) {
      if (!(norm_of(list[i]) < kLargestNorm) && !withdraw(list[i])) return false;
    }
    return true;
  }

  [[nodiscard]] const Standing* standings() const { return room_.standings; }

  // Sets bit i if the bound of row first + i does not rule the group out.
  [[nodiscard]] NEARMEAN_INLINE uint64_t failures(int group, int first) const {
    return needing_more(steps_of(out_, group) + first, first);
  }
  // The same if the row takes part at all.
  [[nodiscard]] NEARMEAN_INLINE uint64_t entrants(int first) const {
    static constexpr uint8_t kNoSteps[kStepRows] = {};
    return needing_more(kNoSteps, first);
  }

  // Lists the challenge make(i) for each set bit i, unless it is by the row's own centre.
  template <typename Make>
  NEARMEAN_INLINE void challenge(uint64_t bits, Make make) {
    if (bits != 0 && waiting_ > kMostChallenges - 64) decide();
    int waiting = waiting_;
    for (; bits != 0; bits &= bits - 1) {
      const auto [row, position] = make(__builtin_ctzll(bits));
      room_.challenges[waiting] = {row, position};
      waiting += static_cast<int>(room_.standings[row].position != position);
    }
    waiting_ = waiting;
  }

  // Screens the waiting challenges in full. Each loser enters the bound of its group.
  NEARMEAN_OUTLINE void decide() {
    const Challenge* const challenges = room_.challenges;
    const int size = waiting_;
    waiting_ = 0;
    if (size == 0) return;
    read_challenged(size);
    for (int first = 0; first < size; first += kLanes) {
      const int count = lesser(kLanes, size - first);
      LineCosts<kForm> pairs(screen_);
      float norms[kLanes] = {};
      for (int i = 0; i < count; ++i) {
        const float* line = room_.lines[challenges[first + i].row];
        const float* ahead = room_.lines[challenges[lesser(first + i + 2, size - 1)].row];
        pairs.set(i, line, ahead, challenges[first + i].position);
        norms[i] = line[width_ - 1];
      }
      const Floats costs = pairs.costs(count);
      const Floats radii = Interval<kForm>(screen_.frame, load_singly(norms)).lower(costs);
      const Ints steps = in_steps(radii, out_.steps.per_step, 1.0F);
      for (int i = 0; i < count; ++i) {
        const auto [row, position] = challenges[first + i];
        if (radii[i] > out_.upper[row])
          bound_rival(row, position, steps[i]);
        else if (room_.needed[row] > 0)
          duel(row, position, costs[i]);
      }
    }
  }

 private:
  static constexpr Form kForm = Form::integer;

  [[nodiscard]] float norm_of(int row) const { return room_.lines[row][width_ - 1]; }

  [[nodiscard]] NEARMEAN_INLINE uint64_t needing_more(const uint8_t* steps, int first) const {
    uint64_t enough = 0;
    NEARMEAN_UNROLL
    for (int i = 0; i < kStepRows; i += kByteLanes)
      enough |= byte_bits((Bytes)(load(steps + i) >= load(room_.needed + first + i))) << i;
    return ~enough;
  }

  NEARMEAN_INLINE void set_limit(int row, float radius) {
    Standing& standing = room_.standings[row];
    standing.most = Interval<kForm>::most_cost(screen_.frame.margin, radius) - standing.below;
    room_.needed[row] = steps_beyond(radius, out_.steps.per_step);
    out_.upper[row] = radius;
  }

  // A row outside the frame is scored exactly. It has no upper bound, so it comes back every pass.
  NEARMEAN_OUTLINE bool withdraw(int row) {
    room_.needed[row] = 0;
    out_.upper[row] = kInfinity;
    return assign_alone(screen_, rows_, row, {out_.labels, nullptr, nullptr, 0, 0, 0});
  }

  // These have finite upper bounds, so their costs are finite too.
  void read_challenged(int size) {
    bool challenged[kMostBlockRows] = {};
    for (int i = 0; i < size; ++i) challenged[room_.challenges[i].row] = true;
    int32_t unread[kMostBlockRows] = {};
    int count = 0;
    for (int i = 0; i < rows_.count; ++i) {
      const int row = unread[count] = rows_.index[i];
      count += static_cast<int>(challenged[row]) & static_cast<int>(room_.lines[row] == nullptr);
    }
    read(unread, count);
  }

  NEARMEAN_INLINE void bound_rival(int row, int position, int steps) const {
    uint8_t& bound = steps_of(out_, position / out_.group_size)[row];
    bound = static_cast<uint8_t>(lesser<int>(bound, steps));
  }

  // The rival is nearer than the row's centre, or so nearly as near that exact costs must decide.
  NEARMEAN_OUTLINE void duel(int row, int rival, float cost) {
    const Interval<kForm> interval(screen_.frame, splat(norm_of(row)));
    const int center = screen_.center_at[rival];
    const Floats held = splat(room_.costs[row]);
    bool wins = interval.in_doubt(splat(cost), held, 1) == 0;
    if (!wins && interval.in_doubt(held, splat(cost), 1) != 0) {
      stage_values(screen_.geometry, rows_, row);
      Shortlist both(screen_, rows_, row);
      both.add(out_.labels[row]);
      both.add(center);
      wins = both.nearest().center == center;
    }
    const Floats lost = interval.lower(wins ? held : splat(cost));
    bound_rival(row, wins ? room_.standings[row].position : rival,
                in_steps(lost, out_.steps.per_step, 1.0F)[0]);
    if (!wins) return;
    out_.labels[row] = center;
    room_.standings[row].position = rival;
    room_.costs[row] = cost;
    set_limit(row, interval.upper(splat(cost))[0]);
  }

  const ScreenView& screen_;
  const Rows& rows_;
  const Assignment out_;
  Room& room_;
  const int64_t width_;
  float* const framed_;
  float* const packed_;  // in the order that rows were read
  int packed_count_ = 0;
  int waiting_ = 0;
};

}  // namespace
}  // namespace nearmean::simd
