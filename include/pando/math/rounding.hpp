// Gradients as integers, whose sums are exact in any order.
#pragma once

#include <cmath>

#include "pando/math/loss.hpp"

namespace pando {

constexpr int32_t largest_half = 32767;    // The largest size of a 16-bit gradient.
constexpr int half_bits = 15;              // A 30-bit gradient is high * 2^15 + low.
constexpr int32_t rows_per_flush = 65536;  // So many halves fit in a 32-bit sum.

struct alignas(16) GradientSum {
  int64_t g = 0;
  int64_t h = 0;

  friend PANDO_HD GradientSum operator+(GradientSum a, GradientSum b) {
    return {a.g + b.g, a.h + b.h};
  }
  friend PANDO_HD GradientSum operator-(GradientSum a, GradientSum b) {
    return {a.g - b.g, a.h - b.h};
  }
  friend PANDO_HD bool operator==(GradientSum a, GradientSum b) { return a.g == b.g && a.h == b.h; }
};

// The largest |g| and |h|, as size_bits.
struct GradientBounds {
  uint32_t g = 0;
  uint32_t h = 0;
};

// The powers of two by which gradients are multiplied before rounding.
struct GradientScale {
  float g = 1;
  float h = 1;
  bool wide = false;  // 30 bits in place of 16.
};

inline GradientScale scale_for(GradientBounds bounds, bool wide) {
  const auto factor = [wide](uint32_t bound) {
    int exponent = 0;
    const float mantissa = std::frexp(float_of(bound), &exponent);
    const int room = mantissa * 32768 > largest_half ? half_bits - 1 : half_bits;
    return std::ldexp(1.0F, lesser(room - exponent + (wide ? half_bits : 0), 126));
  };
  return {factor(bounds.g), factor(bounds.h), wide};
}

// Rounds up with a probability equal to the fraction, so that sums have no bias.
PANDO_HD int32_t round_at_random(float value, uint32_t random16) {
  const auto truncated = static_cast<int32_t>(value);
  const int32_t below = truncated - (static_cast<float>(truncated) > value ? 1 : 0);
  const float fraction = value - static_cast<float>(below);
  const float draw = static_cast<float>(static_cast<int32_t>(random16)) + 0.5F;
  return below + (draw < fraction * 65536.0F ? 1 : 0);
}

struct RoundedGradient {
  int32_t g;
  int32_t h;
};

PANDO_HD RoundedGradient round_gradient(Gradient gradient, GradientScale scale, uint32_t random) {
  return {round_at_random(gradient.g * scale.g, random >> 16),
          round_at_random(gradient.h * scale.h, random & 0xFFFFU)};
}

// Two 16-bit values in a word: g, signed, above h.
using GradientPair = uint32_t;

PANDO_HD GradientPair pair_of(int32_t g, int32_t h) {
  return static_cast<uint32_t>(g) << 16 | static_cast<uint32_t>(h);
}
PANDO_HD int32_t g_of(GradientPair pair) { return static_cast<int32_t>(pair) >> 16; }
PANDO_HD int32_t h_of(GradientPair pair) { return static_cast<int32_t>(pair & 0xFFFFU); }

// All of a 16-bit gradient, or the high half of a 30-bit one.
PANDO_HD GradientPair high_pair(RoundedGradient rounded, bool wide) {
  const int shift = wide ? half_bits : 0;
  return pair_of(rounded.g >> shift, rounded.h >> shift);
}

PANDO_HD GradientPair low_pair(RoundedGradient rounded) {
  return pair_of(rounded.g & largest_half, rounded.h & largest_half);
}

// What rounding a tree's gradients gave. Every member is an int64 that adds across ranks.
struct GradientTotals {
  int64_t g = 0;
  int64_t h = 0;
  int64_t g_size = 0;  // The sum of |g|.
  int64_t excess = 0;  // The sum of what |g| has over 2h.
  int64_t rows = 0;    // Rows of some weight.
  int64_t erased = 0;  // Rows whose g or h became zero.

  PANDO_HD void add(Gradient exact, RoundedGradient rounded) {
    g += rounded.g;
    h += rounded.h;
    const int32_t size = greater(rounded.g, -rounded.g);
    g_size += size;
    excess += greater(size - 2 * rounded.h, 0);
    rows += static_cast<int>(exact.h > 0);
    erased += (static_cast<int>(exact.g != 0) & static_cast<int>(rounded.g == 0)) |
              (static_cast<int>(exact.h != 0) & static_cast<int>(rounded.h == 0));
  }

  void add(const GradientTotals& other) {
    g += other.g;
    h += other.h;
    g_size += other.g_size;
    excess += other.excess;
    rows += other.rows;
    erased += other.erased;
  }
};

}  // namespace pando
