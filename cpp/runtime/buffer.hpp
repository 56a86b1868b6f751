// Aligned memory that is not cleared, so that pages are first touched by the thread using them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace nearmean {

constexpr size_t kCacheLine = 64;

inline void* aligned(void* memory, size_t to) {
  return static_cast<std::byte*>(memory) + (-reinterpret_cast<uintptr_t>(memory) & (to - 1));
}

// For memory not yet touched: faulting in small pages costs as much as a pass over the data.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kPage = 4096;
  if (bytes >= size_t{4} << 20) madvise(aligned(memory, kPage), bytes - kPage, MADV_HUGEPAGE);
#endif
}

// Empty, with room for so many.
template <typename T>
std::vector<T> large_vector(size_t count) {
  std::vector<T> values;
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
  return values;
}

template <typename Values>
auto large_copy(const Values& values) {
  auto copy = large_vector<typename Values::value_type>(values.size());
  copy.assign(values.data(), values.data() + values.size());
  return copy;
}

template <typename T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t size) { reserve(size); }

  // Makes room for `size` elements. Growing loses the contents.
  T* reserve(int64_t size) {
    if (size <= size_) return data();
    const size_t bytes = sizeof(T) * static_cast<size_t>(size);
    size_ = 0;
    memory_.reset();
    memory_.reset(new std::byte[bytes + kCacheLine]);
    size_ = size;
    prefer_huge_pages(memory_.get(), bytes);
    return data();
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(aligned(memory_.get(), kCacheLine)); }
  T& operator[](int64_t i) const { return data()[i]; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  int64_t size_ = 0;
};

// For vectors that kernels read over and over, since a load across two cache lines costs double.
// The aligned `new` is several times slower than this.
template <typename T>
struct LineAllocator {
  using value_type = T;

  LineAllocator() = default;
  template <typename Other>
  explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}

  static T* allocate(size_t count) {
    auto* const memory = new uint8_t[count * sizeof(T) + kCacheLine];
    prefer_huge_pages(memory, count * sizeof(T));
    const auto skipped =
        static_cast<uint8_t>(kCacheLine - reinterpret_cast<uintptr_t>(memory) % kCacheLine);
    memory[skipped - 1] = skipped;
    return reinterpret_cast<T*>(memory + skipped);
  }
  static constexpr size_t max_size() { return (PTRDIFF_MAX - kCacheLine) / sizeof(T); }
  static void deallocate(T* values, size_t /*count*/) {
    auto* const bytes = reinterpret_cast<uint8_t*>(values);
    delete[] (bytes - bytes[-1]);
  }
  bool operator==(const LineAllocator& /*other*/) const { return true; }
  bool operator!=(const LineAllocator& /*other*/) const { return false; }
};
template <typename T>
using AlignedVector = std::vector<T, LineAllocator<T>>;

// For vectors that are written as soon as they grow.
template <typename T>
struct UnclearedAllocator : LineAllocator<T> {
  using LineAllocator<T>::LineAllocator;
  static void construct(T* /*place*/) {}
};
template <typename T>
using UnclearedVector = std::vector<T, UnclearedAllocator<T>>;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

}  // namespace nearmean
