// Describes the metrics that are on offer, and looks them up by name.
#pragma once

#include <variant>

#include "data/targets.hpp"
#include "model/plugin.hpp"
#include "pando/custom.hpp"
#include "pando/math/terms.hpp"

namespace pando {

// The metrics that are areas under a curve through the sorted predictions.
enum class Area : uint8_t { roc, precision_recall };

// The metric of Cox regression, in which a row's loss depends on the other rows.
enum class PartialLikelihood : uint8_t { breslow };

// How a metric is computed: as the weighted mean of a term for each row or for each query, as an
// area, from risk sets, as the mean of a plug-in's term, or by a caller's function.
using Method = std::variant<Term, QueryTerm, Area, PartialLikelihood, const plugin::Offer*,
                            const CustomMetric*>;

// How the sums of a metric's terms become its value.
enum class Formula : uint8_t {
  mean,
  root,        // Of the mean.
  complement,  // 1 less the mean.
  distance,    // Of the mean from Metric::target.
  // These two are found for each output or class, and then averaged.
  f1,  // The term counts hits, and a second one counts mistakes.
  r2,  // 1 less the sum, as a share of the labels' own spread.
};

struct Metric {
  std::string name;
  Method method;
  LabelKind labels = LabelKind::any;
  bool higher_is_better = false;
  Formula formula = Formula::mean;
  // The parameter of the metric's term. For a ranking metric, it is the score of a query that has
  // no relevant row.
  float parameter = 0;
  // A ranking metric looks only at this many of each query's highest-ranked rows.
  int32_t top = INT32_MAX;
  LossSettings settings = {};
  std::optional<int32_t> output = {};  // If set, the only output that is judged.
  double target = 0;

  // Whether it has sums or a curve of its own for each of a model's outputs.
  [[nodiscard]] bool is_by_output() const {
    return formula == Formula::f1 || formula == Formula::r2 || is<Area>();
  }

  template <class T>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<T>(method);
  }
};

using MetricList = std::vector<Metric>;

// Returns the base names of the built-in metrics, without any @ suffix.
std::vector<std::string_view> metric_names();

// Returns whether the named metric is a ranking metric, which needs queries.
bool ranks_queries(std::string_view name);

// The model that the metrics will evaluate, and the plug-ins that may supply some of them.
struct MetricTarget {
  const Objective& objective;
  const LossSettings& settings;
  const Offers& offers;
};

// Returns the named metrics or, if there are no names, the objective's default. Refuses a metric
// that does not suit the objective.
MetricList choose_metrics(std::span<const std::string> names, const MetricTarget& target);

// Refuses a metric that cannot evaluate a model with this many outputs.
void require_outputs_suit(const MetricList& metrics, int32_t outputs);

// Returns the rule that a label must pass to suit every metric, and `also`.
LabelRule label_rule(const LabelNeed& also, const MetricList& metrics);

template <class T>
bool any_is(const MetricList& metrics) {
  return std::ranges::any_of(metrics, &Metric::is<T>);
}

}  // namespace pando
