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

// Centres for one pass over a batch. Their own middle is a better origin than a few rows give.
class BatchScreen {
 public:
  BatchScreen(const Dataset& batch, const Centers& centers)
      : frame_(batch.source.sparse()
                   ? batch.frame
                   : Frame(batch.layout(), centers, centers.count).suited_to(centers)),
        screen_(batch.source, frame_, centers),
        bytes_(batch.layout().kernels, screen_.view()) {}

  [[nodiscard]] const simd::ScreenView& view() const { return bytes_.view(); }

 private:
  const Frame frame_;
  const Screen screen_;
  const ByteScreen bytes_;
};

// With their sums.
struct Assigned {
  Assigned(Crew& crew, const Dataset& batch, const Centers& centers)
      : partition(batch, centers.count), means(crew, partition) {
    assign_once(crew, partition, BatchScreen(batch, centers).view());
    means.absorb(centers);
  }

  Partition partition;
  Means means;
};

}  // namespace nearmean
