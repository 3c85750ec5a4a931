// The CPU back end: OpenMP across pages and features, SIMD within them.
#pragma once

#include <memory>

#include "pando/backend.hpp"

namespace pando::cpu {

enum class Simd : uint8_t { baseline, avx2 };

// The widest instructions that this processor runs.
Simd best_simd();

struct Settings {
  int threads = 1;
  Simd simd = Simd::baseline;
};

std::unique_ptr<Backend> make_backend(Settings settings);

}  // namespace pando::cpu
