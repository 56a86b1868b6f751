#include "fit/modes.hpp"

#include <numeric>

namespace nearmean {
namespace {

constexpr uint32_t kMostCompared = kFewCategories + 1;
constexpr int64_t kMostKeptCounts = 1 << 20;
constexpr int64_t kMostListed = 1 << 17;

// The weight of the rows whose nibble has this value in this bit.
double weight_with_bit(const double* nibbles, int bit, uint32_t value) {
  double total = 0;
  for (uint32_t nibble = 0; nibble < 16; ++nibble)
    total += (nibble >> bit & 1) == value ? nibbles[nibble] : 0;
  return total;
}

}  // namespace

std::vector<Tally> tallies_of(const Layout& layout) {
  std::vector<Tally> tallies;
  for (int word = 0; word < layout.geometry.words; word += Tally::kWords) {
    tallies.emplace_back(layout, word);
  }
  return tallies;
}

Tally::Tally(const Layout& layout, int first_word) : first_word_(first_word) {
  for (size_t f = 0; f < layout.fields.size(); ++f) {
    const Field& field = layout.fields[f];
    if (field.word < first_word || field.word >= first_word + kWords) continue;
    const bool bit = field.bits == 1;
    const int shift = bit ? field.shift / 4 * 4 : field.shift;
    const auto shared = std::find_if(slots_.begin(), slots_.end(), [&](const Slot& slot) {
      return slot.word == field.word && slot.shift == shift;
    });
    if (shared != slots_.end()) {
      ++shared->bits;
      continue;
    }
    const auto values = static_cast<uint32_t>(bit ? 16 : field.cardinality + 1);
    slots_.push_back({field.word, shift, bit ? 15 : field.mask(), values, size_, bit ? 1 : 0,
                      layout.space.features[layout.categorical_features[f]].factor});
    size_ += values;
    if (bit || values > kMostCompared) compares_ = false;
    word_values_[field.word - first_word] = std::max(word_values_[field.word - first_word], values);
  }
}

void Tally::add(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
                int sign) const {
  const uint32_t most = *std::max_element(word_values_.begin(), word_values_.end());
  if (compares_ && data.weights == nullptr && count >= 2 * int64_t{most})
    add_by_value(data, rows, count, counts, sign);
  else
    add_singly(data, rows, count, counts, sign);
}

// With few categories, it is quicker to compare many fields with each of them.
void Tally::add_by_value(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
                         int sign) const {
  constexpr int64_t kRows = 240;
  const int64_t width = data.layout().geometry.words;
  const uint32_t* all = data.source.stored_words() + first_word_;
  const int64_t words = std::min<int64_t>(kWords, width - first_word_);
  for (int64_t first = 0; first < count; first += kRows) {
    const auto size = static_cast<int>(std::min(kRows, count - first));
    const uint32_t* starts[kRows];
    for (int i = 0; i < size; ++i) {
      starts[i] = all + (rows == nullptr ? first + i : rows[first + i]) * width;
      __builtin_prefetch(starts[i]);
    }
    uint32_t found[kWords][kMostCompared];
    for (int64_t word = 0; word < words; ++word) {
      uint32_t column[kRows + simd::kMaxLanes];
      for (int i = 0; i < size; ++i) column[i] = starts[i][word];
      data.layout().kernels.count_bytes(column, size, static_cast<int>(word_values_[word]),
                                        found[word]);
    }
    for (const Slot slot : slots_) {
      for (uint32_t value = 0; value < slot.values; ++value)
        counts[slot.offset + value] +=
            sign * static_cast<int>(found[slot.word - first_word_][value] >> slot.shift & 0xFF);
    }
  }
}

// A few rows at a time, slot by slot: a slot's shift and mask then stay in registers.
void Tally::add_singly(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
                       int sign) const {
  constexpr int kRows = 8;
  const int64_t width = data.layout().geometry.words;
  const uint32_t* all = data.source.stored_words();
  for (int64_t first = 0; first < count; first += kRows) {
    const uint32_t* words[kRows];
    double weights[kRows];
    for (int i = 0; i < kRows; ++i) {
      const int64_t at = std::min(first + i, count - 1);
      const int64_t row = rows == nullptr ? at : rows[at];
      if (rows != nullptr)
        __builtin_prefetch(all + rows[std::min(at + 2 * kRows, count - 1)] * width +
                           slots_[0].word);
      words[i] = all + row * width;
      weights[i] = first + i < count ? sign * data.weight(row) : 0;
    }
    for (const Slot slot : slots_) {
      double* const own = counts + slot.offset;
      if (slot.mask == 0xFF) {
        const int byte = slot.word * 4 + slot.shift / 8;
        for (int i = 0; i < kRows; ++i)
          own[reinterpret_cast<const uint8_t*>(words[i])[byte]] += weights[i];
      } else {
        for (int i = 0; i < kRows; ++i) own[slot.value(words[i])] += weights[i];
      }
    }
  }
}

uint32_t Tally::Slot::mode(const double* weights, uint32_t present) const {
  uint32_t mode = present;
  for (int bit = 0; bit < bits; ++bit) {
    const uint32_t own = present >> bit & 1;
    if (weight_with_bit(weights, bit, own ^ 1) > weight_with_bit(weights, bit, own))
      mode ^= 1U << bit;
  }
  if (bits > 0) return mode;
  double heaviest[2] = {weights[0], weights[values - 1]};
  for (uint32_t code = 1; code + 1 < values; code += 2) {
    heaviest[0] = std::max(heaviest[0], weights[code]);
    heaviest[1] = std::max(heaviest[1], weights[code + 1]);
  }
  const double most = std::max(heaviest[0], heaviest[1]);
  if (weights[present] == most) return present;
  return static_cast<uint32_t>(std::find(weights, weights + values, most) - weights);
}

void Tally::move_to_modes(const double* counts, uint32_t* center) const {
  for (const Slot& slot : slots_) {
    const uint32_t present = slot.value(center);
    center[slot.word] ^= (present ^ slot.mode(counts + slot.offset, present)) << slot.shift;
  }
}

void Tally::take_modes(const Dataset& data, const int64_t* rows, int64_t count, double* counts,
                       uint32_t* center) const {
  const int64_t width = data.layout().geometry.words;
  const uint32_t* all = data.source.stored_words();
  for (const Slot& slot : slots_) {
    double* const weights = counts + slot.offset;
    const uint32_t present = slot.value(center);
    uint32_t mode = present;
    if (slot.bits > 0 || slot.values <= 4 * count) {
      mode = slot.mode(weights, present);
      std::fill_n(weights, slot.values, 0.0);
    } else {  // it is quicker to visit the rows
      double heaviest = weights[present];
      for (int64_t i = 0; i < count; ++i) {
        const uint32_t value = slot.value(all + rows[i] * width);
        if (weights[value] > heaviest ||
            (weights[value] == heaviest && mode != present && value < mode)) {
          heaviest = weights[value];
          mode = value;
        }
        weights[value] = 0;
      }
    }
    center[slot.word] ^= (present ^ mode) << slot.shift;
  }
}

double Tally::cost(const double* counts, double total, const uint32_t* center) const {
  double cost = 0;
  for (const Slot& slot : slots_) {
    const double* const weights = counts + slot.offset;
    const uint32_t value = slot.value(center);
    double differing = slot.bits == 0 ? total - weights[value] : 0;
    for (int bit = 0; bit < slot.bits; ++bit)
      differing += weight_with_bit(weights, bit, ~value >> bit & 1);
    cost += slot.weight * differing;
  }
  return cost;
}

void Tally::weigh(double* counts, Count wanted) const {
  const bool matches = wanted == Count::matches;
  for (const Slot& slot : slots_) {
    double* const weights = counts + slot.offset;
    const double total = std::accumulate(weights, weights + slot.values, 0.0);
    double by_bits[16] = {};
    for (uint32_t nibble = 0; nibble < 16; ++nibble) {
      for (int bit = 0; bit < slot.bits; ++bit) {
        by_bits[nibble] += weight_with_bit(weights, bit, (matches ? nibble : ~nibble) >> bit & 1);
      }
    }
    for (uint32_t value = 0; value < slot.values; ++value) {
      weights[value] = slot.weight * (slot.bits > 0 ? by_bits[value]
                                      : matches     ? weights[value]
                                                    : total - weights[value]);
    }
  }
}

double Tally::look_up(const uint32_t* row, const double* counts) const {
  double total = 0;
  for (const Slot& slot : slots_) total += counts[slot.offset + slot.value(row)];
  return total;
}

Modes::Modes(Crew& crew, Partition& partition)
    : crew_(crew),
      partition_(partition),
      tallies_(tallies_of(partition.data.layout())),
      counts_(crew.team) {
  for (const Tally& tally : tallies_) offsets_.push_back(offsets_.back() + tally.size());
  const Dataset& data = partition.data;
  const int64_t size = offsets_.back() * static_cast<int64_t>(partition.sizes().size());
  const int64_t room = std::min(kMostKeptCounts, 4 * data.rows() * data.layout().geometry.words);
  if (data.weights != nullptr || size > room) return;
  kept_.resize(static_cast<size_t>(size));
  joined_.resize(partition.sizes().size());
  left_.resize(joined_.size());
}

bool Modes::list_moves() {
  if (partition_.moved() > std::min(kMostListed, partition_.data.rows() / 2)) return false;
  for (size_t cluster = 0; cluster < joined_.size(); ++cluster) {
    joined_[cluster].clear();
    left_[cluster].clear();
  }
  for (int64_t block = 0; block < partition_.blocks; ++block) {
    const Move* const moves = partition_.moves_in(block);
    for (int i = 0; i < partition_.moved_in(block); ++i) {
      const int64_t row = block * partition_.block_rows + moves[i].row();
      left_[moves[i].from()].push_back(row);
      joined_[moves[i].to()].push_back(row);
    }
  }
  return true;
}

void Modes::absorb(const Centers& centers) {
  if (!keeps_counts() || partition_.moved() == 0) return;
  const Dataset& data = partition_.data;
  const Members* const members = list_moves() ? nullptr : &partition_.members();
  const int64_t rows = members == nullptr ? 2 * partition_.moved() : data.rows();
  const auto tasks = static_cast<int64_t>(joined_.size() * tallies_.size());
  crew_.team.run(tasks, 3.0 * static_cast<double>(rows) * centers.width, [&](int64_t task, int) {
    const auto cluster = static_cast<int>(static_cast<size_t>(task) / tallies_.size());
    const size_t number = static_cast<size_t>(task) % tallies_.size();
    if (partition_.changed()[cluster] == 0) return;
    const Tally& tally = tallies_[number];
    double* const counts = &kept_[place_of(cluster, number)];
    if (members != nullptr) {
      std::fill_n(counts, tally.size(), 0.0);
      return tally.add(data, members->of(cluster), partition_.sizes()[cluster], counts);
    }
    tally.add(data, left_[cluster].data(), static_cast<int64_t>(left_[cluster].size()), counts, -1);
    tally.add(data, joined_[cluster].data(), static_cast<int64_t>(joined_[cluster].size()), counts);
  });
}

void Modes::place(const std::vector<int>& clusters, Centers& centers) {
  const Members* const members = keeps_counts() ? nullptr : &partition_.members();
  double work = 0;
  for (const int cluster : clusters)
    work += static_cast<double>(keeps_counts() ? offsets_.back()
                                               : 3 * partition_.sizes()[cluster] * centers.width);
  const auto tasks = static_cast<int64_t>(clusters.size() * tallies_.size());
  crew_.team.run(tasks, work, [&](int64_t task, int worker) {
    const int cluster = clusters[static_cast<size_t>(task) / tallies_.size()];
    const size_t number = static_cast<size_t>(task) % tallies_.size();
    const Tally& tally = tallies_[number];
    if (members == nullptr)
      return tally.move_to_modes(&kept_[place_of(cluster, number)], centers.words_of(cluster));
    std::vector<double>& counts = counts_[worker];
    counts.resize(std::max(counts.size(), static_cast<size_t>(tally.size()) + 16));
    const int64_t size = partition_.sizes()[cluster];
    tally.add(partition_.data, members->of(cluster), size, counts.data());
    tally.take_modes(partition_.data, members->of(cluster), size, counts.data(),
                     centers.words_of(cluster));
  });
}

double Modes::cost(int cluster, const uint32_t* center) const {
  double total = 0;
  for (size_t number = 0; number < tallies_.size(); ++number) {
    total += tallies_[number].cost(&kept_[place_of(cluster, number)],
                                   static_cast<double>(partition_.sizes()[cluster]), center);
  }
  return total;
}

Buffer<double> category_density(Crew& crew, const Dataset& data) {
  const int64_t width = data.layout().geometry.words;
  Buffer<double> density(data.rows());
  std::fill_n(density.data(), data.rows(), 0.0);
  for (const Tally& tally : tallies_of(data.layout())) {
    std::vector<double> counts(static_cast<size_t>(tally.size()));
    tally.add(data, nullptr, data.rows(), counts.data());
    tally.weigh(counts.data(), Tally::Count::matches);
    for_each_block(crew, data.source, kMostBlockRows, 3.0 * Tally::kWords, [&](const Block& block) {
      for (int64_t row = block.first; row < block.first + block.count; ++row) {
        density[row] += tally.look_up(data.source.stored_words() + row * width, counts.data());
      }
    });
  }
  return density;
}

}  // namespace nearmean
