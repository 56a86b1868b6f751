// The plain data that kernels work on, and the table of kernels for one instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nearmean::simd {

constexpr int kMaxLanes = 16;             // floats in the widest vector
constexpr int kMaxPanel = 2 * kMaxLanes;  // rows that the widest kernel takes at once
constexpr int kMostBlockRows = 1024;      // that one call takes
constexpr int kTileItems = 6;             // centres that meet a panel of rows in registers
constexpr int kSearchBatch = 64;          // rows that meet a group of centres in one go
constexpr int kRunVectors = 3;            // panels of centres are padded to whole runs
constexpr int kBiasPadding = kRunVectors * kMaxLanes;
constexpr float kLargestNorm = 0x1p110F;  // the screen overflows past this

// Consecutive 32-bit words of category codes, whose fields share a width and a weight.
struct Run {
  int bits;
  int words;
  double weight;
};

// The cost of a row at a centre: the squares or magnitudes of (x - c) * factor over `dims`
// numbers, plus the weights of the fields that differ in `words` words.
struct Geometry {
  int dims;
  int words;
  bool absolute;
  const double* factors;  // null: all 1
  const Run* runs;
  int run_count;
};

struct Span {
  int64_t first;
  int size;
};

// Brings in the values of rows that were given only in a shorter form.
struct Stager {
  void (*call)(const void* context, const int32_t* index, int count);
  const void* context;
};

// Rows index[0..count) of a block. Every per-row array beside it is indexed by index[i] too.
struct Rows {
  const void* values;
  int64_t stride;
  bool single;  // float, else double
  const uint32_t* words;
  const int32_t* index;
  int count;
  // If the rows are sparse: where each one's doubles and rising columns lie.
  const Span* spans = nullptr;
  const int32_t* columns = nullptr;
  // If the rows are already in the frame, as `pack` writes them.
  const float* packed = nullptr;
  const float* sketches = nullptr;  // as `sketch` writes them
  // If the numbers lie in unbroken columns: where each starts. The rows must then be consecutive,
  // and have no words.
  const void* const* by_column = nullptr;
  int64_t first_in_column = 0;
  Stager stager = {};
};

struct Scaling {
  const double* offsets;
  const double* factors;
  int dims;
  bool plain;  // they are all 0 and 1
};
constexpr double kMostSquares = 0x1p900;  // a squared length past this, or its inverse, is rescaled

struct CenterView {
  const double* values;
  const uint32_t* words;
  int count;
};

// How a screen computes costs. The two product forms add the norms afterwards.
enum class Form : uint8_t {
  dot,
  integer,  // products of 16-bit integers: feature j shares a word with j + ceil(dims / 2), and
            // the step of the integers follows as a float
  squares,
  absolute
};
// Up to here, direct differences cost little more than dot products, and lose far fewer digits.
constexpr int kMostDirectDims = 4;
// Up to this many words, a lone row meets centres in lanes. Sums of floats wait on each other.
static constexpr int most_panel_width(Form form) { return form == Form::integer ? 200 : 40; }
constexpr float kIntegerNorm = 32000;  // a vector's length in steps, so that no sum overflows

// Maps values to (x - shift) * gain, where they are small enough for float32 arithmetic.
// The arrays are padded with zeros to whole vectors.
struct FrameView {
  Form form;
  int slots;  // floats that a row's numbers take; its words follow
  const double* shift;
  const double* gain;
  const float* shift32;  // null if float32 cannot hold the frame
  const float* gain32;
  double cost_unit;  // a cost in the frame is the true cost times this
  // A screened cost is within `slack` * the row's norm, and `margin` * itself, of the true one.
  float slack;
  float margin;
  float floor;      // and this much more,
  float cross;      // and this times the row's length
  float reach = 0;  // for directions: a row's length times this stands for its norm
  // Among products, a centre that leads by this, and this times the row's length, is the nearer.
  float lead = __builtin_inff();
  float lead_by_length = 0;
};

