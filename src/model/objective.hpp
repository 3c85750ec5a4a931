// The table of objectives, under XGBoost's names.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "pando/math/loss.hpp"
#include "pando/math/ranking.hpp"

namespace pando {

// Where a label breaks several, the message is about the last.
enum class LabelKind : uint8_t {
  any,
  not_zero,
  above_minus_one,
  not_negative,
  positive,
  grade,   // A whole number from 0 to 31, so that 2 to its power is exact.
  bounds,  // Of a time.
  probability,
  binary,
  class_index
};

// How the prediction from which boosting starts is fitted to the labels.
enum class Start : uint8_t {
  mean,
  class_shares,
  quantile,
  newton_step,
  mean_log,
  majority,
  zero_margin
};

struct Objective {
  std::string_view name;
  Link link;
  LabelKind labels;
  std::string_view default_metric;
  Loss loss;
  Start start = Start::mean;
  bool predicts_class = false;
  PairCost pairs = PairCost::none;
  bool smooths = false;  // Whether a smooth stand-in is fitted in place of the loss.

  [[nodiscard]] bool is_multiclass() const { return link == Link::softmax; }
  [[nodiscard]] bool has_two_classes() const {
    return link == Link::logistic || loss == Loss::logistic || loss == Loss::hinge;
  }
  [[nodiscard]] bool ranks() const { return pairs != PairCost::none; }

  // The loss that the kernels which round the gradients are given.
  [[nodiscard]] Loss kernel_loss() const {
    if (smooths)
      return loss == Loss::quantile ? Loss::smooth_quantile : Loss::smooth_absolute_error;
    return loss == Loss::cox ? Loss::stored : loss;
  }

  // Whether a leaf is a quantile of its rows' residuals, since the gradients have only signs.
  [[nodiscard]] bool refits_leaves() const {
    return !smooths && (loss == Loss::absolute_error || loss == Loss::quantile);
  }

  // Whether a label may have several columns, which are then an output each.
  [[nodiscard]] bool fits_columns() const {
    return !is_multiclass() && !ranks() && loss != Loss::quantile && loss != Loss::survival &&
           loss != Loss::cox && !name.starts_with("binary:");
  }
};

// The parameters of objectives and their metrics, which a model keeps: those that kernels take, and
// those that only the host needs. The table in loss_parameters.cpp gives them their names.
struct LossSettings : LossConstants {
  float scale_pos_weight = 1;
  std::vector<float> quantiles{0.5F};
  int32_t top_pairs = 32;
  bool exp_gain = true;
  bool normalises_pairs = true;
  bool divides_by_lead = true;

  [[nodiscard]] LossConstants constants_for(Loss loss, int32_t output) const {
    LossConstants constants = *this;
    if (loss == Loss::quantile) constants.quantile = quantiles[output];
    return constants;
  }
};

std::span<const Objective> objectives();

// Null if there is none of that name.
const Objective* find_objective(std::string_view name);

// The same objective with `smooths` set, or the objective itself if it has no smooth form.
const Objective& smoothed(const Objective& objective);

// For the loss of a plug-in or of a caller's function, whose link cannot be the step. Its name is
// that of an objective of XGBoost's with the same link.
const Objective& custom_objective(Link link);

// The margin from which boosting starts. A base score is a prediction, except for softmax.
float base_margin(const Objective& objective, float base_score);

// The base score whose margin is 0.
inline float neutral_score(const Objective& objective) { return prediction_of(objective.link, 0); }

}  // namespace pando
