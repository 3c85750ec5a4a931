// The table of objectives, under XGBoost's names.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "pando/math/loss.hpp"

namespace pando {

// Each kind but the last is narrower than the one before.
enum class LabelKind : uint8_t { any, probability, binary, class_index };

struct Objective {
  std::string_view name;
  Link link;
  LabelKind labels;
  std::string_view default_metric;  // Empty if pando lacks XGBoost's.
  std::optional<Loss> loss;         // Without one, pando scores such models but cannot train them.
  bool predicts_class = false;

  [[nodiscard]] bool is_multiclass() const { return link == Link::softmax; }
};

std::span<const Objective> objectives();

// Null if there is none of that name.
const Objective* find_objective(std::string_view name);

// The margin from which boosting starts. A base score is a prediction, except for softmax.
float base_margin(const Objective& objective, float base_score);

}  // namespace pando
