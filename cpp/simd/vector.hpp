// Vectors of the target's native width. The only file that knows an instruction set.
//
// Like every header that kernels.cpp includes, it stays in an anonymous namespace and uses no
// standard-library template: a weak symbol could carry wide instructions into another target.
#pragma once

#include <cstdint>

#include "simd/set_lanes.hpp"

#if defined(NEARMEAN_PORTABLE_BYTES)  // tests run any width on any processor this way
#define NEARMEAN_BYTES NEARMEAN_PORTABLE_BYTES
#elif defined(__AVX512F__)
#define NEARMEAN_BYTES 64
#define NEARMEAN_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define NEARMEAN_BYTES 32
#define NEARMEAN_X86(name) _mm256_##name
#elif defined(__SSE2__)
#define NEARMEAN_BYTES 16
#define NEARMEAN_X86(name) _mm_##name
#elif defined(__aarch64__)
#define NEARMEAN_BYTES 16
#define NEARMEAN_NEON
#include <arm_neon.h>
#else
#define NEARMEAN_BYTES 16
#endif

#ifdef NEARMEAN_X86
#pragma GCC diagnostic push  // GCC 12 warns about its own AVX-512 header
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#define NEARMEAN_X86_BYTES NEARMEAN_BYTES
#else
#define NEARMEAN_X86_BYTES 0
#endif

#define NEARMEAN_INLINE inline __attribute__((always_inline))
#define NEARMEAN_LAMBDA __attribute__((always_inline))
#define NEARMEAN_OUTLINE __attribute__((noinline))
#define NEARMEAN_UNROLL _Pragma("GCC unroll 16")

