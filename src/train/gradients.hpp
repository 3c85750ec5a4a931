// Rounding a tree's gradients to integers, on a scale that all ranks share.
#pragma once

#include "comm/context.hpp"

namespace pando {

struct RoundedTree {
  GradientTotals totals;  // Over all ranks.
  GradientScale scale;

  // Whether even 30 bits leave most rows without a gradient or a hessian.
  [[nodiscard]] bool loses_most_rows() const {
    return scale.wide && 2 * totals.erased > totals.rows;
  }
};

// Collective. Starts the builder's next tree.
RoundedTree round_gradients(const Context& context, TreeBuilder& builder, const GradientTask& task);

}  // namespace pando
