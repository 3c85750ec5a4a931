#include "params/objective_and_metrics.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/predicate.hpp>

#include "model/loss_parameters.hpp"
#include "params/foreign_choices.hpp"
#include "params/lists.hpp"

namespace pando {
namespace {

// Null if the objective is pando's own.
const plugin::Offer* custom_offer(const Options& options) {
  const std::string name = options.text("objective");
  const Offers offers = load_plugins(options.texts("plugin"));
  const plugin::Offer* offer = find_offer(offers, name, false);
  const Objective* own = find_objective(name);
  // Plug-ins were free to take these two names before pando did, so they keep them.
  const bool yields = name == "binary:hinge" || name == "survival:cox";
  for (const plugin::Offer* other : offers) {
    // The option's value has been put in pando's spelling, which may not be the plug-in's.
    if (offer == nullptr && yields && !other->is_metric && boost::iequals(name, other->name))
      offer = other;
  }
  if (offer != nullptr && own != nullptr && !yields)
    refuse("the plug-in's objective {} has the name of pando's; rename it", name);
  if (offer != nullptr || own != nullptr) return offer;
  Words offered;
  for (const plugin::Offer* other : offers) {
    if (!other->is_metric) offered.emplace_back(other->name);
  }
  if (offered.empty()) refuse("the objective '{:.80}' needs the `plugin` that offers it", name);
  refuse("`objective` '{:.80}' is neither pando's nor the plug-in's, which offers {}", name,
         fmt::join(offered, ", "));
}

void refuse_misfits(const Options& options, const ObjectiveAndMetrics& task) {
  const Objective& objective = *task.objective;
  if (options.given("positive") && !objective.has_two_classes()) {
    refuse("`positive` is for binary:logistic, not {}", task.name());
  }
  if (options.given("num-class") && !objective.is_multiclass()) {
    refuse("`num-class` is for multi:softprob and multi:softmax, not {}", task.name());
  }
  if (options.number("scale-pos-weight") != 1 && objective.loss > Loss::logistic && !task.custom) {
    refuse("`scale-pos-weight` does not apply to {}; weight the rows instead", task.name());
  }
  if (options.given("label-upper-bound") && objective.loss != Loss::survival)
    refuse("`label-upper-bound` is for survival:aft, not {}", task.name());
  if (options.flag("smooth-loss") && !objective.smooths)
    refuse("`smooth-loss` is for reg:absoluteerror and reg:quantileerror, not {}", task.name());
  if (!options.given("base-score")) return;
  const auto score = static_cast<float>(options.number("base-score"));
  if (objective.link == Link::logistic && (score < least_normal_float || score >= 1)) {
    refuse("`base-score` is a probability for {}, so it must be above 0 and below 1", task.name());
  }
  if (objective.link == Link::exponential && score < least_normal_float)
    refuse("`base-score` is a prediction, so for {} it must be above 0", task.name());
}

// Pasted parameters often spell out defaults, so only another value is a mistake.
void refuse_unused(const Options& options, const ObjectiveAndMetrics& task) {
  for (const LossParameter& parameter : loss_parameters()) {
    const bool is_measured =
        (parameter.metric &&
         std::ranges::count(task.metrics, Method(*parameter.metric), &Metric::method) > 0) ||
        (parameter.for_ranking_metrics && any_is<QueryTerm>(task.metrics));
    const std::string name = parameter.option_name();
    if (parameter.belongs_to(*task.objective) || is_measured ||
        options.shown(name) == options.shown_default(name))
      continue;
    refuse("`{}` has no effect on {} or its metrics; see `objective`", name, task.name());
  }
}

template <class T>
void read_loss_option(const Options& options, const LossParameter& parameter, T& setting) {
  const std::string name = parameter.option_name();
  if (!options.given(name)) return;
  if constexpr (std::is_enum_v<T>) {
    const Words& choices = parameter.choices;
    setting = static_cast<T>(std::ranges::find(choices, options.text(name)) - choices.begin());
  } else if constexpr (std::is_integral_v<T>) {
    setting = static_cast<T>(options.integer(name));
  } else if constexpr (std::is_floating_point_v<T>) {
    setting = static_cast<T>(options.number(name));
  } else {
    setting = read_quantiles(options);
  }
}

// Those that are given replace those of `settings`.
LossSettings read_settings(const Options& options, LossSettings settings) {
  if (options.given("scale-pos-weight"))
    settings.scale_pos_weight = static_cast<float>(options.number("scale-pos-weight"));
  if (options.given("max-delta-step"))
    settings.poisson_step = static_cast<float>(options.number("max-delta-step"));
  for (const LossParameter& parameter : loss_parameters()) {
    visit_setting(parameter, settings,
                  [&](auto& setting) { read_loss_option(options, parameter, setting); });
  }
  return settings;
}

}  // namespace

int32_t ObjectiveAndMetrics::outputs(int32_t label_columns) const {
  if (objective->loss == Loss::quantile) return static_cast<int32_t>(settings.quantiles.size());
  return objective->fits_columns() ? label_columns : 1;
}

LabelRule ObjectiveAndMetrics::label_rule() const {
  const bool linear_gain = objective->labels == LabelKind::grade && !settings.exp_gain;
  return pando::label_rule(
      {linear_gain ? LabelKind::not_negative : objective->labels, std::string(name())}, metrics);
}

const Objective& objective_of(const Options& options) {
  const plugin::Offer* offer = custom_offer(options);
  if (offer != nullptr && options.custom_objective() != nullptr)
    refuse("`objective` is a plug-in's, so the objective cannot be a function too");
  if (offer != nullptr) return custom_objective(link_of(*offer));
  const Objective& own = *find_objective(options.text("objective"));
  if (options.custom_objective() != nullptr) {
    if (!own.fits_columns() && !own.is_multiclass() && own.link != Link::logistic)
      refuse("a function cannot replace the loss of {}; choose another `objective`", own.name);
    return custom_objective(own.link);
  }
  return options.flag("smooth-loss") ? smoothed(own) : own;
}

ObjectiveAndMetrics read_objective_and_metrics(const Options& options) {
  ObjectiveAndMetrics task{&objective_of(options),
                           {custom_offer(options), options.custom_objective()},
                           read_settings(options, {})};
  refuse_misfits(options, task);
  const Offers offers = load_plugins(options.texts("plugin"));
  Names names = metric_names_of(options, *task.objective, task.settings);
  const auto own_metric = std::ranges::find_if(offers, &plugin::Offer::is_metric);
  if (names.empty() && task.custom.plugin != nullptr && own_metric != offers.end())
    names = {(*own_metric)->name};
  task.metrics = choose_metrics(names, {*task.objective, task.settings, offers});
  for (const CustomMetric& function : options.custom_metrics()) {
    std::erase_if(task.metrics, [&](const Metric& other) { return other.name == function.name; });
    task.metrics.push_back({function.name, &function, LabelKind::any, function.higher_is_better});
  }
  refuse_unused(options, task);
  return task;
}

MetricList read_metrics(const Options& options, const Objective& objective, LossSettings settings) {
  settings = read_settings(options, std::move(settings));
  return choose_metrics(metric_names_of(options, objective, settings),
                        {objective, settings, load_plugins(options.texts("plugin"))});
}

void require_label_fits(const Objective& objective, const RowSource& source) {
  const int32_t columns = source.label_traits().columns;
  const bool bounds = objective.loss == Loss::survival;
  if (objective.fits_columns() || columns <= (bounds ? 2 : 1)) return;
  refuse("the label of {} has {} columns, but {} needs {}", source.name(), columns, objective.name,
         bounds ? "two, the bounds of the time" : "one value for each row");
}

void require_plugins_run(const Context& context, const MetricList& metrics,
                         const plugin::Offer* objective) {
  context.ranks.together([&] {
    if (objective != nullptr) context.backend.run_plugin(*objective, {});
    for (const Metric& metric : metrics) {
      if (const auto* offer = std::get_if<const plugin::Offer*>(&metric.method))
        context.backend.run_plugin(**offer, {});
    }
  });
}

}  // namespace pando
