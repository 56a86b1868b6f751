// Hands a table's rows to the kernels a block at a time: in place if it can, else converted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "nearmean/table.hpp"
#include "runtime/buffer.hpp"
#include "score/layout.hpp"
#include "score/sparse_rows.hpp"
#include "score/words.hpp"

namespace nearmean {

using simd::kMostBlockRows;

// One worker's room for converted rows.
struct Staging {
  Buffer<double> values;
  Buffer<float> raw;  // on their way to unit length
  Buffer<uint32_t> words;
  SparseStaging sparse;
};

class Source {
 public:
  // Keeps references to both. `name` is what messages call the table.
  Source(const Layout& layout, const Table& table, const char* name = "X");

  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] bool single() const { return single_; }
  [[nodiscard]] bool sparse() const { return table_->sparse.has_value(); }
  // As Layout::row_work, but for these rows.
  [[nodiscard]] double row_work(int centers) const;
  // The same for converting a dense row.
  [[nodiscard]] double reading_work() const {
    return (numbers_in_place() ? 0 : 2 + 0.5 * layout_->geometry.dims) +
           (stored_words_ ? 0 : packing_work(*layout_, stretches_.get()));
  }
  [[nodiscard]] bool numbers_in_place() const {
    return values_ != nullptr || sparse() || layout_->geometry.dims == 0;
  }
  // The table's columns, if a kernel can read them as they lie; else null.
  [[nodiscard]] const void* const* plain_columns() const {
    const bool plain = !numbers_in_place() && !layout_->prepares_rows() && layout_->fields.empty();
    return plain && !columns_.empty() ? columns_.data() : nullptr;
  }
  // Whether cosine rows are floats that need only be brought to unit length.
  [[nodiscard]] bool has_raw_directions() const {
    return directions_ != nullptr ||
           (layout_->cosine() && layout_->fills.empty() && !columns_.empty());
  }
  // Those rows, where they lie.
  simd::Rows raw_directions(int64_t first, const int32_t* index, int count) const;
  [[nodiscard]] int64_t input_bytes() const;
  // Bytes of one row's numbers as the kernels read them.
  [[nodiscard]] int64_t number_bytes() const {
    return layout_->geometry.dims * int64_t{single_ ? 4 : 8};
  }

  // Rows in a block: a power of two, small enough for the cache and for a quick Ctrl-C.
  [[nodiscard]] int block_rows(int centers) const;
  // Rows that stay in the cache once converted: a power of two. It depends on the table's form, so
  // it must not order a sum.
  [[nodiscard]] int piece_rows() const;
  [[nodiscard]] int scoring_rows(int centers) const {
    return std::min(block_rows(centers), piece_rows());
  }

  // Rows first + index[i], where index never falls and stays below kMostBlockRows.
  simd::Rows read(int64_t first, const int32_t* index, int count, Staging& staging) const;
  // Where `read` will put these dense rows, which may then be read one at a time.
  simd::Rows make_room(int64_t first, const int32_t* index, int count, Staging& staging) const;
  [[nodiscard]] Centers read_centers(const std::vector<int64_t>& rows) const;
  // Up to `most` evenly spaced rows.
  [[nodiscard]] Centers read_spaced(int64_t most) const;
  // Every row, checked.
  [[nodiscard]] Centers read_centers() const;
  // Writes columns first..last of the listed rows, one column every `stride` values. Not cosine.
  void read_columns(const int64_t* rows, int count, int first, int last, double* out,
                    int64_t stride) const;

  // A source over rows that were read and stored. If `values` is empty, only the words were.
  [[nodiscard]] Source over(int64_t rows, Buffer<std::byte> values, Buffer<uint32_t> words) const;

  // A source over some of these sparse rows, which stay where they are.
  [[nodiscard]] Source over(std::vector<int64_t> rows) const;

  // The same sparse rows, kept as kernels read them if that is another form and fits in the bytes.
  [[nodiscard]] Source converted_once(int64_t most_bytes) const;

  // The words of every row, in a source that has stored them.
  [[nodiscard]] const uint32_t* stored_words() const { return stored_words_->data(); }

  // Throws std::invalid_argument for the first bad value. For use once a cost is not finite.
  [[noreturn]] void reject() const;

 private:
  template <typename T>
  void stage(int64_t first, const int32_t* index, int count, Staging& staging) const;
  [[nodiscard]] bool converts_sparse() const;
  simd::Rows read_sparse(int64_t first, const int32_t* index, int count,
                         SparseStaging& staging) const;

  const Layout* layout_;
  const Table* table_;
  const char* name_;
  int64_t rows_;
  bool single_ = true;
  const std::byte* values_ = nullptr;  // if the numbers can be read in place
  int64_t stride_ = 0;                 // of those rows, in bytes
  const Strip* directions_ = nullptr;  // if they need only to be brought to unit length
  std::vector<const void*> columns_;   // if they need only to be interleaved
  bool single_columns_ = false;
  std::shared_ptr<const Stretches> stretches_;
  std::shared_ptr<Buffer<std::byte>> stored_values_;
  std::shared_ptr<Buffer<uint32_t>> stored_words_;
  std::shared_ptr<const SparseStaging> stored_sparse_;
  std::shared_ptr<std::vector<int64_t>> chosen_rows_;
};

}  // namespace nearmean
