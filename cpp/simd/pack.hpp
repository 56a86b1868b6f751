// Rows brought into the frame, side by side in lanes or one after another.
#pragma once

#include "simd/exact.hpp"
#include "simd/fetch.hpp"
#include "simd/transpose.hpp"

namespace nearmean::simd {
namespace {

// One vector of a row in the frame, from feature j. Unless it is Whole, only `count` are read.
template <typename Out, bool Whole, typename In>
NEARMEAN_INLINE Vec<Out> framed(const FrameView& frame, const In* row, int j, int count) {
  if constexpr (sizeof(In) == 4 && sizeof(Out) == 4) {
    const Floats x = Whole ? load(row + j) : load_until(row, j, j + count);
    return (x - load(frame.shift32 + j)) * load(frame.gain32 + j);
  } else if constexpr (sizeof(Out) == 4) {
    constexpr int kHalf = kLanes / 2;
    return narrow(framed<double, Whole>(frame, row, j, count),
                  Whole || count > kHalf
                      ? framed<double, Whole>(frame, row, j + kHalf, count - kHalf)
                      : Doubles{});
  } else {
    const Doubles x = Whole ? load_doubles(row + j) : load_doubles_until(row, j, j + count);
    return (x - load(frame.shift + j)) * load(frame.gain + j);
  }
}

// Feature j in the frame, of the rows that lanes(first) gives a vector at a time.
template <typename In, typename Lanes>
NEARMEAN_INLINE Floats framed_lanes(const FrameView& frame, int j, Lanes lanes) {
  if constexpr (sizeof(In) == 4)
    return (lanes(0) - frame.shift32[j]) * frame.gain32[j];
  else
    return narrow((lanes(0) - frame.shift[j]) * frame.gain[j],
                  (lanes(kLanes / 2) - frame.shift[j]) * frame.gain[j]);
}

template <typename V>
NEARMEAN_INLINE V add_to_norm(bool absolute, V value, V norm) {
  return absolute ? norm + magnitude(value) : multiply_add(value, value, norm);
}

NEARMEAN_INLINE Floats integer_step(Floats norms) {
  return square_root(norms + 0x1p-100F) * (1 / kIntegerNorm);
}

// Rounds to whole steps, by adding a number whose last bit is worth 1, and pairs the results.
NEARMEAN_INLINE Floats pair_up(Floats low, Floats high, Floats per_step) {
  const Floats whole = splat(0x1.8p23F);
  return (Floats)(((Words)multiply_add(low, per_step, whole) & 0xFFFFU) |
                  (Words)multiply_add(high, per_step, whole) << 16);
}

// Turns half of a panel into the integer form, in place.
NEARMEAN_INLINE void round_lanes(int64_t dims, Floats norms, float* panel) {
  const Floats step = integer_step(norms);
  const Floats per_step = 1 / step;
  const int64_t pairs = (dims + 1) / 2;
  store(panel + dims * kPanel, Floats{});
  for (int64_t j = 0; j < pairs; ++j) {
    store(panel + j * kPanel,
          pair_up(load(panel + j * kPanel), load(panel + (j + pairs) * kPanel), per_step));
  }
  store(panel + pairs * kPanel, step);
}

template <typename In>
NEARMEAN_INLINE Floats pack_lanes(const ScreenView& screen, const Rows& rows, const int32_t* index,
                                  float* panel) {
  const FrameView frame = screen.frame;
  const int dims = screen.geometry.dims;
  const bool absolute = screen.geometry.absolute;
  constexpr int kMostGathered = sizeof(In) == 4 ? 8 : 4;  // that beats a transposition
  Floats norms[2] = {};
  const auto emit_one = [&](int j, auto lanes) NEARMEAN_LAMBDA {
    const Floats feature = framed_lanes<In>(frame, j, lanes);
    store(panel + int64_t{j} * kPanel, feature);
    norms[0] = add_to_norm(absolute, feature, norms[0]);
  };
  if (dims <= 4 && rows.stride == dims && are_adjacent(index)) {
    Vec<In> fields[sizeof(In) / 4][4];
    NEARMEAN_UNROLL
    for (int first = 0; first < kLanes; first += kLanesOf<In>)
      transpose_adjacent(row_values<In>(rows, index[first]), dims, fields[first / kLanesOf<In>]);
    NEARMEAN_UNROLL
    for (int j = 0; j < 4; ++j) {
      if (j < dims)
        emit_one(j, [&](int first) NEARMEAN_LAMBDA { return fields[first / kLanesOf<In>][j]; });
    }
    return norms[0];
  }

  const In* source[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) source[lane] = row_values<In>(rows, index[lane]);
  Floats block[kLanes];
  const auto emit = [&](int j, int count) NEARMEAN_LAMBDA {
    transpose(block);
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      if (i >= count) break;
      store(panel + int64_t{j + i} * kPanel, block[i]);
      norms[i % 2] = add_to_norm(absolute, block[i], norms[i % 2]);
    }
  };
  int j = 0;
  for (; j + kLanes <= dims; j += kLanes) {
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes; ++i) block[i] = framed<float, true>(frame, source[i], j, kLanes);
    emit(j, kLanes);
  }
  if (kMostGathered < kLanes && dims - j > kMostGathered) {
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes; ++i) block[i] = framed<float, false>(frame, source[i], j, dims - j);
    emit(j, dims - j);
    j = dims;
  }
  if constexpr (sizeof(In) == 4) {
    while (dims >= 4 && dims - j > 1) {
      const int start = lesser(j, dims - 4);
      Floats quad[4];
      transpose_quads([&](int lane) NEARMEAN_LAMBDA { return source[lane] + start; }, quad);
      NEARMEAN_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (start + i >= j) emit_one(j++, [&](int) NEARMEAN_LAMBDA { return quad[i]; });
      }
    }
  }
  for (; j < dims; ++j) {
    emit_one(j, [&](int first) NEARMEAN_LAMBDA {
      return vector_of<In>([&](int lane) NEARMEAN_LAMBDA { return source[first + lane][j]; });
    });
  }
  return norms[0] + norms[1];
}

