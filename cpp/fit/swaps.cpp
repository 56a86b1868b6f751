#include "fit/swaps.hpp"

#include "fit/trials.hpp"

namespace nearmean {

Swaps::Swaps(Crew& crew, Lloyd& lloyd)
    : data_(lloyd.partition().data),
      centers_(lloyd.centers()),
      totals_(lloyd.cluster_costs()),
      merges_(find_merges(crew, data_.layout(), centers_, totals_.weights)) {
  const Members& members = lloyd.partition().members();
  starts_ = members.starts;
  members_.assign(members.of(0), members.of(centers_.count));
}

Centers Swaps::member(int cluster, Random& random) const {
  return data_.source.read_centers(
      {members_[starts_[cluster] + random.below(starts_[cluster + 1] - starts_[cluster])]});
}

std::pair<Centers, int> Swaps::far_row(Random& random) const {
  std::pair<Centers, int> farthest;
  double greatest = -1;
  for (int draws = 1 << random.below(7); draws > 0; --draws) {
    const int64_t slot = random.below(starts_.back());
    const auto cluster = static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), slot) -
                                          starts_.begin() - 1);
    Centers row = data_.source.read_centers({members_[slot]});
    const double cost = data_.layout().cost(centers_.as_rows(), cluster, row, 0);
    if (cost <= greatest * (1 + 1e-10)) continue;
    greatest = cost;
    farthest = {std::move(row), cluster};
  }
  return farthest;
}

Centers Swaps::propose(int count, double noise, Random& random) const {
  Centers next = centers_;
  const std::vector<int> cheapest = ranked(merges_.losses, noise, random);
  const std::vector<int> costliest = ranked(totals_.costs, noise, random);
  std::vector<char> taken(cheapest.size());
  auto leaver = cheapest.begin();
  auto host = costliest.rbegin();
  for (; count > 0; --count) {
    leaver = std::find_if(leaver, cheapest.end(),
                          [&](int c) { return taken[c] == 0 && taken[merges_.partners[c]] == 0; });
    if (leaver == cheapest.end()) break;
    const int partner = merges_.partners[*leaver];
    taken[*leaver] = 1;
    taken[partner] = static_cast<char>(centers_.count > 3);
    host = std::find_if(host, costliest.rend(),
                        [&](int c) { return taken[c] == 0 && totals_.costs[c] > 0; });
    if (host == costliest.rend()) break;
    // In many dimensions a centre on a row attracts no other, so the host is cut through its
    // middle. But a small cluster inside a large one adds little cost, and only its rows show it.
    const bool to_far_row = noise > 0 && random.below(3) == 0;
    const auto [row, cut] = to_far_row ? far_row(random) : std::pair(member(*host, random), *host);
    const double step = to_far_row ? 1 : 0.25;
    taken[cut] = 1;
    const double share =
        totals_.weights[*leaver] / (totals_.weights[*leaver] + totals_.weights[partner] + 1e-300);
    next.set(*leaver, row.as_rows(), 0);
    for (int j = 0; j < next.dims; ++j) {
      const double middle = centers_.values_of(cut)[j];
      next.values_of(partner)[j] +=
          share * (centers_.values_of(*leaver)[j] - centers_.values_of(partner)[j]);
      next.values_of(*leaver)[j] = middle + step * (row.values[j] - middle);
      if (!to_far_row) next.values_of(cut)[j] = middle - step * (row.values[j] - middle);
    }
  }
  return next;
}

}  // namespace nearmean
