// Centres in float32, arranged for the kernels that rule most of them out.
#pragma once

#include <vector>

#include "score/arrangement.hpp"
#include "score/frame.hpp"
#include "score/source.hpp"
#include "score/sparse_screen.hpp"

namespace nearmean {

class Screen {
 public:
  // `order` lists the centres for a search by groups. Without it, that search is not prepared.
  Screen(const Layout& layout, const Frame& frame, const Centers& centers,
         std::vector<int32_t> order = {});
  // For these rows, which may be sparse.
  Screen(const Source& rows, const Frame& frame, const Centers& centers,
         std::vector<int32_t> order = {});

  // Call after a centre changes. Threads may update different centres at once.
  void update(int center);
  // Null unless the rows are sparse. It must be refreshed after updates.
  [[nodiscard]] SparseScreen* sparse() { return sparse_ ? &*sparse_ : nullptr; }
  [[nodiscard]] simd::ScreenView view() const;

 private:
  struct Unfilled {};  // so that the C library links no code for sparse rows
  Screen(Unfilled, const Layout& layout, const Frame& frame, const Centers& centers,
         std::vector<int32_t> order);
  void fill_frame();

  const Layout& layout_;
  const Frame& frame_;
  const Centers& centers_;
  const simd::FrameView frame_view_;
  const bool grouped_;
  const float tie_break_;
  std::vector<int32_t> center_at_;
  std::vector<int32_t> position_of_;
  std::vector<float> bias_;
  std::vector<char> in_frame_;
  Arrangement framed_;
  std::optional<SparseScreen> sparse_;
};

}  // namespace nearmean