// Columns are in lanes already. Unless the panel is Whole, the lanes from `count` on mean nothing.
template <typename In, bool Whole>
NEARMEAN_INLINE void pack_columns(const ScreenView& screen, const Rows& rows, int first, int count,
                                  float* panel, Floats (&norms)[2]) {
  const FrameView frame = screen.frame;
  const int dims = screen.geometry.dims;
  const bool absolute = screen.geometry.absolute;
  const void* const* const columns = rows.by_column;
  const int64_t start = rows.first_in_column + first;
  Floats sums[2] = {};
  for (int j = 0; j < dims; ++j, panel += kPanel) {
    const In* const column = static_cast<const In*>(columns[j]) + start;
    NEARMEAN_UNROLL
    for (int line = 0; line < kPanel; line += 64 / sizeof(In))
      __builtin_prefetch(column + 2 * kMaxPanel + line, 0, 2);
    const auto read = [=](int row) NEARMEAN_LAMBDA {
      return Whole ? load(column + row) : load_first(column + row, count - row);
    };
    NEARMEAN_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = half * kLanes;
      const Floats feature =
          framed_lanes<In>(frame, j, [=](int lane) NEARMEAN_LAMBDA { return read(row + lane); });
      store(panel + row, feature);
      sums[half] = add_to_norm(absolute, feature, sums[half]);
    }
  }
  norms[0] = sums[0];
  norms[1] = sums[1];
}