constexpr int kMedianPoints = 15;

// A centre's values at rising columns, which include all that are not zero.
struct Nonzeros {
  const int32_t* columns;  // not read if every feature has a value
  const double* values;
  int size;
};

struct SparseCenters {
  const double* columns;  // [feature][centre]: value * factor
  int64_t stride;
  const double* norms;
  const Nonzeros* nonzeros;
  const int32_t* places = nullptr;  // by feature: its line of the columns, if they have fewer
  // For labels alone, instead of the columns: the same in float32.
  const float* singles = nullptr;
  bool unsigned_values = false;  // if true, none of them is negative
};

// Centres of the integer form, rounded further to bytes.
struct ByteView {
  const float* tiles;  // as ScreenView::tiles, without steps
  const float* steps;  // by position
  // The greatest length of a centre and of what its rounding lost, each in that centre's steps.
  float longest = 0;
  float roughest = 0;
};
static constexpr int64_t byte_words(const FrameView& frame) { return frame.slots / 2; }

// Centres of the dot form, rounded to bytes on a grid that rows share.
struct NarrowView {
  static constexpr int kMostDims = 40;
  // In steps. These keep each pair of products, and each score, within 16 bits.
  static constexpr int kCenterValue = 64;
  static constexpr int kCenterLength = 124;
  static constexpr int kRowOffset = 128;  // a row's values are smaller, and stored this much higher
  static constexpr int kRowLength = 260;
  static constexpr int kShift = kCenterLength * kCenterLength / 2;
  static_assert(2 * kCenterValue * (2 * kRowOffset - 1) <= INT16_MAX);
  static_assert(kCenterLength * kRowLength < INT16_MAX);

  // [tile][line][centre]: what the scores start from, then pairs of features, negated.
  const uint32_t* tiles;
  float gain;      // steps in a length of 1
  float roughest;  // the most that rounding has moved a centre, in steps
};

struct SketchView;

// Centres in the frame, in an order that puts near ones in one group.
struct ScreenView {
  Geometry geometry;
  FrameView frame;
  CenterView centers;
  bool usable;    // false: the frame cannot screen some centre, so rows are scored exactly
  bool lossless;  // screened costs are counts, and the bias breaks ties as the rule does
  bool reordered;
  const float* lines;   // [position][feature], `line_width` apart
  const float* tiles;   // [position / kTileItems][feature][position % kTileItems]
  const float* panels;  // [position / lanes][feature][position % lanes]
  const float* bias;    // by position: the centre's share of the cost; infinite for padding
  const int32_t* center_at;
  const int32_t* position_of;
  SparseCenters sparse;  // instead of lines, tiles and panels, for sparse rows
  const SketchView* sketch = nullptr;
  ByteView bytes = {};
  NarrowView narrow = {};        // for labels alone
  const float* boxes = nullptr;  // [run of centres][feature]: the least value and the greatest
  const ScreenView* directions = nullptr;  // for cosine rows of any length
  const ScreenView* lone = nullptr;        // if another screen is quicker for one row
};

// Short stand-ins for wide vectors of the integer form, and in that form themselves.
struct SketchView {
  FrameView full;
  const float* directions;  // as ScreenView::panels
  float norm;               // of every sketch, in its vector's steps
  const float* rests;       // by position: twice the length of the centre's rest
  ScreenView screen;        // with the centres' sketches for the centres
};
constexpr int kSketchStep = 16;       // directions are found in multiples of this
constexpr int kMostSketchDims = 240;  // so that their lines have no padding

struct MatrixView {
  const float* values;
  int rows;
  int columns;
  int64_t row_step;
  int64_t column_step;
};

// Lower bounds of one byte each, which simd/steps.hpp explains.
struct Steps {
  uint8_t* lower;
  float per_step;        // steps in a radius of 1
  const float* credits;  // by group
};
constexpr int kStepRows = 64;  // their stride is a multiple of this
static constexpr float radius_of(const Steps& steps, uint8_t count) {
  return static_cast<float>(count) * ((1 - 0x1p-20F) / steps.per_step);
}

