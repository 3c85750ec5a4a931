// The gradient and hessian of each loss.
#pragma once

#include <type_traits>

#include "pando/math/random.hpp"
#include "pando/math/rows.hpp"

namespace pando {

enum class Loss : uint8_t { squared_error, logistic, softmax };

struct Gradient {
  float g;
  float h;
};

// Everything that decides one tree's gradients.
struct GradientTask {
  ScoredRows rows;
  Loss loss = Loss::squared_error;
  int32_t output = 0;
  const float* normalisers = nullptr;  // Softmax only: from the margins at the round's start.
  float positive_weight = 1;           // Multiplies the weight of rows labelled 1.
  int64_t first_global_row = 0;
  RowSample sample;
  RandomKey rounding;
};

constexpr float least_hessian = 1e-16F;

template <Loss loss>
PANDO_HD Gradient unweighted_gradient(const GradientTask& task, int64_t row) {
  const float margin = task.rows.margins.at(row, task.output);
  const float label = task.rows.labels[row];
  if constexpr (loss == Loss::squared_error) {
    return {margin - label, 1.0F};
  } else if constexpr (loss == Loss::logistic) {
    // Working from the smaller of p and 1 - p keeps its digits when the margin is large.
    const float unlikely = math::sigmoid(-size_of(margin));
    return {margin >= 0 ? (1.0F - label) - unlikely : unlikely - label,
            greater(unlikely * (1.0F - unlikely), least_hessian)};
  } else {
    const float p = math::exp(margin - task.normalisers[row]);
    return {label == static_cast<float>(task.output) ? p - 1.0F : p,
            greater(2.0F * p * (1.0F - p), least_hessian)};
  }
}

// `weight` is 0 for a row that is masked or not sampled.
template <Loss loss>
PANDO_HD Gradient weighted_gradient(const GradientTask& task, int64_t row, float weight) {
  const Gradient gradient = unweighted_gradient<loss>(task, row);
  const float factor = weight * (task.rows.labels[row] == 1.0F ? task.positive_weight : 1.0F);
  return {weight > 0 ? gradient.g * factor : 0.0F, weight > 0 ? gradient.h * factor : 0.0F};
}

// Calls `visit` with the loss as a compile-time constant.
template <class Visitor>
void with_loss(Loss loss, Visitor&& visit) {
  switch (loss) {
    case Loss::squared_error:
      return visit(std::integral_constant<Loss, Loss::squared_error>{});
    case Loss::logistic:
      return visit(std::integral_constant<Loss, Loss::logistic>{});
    case Loss::softmax:
      return visit(std::integral_constant<Loss, Loss::softmax>{});
  }
}

}  // namespace pando