// Copies the words of some rows into lanes. If the rows are `padded`, more may be read.
template <bool Padded, typename Word>
NEARMEAN_INLINE void copy_lanes(const Word* const* source, int64_t width, float* panel) {
  for (int64_t w = 0; w < width; w += kLanes) {
    const auto count = static_cast<int>(lesser<int64_t>(kLanes, width - w));
    if (Padded && count <= 4) {
      Floats fields[4];
      transpose_quads([&](int lane) NEARMEAN_LAMBDA { return source[lane] + w; }, fields);
      NEARMEAN_UNROLL
      for (int i = 0; i < 4; ++i) store(panel + (w + i) * kPanel, fields[i]);
      continue;
    }
    if (!Padded && count <= 3) {
      for (int i = 0; i < count; ++i) {
        store(panel + (w + i) * kPanel, (Floats)vector_of<Word>([&](int lane) NEARMEAN_LAMBDA {
                return source[lane][w + i];
              }));
      }
      continue;
    }
    Floats block[kLanes];
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes; ++i)
      block[i] = (Floats)(Padded ? load(source[i] + w) : load_until(source[i], w, width));
    transpose(block);
    NEARMEAN_UNROLL
    for (int i = 0; i < kLanes; ++i) store(panel + (w + i) * kPanel, block[i]);
  }
}

template <bool Padded, typename Word>
NEARMEAN_INLINE void copy_lanes(const Word* rows, int64_t width, const int32_t* index,
                                float* panel) {
  if (width <= 4 && are_adjacent(index)) {
    Vec<Word> fields[4];
    transpose_adjacent(rows + index[0] * width, width, fields);
    NEARMEAN_UNROLL
    for (int i = 0; i < 4; ++i) store(panel + i * kPanel, (Floats)fields[i]);
    return;
  }
  const Word* source[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) source[lane] = rows + index[lane] * width;
  copy_lanes<Padded>(source, width, panel);
}

// Up to kPanel rows as [feature][row]. The last row fills the lanes that are left over.
struct Panel {
  float* values;
  int count = 0;
  int32_t index[kPanel] = {};
  Floats norms[2] = {};

  NEARMEAN_INLINE void choose(const Rows& rows, int first) {
    count = lesser(kPanel, rows.count - first);
    if (count == kPanel) {
      for (int i = 0; i < kPanel; i += kLanes) store(index + i, load(rows.index + first + i));
    } else {
      for (int i = 0; i < kPanel; ++i) index[i] = rows.index[first + lesser(i, count - 1)];
    }
  }

  NEARMEAN_OUTLINE void pack(const ScreenView& screen, const Rows& rows, int first) {
    choose(rows, first);
    if (are_columns(rows))
      return rows.single ? take_columns<float>(screen, rows) : take_columns<double>(screen, rows);
    for (int half = 0; half < 2; ++half) {
      const int32_t* lanes = index + half * kLanes;
      float* out = values + half * kLanes;
      if (are_packed(rows)) {
        const int64_t width = packed_width(screen.geometry, screen.frame);
        copy_lanes<true>(rows.packed, width, lanes, out);
        norms[half] = load(out + (width - 1) * kPanel);
        continue;
      }
      norms[half] = screen.geometry.dims == 0 ? Floats{}
                    : rows.single             ? pack_lanes<float>(screen, rows, lanes, out)
                                              : pack_lanes<double>(screen, rows, lanes, out);
      if (screen.frame.form == Form::integer) round_lanes(screen.geometry.dims, norms[half], out);
      if (!kWordsInPanels || screen.geometry.words == 0) continue;
      copy_lanes<false>(rows.words, screen.geometry.words, lanes,
                        out + int64_t{screen.frame.slots} * kPanel);
    }
  }

  template <typename In>
  NEARMEAN_INLINE void take_columns(const ScreenView& screen, const Rows& rows) {
    count == kPanel ? pack_columns<In, true>(screen, rows, index[0], count, values, norms)
                    : pack_columns<In, false>(screen, rows, index[0], count, values, norms);
    for (int half = 0; half < 2 && screen.frame.form == Form::integer; ++half)
      round_lanes(screen.geometry.dims, norms[half], values + half * kLanes);
  }
};