// What is known of each row of a block. Bounds are radii in the frame: the square root of a
// squared cost, or an absolute cost itself. Both obey the triangle inequality.
struct Assignment {
  int32_t* labels;
  float* upper;  // to the row's centre; null: keep no bounds
  float* lower;  // [group][row]: to every other centre of the group
  int stride;
  int groups;
  int group_size;
  Steps steps = {};  // if these are given, they replace `lower`
};

// How far the centres have moved since the bounds were set, as the rows of one cluster see it.
struct ClusterDrift {
  float own;
  float rivals;      // the largest drift of any other centre
  float neighbours;  // the same for those now within `reach`
  float reach;
};
struct Drift {
  const ClusterDrift* by_cluster;
  const float* by_group;
  const uint8_t* lost_steps;  // by group, if the bounds count steps
};

// A row's limit at a centre is its cost, plus the product of the other two if they are given.
struct Limits {
  const double* costs;
  const double* by_row = nullptr;
  const double* by_center = nullptr;
};
static constexpr double limit_of(const Limits& limits, int row, int center) {
  return limits.costs[row] +
         (limits.by_row == nullptr ? 0 : limits.by_row[row] * limits.by_center[center]);
}

struct Improvement {
  int32_t row;
  int32_t center;
  double cost;
};

// A row that enters (weight > 0) or leaves a cluster's sums.
struct Term {
  int32_t cluster;
  double weight;
};

// A cluster's sums are `dims` weighted offsets from its anchor, followed by these.
enum Moment : uint8_t { kWeight, kSquares, kWeightChurn, kSquaresChurn, kMoments };

// Of the values that are not NaN, in rows of positive weight.
struct ColumnSums {
  double weight;
  double missing;  // the weight of the NaNs
  double least;
  double greatest;
  double first;  // weighted sums of (value - origin) * unit, and of its square
  double second;
};
constexpr ColumnSums kNoColumnSums{0, 0, __builtin_inf(), -__builtin_inf(), 0, 0};
static constexpr ColumnSums merged(const ColumnSums& a, const ColumnSums& b) {
  return {a.weight + b.weight,
          a.missing + b.missing,
          b.least < a.least ? b.least : a.least,
          b.greatest > a.greatest ? b.greatest : a.greatest,
          a.first + b.first,
          a.second + b.second};
}
constexpr int kColumnChains = 8;

enum class Response : uint8_t { cost, root, decay };  // c, its square root, or exp(-c)

// Targets of a distance matrix in the frame, as float or double.
struct TargetView {
  Geometry geometry;
  FrameView frame;
  CenterView centers;
  bool single;
  // [target / width][feature][target % width], where width is two vectors. Null: use exact costs.
  const void* panels;
  const void* bias;
  double trusted;  // a cost below this share of the row's norm is computed again, exactly
  Response response;
  double scale;  // applied to the cost first
};

enum class Similarity : uint8_t { rbf, laplacian, polynomial };
constexpr int kSupportPanel = 16;
constexpr int kSupportRows = 16;         // that meet a panel while it is in the cache
constexpr double kLeastExponent = -708;  // exp of less is taken to be 0

// Weighted rows in groups of whole panels.
struct SupportView {
  Similarity kind;
  double gamma;
  double constant;
  int degree;
  int dims;
  int groups;
  const int64_t* starts;
  const double* panels;  // [row / kSupportPanel][feature][row % kSupportPanel]
  const double* weights;
};

// Kernels that return bool return false if a row has no finite cost.
struct Kernels {
  const char* name;
  int lanes;
  bool fast_integers;  // Form::integer beats Form::dot

