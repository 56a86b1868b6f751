// A pass over a source's rows, a block to a task.
#pragma once

#include <algorithm>

#include "nearmean/batch.hpp"
#include "runtime/team.hpp"
#include "score/source.hpp"

namespace nearmean {

// One worker's memory, reused from block to block.
struct Workspace {
  Staging staging;
  Buffer<float> scratch;
  Buffer<float> lines;  // packed rows that outlast one kernel
};

// The threads of one call, with their workspaces.
struct Crew {
  Crew(const Execution& execution, double pass_work)
      : team(execution, pass_work), workspaces(team) {}

  Team team;
  PerWorker<Workspace> workspaces;
};

struct Piece {
  simd::Rows rows;
  int offset;  // the row of the block from which their index counts
  int start;   // in the list of rows that were asked for
};

struct Block {
  const Source& source;
  int64_t number;
  int64_t first;
  int count;
  int worker;
  Workspace& workspace;

  [[nodiscard]] simd::Rows read() const { return read(every_row(), count); }
  [[nodiscard]] simd::Rows read(const int32_t* index, int size) const {
    return source.read(first, index, size, workspace.staging);
  }
  // Calls use(piece) for these rows, a few at a time if they are converted, so that they stay in
  // the cache on their way to a kernel.
  template <typename Use>
  void read_in_pieces(const int32_t* index, int size, Use use) const {
    const int most = source.piece_rows();
    if (most >= count) return use(Piece{read(index, size), 0, 0});
    int32_t within[2 * kMostBlockRows];  // a row may be listed twice
    for (int start = 0, end = 0; start < size; start = end) {
      const int offset = index[start] / most * most;
      for (; end < size && index[end] < offset + most; ++end) within[end] = index[end] - offset;
      use(Piece{source.read(first + offset, within + start, end - start, workspace.staging), offset,
                start});
    }
  }
  template <typename Use>
  void read_in_pieces(Use use) const {
    read_in_pieces(every_row(), count, use);
  }
  // Rows whose values are read only when a kernel asks, through this block.
  [[nodiscard]] simd::Rows promise(const int32_t* index, int size) const {
    simd::Rows rows = source.make_room(first, index, size, workspace.staging);
    rows.stager = {[](const void* block, const int32_t* wanted, int count) {
                     static_cast<void>(static_cast<const Block*>(block)->read(wanted, count));
                   },
                   this};
    return rows;
  }
};

inline Block block_of(Crew& crew, const Source& source, int block_rows, int64_t number,
                      int worker) {
  const int64_t first = number * block_rows;
  const auto count = static_cast<int>(std::min<int64_t>(block_rows, source.rows() - first));
  return {source, number, first, count, worker, crew.workspaces[worker]};
}

template <typename Body>
void for_each_block(Crew& crew, const Source& source, int block_rows, double row_work, Body body) {
  crew.team.run(ceil_div(source.rows(), block_rows), row_work * static_cast<double>(source.rows()),
                [&](int64_t number, int worker) {
                  body(block_of(crew, source, block_rows, number, worker));
                });
}

// Writes each row's nearest centre, and its cost there unless `costs` is null.
void label_rows(Crew& crew, const Source& source, simd::ScreenView screen, int32_t* labels,
                double* costs);

// Writes whichever of a kernel model's results are not null.
void score_by_kernel(Crew& crew, const Source& source, const Model& model, int32_t* labels,
                     double* costs, DistanceMatrix distances);

}  // namespace nearmean
