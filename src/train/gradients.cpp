#include "train/gradients.hpp"

#include <array>

namespace pando {
namespace {

// 16 bits serve while the largest gradient is within this factor of the mean size.
constexpr double narrow_range = 4096;
// Among fewer rows, an outlier raises the mean enough to hide, and 30 bits cost little.
constexpr int64_t few_rows = 16384;

// The rounded sums are unbiased, so they stand in for the exact means.
bool needs_wide(GradientBounds bounds, const RoundedTree& narrow) {
  const auto too_wide = [&](uint32_t bound, float scale, int64_t total) {
    const double largest = float_of(bound) * scale;
    return largest * static_cast<double>(narrow.totals.rows) >
           narrow_range * static_cast<double>(total);
  };
  return narrow.totals.rows < few_rows ||
         too_wide(bounds.g, narrow.scale.g, narrow.totals.g_size) ||
         too_wide(bounds.h, narrow.scale.h, narrow.totals.h);
}

}  // namespace

RoundedTree round_gradients(const Context& context, TreeBuilder& builder,
                            const GradientTask& task) {
  const GradientBounds own = builder.bound_gradients(task);
  std::array sizes{own.g, own.h};
  context.ranks.maximum(sizes);
  const GradientBounds bounds{sizes[0], sizes[1]};
  if (std::max(bounds.g, bounds.h) > size_bits(largest_float)) {
    refuse_on_all(
        "the gradients overflow float32; scale the labels or weights down, or lower --eta");
  }
  const auto round_to = [&](bool wide) {
    const GradientScale scale = scale_for(bounds, wide);
    return RoundedTree{context.ranks.summed(builder.round_gradients(task, scale)), scale};
  };
  const RoundedTree narrow = round_to(false);
  return needs_wide(bounds, narrow) ? round_to(true) : narrow;
}

}  // namespace pando