namespace nearmean::simd {
namespace {

template <typename T>
struct VectorOf {
  typedef T type __attribute__((vector_size(NEARMEAN_BYTES)));  // NOLINT(modernize-use-using)
};
template <typename T>
using Vec = typename VectorOf<T>::type;
using Floats = Vec<float>;
using Doubles = Vec<double>;
using Ints = Vec<int32_t>;
using Shorts = Vec<int16_t>;
using Bytes = Vec<uint8_t>;
using Words = Vec<uint32_t>;

template <typename T>
constexpr int kLanesOf = NEARMEAN_BYTES / static_cast<int>(sizeof(T));
constexpr int kLanes = kLanesOf<float>;
constexpr int kPanel = 2 * kLanes;  // rows that meet the centres together
constexpr float kInfinity = __builtin_inff();

template <typename T>
NEARMEAN_INLINE T lesser(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
NEARMEAN_INLINE T greater(T a, T b) {
  return a > b ? a : b;
}

template <typename T>
NEARMEAN_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

// Copies bits that need not be a number.
template <typename T>
NEARMEAN_INLINE Vec<T> splat_bits(const T* from) {
  if constexpr (sizeof(T) == 4) {
    uint32_t bits = 0;
    __builtin_memcpy(&bits, from, sizeof bits);
    return (Vec<T>)splat(bits);
  } else {
    return splat(*from);
  }
}

template <typename T>
NEARMEAN_INLINE Vec<T> load(const T* from) {
  Vec<T> vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename T>
NEARMEAN_INLINE void store(T* to, Vec<T> vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

NEARMEAN_INLINE Ints lane_numbers() {
  static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kNumbers);
}

// The first `count` values, then zeros. Reads nothing past them.
template <typename T>
NEARMEAN_INLINE Vec<T> load_first(const T* from, int count) {
#if NEARMEAN_X86_BYTES >= 32
  const Ints wanted = lane_numbers() < count * static_cast<int>(sizeof(T) / 4);
#if NEARMEAN_X86_BYTES == 64
  return (Vec<T>)_mm512_maskz_loadu_ps(_mm512_movepi32_mask((__m512i)wanted), from);
#else
  return (Vec<T>)_mm256_maskload_ps(reinterpret_cast<const float*>(from), (__m256i)wanted);
#endif
#else
  Vec<T> vector{};
  NEARMEAN_UNROLL
  for (int lane = 0; lane < kLanesOf<T>; ++lane) {
    if (lane < count) vector[lane] = from[lane];
  }
  return vector;
#endif
}

// A masked load takes ten cycles on a Zen 1, and moving the lanes of a plain one takes two.
#if NEARMEAN_X86_BYTES == 32
// The last `count` lanes, then zeros.
template <typename V>
NEARMEAN_INLINE V last_lanes(V values, int count) {
  const Ints sources = lane_numbers() + (kLanes - count * static_cast<int>(sizeof values[0] / 4));
  return (V)((Ints)_mm256_permutevar8x32_ps((Floats)values, (__m256i)sources) & (sources < kLanes));
}
#endif

// Values j to `end` of an array, as far as they fit, then zeros. Reads nothing outside the array.
template <typename T>
NEARMEAN_INLINE Vec<T> load_until(const T* array, int64_t j, int64_t end) {
  end = lesser(end, j + kLanesOf<T>);
#if NEARMEAN_X86_BYTES == 32
  if (end >= kLanesOf<T>) return last_lanes(load(array + end - kLanesOf<T>), end - j);
#endif
  return load_first(array + j, end - j);
}

// Stores the first `count` values as another type. Writes nothing past them.
template <typename Out, typename V>
NEARMEAN_INLINE void store_converted(Out* to, V values, int count) {
  constexpr int kCount = sizeof values / sizeof values[0];
  typedef Out Converted
      __attribute__((vector_size(sizeof(Out) * kCount)));  // NOLINT(modernize-use-using)
  const Converted converted = __builtin_convertvector(values, Converted);
  if (count >= kCount) {
    __builtin_memcpy(to, &converted, sizeof converted);
    return;
  }
  const auto* from = reinterpret_cast<const char*>(&converted);
  NEARMEAN_UNROLL
  for (int piece = kCount / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    __builtin_memcpy(to, from, sizeof(Out) * piece);
    to += piece;
    from += sizeof(Out) * piece;
  }
}

template <typename T, int... Lane, typename Element>
NEARMEAN_INLINE Vec<T> vector_of(Element element) {
  if constexpr (sizeof...(Lane) < kLanesOf<T>)
    return vector_of<T, Lane..., sizeof...(Lane)>(element);
  else
    return Vec<T>{element(Lane)...};
}

template <typename T>
NEARMEAN_INLINE Vec<T> gather(const T* table, const int32_t* index) {
  return vector_of<T>([=](int lane) NEARMEAN_LAMBDA { return table[index[lane]]; });
}

// For values that were just stored one by one, which a single load would have to wait for.
template <typename T>
NEARMEAN_INLINE Vec<T> load_singly(const T* from) {
  return vector_of<T>([=](int lane)
                          NEARMEAN_LAMBDA { return static_cast<const volatile T*>(from)[lane]; });
}

// Backwards, so that the first lane with an index wins over any that repeat it as padding.
template <typename T>
NEARMEAN_INLINE void scatter(T* table, const int32_t* index, Vec<T> values) {
  T lanes[kLanesOf<T>];
  store(lanes, values);
  __asm__("" : "+m"(lanes));  // loads are cheaper than the shuffles that GCC would use
  NEARMEAN_UNROLL
  for (int lane = kLanesOf<T> - 1; lane >= 0; --lane) table[index[lane]] = lanes[lane];
}

// The 128 bits that start at each lane are the four words at address(lane).
template <typename Address>
NEARMEAN_INLINE Floats load_quads(Address address) {
  const auto quad = [=](int lane)
                        NEARMEAN_LAMBDA { return reinterpret_cast<const float*>(address(lane)); };
#if NEARMEAN_X86_BYTES == 64
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu2_m128(quad(4), quad(0))),
                            _mm256_loadu2_m128(quad(12), quad(8)), 1);
#elif NEARMEAN_X86_BYTES == 32
  return _mm256_loadu2_m128(quad(4), quad(0));
#else
  float quads[kLanes];
  for (int lane = 0; lane < kLanes; lane += 4)
    __builtin_memcpy(quads + lane, quad(lane), 4 * sizeof(float));
  return load(quads);
#endif
}

NEARMEAN_INLINE Doubles load_doubles(const double* from) { return load(from); }
NEARMEAN_INLINE Doubles load_doubles(const float* from) {
#if NEARMEAN_X86_BYTES == 64
  return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif NEARMEAN_X86_BYTES == 32
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  Doubles vector{};
  for (int lane = 0; lane < kLanesOf<double>; ++lane) vector[lane] = from[lane];
  return vector;
#endif
}

template <typename In>
NEARMEAN_INLINE Doubles load_doubles_until(const In* array, int64_t j, int64_t end) {
  constexpr int kWidth = kLanesOf<double>;
  end = lesser(end, j + kWidth);
#if NEARMEAN_X86_BYTES == 32
  if (end >= kWidth) return last_lanes(load_doubles(array + end - kWidth), end - j);
#endif
  In part[kLanesOf<In>];
  store(part, load_first(array + j, end - j));
  return load_doubles(part);
}

NEARMEAN_INLINE Floats narrow(Doubles low, Doubles high) {
#if NEARMEAN_X86_BYTES == 64
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
#elif NEARMEAN_X86_BYTES == 32
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#elif NEARMEAN_X86_BYTES == 16
  return _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
#else
  Floats vector{};
  for (int lane = 0; lane < kLanes / 2; ++lane) {
    vector[lane] = static_cast<float>(low[lane]);
    vector[lane + kLanes / 2] = static_cast<float>(high[lane]);
  }
  return vector;
#endif
}

// The values must fit in bytes.
NEARMEAN_INLINE Bytes narrow(const Ints (&values)[4]) {
#if NEARMEAN_X86_BYTES == 32
  const auto packed = [&](int i) NEARMEAN_LAMBDA {
    return _mm256_packs_epi32((__m256i)values[i], (__m256i)values[i + 1]);
  };
  return (Bytes)_mm256_permutevar8x32_epi32(_mm256_packus_epi16(packed(0), packed(2)),
                                            (__m256i)Ints{0, 4, 1, 5, 2, 6, 3, 7});
#else
  typedef uint8_t Quarter __attribute__((vector_size(kLanes)));  // NOLINT(modernize-use-using)
  Quarter quarters[4];
  for (int i = 0; i < 4; ++i) quarters[i] = __builtin_convertvector(values[i], Quarter);
  return load(reinterpret_cast<const uint8_t*>(quarters));
#endif
}

// a * b + c, fused where the target can. Only screens use it: its rounding differs by target.
template <typename V>
NEARMEAN_INLINE V multiply_add(V a, V b, V c) {
#if NEARMEAN_X86_BYTES >= 32
  if constexpr (sizeof a[0] == 4)
    return NEARMEAN_X86(fmadd_ps)(a, b, c);
  else
    return NEARMEAN_X86(fmadd_pd)(a, b, c);
#elif defined(NEARMEAN_NEON)
  if constexpr (sizeof a[0] == 4)
    return vfmaq_f32(c, a, b);
  else
    return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// Hides where a vector came from, so that the compiler does not rearrange the work around it.
NEARMEAN_INLINE Ints in_register(Ints vector) {
#ifdef NEARMEAN_X86
  __asm__("" : "+v"(vector));
#endif
  return vector;
}

// sums + the two products of the 16-bit halves of each lane.
NEARMEAN_INLINE Ints add_pair_products(Ints sums, Ints a, Ints b) {
#if NEARMEAN_X86_BYTES == 64
  return (Ints)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
#elif NEARMEAN_X86_BYTES == 32
  // Or GCC copies each sum to another register and back.
  __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
  return sums;
#elif defined(NEARMEAN_X86)
  // Or GCC puts off a tile's additions, and spills their operands.
  return in_register(sums + (Ints)NEARMEAN_X86(madd_epi16)((Vec<long long>)a, (Vec<long long>)b));
#else
  return sums + (a >> 16) * (b >> 16) +
         ((Ints)((Words)a << 16) >> 16) * ((Ints)((Words)b << 16) >> 16);
#endif
}
// Where that is one instruction, a lone sum waits several cycles for each step, and a separate
// addition is quicker.
constexpr bool kFusesPairs = NEARMEAN_X86_BYTES == 64;
// The portable 64-byte build stands in for AVX-512 in tests, so it takes the same paths.
constexpr bool kFastIntegers = NEARMEAN_X86_BYTES > 0 || NEARMEAN_BYTES == 64;

// Products of bytes take half the instructions of those of pairs. They are tuned for AVX2 alone.
#if NEARMEAN_X86_BYTES == 32
#define NEARMEAN_FAST_BYTES
// sums + the two products in each 16-bit lane, which must fit. Only `b` has signs. The sums wrap.
NEARMEAN_INLINE Shorts add_byte_products(Shorts sums, Words a, Words b) {
  __asm__("vpaddw %1, %0, %0" : "+x"(sums) : "x"(_mm256_maddubs_epi16((__m256i)a, (__m256i)b)));
  return sums;
}
NEARMEAN_INLINE Ints sum_of_halves(Shorts a) {
  return (Ints)_mm256_madd_epi16((__m256i)a, _mm256_set1_epi16(1));
}
// a * gain / 2^15, rounded.
NEARMEAN_INLINE Shorts scaled_down(Shorts a, Shorts gain) {
  return (Shorts)_mm256_mulhrs_epi16((__m256i)a, (__m256i)gain);
}
// The given lanes of a and b, counted as one.
NEARMEAN_INLINE Floats pick_lanes(Floats a, Floats b, Ints lanes) {
  return lanes < kLanes ? _mm256_permutevar8x32_ps(a, (__m256i)lanes)
                        : _mm256_permutevar8x32_ps(b, (__m256i)lanes);
}
NEARMEAN_INLINE Shorts magnitude(Shorts a) { return (Shorts)_mm256_abs_epi16((__m256i)a); }
#endif

#ifdef NEARMEAN_X86
NEARMEAN_INLINE Floats lesser(Floats a, Floats b) { return NEARMEAN_X86(min_ps)(a, b); }
NEARMEAN_INLINE Floats greater(Floats a, Floats b) { return NEARMEAN_X86(max_ps)(a, b); }
#endif

NEARMEAN_INLINE Floats magnitude(Floats a) { return (Floats)((Ints)a & INT32_MAX); }
NEARMEAN_INLINE Doubles magnitude(Doubles a) { return (Doubles)((Vec<int64_t>)a & INT64_MAX); }
NEARMEAN_INLINE double magnitude(double a) { return __builtin_fabs(a); }

template <typename V>
NEARMEAN_INLINE V square_root(V a) {
#ifdef NEARMEAN_X86
  if constexpr (sizeof a[0] == 4)
    return NEARMEAN_X86(sqrt_ps)(a);
  else
    return NEARMEAN_X86(sqrt_pd)(a);
#elif defined(NEARMEAN_NEON)
  if constexpr (sizeof a[0] == 4)
    return vsqrtq_f32(a);
  else
    return vsqrtq_f64(a);
#else
  for (unsigned lane = 0; lane < sizeof a / sizeof a[0]; ++lane) a[lane] = __builtin_sqrt(a[lane]);
  return a;
#endif
}

// One bit for each 32-bit lane of a comparison's result.
NEARMEAN_INLINE uint32_t lane_bits(Ints mask) {
#if NEARMEAN_X86_BYTES == 64
  return _mm512_movepi32_mask((__m512i)mask);
#elif defined(NEARMEAN_X86)
  return static_cast<uint32_t>(NEARMEAN_X86(movemask_ps)((Floats)mask));
#else
  const Ints weighted = mask & (splat(1) << lane_numbers());
  uint32_t bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) bits |= static_cast<uint32_t>(weighted[lane]);
  return bits;
#endif
}

// The same for bytes.
NEARMEAN_INLINE uint64_t byte_bits(Bytes mask) {
#if NEARMEAN_X86_BYTES == 64
  return _mm512_movepi8_mask((__m512i)mask);
#elif defined(NEARMEAN_X86)
  return static_cast<uint32_t>(NEARMEAN_X86(movemask_epi8)((Vec<long long>)mask));
#else
  uint64_t bits = 0;
  for (int lane = 0; lane < kLanesOf<uint8_t>; ++lane) bits |= uint64_t{mask[lane] & 1U} << lane;
  return bits;
#endif
}

// The reverse of lane_bits. Higher bits are ignored.
NEARMEAN_INLINE Ints lanes_of(uint64_t bits) {
  const Ints own = splat(1) << lane_numbers();
  return (splat(static_cast<int32_t>(bits)) & own) == own;
}

// Each byte of the result counts the set bits of its own.
NEARMEAN_INLINE Words bits_in_bytes(Words x) {
#if NEARMEAN_X86_BYTES >= 32
  const auto of_nibbles = [](Words nibbles) NEARMEAN_LAMBDA {
    const Words counts = vector_of<uint32_t>([](int lane) NEARMEAN_LAMBDA {
      return 0x02010100U + 0x01010101U * static_cast<uint32_t>(lane % 2 + lane / 2 % 2);
    });
    return (Words)NEARMEAN_X86(shuffle_epi8)((Vec<long long>)counts,
                                             (Vec<long long>)(nibbles & 0x0F0F0F0FU));
  };
  return of_nibbles(x) + of_nibbles(x >> 4);
#else
  x -= x >> 1 & 0x55555555U;
  x = (x & 0x33333333U) + (x >> 2 & 0x33333333U);
  return (x + (x >> 4)) & 0x0F0F0F0FU;
#endif
}

NEARMEAN_INLINE uint32_t first_bits(int count) {
  return count >= 32 ? ~0U : (1U << greater(count, 0)) - 1;
}

template <typename Visit>
NEARMEAN_INLINE void for_each_bit(uint32_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(__builtin_ctz(bits));
}

// Appends first + i for each set bit i, without branches. Writes up to eight values past the end.
template <int Bits>
NEARMEAN_INLINE int append_bits(uint64_t bits, int first, int32_t* list, int size) {
  constexpr int kStep = Bits < 8 ? Bits : 8;
  typedef int32_t Step __attribute__((vector_size(4 * kStep)));  // NOLINT(modernize-use-using)
  Step firsts = first - Step{};
#if NEARMEAN_X86_BYTES >= 32
  if constexpr (Bits > 8) __asm__("" : "+x"(firsts));  // or GCC spreads a scalar anew for each step
#endif
  NEARMEAN_UNROLL
  for (int bit = 0; bit < Bits; bit += kStep) {
    Step rows;
    __builtin_memcpy(&rows, kSetLanes.lanes[bits >> bit & 255], sizeof rows);
    rows += firsts + bit;
    __builtin_memcpy(list + size, &rows, sizeof rows);
#ifdef __POPCNT__
    size += __builtin_popcountll(bits >> bit & 255);
#else
    size += kSetLanes.count[bits >> bit & 255];
#endif
  }
  return size;
}
NEARMEAN_INLINE int append_lanes(uint32_t bits, int first, int32_t* list, int size) {
  return append_bits<kLanes>(bits, first, list, size);
}

}  // namespace
}  // namespace nearmean::simd
