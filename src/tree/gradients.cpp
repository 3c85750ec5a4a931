#include "tree/gradients.hpp"

#include <array>

#include "metric/metrics.hpp"
#include "model/plugin.hpp"

namespace pando {
namespace {

// Returns this rank's first row that has a positive weight and whose stored gradient or hessian is
// not finite.
std::optional<int64_t> first_bad_row(Backend& backend, const GradientTask& task) {
  const RowRange all{0, task.rows.margins.rows};
  constexpr int64_t step = 65536;
  for (int64_t index = 0; index < all.blocks(step); ++index) {
    const RowRange block = all.block(index, step);
    std::vector<Gradient> gradients(block.size());
    std::vector<float> weights(block.size(), 1);
    backend.download(task.stored + block.begin, std::as_writable_bytes(std::span(gradients)));
    if (const float* own = task.rows.weights.weights)
      backend.download(own + block.begin, std::as_writable_bytes(std::span(weights)));
    for (int64_t row = 0; row < block.size(); ++row) {
      if (weights[row] > 0 && !(std::isfinite(gradients[row].g) && std::isfinite(gradients[row].h)))
        return block.begin + row;
    }
  }
  return {};
}

}  // namespace

int32_t objective_floats(const Objective& objective) {
  if (objective.ranks()) return objective.pairs == PairCost::average_precision ? 5 : 4;
  if (objective.kernel_loss() == Loss::stored) return 2;
  return objective.refits_leaves() ? 1 : 0;
}

Gradients::Gradients(const Context& context, const Parameters& parameters,
                     const GradientInputs& inputs)
    : context_(context), parameters_(parameters), inputs_(inputs) {
  context.ranks.together([&] {
    if (parameters.objective->is_multiclass())
      normalisers_ = Buffer<float>(context.backend, inputs.rows.margins.rows);
    if (const CustomObjective* function = parameters.custom.function)
      custom_.emplace(context, *function, inputs.rows);
  });
  if (parameters.objective->loss == Loss::cox) risk_sets_.emplace(context, inputs.rows);
  if (parameters.objective->smooths) total_weight_ = sum_of_all(inputs.rows, Term::one);
  if (!parameters.objective->ranks()) return;
  const auto total = [&](QueryTerm term) {
    const QueryTask task{{inputs.rows, 0, false, nullptr}, term, 0, inputs.scratch};
    return context.ranks.summed(sum_query_terms(context.backend, task)).value();
  };
  const double queries = total(QueryTerm::present);
  query_weight_scale_ = static_cast<float>(queries / total(QueryTerm::one));
}

double Gradients::sum_of_all(const ScoredRows& rows, Term term) const {
  return context_.ranks.summed(context_.backend.sum_term({rows, term})).value();
}

void Gradients::start_round() {
  if (custom_) return custom_->derive();
  if (parameters_.objective->is_multiclass())
    context_.backend.find_normalisers(inputs_.rows.margins, normalisers_.data());
}

void Gradients::start_output(int32_t output) {
  const ScoredRows rows = inputs_.rows.of_output(output);
  if (const plugin::Offer* offer = parameters_.custom.plugin)
    context_.backend.run_plugin(*offer, plugin_rows(rows, inputs_.scratch));
  if (custom_) custom_->upload(output, reinterpret_cast<Gradient*>(inputs_.scratch));
  if (risk_sets_) risk_sets_->write_gradients(rows, reinterpret_cast<Gradient*>(inputs_.scratch));
  if (parameters_.objective->smooths) {
    // Taking the mean of square roots keeps outliers from setting the scale.
    const double root = sum_of_all(rows, Term::root_error) / total_weight_;
    residual_scale_ = static_cast<float>(root * root);
  }
  if (!parameters_.objective->ranks()) return;
  const LossSettings& settings = parameters_.settings;
  auto* order = reinterpret_cast<int32_t*>(inputs_.scratch + 2 * rows.margins.rows);
  context_.backend.rank_gradients({{rows, settings.top_pairs, settings.exp_gain, order},
                                   parameters_.objective->pairs,
                                   settings.divides_by_lead,
                                   settings.normalises_pairs,
                                   query_weight_scale_,
                                   reinterpret_cast<Gradient*>(inputs_.scratch),
                                   inputs_.scratch + 3 * rows.margins.rows,
                                   inputs_.scratch + 4 * rows.margins.rows});
}

GradientTask Gradients::task(TreeId tree_id) const {
  const Objective& objective = *parameters_.objective;
  LossConstants constants = parameters_.settings.constants_for(objective.loss, tree_id.output);
  constants.residual_scale = residual_scale_;
  return {.rows = inputs_.rows.of_output(tree_id.output),
          .loss = objective.kernel_loss(),
          .output = tree_id.output,
          .normalisers = normalisers_.data(),
          .positive_weight = parameters_.settings.scale_pos_weight,
          .first_global_row = inputs_.first_global_row,
          .sample = sample_rows(tree_id.sample_key(), parameters_.subsample),
          .rounding = tree_id.key(Purpose::rounding),
          .constants = constants,
          .stored = reinterpret_cast<const Gradient*>(inputs_.scratch)};
}

void Gradients::refuse_overflow(const GradientTask& task) const {
  context_.ranks.together([&] {
    if (!parameters_.custom) return;
    if (const std::optional<int64_t> row = first_bad_row(context_.backend, task)) {
      const auto fetch = [&](const float* values) {
        float value = 0;
        context_.backend.download(values + *row, std::as_writable_bytes(std::span(&value, 1)));
        return value;
      };
      refuse("{}: {} gave a gradient or hessian that is not finite, for margin {} and label {}",
             inputs_.source.locate(task.first_global_row + *row), parameters_.custom.name(),
             fetch(task.rows.margins.values), fetch(task.rows.labels));
    }
  });
  refuse_on_all("the gradients overflow float32; scale the labels or weights down, or lower `eta`");
}

// The scale comes from the largest |g| and |h| on any rank. The gradients are first rounded to 16
// bits, and again to 30 if the totals of that rounding show that 16 are too few.
RoundedTree Gradients::round(TreeBuilder& builder, const GradientTask& task) const {
  const GradientBounds own = builder.bound_gradients(task);
  std::array sizes{own.g, own.h};
  context_.ranks.maximum(sizes);
  const GradientBounds bounds{sizes[0], sizes[1]};
  if (!are_finite(bounds)) refuse_overflow(task);
  const auto round_to = [&](bool wide) {
    const GradientScale scale = scale_for(bounds, wide);
    return RoundedTree{context_.ranks.summed(builder.round_gradients(task, scale)), scale};
  };
  const RoundedTree narrow = round_to(false);
  return needs_wide(bounds, narrow.totals) ? round_to(true) : narrow;
}

}  // namespace pando
