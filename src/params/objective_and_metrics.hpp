// The objective and the metrics that the options ask for, a plug-in's and a caller's included.
#pragma once

#include "comm/context.hpp"
#include "metric/metric_table.hpp"
#include "params/options.hpp"
#include "tree/parameters.hpp"

namespace pando {

struct ObjectiveAndMetrics {
  const Objective* objective = nullptr;
  CustomLoss custom = {};
  LossSettings settings = {};
  MetricList metrics = {};

  [[nodiscard]] std::string_view name() const { return custom ? custom.name() : objective->name; }
  [[nodiscard]] bool needs_queries() const {
    return objective->ranks() || any_is<QueryTerm>(metrics);
  }

  // For a label of so many columns. A multi objective's are its classes, which this does not know.
  [[nodiscard]] int32_t outputs(int32_t label_columns) const;
  [[nodiscard]] LabelRule label_rule() const;
};

const Objective& objective_of(const Options& options);

// Refuses options that do not suit the objective.
ObjectiveAndMetrics read_objective_and_metrics(const Options& options);

// `eval-metric`, for a saved model with these settings, which the options may override.
MetricList read_metrics(const Options& options, const Objective& objective, LossSettings settings);

// Refuses a label whose columns the objective has no use for.
void require_label_fits(const Objective& objective, const RowSource& source);

// Collective. Refuses a plug-in that is in use and cannot run on the device.
void require_plugins_run(const Context& context, const MetricList& metrics,
                         const plugin::Offer* objective = nullptr);

}  // namespace pando