  // The assignment rule itself: float64 direct differences, in the same order on every target.
  void (*own_costs)(const ScreenView&, const Rows&, const int32_t* labels, double* costs);
  void (*row_costs)(const Geometry&, const Rows&, int row, const CenterView&, double* costs);
  double (*exact_cost)(const Geometry&, const Rows&, int row, const CenterView&, int32_t center);

  // Writes rows first..first + count of these columns, and may spill one vector past them. The
  // count is at least kMaxLanes.
  void (*interleave)(const void* const* columns, int dims, bool single, int64_t first, int count,
                     void* out);

  // Writes each feature's median over some of the points, or of many a median of medians, and some
  // padding. Returns their greatest scaled reach from it. Values that are not finite are left out.
  double (*find_middles)(const Geometry&, const CenterView& points, double* middles);
  // Writes a centre's slots as screens take them, and returns its norm.
  double (*frame_center)(const FrameView&, int dims, const double* values, float* out);

  // Null on a target without products of bytes. It may write one vector past the tiles.
  ByteView (*round_centers)(const ScreenView&, float* tiles, float* steps);

  // The count is a multiple of kColumnChains.
  ColumnSums (*column_sums)(const double* values, const double* weights, int count, double origin,
                            double unit);

  // Each byte of found[v] counts the words, fewer than 256, that have the value v in that byte.
  // Both arrays may be written one vector past their ends.
  void (*count_bytes)(uint32_t* words, int count, int values, uint32_t* found);

  // Writes distinct rows at unit length, which may be in place. Lists and counts those of too odd a
  // length, which are only scaled.
  int (*unit_rows)(const Scaling&, const Rows&, double* out, int32_t* odd);

  // As `assign` without bounds, by a screen of directions that reads the `raw` rows. The values of
  // the others, of unit length, are staged only for near ties.
  bool (*assign_directions)(const ScreenView&, const Rows& raw, const Rows&, int32_t* labels,
                            float* scratch);

  // Writes rows in the frame, `packed_width` apart: slots, words, and last the norm.
  void (*pack)(const ScreenView&, const Rows&, float* packed, float* scratch);
  // Writes the sketches of packed vectors, `sketch_width` apart.
  void (*sketch)(const SketchView&, const float* lines, int64_t width, int count, float* out);
  // Writes a times b. The scratch holds kMaxPanel columns of b.
  void (*multiply)(const MatrixView& a, const MatrixView& b, float* out, int64_t stride,
                   float* scratch);
  int (*label_one)(const ScreenView&, const Rows&, int row);  // -1: no finite cost
  // Labels rows against all centres.
  bool (*assign)(const ScreenView&, const Rows&, const Assignment&, float* scratch);
  // Loosens the bounds of `count` rows, and lists those that no longer prove their label.
  int (*stale_rows)(const Drift&, int count, const Assignment&, int32_t* stale);
  // Lists the rows whose labels differ.
  int (*changed_rows)(const int32_t* before, const int32_t* after, int count, int32_t* changed);
  // Labels rows against only the groups that their bounds cannot rule out.
  bool (*reassign)(const ScreenView&, const Rows&, const Drift&, const Assignment&, float* scratch);
  // Lists the pairs whose exact cost is below their limit.
  int (*improvements)(const ScreenView&, const Rows&, const Limits&, Improvement*, float* scratch);

