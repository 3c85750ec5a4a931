// Computes the gradients for each tree, and rounds them to integers on a scale that all ranks
// share. Sums of integers are exact, so a tree does not depend on how the rows are divided.
#pragma once

#include "comm/context.hpp"
#include "data/row_source.hpp"
#include "metric/risk_sets.hpp"
#include "pando/backend/buffer.hpp"
#include "tree/custom_gradients.hpp"
#include "tree/parameters.hpp"

namespace pando {

// The result of rounding one tree's gradients. The gradients themselves stay in the builder.
struct RoundedTree {
  GradientTotals totals;  // Over all ranks.
  GradientScale scale;

  // Returns whether, even with 30 bits, most rows had their gradient or hessian rounded to zero.
  [[nodiscard]] bool loses_most_rows() const {
    return scale.wide && 2 * totals.erased > totals.rows;
  }
};

// Returns how many floats of scratch memory an objective needs for each training row.
int32_t objective_floats(const Objective& objective);

struct GradientInputs {
  ScoredRows rows;
  int64_t first_global_row;
  float* scratch;
  const RowSource& source;  // It is used only to locate a row in error messages.
};

// Every member function is collective.
class Gradients {
 public:
  Gradients(const Context& context, const Parameters& parameters, const GradientInputs& inputs);

  // Call `start_round` before a round's first tree, to compute the softmax normalisers of a
  // multiclass objective, or to call the caller's own objective. Then call `start_output` before
  // each output's first tree, to store the gradients of a custom loss, Cox regression or a ranking
  // objective in the scratch memory, or to find a smooth loss's scale.
  void start_round();
  void start_output(int32_t output);

  // Describes to a back end how to compute and sample the gradients of one tree.
  [[nodiscard]] GradientTask task(TreeId tree_id) const;

  // Computes and rounds the gradients, which starts the builder's next tree.
  RoundedTree round(TreeBuilder& builder, const GradientTask& task) const;

  // Reports that some gradient is not finite. If a custom loss gave it, the error names the row.
  [[noreturn]] void refuse_overflow(const GradientTask& task) const;

 private:
  [[nodiscard]] double sum_of_all(const ScoredRows& rows, Term term) const;

  const Context& context_;
  const Parameters& parameters_;
  GradientInputs inputs_;
  Buffer<float> normalisers_;
  std::optional<RiskSets> risk_sets_;
  std::optional<CustomGradients> custom_;
  float query_weight_scale_ = 1;
  // Only a smooth loss has these: the weight of all training rows, and the present output's scale.
  double total_weight_ = 0;
  float residual_scale_ = 0;
};

}  // namespace pando