template <typename Out, typename In>
NEARMEAN_INLINE Vec<Out> pack_values(const Geometry& geometry, const FrameView frame, const In* row,
                                     const In* ahead, Out* out) {
  constexpr int kWidth = kLanesOf<Out>;
  const int dims = geometry.dims;
  const bool absolute = geometry.absolute;
  Vec<Out> norm{};
  Vec<Out> other_norm{};
  const auto emit = [&](int j, Vec<Out> value) NEARMEAN_LAMBDA {
    __builtin_prefetch(ahead + j);
    if (sizeof(In) * kWidth > 64) __builtin_prefetch(ahead + j + kWidth / 2);
    store(out + j, value);
    const Vec<Out> sum = add_to_norm(absolute, value, other_norm);  // alternate, to hide latency
    other_norm = norm;
    norm = sum;
  };
  int j = 0;
  for (; j + kWidth <= dims; j += kWidth) emit(j, framed<Out, true>(frame, row, j, kWidth));
  if (j < dims)
    emit(j, framed<Out, false>(frame, row, j, dims - j));
  else
    store(out + j, Vec<Out>{});
  return norm + other_norm;
}

// Writes the values of rows first..first + count, `width` apart, and returns their norms. The count
// is at most one vector's lanes.
template <typename Out>
NEARMEAN_OUTLINE Vec<Out> pack_rows(const Geometry& geometry, const FrameView& frame,
                                    const Rows& rows, int first, int count, Out* out,
                                    int64_t width) {
  const RowFetcher fetcher(rows, geometry.dims);
  if (first == 0) fetcher.begin();
  Vec<Out> parts[kLanesOf<Out>];
  NEARMEAN_UNROLL
  for (Vec<Out>& part : parts) part = (Vec<Out>)in_register(Ints{});  // quicker than memset
  const auto pack_all = [&, shape = geometry, own = frame](auto in) NEARMEAN_LAMBDA {
    using In = decltype(in);
    for (int i = 0; i < count; ++i) {
      parts[i] = pack_values(shape, own, row_values<In>(rows, rows.index[first + i]),
                             fetcher.ahead_of<In>(first + i), out + i * width);
    }
  };
  rows.single ? pack_all(0.0F) : pack_all(0.0);
  return reduce_each(parts, [](Vec<Out> a, Vec<Out> b) NEARMEAN_LAMBDA { return a + b; });
}

template <typename Out>
NEARMEAN_INLINE void copy_words(const Geometry& geometry, const Rows& rows, int row, Out* out) {
  if (geometry.words == 0) return;
  __builtin_memcpy(out, rows.words + int64_t{row} * geometry.words,
                   sizeof(uint32_t) * geometry.words);
}

// Packs a vector's worth of rows from `first` into the given places. Each row spills into the place
// of the next, so they must rise. A single row may be packed over its own scratch.
NEARMEAN_OUTLINE void pack_lines(const ScreenView& screen, const Rows& rows, int first,
                                 const int32_t* places, float* packed, float* scratch) {
  const Geometry& geometry = screen.geometry;
  const int64_t width = packed_width(geometry, screen.frame);
  const int64_t scratch_width = padded_width(geometry);
  const int pairs = (geometry.dims + 1) / 2;
  const int count = lesser(kLanes, rows.count - first);
  const Floats norms =
      pack_rows(geometry, screen.frame, rows, first, count, scratch, scratch_width);
  const Floats steps = integer_step(norms);
  const Floats per_step = 1 / steps;
  for (int i = 0; i < count; ++i) {
    const float* from = scratch + i * scratch_width;
    float* const to = packed + places[i] * width;
    if (screen.frame.form == Form::integer) {
      for (int j = 0; j < pairs; j += kLanes)
        store(to + j, pair_up(load(from + j), load(from + j + pairs), splat(per_step[i])));
      to[pairs] = steps[i];
    } else {
      for (int j = 0; j < geometry.dims; j += kLanes) store(to + j, load(from + j));
    }
    copy_words(geometry, rows, rows.index[first + i], to + screen.frame.slots);
    to[width - 1] = norms[i];
  }
}

void pack_block(const ScreenView& screen, const Rows& rows, float* packed, float* scratch) {
  for (int first = 0; first < rows.count; first += kLanes)
    pack_lines(screen, rows, first, rows.index + first, packed, scratch);
}

}  // namespace
}  // namespace nearmean::simd