  void (*accumulate)(const Geometry&, const Rows&, const Term*, const double* anchors,
                     double* sums);
  // Writes a sparse row's cost at every centre, and some padding.
  void (*sparse_costs)(const ScreenView&, const Rows&, int row, double* costs);
  // A sparse row's exact cost at one centre.
  double (*sparse_cost)(const Geometry&, const Rows&, int row, const Nonzeros& center);
  // Writes its products with the columns of table[feature][stride], in whole vectors, and returns
  // its squared length.
  double (*sparse_products)(const Geometry&, const Rows&, int row, const double* table,
                            int64_t stride, double* out);
  // The same in float32, of its values times `unit`.
  double (*rough_products)(const Geometry&, const Rows&, int row, double unit, const float* table,
                           int64_t stride, double* out);
  // Writes features first..first + count of `stride` centres as SparseCenters::singles.
  void (*spread_singles)(const Geometry&, const void* const* centers, int64_t stride, int first,
                         int count, float* singles);
  // Writes the panel and bias of the targets from `first`. The scratch holds kMaxLanes rows of
  // floats.
  void (*pack_targets)(const TargetView&, int first, void* panel, void* bias, void* scratch);
  // Writes the distances from rows 0..count to targets first..last; `first` starts a panel.
  bool (*distances)(const TargetView&, const Rows&, int first, int last, void* out, bool single,
                    int64_t out_stride, void* scratch);
  // Writes each target's weighted sum of distances to the rows, and some padding.
  bool (*distance_sums)(const TargetView&, const Rows&, const double* weights, double* sums,
                        void* scratch);

  // For up to kSupportRows rows, writes each group's weighted sum of the kernel, with distances
  // lessened by `shift`, and each row's least distance.
  void (*sum_similarities)(const SupportView&, const double* rows, int count, double shift,
                           double* sums, double* least);
  void (*list_similarities)(const SupportView&, int64_t first, const double* rows, int count,
                            double* out);
};

static constexpr bool has_byte_screens(const Kernels& kernels) {
  return kernels.round_centers != nullptr;
}

// Floats in a row of scratch: whole vectors, and off the strides that collide in the cache.
static constexpr int64_t padded_width(const Geometry& geometry) {
  return ((geometry.dims + geometry.words + 2 * kMaxLanes) / kMaxLanes | 1) * int64_t{kMaxLanes};
}

// Floats from one line to the next. Long ones start on a cache line, since split loads are slow.
static constexpr int64_t line_width(int64_t words) {
  return words < 128 ? words : (words + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
}

// Kernels may touch one vector past the last packed row.
static constexpr int64_t packed_width(const Geometry& geometry, const FrameView& frame) {
  return line_width(int64_t{frame.slots} + geometry.words + 1);
}

static constexpr int64_t sketch_width(int dims) { return dims / 2 + 1; }

// Floats of scratch for `pack`, `improvements` and `assign` without steps.
static constexpr int64_t assign_scratch(const ScreenView& screen) {
  const int64_t width = padded_width(screen.geometry);
  const int64_t sketching = screen.sketch == nullptr ? 0 : 2 * width + screen.centers.count + 1;
  return (width + screen.centers.count + 2 * kTileItems + sketching) * kMaxPanel;
}
// Centres that a search in steps holds at once, and the floats that their products take.
static constexpr int queued_members(const Assignment& bounds) {
  return bounds.group_size > 32 ? bounds.group_size : 32;
}
static constexpr int64_t products_scratch(const ScreenView& screen, const Assignment& bounds) {
  return (padded_width(screen.geometry) + 3 * kSearchBatch) * (queued_members(bounds) + kStepRows);
}
// Floats of scratch for `pack`, `assign` and `reassign`, if groups are searched.
constexpr int kPairSearchRoom = 18 * kMostBlockRows;
static constexpr int64_t search_scratch(const ScreenView& screen, const Assignment& bounds) {
  const int64_t width = padded_width(screen.geometry) + 10;
  const int64_t for_steps =
      kPairSearchRoom + int64_t{bounds.groups} * kStepRows + products_scratch(screen, bounds);
  return assign_scratch(screen) + width * (bounds.stride + 2 * kMaxPanel) +
         (bounds.steps.lower == nullptr ? int64_t{bounds.group_size} * kSearchBatch : for_steps);
}
// Doubles of scratch for `distances`.
static constexpr int64_t distances_scratch(const Geometry& geometry, int rows) {
  return (padded_width(geometry) + 1) * (rows + kMaxLanes);
}

}  // namespace nearmean::simd
