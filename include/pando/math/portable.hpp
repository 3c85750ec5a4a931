// These primitives give bit-identical results on every host and device.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define PANDO_HD __host__ __device__ __forceinline__
#else
#define PANDO_HD inline
#endif

namespace pando {

constexpr float largest_float = 3.40282347e+38F;
constexpr float least_normal_float = 1.17549435e-38F;

// `lesser` and `greater` replace fmin and fmax, which treat signed zeros differently on different
// platforms. If either argument is NaN, they return `b`.
template <class T>
PANDO_HD T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
PANDO_HD T greater(T a, T b) {
  return a > b ? a : b;
}

// NaN becomes `low`, so the result is always safe to cast.
template <class T>
PANDO_HD T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class T>
PANDO_HD T divide_up(T count, T unit) {
  return (count + unit - 1) / unit;
}

PANDO_HD uint32_t count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// The position of the lowest set bit, of which there must be one.
PANDO_HD uint32_t lowest_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

PANDO_HD uint32_t bits_of(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

PANDO_HD float float_of(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// The bits of |value|. As integers they sort by magnitude, with infinity and NaN above all others.
PANDO_HD uint32_t size_bits(float value) { return bits_of(value) & 0x7FFFFFFFU; }

PANDO_HD float size_of(float value) { return float_of(size_bits(value)); }

PANDO_HD bool is_missing(float value) { return value != value; }

// An unsigned key that sorts in the same order as the floats. -0 and 0 have the same key.
PANDO_HD uint32_t ordered_key(float value) {
  const uint32_t bits = bits_of(value + 0.0F);
  return (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
}

PANDO_HD float from_ordered_key(uint32_t key) {
  return float_of((key >> 31) != 0 ? key & 0x7FFFFFFFU : ~key);
}

}  // namespace pando
