#include "simd/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#ifdef NEARMEAN_HAS_avx2
#include <cpuid.h>
#endif

namespace nearmean::simd {

// clang-format off
namespace baseline { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace avx512 { extern const Kernels kKernels; }
namespace neon { extern const Kernels kKernels; }
// clang-format on

namespace {

#ifdef NEARMEAN_HAS_avx2
// Asks the processor directly: __builtin_cpu_supports needs a runtime that clang-cl does not link.
bool has_features(unsigned extended, unsigned more_extended, unsigned saved_state) {
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  constexpr unsigned kBasic = bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT;
  if (__get_cpuid(1, &a, &b, &c, &d) == 0 || (c & kBasic) != kBasic) return false;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  if ((a & saved_state) != saved_state) return false;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & extended) == extended &&
         (c & more_extended) == more_extended;
}

unsigned processor_family() {
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  return (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
}
#endif

const Kernels& choose() {
  const std::vector<const Kernels*> supported = supported_kernels();
  const char* setting = std::getenv("NEARMEAN_SIMD");  // NOLINT(concurrency-mt-unsafe)
  const std::string cap = setting == nullptr ? "" : setting;
  for (const Kernels* candidate : supported) {
    if (cap == candidate->name) return *candidate;
  }
  if (cap.empty() || cap == "avx2" || cap == "avx512" || cap == "neon") return *supported.back();
  throw std::invalid_argument("NEARMEAN_SIMD must be baseline, avx2, avx512 or neon, got '" + cap +
                              "'");
}

}  // namespace

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported{&baseline::kKernels};
#ifdef NEARMEAN_HAS_avx2
  constexpr unsigned kAvx2 = bit_AVX2 | bit_BMI | bit_BMI2;
  if (has_features(kAvx2, 0, 0x06)) supported.push_back(&avx2::kKernels);
#endif
#ifdef NEARMEAN_HAS_avx512
  constexpr unsigned kAvx512 = kAvx2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
  if (has_features(kAvx512, bit_AVX512VNNI, 0xE6)) supported.push_back(&avx512::kKernels);
#endif
#ifdef NEARMEAN_HAS_neon
  supported.push_back(&neon::kKernels);
#endif
  return supported;
}

const Kernels& kernels() {
  static const Kernels& chosen = choose();
  return chosen;
}

// AMD's family 23, which is Zen 1 and 2, has two units for products of floats and one for integers.
bool has_slow_pairs() {
#ifdef NEARMEAN_HAS_avx2
  static const bool slow = &kernels() == &avx2::kKernels && processor_family() == 23;
  return slow;
#else
  return false;
#endif
}

}  // namespace nearmean::simd
