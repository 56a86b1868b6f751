#include "fit/distinct.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

namespace nearmean {
namespace {

constexpr int64_t kFewestRows = 1 << 15;
constexpr int64_t kFewestSearchedRows = 512;  // a search makes many more passes
constexpr int64_t kMostValues = 2 << 20;      // in the copy of the distinct rows

double search_work(const Source& source) { return 15 + 0.5 * source.layout().geometry.dims; }

const std::byte* start_of(const simd::Rows& rows, int row) {
  return static_cast<const std::byte*>(rows.values) + row * rows.stride * (rows.single ? 4 : 8);
}

template <typename T>
uint32_t hash_of(const T* row, int dims) {
  uint64_t hash = 0;
  for (int j = 0; j < dims; ++j) {
    const double value = row[j];
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    hash = (hash << 23 | hash >> 41) + (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL;
  }
  return static_cast<uint32_t>(Random::mix(hash));
}

uint32_t hash_of(const simd::Rows& rows, int row, int dims) {
  const std::byte* start = start_of(rows, row);
  return rows.single ? hash_of(reinterpret_cast<const float*>(start), dims)
                     : hash_of(reinterpret_cast<const double*>(start), dims);
}

// Distinct rows in the order of their arrival, up to a limit.
class RowTally {
 public:
  struct Entry {
    double weight;
    int64_t copies;
  };

  RowTally() = default;
  RowTally(int64_t row_bytes, int64_t most)
      : row_bytes_(row_bytes),
        slots_(size_t{4} << std::ilogb(most)),
        rows_(most * row_bytes),
        entries_(most) {}

  // Returns the row's number.
  uint32_t add(const std::byte* row, uint32_t hash, double weight) {
    size_t slot = hash & (slots_.size() - 1);
    while (slots_[slot] != 0 && std::memcmp(row, stored(slots_[slot] - 1), row_bytes_) != 0)
      slot = (slot + 1) & (slots_.size() - 1);
    if (slots_[slot] == 0) {
      std::copy_n(row, row_bytes_, stored(size_));
      entries_[size_] = {};
      slots_[slot] = ++size_;
    }
    const uint32_t number = slots_[slot] - 1;
    entries_[number].weight += weight;
    entries_[number].copies += static_cast<int>(weight > 0);
    return number;
  }

  // Frees the index, whose pages the next tally then reuses.
  void close() { slots_ = std::vector<uint32_t>(); }

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] std::byte* stored(int64_t number) const {
    return rows_.data() + number * row_bytes_;
  }
  [[nodiscard]] const Entry& entry(int64_t number) const { return entries_[number]; }

 private:
  int64_t row_bytes_ = 0;
  uint32_t size_ = 0;
  std::vector<uint32_t> slots_;  // a row's number plus 1, or 0
  Buffer<std::byte> rows_;
  Buffer<Entry> entries_;
};

struct Repeats {
  int64_t rows;    // that are like an earlier one
  int64_t values;  // that more than one row has
};

// Among a few rows, by their first `dims` features. If every row had a twin, they would hold about
// 18 pairs.
Repeats sample_repeats(Crew& crew, const Source& source, int dims) {
  constexpr int kRun = 4;
  const auto runs = static_cast<int64_t>(6 * std::sqrt(source.rows()) / kRun);
  std::vector<uint32_t> hashes;
  for (int64_t run = 0; run < runs; ++run) {
    const simd::Rows rows =
        source.read(run * source.rows() / runs, every_row(), kRun, crew.workspaces[0].staging);
    for (int i = 0; i < kRun; ++i) hashes.push_back(hash_of(rows, i, dims));
  }
  RowTally seen(sizeof(uint32_t), runs * kRun);
  const auto repeated = std::count_if(hashes.begin(), hashes.end(), [&](const uint32_t& hash) {
    return seen.entry(seen.add(reinterpret_cast<const std::byte*>(&hash), hash, 1)).copies == 2;
  });
  return {runs * kRun - seen.size(), repeated};
}

// Values count, so that one common value does not pass for many. Most wide rows already differ in
// their first features, which are quicker to compare.
bool seems_to_repeat(Crew& crew, const Source& source) {
  constexpr int kFewestRepeats = 8;
  constexpr int kFewDims = 16;
  const int dims = source.layout().geometry.dims;
  if (dims > 4 * kFewDims && sample_repeats(crew, source, kFewDims).rows < kFewestRepeats)
    return false;
  return sample_repeats(crew, source, dims).values >= kFewestRepeats;
}

}  // namespace

std::unique_ptr<DistinctRows> DistinctRows::of(Crew& crew, const Dataset& all,
                                               const FitOptions& options) {
  const simd::Geometry& geometry = all.layout().geometry;
  const int passes = std::min(options.max_iterations, options.refine == Refine::none ? 10 : 20);
  const double fit_work = all.layout().row_work(options.clusters) * passes;
  const int64_t most = std::min(all.rows() / 2, kMostValues / std::max(1, geometry.dims));
  const int64_t fewest = options.refine == Refine::none ? kFewestRows : kFewestSearchedRows;
  // Medians and modes are slower with weights.
  if (all.source.sparse() || geometry.absolute || geometry.words > 0 || all.rows() < fewest ||
      most < std::max(options.clusters, kShards) || fit_work < 3 * search_work(all.source) ||
      !seems_to_repeat(crew, all.source)) {
    return nullptr;
  }
  auto distinct = std::make_unique<DistinctRows>(crew, all);
  if (!distinct->collect(most) || distinct->data_.rows() < options.clusters) return nullptr;
  return distinct;
}

DistinctRows::DistinctRows(Crew& crew, const Dataset& all)
    : crew_(crew),
      all_(all),
      block_rows_(all.source.block_rows(1)),
      starts_(static_cast<size_t>(ceil_div(all.rows(), block_rows_))),
      listed_(all.rows()),
      keys_(all.rows()),
      data_(all) {
  for_each_block(crew, all.source, block_rows_, search_work(all.source) / 3,
                 [&](const Block& block) { deal(block); });
}

void DistinctRows::deal(const Block& block) {
  const auto shard_of = [](uint32_t hash) { return uint64_t{hash} * kShards >> 32; };
  const simd::Rows rows = block.read();
  uint32_t hashes[kMostBlockRows];
  Starts next{};
  for (int i = 0; i < block.count; ++i) {
    hashes[i] = hash_of(rows, i, all_.layout().geometry.dims);
    ++next[shard_of(hashes[i]) + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  starts_[block.number] = next;
  for (int i = 0; i < block.count; ++i) {
    const int64_t place = block.first + next[shard_of(hashes[i])]++;
    listed_[place] = static_cast<uint16_t>(i);
    keys_[place] = hashes[i];
  }
}

// False if a shard has more than its share of `most` rows.
bool DistinctRows::collect(int64_t most) {
  const Source& source = all_.source;
  const int64_t share = most / kShards;
  std::array<RowTally, kShards> tallies;
  std::atomic<bool> too_many{false};
  const double work = static_cast<double>(all_.rows()) * search_work(source);
  crew_.team.run(kShards, work, [&](int64_t shard, int worker) {
    if (too_many) return;
    RowTally tally(source.number_bytes(), share + 1);
    for (size_t block = 0; block < starts_.size(); ++block) {
      if (block % 256 == 255) crew_.team.check_in(worker);
      const int64_t first = static_cast<int64_t>(block) * block_rows_;
      const int64_t place = first + starts_[block][shard];
      const int count = starts_[block][shard + 1] - starts_[block][shard];
      if (count == 0) continue;
      int32_t index[kMostBlockRows];
      std::copy_n(&listed_[place], count, index);
      const simd::Rows rows = source.read(first, index, count, crew_.workspaces[worker].staging);
      for (int i = 0; i < count; ++i) __builtin_prefetch(start_of(rows, index[i]));
      for (int i = 0; i < count; ++i) {
        uint32_t& key = keys_[place + i];
        key = tally.add(start_of(rows, index[i]), key, all_.weight(first + index[i]));
        if (tally.size() > share) {
          too_many = true;
          return;
        }
      }
    }
    tally.close();
    tallies[shard] = std::move(tally);
  });
  if (too_many) return false;

  for (int shard = 0; shard < kShards; ++shard)
    offsets_[shard + 1] = offsets_[shard] + tallies[shard].size();
  const int64_t size = offsets_.back();
  Buffer<std::byte> values(size * source.number_bytes());
  weights_.reserve(size);
  copies_.reserve(size);
  crew_.team.run(kShards, static_cast<double>(size) * search_work(source) / 3,
                 [&](int64_t shard, int) {
                   const RowTally& tally = tallies[shard];
                   std::copy(tally.stored(0), tally.stored(tally.size()),
                             &values[offsets_[shard] * source.number_bytes()]);
                   for (int64_t i = 0; i < tally.size(); ++i) {
                     weights_[offsets_[shard] + i] = tally.entry(i).weight;
                     copies_[offsets_[shard] + i] = tally.entry(i).copies;
                   }
                 });
  data_.source = source.over(size, std::move(values), {});
  data_.weights = weights_.data();
  data_.copies = copies_.data();
  data_.folded = all_.rows() - size;
  return true;
}

void DistinctRows::spread(const int32_t* distinct_labels, int32_t* labels) const {
  for_each_block(crew_, all_.source, block_rows_, 2, [&](const Block& block) {
    const Starts& starts = starts_[block.number];
    for (int shard = 0; shard < kShards; ++shard) {
      for (int64_t i = block.first + starts[shard]; i < block.first + starts[shard + 1]; ++i)
        labels[block.first + listed_[i]] = distinct_labels[offsets_[shard] + keys_[i]];
    }
  });
}

}  // namespace nearmean
