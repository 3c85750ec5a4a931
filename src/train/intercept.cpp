#include "train/intercept.hpp"

namespace pando {
namespace {

constexpr double least_share = 1e-6;  // Keeps the logarithm of an absent class finite.

double total_of(const Context& context, const ScoredRows& rows, Term term, int32_t label = 0) {
  const ExactSum own = context.backend.sum_term({rows, term, static_cast<float>(label)});
  const double total = context.ranks.summed(own).value();
  if (!std::isfinite(total)) {
    refuse_on_all("a label times its weight overflows float32; scale the labels or weights down");
  }
  return total;
}

// The centred logarithms of the classes' shares.
std::vector<float> class_offsets(const Context& context, const ScoredRows& rows, int32_t classes) {
  const double weight = total_of(context, rows, Term::one);
  std::vector<float> offsets;
  double sum = 0;
  for (int32_t label = 0; label < classes; ++label) {
    const double share = total_of(context, rows, Term::label_is, label) / weight;
    sum += offsets.emplace_back(math::log(static_cast<float>(std::max(share, least_share))));
  }
  for (float& offset : offsets) offset -= static_cast<float>(sum / classes);
  return offsets;
}

float mean_score(const Context& context, const ScoredRows& rows, const Parameters& parameters) {
  const bool rescaled = parameters.scale_pos_weight != 1;
  const double extra =
      rescaled ? (parameters.scale_pos_weight - 1.0) * total_of(context, rows, Term::label_is, 1)
               : 0;
  const double weight = total_of(context, rows, Term::one) + extra;
  const double mean = weight > 0 ? (total_of(context, rows, Term::label) + extra) / weight : 0;
  if (parameters.objective->link != Link::logistic) return static_cast<float>(mean);
  // With rescaled positives, XGBoost takes one Newton step from a margin of 0.
  if (rescaled) return math::sigmoid(static_cast<float>(4 * mean - 2));
  return static_cast<float>(std::clamp(mean, least_share, 1 - least_share));
}

}  // namespace

Intercept find_intercept(const Context& context, const ScoredRows& rows,
                         const Parameters& parameters) {
  Intercept intercept{0, std::vector<float>(parameters.outputs)};
  if (parameters.base_score) {
    intercept.base_score = *parameters.base_score;
  } else if (parameters.objective->is_multiclass()) {
    intercept.class_offsets = class_offsets(context, rows, parameters.outputs);
  } else {
    intercept.base_score = mean_score(context, rows, parameters);
  }
  return intercept;
}

}  // namespace pando
