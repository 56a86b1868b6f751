// A batch's rows at their nearest centres.
#pragma once

#include "fit/means.hpp"
#include "score/byte_screen.hpp"
#include "score/screen.hpp"

namespace nearmean {

// Makes the first step of a partition.
inline void assign_once(Crew& crew, Partition& partition, const simd::ScreenView& centers) {
  partition.begin_step();
  label_rows(crew, partition.data.source, centers, partition.labels.data(), nullptr);
  partition.end_step(crew);
}

// With their sums.
struct Assigned {
  Assigned(Crew& crew, const Dataset& batch, const Centers& centers)
      : partition(batch, centers.count),
        means(crew, partition),
        frame(batch.frame.suited_to(centers)),
        screen(batch.source, frame, centers),
        bytes(batch.layout().kernels, screen.view()) {
    assign_once(crew, partition, bytes.view());
    means.absorb(centers);
  }

  Partition partition;
  Means means;
  const Frame frame;
  const Screen screen;
  const ByteScreen bytes;
};

}  // namespace nearmean
