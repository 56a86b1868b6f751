#include "fit/row_cache.hpp"

namespace nearmean {
namespace {

constexpr int64_t kMostMegabytes = 280;  // sketches and converted rows cost far more to make
constexpr int kFewestDims = 12;

// How many of the rows fit in the room. None, unless that is at least half.
int64_t affordable_rows(const Source& source, int64_t row_bytes, int64_t room) {
  const int64_t rows = room / row_bytes;
  return source.sparse() || 2 * rows < source.rows() ? 0 : std::min(rows, source.rows());
}

int64_t room_for_rows(const Source& source) {
  return source.numbers_in_place() ? spare_bytes(source) : spare_bytes(source, kMostMegabytes);
}

}  // namespace

Frame RowCache::frame_for(const Dataset& data) {
  const int dims = data.layout().geometry.dims;
  const bool costly = dims >= kFewestDims || !data.source.numbers_in_place();
  const bool kept = costly && affordable_rows(data.source, 4 * simd::line_width(dims / 2 + 2),
                                              room_for_rows(data.source)) > 0;
  return kept ? data.frame.in_integers() : data.frame;
}

void RowCache::Shelf::reserve(int64_t rows, int block_rows, int64_t width) {
  blocks = ceil_div(rows, block_rows);
  block_size = round_up(block_rows * width + simd::kMaxLanes, simd::kMaxLanes);
  values.reserve(blocks * block_size);
}

RowCache::RowCache(const Partition& partition, const Frame& frame, const Grouping& grouping,
                   int64_t sketch_width)
    : filled_(static_cast<size_t>(partition.blocks)) {
  const Source& source = partition.data.source;
  const simd::FrameView view = frame.view();
  if (view.form != simd::Form::integer || (source.single() && view.shift32 == nullptr)) return;
  const int64_t width = simd::packed_width(source.layout().geometry, view);
  const int64_t bounds = source.rows() * (grouping.row_bytes() - 4);
  const int64_t wide_room = spare_bytes(source, kMostMegabytes) - bounds;
  const int64_t sketched =
      sketch_width == 0 ? 0 : affordable_rows(source, 4 * sketch_width, wide_room);
  // Rows give way to large centres, which a fit holds in about eight forms.
  const int64_t centers =
      64 * static_cast<int64_t>(partition.sizes().size()) * source.layout().width();
  const int64_t room = wide_room - 4 * sketch_width * sketched - centers;
  const int64_t packed =
      sketched > 0
          ? std::clamp<int64_t>(room / (4 * width), 0, source.rows())
          : affordable_rows(source, 4 * width, std::min(room, room_for_rows(source) - bounds));
  sketches_.reserve(sketched, partition.block_rows, sketch_width);
  packed_.reserve(packed, partition.block_rows, width);
}

bool RowCache::serves(const simd::ScreenView& screen, const Block& block, int count) const {
  const bool has_room =
      packed_.at(block.number) != nullptr || sketches_.at(block.number) != nullptr;
  return has_room && screen.usable && (filled_[block.number] != 0 || count >= block.count / 3);
}

simd::Rows RowCache::read(const simd::ScreenView& screen, const Block& block, const int32_t* index,
                          int count, float* scratch) {
  float* const packed = packed_.at(block.number);
  float* const sketches = sketches_.at(block.number);
  float* lines = packed;
  if (filled_[block.number] == 0) {
    const simd::Kernels& kernels = block.source.layout().kernels;
    const int64_t width = simd::packed_width(screen.geometry, screen.frame);
    if (lines == nullptr)
      lines = block.workspace.lines.reserve(block.count * width + simd::kMaxLanes);
    block.read_in_pieces([&](const Piece& piece) {
      kernels.pack(screen, piece.rows, lines + piece.offset * width, scratch);
    });
    if (sketches != nullptr) kernels.sketch(*screen.sketch, lines, width, block.count, sketches);
    filled_[block.number] = 1;
  }
  simd::Rows rows = block.promise(index, count);
  rows.packed = lines;
  rows.sketches = sketches;
  return rows;
}

}  // namespace nearmean
