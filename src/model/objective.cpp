#include "model/objective.hpp"

#include <algorithm>
#include <array>

namespace pando {
namespace {

constexpr std::array<Objective, 16> table{{
    {"reg:squarederror", Link::identity, LabelKind::any, "rmse", Loss::squared_error},
    {"binary:logistic", Link::logistic, LabelKind::probability, "logloss", Loss::logistic},
    {"multi:softprob", Link::softmax, LabelKind::class_index, "mlogloss", Loss::softmax},
    {"multi:softmax", Link::softmax, LabelKind::class_index, "mlogloss", Loss::softmax, true},
    {"reg:logistic", Link::logistic, LabelKind::probability, "rmse", {}},
    {"binary:logitraw", Link::identity, LabelKind::probability, "", {}},
    {"reg:absoluteerror", Link::identity, LabelKind::any, "mae", {}},
    {"reg:pseudohubererror", Link::identity, LabelKind::any, "", {}},
    {"reg:squaredlogerror", Link::identity, LabelKind::any, "", {}},
    {"reg:quantileerror", Link::identity, LabelKind::any, "", {}},
    {"count:poisson", Link::exponential, LabelKind::any, "", {}},
    {"reg:gamma", Link::exponential, LabelKind::any, "", {}},
    {"reg:tweedie", Link::exponential, LabelKind::any, "", {}},
    {"rank:pairwise", Link::identity, LabelKind::any, "", {}},
    {"rank:ndcg", Link::identity, LabelKind::any, "", {}},
    {"rank:map", Link::identity, LabelKind::any, "", {}},
}};

}  // namespace

std::span<const Objective> objectives() { return table; }

const Objective* find_objective(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Objective::name);
  return found == table.end() ? nullptr : found;
}

float base_margin(const Objective& objective, float base_score) {
  if (objective.link == Link::logistic) return -math::log(1.0F / base_score - 1.0F);
  return objective.link == Link::exponential ? math::log(base_score) : base_score;
}

}  // namespace pando
