// The per-row terms whose weighted sums make the metrics and the intercept.
#pragma once

#include <type_traits>

#include "pando/math/rows.hpp"

namespace pando {

enum class Term : uint8_t {
  one,
  label,
  label_is,
  squared_error,
  absolute_error,
  log_loss,
  wrong_side,
  class_log_loss,
  wrong_class,
};

struct TermTask {
  ScoredRows rows;
  Term term = Term::one;
  float label = 0;  // The label that `label_is` counts.
};

// -ln(1e-16): as in XGBoost, no probability counts as less than 1e-16.
constexpr float largest_log_loss = 36.8413615F;

PANDO_HD float class_log_loss(Softmax softmax, float margin_of_label) {
  return lesser(softmax.peak - margin_of_label + math::log(softmax.total), largest_log_loss);
}

template <Term term>
PANDO_HD float unweighted_term(const TermTask& task, int64_t row) {
  const Margins& margins = task.rows.margins;
  [[maybe_unused]] const float label = task.rows.labels[row];
  if constexpr (term == Term::one) {
    return 1.0F;
  } else if constexpr (term == Term::label) {
    return label;
  } else if constexpr (term == Term::label_is) {
    return label == task.label ? 1.0F : 0.0F;
  } else if constexpr (term == Term::squared_error) {
    const float error = prediction_of(margins.link, margins.at(row)) - label;
    return error * error;
  } else if constexpr (term == Term::absolute_error) {
    return size_of(prediction_of(margins.link, margins.at(row)) - label);
  } else if constexpr (term == Term::log_loss) {
    const float margin = margins.at(row);
    const float wrong_share = margin >= 0 ? 1.0F - label : label;
    return wrong_share * lesser(size_of(margin), largest_log_loss) +
           math::log1p(math::exp(-size_of(margin)));
  } else if constexpr (term == Term::wrong_side) {
    return prediction_of(margins.link, margins.at(row)) > 0.5F ? 1.0F - label : label;
  } else if constexpr (term == Term::class_log_loss) {
    return class_log_loss(softmax_of(margins, row), margins.at(row, static_cast<int32_t>(label)));
  } else {
    return static_cast<float>(best_output(margins, row)) == label ? 0.0F : 1.0F;
  }
}

// A row of no weight adds nothing, even if its term is infinite.
PANDO_HD float weighted(float term, float weight) { return weight > 0 ? term * weight : 0.0F; }

template <Term term>
PANDO_HD float weighted_term(const TermTask& task, int64_t row, float weight) {
  return weighted(unweighted_term<term>(task, row), weight);
}

// Calls `visit` with the term as a compile-time constant.
template <int candidate = 0, class Visitor>
void with_term(Term term, Visitor&& visit) {
  constexpr auto constant = static_cast<Term>(candidate);
  if (term == constant) return visit(std::integral_constant<Term, constant>{});
  if constexpr (constant != Term::wrong_class) with_term<candidate + 1>(term, visit);
}

// A row as the AUC sees it. Sorting these as integers sorts them by prediction.
struct Score {
  static PANDO_HD uint64_t of(const ScoredRows& rows, int64_t row) {
    const float prediction = prediction_of(rows.margins.link, rows.margins.at(row));
    const uint32_t sign = rows.labels[row] == 1.0F ? 0x80000000U : 0U;
    return uint64_t{ordered_key(prediction)} << 32 | sign | size_bits(rows.weights.at(row));
  }
  static uint32_t key(uint64_t score) { return static_cast<uint32_t>(score >> 32); }
  static bool lower(uint64_t a, uint64_t b) { return key(a) < key(b); }
  static bool is_positive(uint64_t score) { return (score & 0x80000000U) != 0; }
  static float weight(uint64_t score) { return float_of(score & 0x7FFFFFFFU); }
};

}  // namespace pando
