#include "metric/round_metrics.hpp"

#include "metric/auc.hpp"

namespace pando {

RoundMetrics::RoundMetrics(const Context& context, const MetricList& metrics,
                           std::span<const ScoredRows> sets, MetricCapacity capacity,
                           int64_t most_scores)
    : context_(context), capacity_(std::move(capacity)) {
  for (const ScoredRows& rows : sets) {
    const SetTotals totals{
        context.ranks.summed(context.backend.sum_term({rows, Term::one})).value(),
        label_spreads(context, metrics, rows.label_columns, [&](const auto& add) { add(rows); })};
    for (const Metric& metric : metrics) {
      evaluations_.push_back({&metric, rows, totals});
      if (metric.is<PartialLikelihood>())
        evaluations_.back().risk_sets = std::make_unique<RiskSets>(context, rows);
      if (const auto* function = std::get_if<const CustomMetric*>(&metric.method))
        evaluations_.back().custom = std::make_unique<CustomEvaluation>(context, **function, rows);
    }
  }
  if (context.backend.footprint().on_host) return;
  int32_t sums = 0;
  int32_t curves = 0;
  for (Evaluation& evaluation : evaluations_) {
    if (evaluation.risk_sets || evaluation.custom) continue;
    if (!evaluation.metric->is<Area>()) {
      evaluation.first_sum = sums;
      sums += sum_count(*evaluation.metric, evaluation.rows.margins.outputs);
    } else if (evaluation.metric->method == Method(Area::roc)) {
      plan_curves(evaluation, most_scores, curves);
    }
  }
  context.ranks.together([&] {
    if (sums + curves > 0) queue_ = context.backend.metric_queue(sums, curves);
  });
}

// Prepares to compute an AUC on the GPU. The number of scores and the classes' weights are the same
// in every round, so they are found once, here. It plans no curve that is undefined, and none at
// all if some rank has too little memory to sort the scores of all ranks. `curves` counts them.
void RoundMetrics::plan_curves(Evaluation& evaluation, int64_t most_scores, int32_t& curves) const {
  const Communicator& ranks = context_.ranks;
  Backend& backend = context_.backend;
  ScoredRows unweighted = evaluation.rows;
  unweighted.weights.weights = nullptr;
  const int64_t own_rows = std::llround(backend.sum_term({unweighted, Term::one}).value());
  const int64_t length = ranks.largest(own_rows);
  if (length * ranks.size() > -ranks.largest(-most_scores)) return;
  evaluation.places = {ranks.rank(), ranks.size(), static_cast<int32_t>(length),
                       static_cast<int32_t>(own_rows)};

  const ScoredRows& rows = evaluation.rows;
  const ExactSum all = backend.sum_term({rows, Term::one});
  for (int32_t output = 0; output < rows.margins.outputs; ++output) {
    const float positive = rows.margins.link == Link::softmax ? static_cast<float>(output) : 1;
    std::array weights{all, backend.sum_term({rows, Term::label_is, positive})};
    for (int limb = 0; limb < sum_limbs; ++limb) weights[0].limbs[limb] -= weights[1].limbs[limb];
    weights = ranks.summed(weights);
    if (const std::optional<ClassScales> scales = class_scales(weights))
      evaluation.curves.push_back({output, curves++, *scales, weights[1].value()});
  }
}

bool RoundMetrics::needs_host() const {
  return !std::ranges::all_of(evaluations_, &Evaluation::is_queued);
}

void RoundMetrics::queue() {
  context_.backend.enter(Phase::metrics);
  if (!queue_) return;
  queue_->open();
  for (const Evaluation& evaluation : evaluations_) {
    for (const QueuedCurve& curve : evaluation.curves) {
      context_.reducer.run(queue_->write_scores(evaluation.rows.of_output(curve.output),
                                                evaluation.places, curve.index),
                           Delivery::gathered);
      queue_->trace_curve(curve.scales, curve.index);
    }
    if (evaluation.first_sum >= 0) {
      for_each_term(context_.backend, *evaluation.metric, evaluation.rows, capacity_.scratch,
                    [&](const TermTask& task, int32_t sum) {
                      queue_->add_term(task, evaluation.first_sum + sum);
                    });
    }
  }
  if (!queue_->sums().empty()) context_.reducer.run(queue_->sums(), Delivery::everywhere);
  queue_->post();
}

std::vector<double> RoundMetrics::values() {
  const MetricResults results = queue_ ? queue_->read() : MetricResults{};
  std::vector<double> values;
  for (const Evaluation& evaluation : evaluations_) {
    const int32_t outputs = evaluation.rows.margins.outputs;
    if (!evaluation.curves.empty()) {
      std::vector<ClassArea> areas;
      areas.reserve(evaluation.curves.size());
      for (const QueuedCurve& curve : evaluation.curves)
        areas.push_back({results.curves[curve.index].area(), curve.weight});
      values.push_back(mean_area(areas));
    } else if (evaluation.first_sum >= 0) {
      values.push_back(value_from_sums(*evaluation.metric,
                                       results.sums.subspan(evaluation.first_sum),
                                       evaluation.totals, outputs));
    } else {
      values.push_back(value_on_host(evaluation));
    }
  }
  return values;
}

// Classes take turns, because the memory plan has room for the scores of only one.
double RoundMetrics::value_on_host(const Evaluation& evaluation) const {
  if (evaluation.custom) return evaluation.custom->value();
  if (evaluation.risk_sets) return evaluation.risk_sets->mean_loss(walk_of(evaluation.rows));
  const int32_t outputs = evaluation.rows.margins.outputs;
  if (const Area* area = std::get_if<Area>(&evaluation.metric->method)) {
    std::vector<ClassArea> areas;
    for (int32_t output = 0; output < outputs; ++output) {
      AreaTotal total(context_, *area, capacity_);
      total.add(evaluation.rows.of_output(output));
      areas.push_back(total.finish());
    }
    return mean_area(areas);
  }
  MetricTotal total(context_, *evaluation.metric, outputs, capacity_);
  total.add(evaluation.rows);
  return total.finish(evaluation.totals);
}

}  // namespace pando
