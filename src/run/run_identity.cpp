#include "run/run_identity.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace pando {
namespace {

std::string shown_shape(const DataFingerprint& data) {
  if (data.rows == 0) return "no rows";
  return fmt::format("{} of {}", counted(data.rows, "row"), counted(data.columns, "feature"));
}

void compare_data(std::string_view option, const DataFingerprint& now, const DataFingerprint& then,
                  IdentityStage known, std::string_view labels,
                  std::vector<std::string>& differences) {
  const auto differ = [&](std::string_view part) {
    differences.push_back(fmt::format("the {} of `{}` differ", part, option));
  };
  if (now.rows != then.rows || now.columns != then.columns) {
    differences.push_back(
        fmt::format("`{}` has {}, and had {}", option, shown_shape(now), shown_shape(then)));
  }
  if (known >= IdentityStage::targets && now.labels != then.labels) differ(labels);
  if (known >= IdentityStage::targets && now.weights != then.weights) differ("weights");
  if (known >= IdentityStage::features && now.features != then.features) differ("features");
}

}  // namespace

RunIdentity identity_of(const TrainParams& params, const TrainingSetup& setup) {
  const ObjectiveAndMetrics& task = setup.learning_task;
  const JobShape& shape = setup.shape;
  const std::optional<Model>& initial = setup.inputs.initial_model;
  std::map<std::string, std::string> settings = deciding_settings(params);
  Words metrics;
  RandomKey plugin_hash{task.custom.plugin != nullptr ? hash_of_results(*task.custom.plugin) : 0};
  for (const Metric& metric : task.metrics) {
    metrics.emplace_back(metric.name);
    if (const auto* offer = std::get_if<const plugin::Offer*>(&metric.method))
      plugin_hash = plugin_hash.with(hash_of_results(**offer));
  }
  settings["plugin"] =
      plugin_hash.bits != 0 ? fmt::format("code of hash {:016x}", plugin_hash.bits) : "";
  // A caller's function is known only by its name.
  if (task.custom.function != nullptr) settings["objective"] += fmt::format(" by {}", task.name());
  settings["eval-metric"] = fmt::format("{}", fmt::join(metrics, ","));
  settings["eval-train"] = shape.measures_training ? "true" : "false";
  settings["num-class"] = task.objective->is_multiclass() ? std::to_string(shape.outputs) : "";
  std::vector<int32_t> categorical;
  for (const auto& [feature, names] : setup.schema.categories) categorical.push_back(feature);
  settings["categorical"] = fmt::format("{}", fmt::join(categorical, ","));
  if (setup.inputs.reading == Reading::present) settings[reading_setting] = "2";
  if (setup.inputs.hashes_cells) settings[cell_hash_setting] = "cells";
  settings["init-model"] =
      initial ? fmt::format("a model of hash {:016x}", setup.initial_hash) : "";
  if (setup.new_categories > 0) settings[new_categories_setting] = "learnt";
  return {settings, {shape.training.rows, shape.features}, {shape.validation.rows, shape.features}};
}

void require_same_run(const RunIdentity& run, IdentityStage known, const RunIdentity& saved,
                      const std::string& path, const TrainParams& params) {
  const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
  std::vector<std::string> differences;
  for (const auto& [name, value] : run.settings) {
    // An option that is newer than the checkpoint was at its default.
    const std::string was = saved.settings.contains(name) ? saved.settings.at(name)
                                                          : params.options.shown_default(name);
    if (value != was) {
      differences.push_back(fmt::format("`{}` is {}, and was {}", name, shown(value), shown(was)));
    }
  }
  for (const auto& [name, value] : saved.settings) {
    // If only the checkpoint learnt categories, the model or the data differs, and is named.
    if (run.settings.contains(name) || name == new_categories_setting) continue;
    // A run without DART does not record DART's options.
    if (!params.options.has(name)) {
      differences.push_back(fmt::format("it has the option {}, from a newer pando", name));
    } else if (const std::string now = params.options.shown(name); now != value) {
      differences.push_back(fmt::format("`{}` is {}, and was {}", name, shown(now), shown(value)));
    }
  }
  const DataLayout& layout = params.data.layout;
  const bool has_more = layout.offset || layout.query || layout.group;
  const char* labels = has_more ? "labels, ids or base margins" : "labels";
  if (layout.order) labels = has_more ? "labels, times, ids or base margins" : "labels or times";
  compare_data("data", run.training, saved.training, known, labels, differences);
  compare_data("valid", run.validation, saved.validation, known, labels, differences);
  if (differences.empty()) return;
  refuse_on_all(
      "the checkpoint {} is of another run: {}. To start afresh, name another "
      "`checkpoint` or remove this one's folder",
      path, fmt::join(differences, "; "));
}

}  // namespace pando
