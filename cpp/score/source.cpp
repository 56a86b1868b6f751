#include "score/source.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>

#include "score/bad_row.hpp"
#include "score/stretches.hpp"
#include "score/strip.hpp"

namespace nearmean {
namespace {

// The address of each column, if all are unbroken runs of this type.
std::vector<const void*> unbroken_columns(const Table& table, Dtype type) {
  std::vector<const void*> columns;
  for (const Strip& strip : table.numbers) {
    if (strip.type != type || strip.row_stride != size_of(type)) return {};
    for (int j = 0; j < strip.columns; ++j) columns.push_back(address_of(strip, 0, j));
  }
  return columns;
}

// The loop is short enough for many of its cache misses to overlap.
template <typename In, typename Out>
void gather_row(const std::vector<const void*>& columns, int64_t row, Out* out) {
  for (const void* column : columns)
    *out++ =
        static_cast<Out>(value_at<In>(static_cast<const std::byte*>(column) + row * sizeof(In)));
}

// The table's numbers, if they are one matrix of floats whose rows a kernel can read as they lie.
const Strip* whole_rows(const Table& table) {
  if (table.numbers.size() != 1) return nullptr;
  const Strip& strip = table.numbers[0];
  const int64_t size = size_of(strip.type);
  const bool readable = (strip.type == Dtype::f32 || strip.type == Dtype::f64) &&
                        (strip.column_stride == size || strip.columns == 1) &&
                        strip.row_stride % size == 0 &&
                        reinterpret_cast<uintptr_t>(strip.data) % static_cast<uintptr_t>(size) == 0;
  return readable ? &strip : nullptr;
}

}  // namespace

Source::Source(const Layout& layout, const Table& table, const char* name)
    : layout_(&layout), table_(&table), name_(name), rows_(table.rows) {
  int64_t columns = 0;
  if (table.sparse) {
    const bool centred = layout.cosine() && layout.shifted;
    if (layout.geometry.absolute || centred || !table.numbers.empty() || !table.codes.empty()) {
      throw std::invalid_argument(
          "sparse rows need a Euclidean metric, or a cosine one that was not centred by scaling "
          "dense rows");
    }
    columns = table.sparse->width;
    single_ = false;
  }
  for (const Strip& strip : table.numbers) {
    columns += strip.columns;
    single_ = single_ && (strip.type == Dtype::f32 || size_of(strip.type) < 4);
  }
  if (table.rows < 0 || columns != layout.geometry.dims ||
      table.codes.size() != layout.fields.size()) {
    throw std::invalid_argument(std::string(name) + " does not have the features of the model");
  }
  for (const double fill : layout.fills) {
    single_ = single_ && (std::isnan(fill) || static_cast<float>(fill) == fill);
  }
  single_ = single_ && !layout.cosine();
  stretches_ = find_stretches(layout, table);

  if (const Strip* strip = whole_rows(table); strip != nullptr && !layout.prepares_rows()) {
    values_ = static_cast<const std::byte*>(strip->data);
    stride_ = strip->row_stride;
  } else if (layout.fills.empty()) {
    directions_ = strip;
  }
  if (numbers_in_place() || rows_ < simd::kMaxLanes) return;
  single_columns_ =
      single_ || (layout.cosine() && layout.fills.empty() && table.numbers[0].type == Dtype::f32);
  columns_ = unbroken_columns(table, single_columns_ ? Dtype::f32 : Dtype::f64);
}

int64_t Source::input_bytes() const {
  int64_t bytes = int64_t{4} * layout_->geometry.words;
  for (const Strip& strip : table_->numbers) bytes += strip.columns * size_of(strip.type);
  return bytes * rows_;
}

double Source::row_work(int centers) const {
  if (!table_->sparse) return layout_->row_work(centers);
  const double entries = static_cast<double>(table_->sparse->entries) /
                         static_cast<double>(std::max<int64_t>(table_->rows, 1));
  return 20 + 2.0 * centers + entries * (2 + centers / 8.0);
}

int Source::block_rows(int centers) const {
  constexpr int64_t kBlockBytes = int64_t{2} << 20;
  const double most_work = rows_ < 64 * kMostBlockRows ? 10e6 : 20e6;  // so that threads can share
  int size = kMostBlockRows;
  while (size > simd::kMaxPanel &&
         ((!sparse() && size * int64_t{4} * layout_->width() > kBlockBytes) ||
          size * row_work(centers) > most_work || size * int64_t{4} > rows_)) {
    size /= 2;
  }
  return size;
}

int Source::piece_rows() const {
  constexpr int64_t kStagedBytes = 256 << 10;
  const int fewest = single_ ? 128 : 64;  // shorter runs of a column take twice as long to fetch
  int64_t row_bytes = numbers_in_place() ? 0 : number_bytes();
  if (sparse() && converts_sparse())
    row_bytes = 12 * table_->sparse.value().entries / (table_->rows + 1);
  int size = kMostBlockRows;
  while (size > fewest && size * row_bytes > kStagedBytes) size /= 2;
  return size;
}

simd::Rows Source::make_room(int64_t first, const int32_t* index, int count,
                             Staging& staging) const {
  const simd::Geometry& geometry = layout_->geometry;
  simd::Rows rows{nullptr, geometry.dims, single_, nullptr, index, count};
  const int64_t span = round_up(index[count - 1] + 1, 64);
  if (values_ != nullptr) {
    rows.values = values_ + first * stride_;
    rows.stride = stride_ / (single_ ? 4 : 8);
  } else {
    rows.values = staging.values.reserve(span * geometry.dims + simd::kMaxLanes);
  }
  rows.words = stored_words_ ? stored_words_->data() + first * geometry.words
                             : staging.words.reserve(span * geometry.words);
  return rows;
}

template <typename T>
void Source::stage(int64_t first, const int32_t* index, int count, Staging& staging) const {
  T* const out = reinterpret_cast<T*>(staging.values.data());
  const int dims = layout_->geometry.dims;
  const auto row = [=](int i) { return out + int64_t{index[i]} * dims; };
  const int span = index[count - 1] + 1 - index[0];
  // Rows this close share the lines of their columns, so those between them come almost free.
  const bool by_columns = !columns_.empty() && dims > 2;
  if (by_columns && span >= simd::kMaxLanes && span <= (single_columns_ ? 16 : 8) * count) {
    if (single_columns_ && !single_) {  // float32 directions
      float* const raw =
          staging.raw.reserve(int64_t{index[count - 1] + 1} * dims + simd::kMaxLanes);
      layout_->kernels.interleave(columns_.data(), dims, true, first + index[0], span,
                                  raw + int64_t{index[0]} * dims);
      return layout_->write_units({raw, dims, true, nullptr, index, count}, staging.values.data());
    }
    layout_->kernels.interleave(columns_.data(), dims, single_, first + index[0], span, row(0));
  } else if (by_columns) {
    const auto gather = single_columns_ ? gather_row<float, T> : gather_row<double, T>;
    for (int i = 0; i < count; ++i) gather(columns_, first + index[i], row(i));
  } else {
    convert_strips(
        table_->numbers.data(), 0, dims, count, [=](int i) { return first + index[i]; }, row, 1);
  }
  for (int i = 0; i < count && !layout_->fills.empty(); ++i) layout_->fill_gaps(row(i));
  if (layout_->cosine())
    layout_->write_units({out, dims, false, nullptr, index, count}, staging.values.data());
}

simd::Rows Source::raw_directions(int64_t first, const int32_t* index, int count) const {
  if (directions_ != nullptr) {
    return {address_of(*directions_, first, 0),
            directions_->row_stride / size_of(directions_->type),
            directions_->type == Dtype::f32,
            nullptr,
            index,
            count};
  }
  simd::Rows rows{nullptr, layout_->geometry.dims, single_columns_, nullptr, index, count};
  rows.by_column = columns_.data();
  rows.first_in_column = first;
  return rows;
}

simd::Rows Source::read(int64_t first, const int32_t* index, int count, Staging& staging) const {
  if (count == 0) return {nullptr, layout_->geometry.dims, single_, nullptr, index, 0};
  if (sparse()) return read_sparse(first, index, count, staging.sparse);
  const simd::Rows rows = make_room(first, index, count, staging);
  if (!numbers_in_place()) {
    int32_t distinct[kMostBlockRows];
    const int32_t* const once = index == every_row() ? index : distinct;
    const auto size =
        once == index
            ? count
            : static_cast<int>(std::unique_copy(index, index + count, distinct) - distinct);
    if (directions_ != nullptr)
      layout_->write_units(raw_directions(first, once, size), staging.values.data());
    else if (single_)
      stage<float>(first, once, size, staging);
    else
      stage<double>(first, once, size, staging);
  }
  if (!stored_words_ && layout_->geometry.words > 0)
    pack_words(*layout_, *table_, stretches_.get(), first, index, count, staging.words.data());
  return rows;
}

simd::Rows Source::read_sparse(int64_t first, const int32_t* index, int count,
                               SparseStaging& staging) const {
  staging.spans.resize(kMostBlockRows);
  const SparseRows& sparse = table_->sparse.value();
  const auto rows_in = [&](const void* values, const void* columns) {
    return simd::Rows{values,
                      0,
                      false,
                      nullptr,
                      index,
                      count,
                      staging.spans.data(),
                      static_cast<const int32_t*>(columns)};
  };
  const bool in_place = !converts_sparse();
  if (!in_place && !stored_sparse_ && !chosen_rows_ && index == every_row() &&
      !layout_->prepares_rows()) {
    const int32_t* const columns = staging.hold(sparse, first, count, staging.spans.data());
    return rows_in(staging.values.data(), columns);
  }
  staging.clear();
  for (int i = 0; i < count; ++i) {
    if (i > 0 && index[i] == index[i - 1]) continue;
    const int64_t row = chosen_rows_ ? (*chosen_rows_)[first + index[i]] : first + index[i];
    staging.spans[index[i]] = in_place         ? span_of(sparse, row)
                              : stored_sparse_ ? stored_sparse_->spans[row]
                                               : staging.append_prepared(*layout_, sparse, row);
  }
  if (in_place) return rows_in(sparse.values, sparse.columns);
  const SparseStaging& converted = stored_sparse_ ? *stored_sparse_ : staging;
  return rows_in(converted.values.data(), converted.columns.data());
}

bool Source::converts_sparse() const {
  return layout_->prepares_rows() || !kernels_can_read(table_->sparse.value());
}

Source Source::converted_once(int64_t most_bytes) const {
  const SparseRows& sparse = table_->sparse.value();
  if (!converts_sparse() || 12 * sparse.entries + 16 * rows_ > most_bytes) return *this;
  auto rows = std::make_shared<SparseStaging>();
  rows->columns.reserve(static_cast<size_t>(sparse.entries));
  rows->values.reserve(static_cast<size_t>(sparse.entries));
  for (int64_t row = 0; row < rows_; ++row)
    rows->spans.push_back(rows->append_prepared(*layout_, sparse, row));
  Source stored = *this;
  stored.stored_sparse_ = std::move(rows);
  return stored;
}

Source Source::over(std::vector<int64_t> rows) const {
  for (int64_t& row : rows) row = chosen_rows_ ? (*chosen_rows_)[row] : row;
  Source chosen = *this;
  chosen.rows_ = static_cast<int64_t>(rows.size());
  chosen.chosen_rows_ = std::make_shared<std::vector<int64_t>>(std::move(rows));
  return chosen;
}

Centers Source::read_centers(const std::vector<int64_t>& rows) const {
  Centers centers(layout_->geometry, static_cast<int>(rows.size()));
  Staging staging;
  constexpr int kMostRun = 2 * simd::kMaxLanes;  // neighbouring rows are converted together
  for (int first = 0, count = 0; first < centers.count; first += count) {
    const int most = std::min(kMostRun, centers.count - first);
    for (count = 1; count < most && rows[first + count] == rows[first] + count;) ++count;
    const simd::Rows run = read(rows[first], every_row(), count, staging);
    for (int i = 0; i < count; ++i) centers.set(first + i, run, i);
  }
  return centers;
}

Centers Source::read_spaced(int64_t most) const {
  const int64_t count = std::min(most, rows_);
  std::vector<int64_t> rows(static_cast<size_t>(count));
  for (int64_t i = 0; i < count; ++i) rows[i] = (2 * i + 1) * rows_ / (2 * count);
  return read_centers(rows);
}

Centers Source::read_centers() const {
  if (rows_ > INT32_MAX - kMostBlockRows) {
    throw std::invalid_argument(std::string(name_) + " has too many rows");
  }
  std::vector<int64_t> all(static_cast<size_t>(rows_));
  std::iota(all.begin(), all.end(), 0);
  Centers centers = read_centers(all);
  for (const double value : centers.values) {
    if (!std::isfinite(value)) reject();
  }
  return centers;
}

void Source::read_columns(const int64_t* rows, int count, int first, int last, double* out,
                          int64_t stride) const {
  const Strip stored{values_, single_ ? Dtype::f32 : Dtype::f64, stride_, single_ ? 4 : 8,
                     layout_->geometry.dims};
  convert_strips(
      values_ != nullptr ? &stored : table_->numbers.data(), first, last, count,
      [=](int i) { return rows[i]; }, [=](int i) { return out + i; }, stride);
  for (int j = first; j < last && !layout_->fills.empty(); ++j) {
    double* column = out + (j - first) * stride;
    std::replace_if(
        column, column + count, [](double x) { return std::isnan(x); }, layout_->fills[j]);
  }
}

Source Source::over(int64_t rows, Buffer<std::byte> values, Buffer<uint32_t> words) const {
  Source stored = *this;
  stored.rows_ = rows;
  stored.stored_words_ = std::make_shared<Buffer<uint32_t>>(std::move(words));
  if (values.data() != nullptr) {
    stored.stored_values_ = std::make_shared<Buffer<std::byte>>(std::move(values));
    stored.values_ = stored.stored_values_->data();
    stored.stride_ = number_bytes();
  }
  return stored;
}

void Source::reject() const {
  const int dims = layout_->geometry.dims;
  std::vector<double> values(static_cast<size_t>(dims));
  Extreme largest;
  for (int64_t row = 0; row < table_->rows && dims > 0; ++row) {
    int count = dims;
    const int32_t* columns = nullptr;
    SparseStaging staging;
    if (table_->sparse) {
      count = staging.append(*table_->sparse, row).size;
      columns = staging.columns.data();
      std::copy_n(staging.values.data(), count, values.data());
    } else {
      convert_strips(
          table_->numbers.data(), 0, dims, 1, [=](int) { return row; },
          [&](int) { return values.data(); }, 1);
    }
    const auto entry = [&](int i) {
      return std::pair(columns == nullptr ? i : columns[i], values[i]);
    };
    if (const RowFault fault = find_fault(*layout_, count, entry, row, largest)) {
      throw std::invalid_argument(describe(layout_->space, fault, name_).text);
    }
  }
  throw std::invalid_argument(describe(layout_->space, largest.fault, name_).text);
}

}  // namespace nearmean
