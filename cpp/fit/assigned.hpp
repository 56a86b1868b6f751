// A batch's rows at their nearest centres.
#pragma once

#include "fit/means.hpp"
#include "score/fixed_screen.hpp"

namespace nearmean {

// Makes the first step of a partition.
inline void assign_once(Crew& crew, Partition& partition, const simd::ScreenView& centers) {
  partition.begin_step();
  label_rows(crew, partition.data.source, centers, partition.labels.data(), nullptr);
  partition.end_step(crew);
}

// Centres for one pass over a batch. Their own middle is a better origin than a few rows give.
inline FixedScreen screen_for(const Dataset& batch, const Centers& centers) {
  if (batch.source.sparse()) return {batch.source, batch.frame, centers};
  return {batch.source, Frame(batch.layout(), centers, centers.count).suited_to(centers), centers};
}

// With their sums.
struct Assigned {
  Assigned(Crew& crew, const Dataset& batch, const Centers& centers)
      : partition(batch, centers.count), means(crew, partition) {
    assign_once(crew, partition, screen_for(batch, centers).view());
    means.absorb(centers);
  }

  Partition partition;
  Means means;
};

}  // namespace nearmean
