#include "params/train_params.hpp"

#include "core/text.hpp"

#include <fmt/ranges.h>

#include "params/dropout_options.hpp"
#include "params/foreign_choices.hpp"
#include "params/foreign_warnings.hpp"
#include "params/leaf_rows.hpp"
#include "params/lists.hpp"
#include "params/multi_strategy.hpp"

namespace pando {
namespace {

void refuse_validation_conflicts(const Options& options) {
  Words sets{"valid", "valid-fraction", "valid-after"};
  std::erase_if(sets, [&](std::string_view name) { return !options.given(name); });
  if (sets.size() > 1)
    refuse("`{}` and `{}` each give a validation set; use one", sets[0], sets[1]);
  if (options.given("split-out") && (sets.empty() || options.given("valid")))
    refuse("`split-out` needs `valid-fraction`");
  if (!sets.empty() || options.given("valid-rows") || options.has("folds")) return;
  if (options.integer("early-stopping-rounds") > 0)
    refuse("`early-stopping-rounds` needs a validation set; add `valid` or `valid-fraction`");
  if (options.given("use-best-model") && options.flag("use-best-model"))
    refuse("`use-best-model` needs a validation set; add `valid` or `valid-fraction`");
}

void refuse_conflicts(const Options& options) {
  for (const char* name : {"time-limit", "checkpoint-every"}) {
    if (options.given(name) && !options.given("checkpoint") && !options.flag("restartable"))
      refuse("`{}` needs `checkpoint` DIR", name);
  }
  if (options.given("base-score") && options.given("base-margin"))
    refuse("`base-margin` takes the place of `base-score`; use one");
  if (!options.flag("enable-categorical"))
    refuse("`enable-categorical` cannot be false; leave columns of categories out with `drop`");
}

CheckpointParams read_checkpoint_params(const Options& options) {
  const bool by_rounds = options.is_integer("checkpoint-every");
  return {
      .folder = options.given_text("checkpoint"),
      .every_rounds = by_rounds ? options.integer("checkpoint-every") : 0,
      .every_seconds = by_rounds ? 0 : options.number("checkpoint-every"),
      .time_limit = options.given("time-limit") ? options.number("time-limit") : Watchdog::never,
      .restartable = options.flag("restartable")};
}

// Sets the column that puts the rows in order, and the value of it at which validation starts.
void read_order(TrainParams& params) {
  const Options& options = params.options;
  std::optional<std::string>& column = params.data.layout.order;
  if (options.given("valid-after")) {
    const std::string text = options.text("valid-after");
    const size_t mark = text.rfind('=');
    if (mark == std::string::npos || mark == 0 || mark + 1 == text.size())
      refuse("`valid-after` takes COLUMN=VALUE, as in day=2024-03-04, and not '{:.80}'", text);
    column = text.substr(0, mark);
    params.valid_after = text.substr(mark + 1);
  }
  if (!options.given("time-folds")) return;
  if (options.given("fold-group"))
    refuse("`time-folds` and `fold-group` each make the folds; use one");
  if (column && *column != options.text("time-folds"))
    refuse("`time-folds` and `valid-after` must name the same column");
  column = options.text("time-folds");
  if (!params.is_automatic) params.time_folds = static_cast<int32_t>(options.integer("folds"));
}

CategoryEncoding read_encoding(const Options& options) {
  const std::string name = options.text("category-encoding");
  if (name == "native") return CategoryEncoding::native;
  if (options.given("init-model"))
    refuse("`category-encoding` {} would add features, which `init-model` does not allow", name);
  return name == "target" ? CategoryEncoding::target : CategoryEncoding::automatic;
}

// A column's statistics may be tested with whatever the column itself may be.
void add_statistics_to_sets(const Schema& schema, int32_t features,
                            std::vector<std::vector<int32_t>>& sets) {
  const std::span<const ExtraFeature> statistics = schema.statistics();
  for (std::vector<int32_t>& set : sets) {
    for (auto feature = static_cast<int32_t>(features - statistics.size());
         const ExtraFeature& extra : statistics) {
      if (std::ranges::binary_search(set, extra.column) &&
          !std::ranges::binary_search(set, feature))
        set.insert(std::ranges::lower_bound(set, feature), feature);
      ++feature;
    }
  }
}

}  // namespace

void translate_options(Options& options) {
  translate_objective(options);
  // CatBoost's detector of overfitting waits for 20 rounds by default.
  if (options.passed_over().contains("od-type")) options.set_default("early-stopping-rounds", "20");
}

TrainParams resolve_training(Options options) {
  refuse_validation_conflicts(options);
  refuse_conflicts(options);
  require_dart_for_search(options);
  TrainParams params{std::move(options)};
  const Options& given = params.options;
  params.objective = &objective_of(given);
  // Otherwise the labels may yet choose an objective that suits the other options.
  if (given.given("objective")) read_objective_and_metrics(given);
  params.is_automatic = given.has("budget");
  params.encoding = read_encoding(given);
  params.given_objective = given.given_text("objective");
  params.positive_class = given.given_text("positive");
  if (given.given("num-class")) params.classes = static_cast<int32_t>(given.integer("num-class"));
  params.is_ranked = params.objective->ranks() ||
                     std::ranges::any_of(given.texts("eval-metric"), [](const std::string& name) {
                       return ranks_queries(own_choice("eval-metric", name).value_or(name));
                     });
  params.rounds = static_cast<int32_t>(given.integer("rounds"));
  params.patience = given.integer("early-stopping-rounds");
  params.keeps_best =
      given.given("use-best-model") ? given.flag("use-best-model") : params.patience > 0;
  params.measures_training = given.flag("eval-train");
  params.has_given_eta = given.given("eta");
  params.seed = static_cast<uint64_t>(given.integer("seed"));
  params.max_bins = static_cast<int32_t>(given.integer("max-bin"));
  if (given.given("valid-fraction")) params.valid_fraction = given.number("valid-fraction");
  params.initial_model = given.given_text("init-model");
  params.data = read_data_params(given);
  params.data.layout.reads_groups =
      given.has("folds") || params.valid_fraction || params.encoding != CategoryEncoding::native;
  read_order(params);
  // A config file may name columns to keep for `predict`, which this run has no use for.
  if (!given.given("out-of-fold")) params.data.layout.keep.clear();
  params.drops_unlabelled = given.flag("drop-unlabelled");
  params.class_weighting = read_class_weighting(given);
  params.limits_leaf_rows =
      given.integer("min-data-in-leaf") > 0 || given.is_searched("min-data-in-leaf");
  params.checkpoints = read_checkpoint_params(given);
  return params;
}

// The other options are checked against it later, since `plan` must first count the classes.
TrainParams TrainParams::with_objective(const std::string& name) const {
  TrainParams chosen = *this;
  chosen.options.set_default("objective", name);
  chosen.objective = &objective_of(chosen.options);
  chosen.given_objective = chosen.options.text("objective");
  return chosen;
}

TrainParams TrainParams::with_rounds(int32_t count) const {
  Options changed = options;
  changed.replace("rounds", std::to_string(count), "`rounds`");
  for (const char* name : {"early-stopping-rounds", "use-best-model"}) changed.unset(name);
  return resolve_training(std::move(changed));
}

void settle_defaults(Log& log, TrainParams& params) {
  Options& options = params.options;
  if (params.objective->loss == Loss::poisson) options.set_default("max-delta-step", "0.7");
  if (!params.is_automatic) {
    log.info("boosting: {}", fmt::join(options.settings("Boosting"), " "));
    log.info("trees: {}", fmt::join(options.settings("Trees"), " "));
  }
  log_dropout(log, options);
  log_foreign_differences(log, options);
  if (options.given("keep") && !options.given("out-of-fold"))
    log.warn("`keep` has no effect without `out-of-fold`");
}

std::map<std::string, std::string> deciding_settings(const TrainParams& params) {
  const Options& options = params.options;
  std::map<std::string, std::string> settings;
  for (const OptionGroup& group : option_groups()) {
    if (!group.decides_model || (group.title == dropout_group && !is_dart(options))) continue;
    for (const Option& option : group.options) settings[option.name] = options.shown(option.name);
  }
  for (const char* name : {"valid-fraction", "valid-after", "drop-unlabelled"})
    settings[name] = options.shown(name);
  // Earlier releases took one number, and recorded it in this form.
  const Names markers = options.texts("missing");
  const std::optional<double> number = whole_text_as<double>(markers.front());
  settings["missing"] =
      number && markers.size() == 1 ? fmt::format("{}", *number) : options.shown("missing");
  // A run may go on for more rounds, and the other has no effect.
  for (const char* name : {"rounds", "tree-method"}) settings.erase(name);
  // Only DART records its options, so releases that lack it can still resume any other run.
  if (!is_dart(options)) settings.erase("booster");
  if (!asks_for_vector_leaves(options)) settings.erase("multi-strategy");  // Likewise.
  settings["base-margin"] = options.given("base-margin") ? "given" : "";
  return settings;
}

Parameters read_parameters(const TrainParams& params, const ObjectiveAndMetrics& task,
                           const Schema& schema, const JobShape& shape, const LabelTotals& totals) {
  const Options& options = params.options;
  Parameters parameters{
      .objective = task.objective,
      .custom = task.custom,
      .settings = task.settings,
      .tree = {.eta = options.number("eta"),
               .max_depth = static_cast<int32_t>(options.integer("max-depth")),
               .lambda = options.number("lambda"),
               .alpha = options.number("alpha"),
               .gamma = options.number("gamma"),
               .min_child_weight = least_child_hessian(options, task, totals),
               .max_delta_step = options.number("max-delta-step"),
               .colsample_bytree = options.number("colsample-bytree"),
               .colsample_bylevel = options.number("colsample-bylevel"),
               .colsample_bynode = options.number("colsample-bynode"),
               .max_cat_to_onehot = static_cast<int32_t>(options.integer("max-cat-to-onehot")),
               .max_cat_threshold = static_cast<int32_t>(options.integer("max-cat-threshold")),
               .max_leaves = static_cast<int32_t>(options.integer("max-leaves")),
               .best_first = options.text("grow-policy") == "lossguide",
               .directions = read_directions(options, schema, shape.features),
               .interactions = read_interactions(options, schema, shape.features),
               .unused_features = unused_features(schema, shape.features, params.encoding)},
      .outputs = shape.outputs,
      .parallel_trees = static_cast<int32_t>(options.integer("num-parallel-tree")),
      .subsample = options.integer("bagging-freq") == 0 ? 1 : options.number("subsample"),
      .base_score = {},
      .has_offsets = options.given("base-margin"),
      .seed = params.seed,
      .dropout = read_dropout(options),
      .vector_leaves = has_vector_leaves(options, shape.outputs)};
  add_statistics_to_sets(schema, shape.features, parameters.tree.interactions);
  require_vector_leaves_suit(parameters, params.max_bins);
  if (options.given("base-score"))
    parameters.base_score = static_cast<float>(options.number("base-score"));
  return parameters;
}

}  // namespace pando
