// Chooses how to blend several models, from their margins for rows that they were not trained on.
// Nothing here communicates.
#pragma once

#include "params/objective_and_metrics.hpp"
#include "tune/held_out_rows.hpp"

namespace pando {

// One fold's rows, and each member's margins for them, row-major.
struct BlendFold {
  HeldOutRows rows;
  std::vector<std::vector<float>> members;
};

// A mean label, with its spread, for rows whose predictions are close together.
struct CalibrationBin {
  double predicted;
  double observed;
  double deviation;  // Of the residuals.
};

struct Blend {
  // The blend's margin is the constant's, plus `scale` times the weighted mean of what the members
  // add to that. The weights sum to 1.
  std::vector<double> weights;
  double scale = 1;

  // These are values of the last metric. Each part of the rows is judged by a blend that was chosen
  // without it, so choosing does not flatter `held_out`.
  double held_out = 0;
  double constant = 0;
  double standard_error = 0;    // Of `held_out`, from its spread over the parts.
  bool beats_constant = false;  // Whether it does so by more than chance would explain.
  double estimate = 0;          // It is `held_out`, but without any gain that may be chance.

  // In order of prediction. With many classes, the prediction is the likeliest class's probability,
  // and the label is whether that class is right. It is empty if predictions are not means.
  std::vector<CalibrationBin> calibration = {};
};

// `outputs` is the number of margins in a row.
Blend choose_blend(std::vector<BlendFold> folds, const ObjectiveAndMetrics& task, int32_t outputs);

}  // namespace pando
