#include "fit/row_cache.hpp"

namespace nearmean {
namespace {

constexpr int64_t kConvertedMegabytes = 280;  // such rows cost far more to read again
constexpr int kFewestDims = 12;

// How many of the rows fit beside their bounds. None, unless that is at least half.
int64_t affordable_rows(const Source& source, int64_t row_bytes, int groups) {
  if (source.sparse()) return 0;
  const int64_t room =
      source.numbers_in_place() ? spare_bytes(source) : spare_bytes(source, kConvertedMegabytes);
  const int64_t spare = room - 4 * source.rows() * (groups - 1);
  const int64_t rows = spare / row_bytes;
  return 2 * rows < source.rows() ? 0 : std::min(rows, source.rows());
}

void stage_row(const void* block, int row) {
  const int32_t index = row;
  static_cast<void>(static_cast<const Block*>(block)->read(&index, 1));
}

}  // namespace

Frame RowCache::frame_for(const Dataset& data) {
  const int dims = data.layout().geometry.dims;
  const bool costly = dims >= kFewestDims || !data.source.numbers_in_place();
  const bool kept = costly && affordable_rows(data.source, 2 * dims + 8, 1) > 0;
  return kept ? data.frame.in_integers() : data.frame;
}

RowCache::RowCache(const Partition& partition, const Frame& frame, const Grouping& grouping) {
  const Source& source = partition.data.source;
  const simd::FrameView view = frame.view();
  if (view.form != simd::Form::integer || (source.single() && view.shift32 == nullptr)) return;
  const int64_t width = simd::packed_width(source.layout().geometry, view);
  const int64_t blocks =
      ceil_div(affordable_rows(source, 4 * width, grouping.count), partition.block_rows);
  block_size_ = round_up(partition.block_rows * width + simd::kMaxLanes, simd::kMaxLanes);
  filled_.resize(static_cast<size_t>(blocks));
  packed_.reserve(blocks * block_size_);
}

simd::Rows RowCache::read(const simd::ScreenView& screen, const Block& block, const int32_t* index,
                          int count, float* scratch) {
  if (block.number >= static_cast<int64_t>(filled_.size()) || !screen.usable ||
      (filled_[block.number] == 0 && count < block.count / 3)) {
    return block.read(index, count);
  }
  float* const packed = packed_.data() + block.number * block_size_;
  if (filled_[block.number] == 0) {
    block.source.layout().kernels.pack(screen, block.read(), packed, scratch);
    filled_[block.number] = 1;
  }
  simd::Rows rows = block.source.make_room(block.first, index, count, block.workspace.staging);
  rows.packed = packed;
  rows.stager = {stage_row, &block};
  return rows;
}

}  // namespace nearmean
