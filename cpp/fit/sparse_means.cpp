#include "fit/sparse_means.hpp"

#include "fit/table_scorer.hpp"

namespace nearmean {
namespace {

// Calls visit(row, entries) in order, for the rows of positive weight.
template <typename Visit>
void for_each_row(Crew& crew, const Dataset& data, Visit visit) {
  for (int64_t number = 0; number * kMostBlockRows < data.rows(); ++number) {
    crew.team.poll();
    const Block block = block_of(crew, data.source, kMostBlockRows, number, 0);
    const simd::Rows rows = block.read();
    for (int i = 0; i < block.count; ++i) {
      if (data.weight(block.first + i) > 0) visit(block.first + i, Entries(rows, i));
    }
  }
}

void add_rows(Crew& crew, const Dataset& data, const int32_t* labels, MeanTable& table,
              std::vector<double>& weights) {
  std::vector<double> kept = weights;
  for_each_row(crew, data, [&](int64_t row, Entries entries) {
    weights[labels[row]] += data.weight(row);
    table.expect(entries);
  });
  for (size_t center = 0; center < kept.size(); ++center)
    kept[center] = weights[center] > 0 ? kept[center] / weights[center] : 1;
  table.renew(kept);
  for_each_row(crew, data, [&](int64_t row, Entries entries) {
    table.add(entries, labels[row], data.weight(row) / weights[labels[row]]);
  });
  table.close();
}

class SparseMeans final : public RunningMeans {
 public:
  SparseMeans(Crew& crew, const Layout& layout, StreamState& state)
      : RunningMeans(crew, layout, state), table_(crew, layout, state) {}

  BatchTotals assign(const Dataset& batch) override {
    batch_ = &batch;
    label(batch, labels_.reserve(batch.rows()), costs_.reserve(batch.rows()));
    BatchTotals totals{std::vector<double>(state_.weights.size()), {}};
    totals.costs = totals.weights;
    for (int64_t row = 0; row < batch.rows(); ++row) {
      totals.weights[labels_[row]] += batch.weight(row);
      totals.costs[labels_[row]] += batch.weight(row) * costs_[row];
    }
    return totals;
  }

  Buffer<double> row_costs() override {
    Buffer<double> costs(batch_->rows());
    std::copy_n(costs_.data(), batch_->rows(), costs.data());
    return costs;
  }

  Merges merges(const std::vector<double>& weights) override {
    if (scorer_) return scorer_->merges(weights);
    return find_merges(crew_, layout_, centers_of(layout_, state_), weights);
  }

  void reseat(const std::vector<Seat>& seats) override {
    const auto entries_of = [&](const Seat& seat) {
      return Entries(block_of(crew_, batch_->source, 1, seat.row, 0).read(), 0);
    };
    for (const Seat& seat : seats) table_.expect(entries_of(seat));
    table_.renew(std::vector<double>(state_.weights.size(), 1));
    for (int64_t number = 0; number < table_.lines(); ++number) {
      double* const line = table_.line_to_change(number);
      for (const Seat& seat : seats) {
        line[seat.partner] = blended(line[seat.partner], line[seat.leaver], seat.share);
        line[seat.leaver] = 0;
      }
    }
    for (const Seat& seat : seats) table_.add(entries_of(seat), seat.leaver, 1);
    table_.close();
  }

  void absorb() override { add_rows(crew_, *batch_, labels_.data(), table_, state_.weights); }

  void label(const Dataset& batch, int32_t* labels, double* costs) override {
    scorer_ = std::make_unique<TableScorer>(crew_, layout_, table_);
    if (scorer_->score(batch, labels, costs)) return;
    scorer_.reset();
    RunningMeans::label(batch, labels, costs);
  }

 private:
  MeanTable table_;
  const Dataset* batch_ = nullptr;
  std::unique_ptr<TableScorer> scorer_;  // null if it could not score the last rows
  Buffer<int32_t> labels_;
  Buffer<double> costs_;
};

}  // namespace

std::unique_ptr<RunningMeans> sparse_means(Crew& crew, const Layout& layout, StreamState& state) {
  return std::make_unique<SparseMeans>(crew, layout, state);
}

StreamState state_of_labels(Crew& crew, const Dataset& rows, const int32_t* labels, int clusters) {
  StreamState state;
  state.weights.resize(static_cast<size_t>(clusters));
  MeanTable table(crew, rows.layout(), state);
  add_rows(crew, rows, labels, table, state.weights);
  return state;
}

}  // namespace nearmean
