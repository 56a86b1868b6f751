#include "fit/swaps.hpp"

namespace nearmean {

Swaps::Swaps(Crew& crew, Lloyd& lloyd)
    : crew_(crew),
      data_(lloyd.partition().data),
      centers_(lloyd.centers()),
      totals_(lloyd.cluster_costs()),
      merges_(find_merges(crew, data_.layout(), centers_, totals_.weights)),
      labels_(lloyd.partition().labels.data(), lloyd.partition().labels.data() + data_.rows()) {
  const Members& members = lloyd.partition().members();
  starts_ = members.starts;
  members_.assign(members.of(0), members.of(centers_.count));
}

Centers Swaps::member(int cluster, Random& random) const {
  return data_.source.read_centers(
      {members_[starts_[cluster] + random.below(starts_[cluster + 1] - starts_[cluster])]});
}

// The best rows are much the same each time, so a long search goes on with any.
std::optional<int64_t> Swaps::needy_row(Random& random) {
  constexpr int kCandidates = 6;
  constexpr int kBestRows = 8;
  if (!coverage_ || rows_sought_ == kBestRows)
    coverage_.emplace(crew_, data_, own_costs(crew_, data_, labels_.data(), centers_));
  if (rows_sought_++ < kBestRows) return coverage_->add_drawn(kCandidates, random);
  return coverage_->total() > 0 ? std::optional(coverage_->draw(random)) : std::nullopt;
}

void Swaps::merge(int leaver, Centers& centers) const {
  const int partner = merges_.partners[leaver];
  const double weight = totals_.weights[leaver];
  const double share = weight / (weight + totals_.weights[partner] + 1e-300);
  for (int j = 0; j < centers.dims; ++j)
    centers.values_of(partner)[j] +=
        share * (centers_.values_of(leaver)[j] - centers_.values_of(partner)[j]);
}

// In many dimensions a centre on a row attracts no other, so the host is cut through its middle.
void Swaps::split(int host, int leaver, Centers& centers, Random& random) const {
  const Centers row = member(host, random);
  centers.set(leaver, row.as_rows(), 0);
  for (int j = 0; j < centers.dims; ++j) {
    const double middle = centers.values_of(host)[j];
    const double step = (row.values[j] - middle) / 4;
    centers.values_of(leaver)[j] = middle + step;
    centers.values_of(host)[j] = middle - step;
  }
}

Centers Swaps::propose(const Trials& trials, Random& random) {
  Centers next = centers_;
  const std::vector<int> cheapest = ranked(merges_.losses, trials.noise(), random);
  const std::vector<int> costliest = ranked(totals_.costs, trials.noise(), random);
  // A pair that is merged and cut again may part in a better way.
  const bool may_cut_again = centers_.count <= 3 || trials.noise() > 0;
  std::vector<char> taken(cheapest.size());
  auto leaver = cheapest.begin();
  auto host = costliest.rbegin();
  for (int swap = 0; swap < trials.swaps(); ++swap) {
    leaver = std::find_if(leaver, cheapest.end(),
                          [&](int c) { return taken[c] == 0 && taken[merges_.partners[c]] == 0; });
    if (leaver == cheapest.end()) break;
    const int partner = merges_.partners[*leaver];
    taken[*leaver] = 1;
    taken[partner] = static_cast<char>(!may_cut_again);
    host = std::find_if(host, costliest.rend(),
                        [&](int c) { return taken[c] == 0 && totals_.costs[c] > 0; });
    if (host == costliest.rend()) break;
    merge(*leaver, next);
    // No cut finds a few outlying rows, or a small cluster inside a large one.
    if (const auto row = swap == 0 && trials.seeks_row() ? needy_row(random) : std::nullopt) {
      next.set(*leaver, data_.source.read_centers({*row}).as_rows(), 0);
      continue;
    }
    split(*host, *leaver, next, random);
    taken[*host] = 1;
  }
  return next;
}

}  // namespace nearmean
