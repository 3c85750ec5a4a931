// The typed parameters of a training run, resolved from its options.
#pragma once

#include "data/category_statistics.hpp"
#include "params/class_weighting.hpp"
#include "params/data_params.hpp"
#include "params/objective_and_metrics.hpp"
#include "tree/parameters.hpp"

namespace pando {

struct CheckpointParams {
  std::string folder;        // Empty for none.
  int64_t every_rounds = 0;  // 0 if they go by time.
  double every_seconds = 0;
  double time_limit = Watchdog::never;
  bool restartable = false;  // Whether Slurm restarts the job.
};

struct TrainParams {
  // What the rest came from. Some options can be resolved only once the data's labels and feature
  // names are known, by the functions below.
  Options options;

  // Without a given objective, text labels or a positive class choose one: see `with_objective`.
  const Objective* objective = nullptr;
  std::string given_objective = {};  // Its name, or empty.
  std::string positive_class = {};   // Or empty.
  int32_t classes = 0;               // 0 to count them.
  bool is_ranked = false;            // Whether the objective or a metric needs queries.
  // Whether this is `auto`, which also takes two numbers for classes, and chooses its own settings.
  bool is_automatic = false;
  // Whether the labels are classes even if they are numbers, as they are for a classifier.
  bool wants_classes = false;

  int32_t rounds = 0;
  int64_t patience = 0;  // The rounds without a better metric that stop the fit; 0 never to stop.
  bool keeps_best = false;  // Whether the model ends at its best round, and not at its last.
  bool measures_training = false;
  bool has_given_eta = false;
  uint64_t seed = 0;
  int32_t max_bins = 0;
  std::optional<double> valid_fraction = {};
  std::optional<std::string> valid_after = {};  // The value. Its column is the layout's `order`.
  int32_t time_folds = 0;                       // The folds of a search, if they are periods.
  CategoryEncoding encoding = CategoryEncoding::native;
  bool drops_unlabelled = false;
  std::optional<ClassWeighting> class_weighting = {};
  bool limits_leaf_rows = false;   // Whether this fit, or some fit of the search, does.
  std::string initial_model = {};  // What messages call it. Empty if there is none.

  DataParams data = {};
  CheckpointParams checkpoints = {};

  // The same parameters with this objective, unless one was given.
  [[nodiscard]] TrainParams with_objective(const std::string& name) const;

  // The same parameters for a fit of just so many rounds, with no early stopping.
  [[nodiscard]] TrainParams with_rounds(int32_t count) const;
};

// Turns what was written in another trainer's terms into pando's own options, where that depends on
// more than one of them. Call it once, before the options are resolved.
void translate_options(Options& options);

// Refuses options that contradict each other, as far as can be told without the data.
TrainParams resolve_training(Options options);

// Once the objective is settled, gives the options the defaults that depend on it, and logs them.
void settle_defaults(Log& log, TrainParams& params);

// The options that decide the model or its history, by name, as a checkpoint records them.
std::map<std::string, std::string> deciding_settings(const TrainParams& params);

// What a fit needs. Of `shape`, it takes the features and the outputs. `totals` are needed only
// if the rows of a leaf are limited.
Parameters read_parameters(const TrainParams& params, const ObjectiveAndMetrics& task,
                           const Schema& schema, const JobShape& shape, const LabelTotals& totals);

}  // namespace pando
