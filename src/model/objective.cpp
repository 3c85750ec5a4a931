#include "model/objective.hpp"

#include <algorithm>
#include <array>

namespace pando {
namespace {

using enum LabelKind;

// clang-format off
constexpr std::array<Objective, 19> table{{
    {"reg:squarederror", Link::identity, any, "rmse", Loss::squared_error},
    {"binary:logistic", Link::logistic, probability, "logloss", Loss::logistic},
    {"multi:softprob", Link::softmax, class_index, "mlogloss", Loss::softmax, Start::class_shares},
    {"multi:softmax", Link::softmax, class_index, "mlogloss", Loss::softmax, Start::class_shares, true},
    {"reg:logistic", Link::logistic, probability, "rmse", Loss::logistic},
    {"binary:logitraw", Link::identity, probability, "logloss", Loss::logistic},
    {"binary:hinge", Link::step, probability, "error", Loss::hinge, Start::majority},
    {"reg:absoluteerror", Link::identity, any, "mae", Loss::absolute_error, Start::quantile},
    {"reg:pseudohubererror", Link::identity, any, "mphe", Loss::pseudo_huber, Start::quantile},
    {"reg:squaredlogerror", Link::identity, above_minus_one, "rmsle", Loss::squared_log_error, Start::newton_step},
    {"reg:quantileerror", Link::identity, any, "quantile", Loss::quantile, Start::quantile},
    {"count:poisson", Link::exponential, not_negative, "poisson-nloglik", Loss::poisson},
    {"reg:gamma", Link::exponential, positive, "gamma-deviance", Loss::gamma},
    {"reg:tweedie", Link::exponential, not_negative, "tweedie-nloglik", Loss::tweedie},
    {"survival:aft", Link::exponential, bounds, "aft-nloglik", Loss::survival, Start::mean_log},
    {"survival:cox", Link::exponential, any, "cox-nloglik", Loss::cox, Start::zero_margin},
    {"rank:pairwise", Link::identity, any, "ndcg", Loss::stored, Start::zero_margin, false, PairCost::equal},
    {"rank:ndcg", Link::identity, grade, "ndcg", Loss::stored, Start::zero_margin, false, PairCost::ndcg},
    {"rank:map", Link::identity, any, "map", Loss::stored, Start::zero_margin, false, PairCost::average_precision},
}};

// By link.
constexpr std::array<Objective, 4> customs{{
    {"reg:squarederror", Link::identity, any, "rmse", Loss::stored, Start::zero_margin},
    {"reg:logistic", Link::logistic, any, "logloss", Loss::stored, Start::zero_margin},
    {"count:poisson", Link::exponential, any, "rmse", Loss::stored, Start::zero_margin},
    {"multi:softprob", Link::softmax, class_index, "mlogloss", Loss::stored, Start::zero_margin},
}};
// clang-format on

constexpr Objective smooth_form_of(Loss loss) {
  Objective objective = *std::ranges::find(table, loss, &Objective::loss);
  objective.smooths = true;
  return objective;
}

constexpr std::array smooth_forms{smooth_form_of(Loss::absolute_error),
                                  smooth_form_of(Loss::quantile)};

}  // namespace

const Objective& custom_objective(Link link) { return customs.at(static_cast<size_t>(link)); }

const Objective& smoothed(const Objective& objective) {
  const auto* found = std::ranges::find(smooth_forms, objective.loss, &Objective::loss);
  return found == smooth_forms.end() ? objective : *found;
}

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
