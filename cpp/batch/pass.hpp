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
