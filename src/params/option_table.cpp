#include "params/option_table.hpp"

#include "data/folds.hpp"
#include "metric/metric_table.hpp"
#include "model/loss_parameters.hpp"
#include "params/dropout_options.hpp"
#include "params/gpu_types.hpp"
#include "params/grid.hpp"
#include "plan/memory_plan.hpp"

namespace pando {
namespace {

constexpr double most_int32 = 2147483647;
constexpr Limits not_negative{0, 1e38};
constexpr Limits positive{.low = 0, .above_low = true};
constexpr Limits share{.low = 0, .high = 1, .above_low = true};

// CatBoost's and XGBoost's other names for objectives.
Words objective_aliases(std::string_view name) {
  if (name == "reg:squarederror") return {"reg:linear", "RMSE"};
  if (name == "binary:logistic") return {"Logloss", "CrossEntropy"};
  return name == "multi:softprob" ? Words{"MultiClass"} : Words{};
}

// `generate` makes neither queries nor censored times, so it does not offer all.
std::vector<Choice> objective_choices(bool all) {
  std::vector<Choice> choices;
  for (const Objective& objective : objectives()) {
    if (all || !(objective.ranks() || objective.loss == Loss::cox))
      choices.push_back({objective.name, objective_aliases(objective.name)});
  }
  return choices;
}

std::vector<Choice> metric_choices() {
  std::vector<Choice> choices;
  for (const std::string_view name : metric_names()) choices.push_back({name});
  return choices;
}

// The first match wins, so a label alone means the smallest size.
std::vector<Choice> gpu_choices() {
  std::vector<Choice> choices;
  choices.reserve(gpu_types.size());
  for (const GpuType& type : gpu_types) choices.push_back({type.name, {type.label}});
  return choices;
}

std::vector<Option> objective_options() {
  std::vector<Option> options;
  for (const LossParameter& parameter : loss_parameters()) {
    const LossSettings defaults;
    Option option{.name = parameter.option_name(),
                  .commands = on::fitting | (parameter.for_evaluation ? on::evaluate : 0),
                  .kind = Kind::choice,
                  .fallback = parameter.shown(defaults),
                  .help = parameter.help,
                  .xgboost = parameter.name};
    visit_setting(parameter, defaults, [&]<class T>(const T& /*value*/) {
      if (std::is_same_v<T, float>) option.kind = Kind::number;
      if (std::is_same_v<T, int32_t>) option.kind = Kind::integer;
      if (std::is_same_v<T, bool>) option.kind = Kind::flag;
      if (std::is_class_v<T>) option.kind = Kind::text;
    });
    if (option.kind == Kind::number || option.kind == Kind::integer)
      option.limits = {parameter.least, parameter.most};
    for (const std::string_view choice : parameter.choices) option.choices.push_back({choice});
    options.push_back(std::move(option));
  }
  return options;
}

// clang-format off
std::vector<Option> file_options() {
  return {
    {.name = "data", .commands = on::train | on::tune | on::automatic | on::scoring, .kind = Kind::files, .fallback = "",
     .help = "HDF5, CSV, LibSVM, Parquet or Arrow files, folders of them or Delta tables, taken in order as one table", .required = true},
    {.name = "data", .commands = on::plan, .kind = Kind::files, .fallback = "",
     .help = "the table to train on; of HDF5 files only the shapes are read"},
    {.name = "data", .commands = on::doctor, .kind = Kind::files, .fallback = "",
     .help = "files on which to time a few rounds"},
    {.name = "model", .commands = on::train | on::automatic, .kind = Kind::file, .fallback = "",
     .help = "where to write the model, as XGBoost JSON", .required = true},
    {.name = "model", .commands = on::tune, .kind = Kind::file, .fallback = "",
     .help = "where to write the best candidate, refitted on all rows"},
    {.name = "model", .commands = on::plan | on::doctor, .kind = Kind::file, .fallback = "",
     .help = "accepted so that a training command can be pasted"},
    {.name = "model", .commands = on::scoring, .kind = Kind::file, .fallback = "",
     .help = "a JSON or UBJSON model that pando or XGBoost wrote", .required = true},
    {.name = "init-model", .commands = on::train | on::tune | on::plan, .kind = Kind::file, .fallback = "",
     .help = "a JSON or UBJSON model, from pando or XGBoost, to add `rounds` more rounds to",
     .xgboost = "xgb_model", .catboost = "init_model"},
    {.name = "plugin", .commands = on::jobs, .kind = Kind::files, .fallback = "",
     .help = "libraries from pando-build-plugin, which offer more objectives and metrics; predict needs none"},
    {.name = "file", .commands = on::convert, .kind = Kind::files, .fallback = "",
     .help = "CSV, LibSVM, Parquet or Arrow files, folders of them, Delta tables, or - for standard input; the option's name may be left out",
     .aliases = {"data"}, .required = true},
    {.name = "out", .commands = on::generate | on::convert, .kind = Kind::file, .fallback = "",
     .help = "the HDF5 file to write", .required = true},
    {.name = "file", .commands = on::inspect, .kind = Kind::files, .fallback = "",
     .help = "data files or models; the option's name may be left out",
     .aliases = {"data", "model"}, .required = true},
    {.name = "file", .commands = on::report, .kind = Kind::file, .fallback = "",
     .help = "the `summary` of a train, a tune or an auto; the option's name may be left out",
     .aliases = {"summary"}, .required = true},
    {.name = "out", .commands = on::report, .kind = Kind::file, .fallback = "",
     .help = "the HTML page to write", .required = true},
    {.name = "config", .commands = on::jobs, .kind = Kind::file, .fallback = "",
     .help = "more options, as `key = value` lines or a JSON object; flags override them"},
    {.name = "summary", .commands = on::jobs, .kind = Kind::file, .fallback = "",
     .help = "where to write the run's metrics, times and memory, as JSON"},
  };
}

std::vector<Option> data_options() {
  return {
    {.name = "features", .commands = on::jobs, .kind = Kind::name, .fallback = "/X",
     .help = "the path of the table; where there is no /X, by default the file's only table"},
    {.name = "transposed", .commands = on::jobs, .kind = Kind::flag, .fallback = "false",
     .help = "the matrix is columns by rows, as MATLAB, Julia and R store it"},
    {.name = "label", .commands = on::jobs, .kind = Kind::name, .fallback = "/y",
     .help = "the label: a column's name or index, a dataset, or TABLE/COLUMN; A,B or a matrix gives several; predict does not read it",
     .aliases = {"label_lower_bound"}},
    {.name = "label-upper-bound", .commands = on::jobs, .kind = Kind::name, .fallback = "",
     .help = "for survival:aft, the latest time, with `label` the earliest", .xgboost = "label_upper_bound"},
    {.name = "weight", .commands = on::jobs, .kind = Kind::name, .fallback = "/weight",
     .help = "the weights, named as the label is; the default is used only if it exists"},
    {.name = "qid", .commands = on::jobs, .kind = Kind::name, .fallback = "/qid",
     .help = "each row's query, named as the label is; the default is used only for ranking", .xgboost = "qid"},
    {.name = "fold-group", .commands = on::jobs, .kind = Kind::name, .fallback = "",
     .help = "a column, and no feature, whose equal values stay in one fold and on one side of `valid-fraction`",
     .aliases = {"fold_by"}},
    {.name = "base-margin", .commands = on::jobs, .kind = Kind::name, .fallback = "",
     .help = "each row's starting margin, such as log exposure, in place of the base score", .xgboost = "base_margin"},
    {.name = "drop", .commands = on::reading, .kind = Kind::names, .fallback = "",
     .help = "columns to leave out, by name or by index from 0", .catboost = "ignored_features"},
    {.name = "categorical", .commands = on::reading, .kind = Kind::names, .fallback = "",
     .help = "columns to treat as categories, besides those of text", .catboost = "cat_features"},
    {.name = "drop-unlabelled", .commands = on::fitting | on::evaluate, .kind = Kind::flag, .fallback = "false",
     .help = "leave out the rows that have no label, in place of refusing them", .aliases = {"drop_unlabeled"}},
    {.name = "enable-categorical", .commands = on::fitting, .kind = Kind::flag, .fallback = "true",
     .help = "accepted so that pasted parameters work", .xgboost = "enable_categorical"},
    {.name = "positive", .commands = on::fitting, .kind = Kind::name, .fallback = "",
     .help = "which of two classes the predicted probability is of; by default, the later in order"},
    {.name = "valid", .commands = on::fitting, .kind = Kind::files, .fallback = "",
     .help = "files to validate on"},
    {.name = "valid-fraction", .commands = on::fitting, .kind = Kind::number, .fallback = "",
     .help = "hold out about this share of the rows to validate on", .limits = {0, 1, true, true},
     .catboost = "eval_fraction"},
    {.name = "valid-after", .commands = on::fitting, .kind = Kind::name, .fallback = "",
     .help = "COLUMN=VALUE: validate on the rows whose COLUMN is at or after VALUE, a number or a date"},
    {.name = "split-out", .commands = on::fitting, .kind = Kind::file, .fallback = "",
     .help = "a .h5, .csv or .parquet file that marks with 1 the rows that `valid-fraction` or `valid-after` holds out"},
    {.name = "rows", .commands = on::generate, .kind = Kind::integer, .fallback = "100000",
     .help = "the number of rows", .limits = {1, most_rows}},
    {.name = "columns", .commands = on::generate, .kind = Kind::integer, .fallback = "28",
     .help = "the number of features", .limits = {1, most_features}},
    {.name = "objective", .commands = on::generate, .kind = Kind::choice,
     .fallback = "binary:logistic", .help = "the objective that the labels suit",
     .choices = objective_choices(false)},
    {.name = "num-class", .commands = on::generate, .kind = Kind::integer, .fallback = "3",
     .help = "the number of classes, for a multi objective", .limits = {2, most_classes},
     .aliases = {"classes"}},
    {.name = "missing-fraction", .commands = on::generate, .kind = Kind::number, .fallback = "0",
     .help = "the share of cells that are NaN", .limits = {0, 1}},
    {.name = "seed", .commands = on::generate, .kind = Kind::integer, .fallback = "0",
     .help = "draws other rows under the same rule, so a second seed makes a test set"},
  };
}

std::vector<Option> boosting_options() {
  return {
    {.name = "objective", .commands = on::fitting, .kind = Kind::choice,
     .fallback = "reg:squarederror", .help = "the loss to minimise; for text labels, by default binary:logistic or multi:softprob", .choices = objective_choices(true),
     .xgboost = "objective", .catboost = "loss_function", .open = true},
    {.name = "num-class", .commands = on::fitting, .kind = Kind::integer, .fallback = "",
     .help = "the number of classes; by default, found from the labels",
     .limits = {2, most_classes}, .xgboost = "num_class", .catboost = "classes_count"},
    {.name = "rounds", .commands = on::fitting, .kind = Kind::integer, .fallback = "100",
     .help = "boosting rounds; each adds a tree for each class or other output", .limits = {1, 10'000'000},
     .xgboost = "num_boost_round", .catboost = "iterations", .aliases = {"n_estimators", "num_round", "nrounds"}},
    {.name = "num-parallel-tree", .commands = on::fitting, .kind = Kind::integer, .fallback = "1",
     .help = "trees that a round averages for each output, each on its own sample", .limits = {1, 100'000},
     .xgboost = "num_parallel_tree"},
    {.name = "multi-strategy", .commands = on::fitting, .kind = Kind::choice, .fallback = "one_output_per_tree",
     .help = "with several classes or other outputs, a tree for each, or one tree whose leaves have a value for each",
     .choices = {{"one_output_per_tree"}, {"multi_output_tree"}}, .xgboost = "multi_strategy"},
    {.name = "eta", .commands = on::fitting, .kind = Kind::number, .fallback = "0.3",
     .help = "the learning rate", .limits = {0, 1e38, true}, .xgboost = "eta", .catboost = "learning_rate"},
    {.name = "base-score", .commands = on::fitting, .kind = Kind::number, .fallback = "",
     .help = "the prediction to start from; by default, fitted to the labels",
     .limits = {-1e38, 1e38}, .xgboost = "base_score"},
    {.name = "scale-pos-weight", .commands = on::fitting, .kind = Kind::number, .fallback = "1",
     .help = "multiplies the training weight of rows labelled 1", .limits = {0, 1e38, true},
     .xgboost = "scale_pos_weight", .catboost = "scale_pos_weight"},
    {.name = "smooth-loss", .commands = on::fitting, .kind = Kind::flag, .fallback = "false",
     .help = "fit reg:absoluteerror or reg:quantileerror by a smooth stand-in, as XGBoost 3.4 does, in place of leaves that are exact quantiles"},
    {.name = "class-weight", .commands = on::fitting, .kind = Kind::text, .fallback = "",
     .help = "multiplies each row's weight by its class's: balanced, largest, sqrt-largest, or as in no:1,yes:5",
     .catboost = "class_weights", .aliases = {"auto_class_weights"}},
    {.name = "eval-metric", .commands = on::fitting | on::evaluate, .kind = Kind::choices, .fallback = "",
     .help = "metrics to compute, by default the objective's own; the last drives early stopping",
     .choices = metric_choices(), .xgboost = "eval_metric", .catboost = "eval_metric", .open = true},
    {.name = "eval-at", .commands = on::fitting | on::evaluate, .kind = Kind::names, .fallback = "",
     .help = "the places at which to take ndcg and map; 3,5 gives ndcg@3 and ndcg@5"},
    {.name = "first-metric-only", .commands = on::fitting, .kind = Kind::flag, .fallback = "false",
     .help = "move the first metric to the end, so that it drives early stopping"},
    {.name = "eval-train", .commands = on::fitting, .kind = Kind::flag, .fallback = "false",
     .help = "compute the metrics on the training rows even when there is a validation set"},
    {.name = "early-stopping-rounds", .commands = on::fitting, .kind = Kind::integer, .fallback = "0",
     .help = "stop after so many rounds with no better validation metric, and save the best model; 0 never stops",
     .limits = {0, most_int32}, .xgboost = "early_stopping_rounds", .catboost = "early_stopping_rounds",
     .aliases = {"od_wait"}},
    {.name = "use-best-model", .commands = on::fitting, .kind = Kind::flag, .fallback = "",
     .help = "save only the rounds up to the best validation metric; by default, true with early stopping",
     .catboost = "use_best_model"},
    {.name = "seed", .commands = on::fitting, .kind = Kind::integer, .fallback = "0",
     .help = "decides all sampling and rounding", .xgboost = "seed", .catboost = "random_seed",
     .aliases = {"random_state"}},
    {.name = "booster", .commands = on::fitting, .kind = Kind::choice, .fallback = "gbtree",
     .help = "dart leaves some earlier trees out of each round, as `rate-drop` says",
     .choices = {{"gbtree", {"gbdt", "gbrt", "Plain"}}, {"dart"}}, .xgboost = "booster"},
  };
}

std::vector<Option> tree_options() {
  return {
    {.name = "max-depth", .commands = on::fitting, .kind = Kind::integer, .fallback = "6",
     .help = "the most splits from root to leaf; 0 or -1 for no limit", .limits = {0, most_int32},
     .xgboost = "max_depth", .catboost = "depth"},
    {.name = "max-leaves", .commands = on::fitting, .kind = Kind::integer, .fallback = "0",
     .help = "the most leaves in a tree; 0 for no limit", .limits = {0, 1 << 30},
     .xgboost = "max_leaves"},
    {.name = "max-bin", .commands = on::fitting, .kind = Kind::integer, .fallback = "256",
     .help = "the most bins for a feature; at 256, one of them is for missing values; past 256, it also limits the categories that have a bin each",
     .limits = {2, 65535}, .xgboost = "max_bin", .catboost = "border_count"},
    {.name = "lambda", .commands = on::fitting, .kind = Kind::number, .fallback = "1",
     .help = "the L2 penalty on leaf weights", .limits = not_negative, .xgboost = "lambda",
     .catboost = "l2_leaf_reg", .aliases = {"reg_lambda"}},
    {.name = "alpha", .commands = on::fitting, .kind = Kind::number, .fallback = "0",
     .help = "the L1 penalty on leaf weights", .limits = not_negative, .xgboost = "alpha",
     .aliases = {"reg_alpha"}},
    {.name = "gamma", .commands = on::fitting, .kind = Kind::number, .fallback = "0",
     .help = "the least gain for a split", .limits = not_negative, .xgboost = "gamma",
     .aliases = {"min_split_loss"}},
    {.name = "min-child-weight", .commands = on::fitting, .kind = Kind::number, .fallback = "1",
     .help = "the least sum of hessians in a child", .limits = not_negative, .xgboost = "min_child_weight"},
    {.name = "min-data-in-leaf", .commands = on::fitting, .kind = Kind::integer, .fallback = "0",
     .help = "raises `min-child-weight` to the hessians that so many average rows have at the start",
     .limits = {0, most_int32}, .catboost = "min_data_in_leaf"},
    {.name = "max-delta-step", .commands = on::fitting, .kind = Kind::number, .fallback = "0",
     .help = "the largest size of a leaf weight, before eta; 0 for no limit; for count:poisson, by default 0.7", .limits = not_negative,
     .xgboost = "max_delta_step"},
    {.name = "subsample", .commands = on::fitting, .kind = Kind::number, .fallback = "1",
     .help = "the share of rows drawn for each round", .limits = share, .xgboost = "subsample",
     .catboost = "subsample"},
    {.name = "bagging-freq", .commands = on::fitting, .kind = Kind::integer, .fallback = "1",
     .help = "0 turns `subsample` off, as in LightGBM; any other number draws rows in every round",
     .limits = {0, most_int32}},
    {.name = "colsample-bytree", .commands = on::fitting, .kind = Kind::number, .fallback = "1",
     .help = "the share of columns drawn for each tree", .limits = share, .xgboost = "colsample_bytree"},
    {.name = "colsample-bylevel", .commands = on::fitting, .kind = Kind::number, .fallback = "1",
     .help = "the share of the tree's columns drawn for each level", .limits = share,
     .xgboost = "colsample_bylevel", .catboost = "rsm"},
    {.name = "colsample-bynode", .commands = on::fitting, .kind = Kind::number, .fallback = "1",
     .help = "the share of the level's columns drawn for each node", .limits = share,
     .xgboost = "colsample_bynode"},
    {.name = "max-cat-to-onehot", .commands = on::fitting, .kind = Kind::integer, .fallback = "4",
     .help = "a column with fewer categories is split one against the rest", .limits = {1, most_int32},
     .xgboost = "max_cat_to_onehot", .catboost = "one_hot_max_size"},
    {.name = "max-cat-threshold", .commands = on::fitting, .kind = Kind::integer, .fallback = "64",
     .help = "other splits of categories put fewer than this on one side", .limits = {1, most_int32},
     .xgboost = "max_cat_threshold"},
    {.name = "category-encoding", .commands = on::fitting, .kind = Kind::choice, .fallback = "native",
     .help = "target replaces each column of categories by statistics of its labels; auto does so past 16 categories, and is the default of pando auto",
     .choices = {{"native"}, {"auto"}, {"target"}}},
    {.name = "tree-method", .commands = on::fitting, .kind = Kind::choice, .fallback = "hist",
     .help = "always histograms; gpu_hist also makes cuda the default device",
     .choices = {{"hist", {"auto"}}, {"gpu_hist"}}, .xgboost = "tree_method"},
    {.name = "grow-policy", .commands = on::fitting, .kind = Kind::choice, .fallback = "depthwise",
     .help = "which leaf is split next: the shallowest, or that of the highest gain",
     .choices = {{"depthwise"}, {"lossguide"}}, .xgboost = "grow_policy", .catboost = "grow_policy"},
    {.name = "monotone-constraints", .commands = on::fitting, .kind = Kind::text, .fallback = "",
     .help = "features that the prediction only rises or falls with, as age:1,price:-1 or (1,0,-1)",
     .xgboost = "monotone_constraints", .catboost = "monotone_constraints"},
    {.name = "interaction-constraints", .commands = on::fitting, .kind = Kind::text, .fallback = "",
     .help = "sets of features that may be tested on one path, as [[0,1],[age,price]]",
     .xgboost = "interaction_constraints"},
  };
}

std::vector<Option> search_options() {
  return {
    {.name = "folds", .commands = on::tune, .kind = Kind::integer, .fallback = "4",
     .help = "the parts of the rows, each of which is held out in turn", .limits = {2, most_folds},
     .xgboost = "nfold", .catboost = "fold_count", .aliases = {"cv"}},
    {.name = "folds", .commands = on::automatic, .kind = Kind::integer, .fallback = "",
     .help = "the parts of the rows, each of which is held out in turn; by default 5 or, from 200,000 rows on, one held-out set", .limits = {2, most_folds},
     .xgboost = "nfold", .catboost = "fold_count", .aliases = {"cv"}},
    {.name = "time-folds", .commands = on::tune | on::automatic, .kind = Kind::name, .fallback = "",
     .help = "a column of numbers or dates; each fold is then a period, and is predicted from the earlier ones"},
    {.name = "grid", .commands = on::tune, .kind = Kind::text, .fallback = "",
     .help = "a parameter and its values, as depth=6,8; with `trials` also a range, as eta=0.01..0.3:log"},
    {.name = "trials", .commands = on::tune, .kind = Kind::integer, .fallback = "",
     .help = "draw so many candidates from the grid, in place of trying all", .limits = {1, most_candidates},
     .aliases = {"n_iter"}},
    {.name = "halving", .commands = on::tune, .kind = Kind::flag, .fallback = "false",
     .help = "drop the worse half of the candidates after each fold"},
    {.name = "budget", .commands = on::automatic, .kind = Kind::seconds, .fallback = "",
     .help = "search more settings for as long as this allows, and end within it, as in 10m", .limits = positive},
    {.name = "trials", .commands = on::automatic, .kind = Kind::integer, .fallback = "",
     .help = "try so many settings, in place of `budget`; by default 6, or 3 with one held-out set", .limits = {1, 1000}},
    {.name = "results", .commands = on::tune, .kind = Kind::file, .fallback = "",
     .help = "a CSV file for each candidate's scores, best first"},
    {.name = "out-of-fold", .commands = on::tune, .kind = Kind::file, .fallback = "",
     .help = "a .h5, .csv or .parquet file for each row's fold, and the best candidate's prediction with it held out"},
    {.name = "keep", .commands = on::tune, .kind = Kind::names, .fallback = "",
     .help = "columns to copy to `out-of-fold`, such as an id"},
  };
}

std::vector<Option> run_options() {
  constexpr CommandSet working = on::jobs | on::generate;
  return {
    {.name = "device", .commands = on::jobs, .kind = Kind::choice, .fallback = "auto",
     .help = "auto takes GPUs if every rank can have one; cuda fails otherwise",
     .choices = {{"auto"}, {"cpu"}, {"cuda", {"gpu"}}}, .xgboost = "device", .catboost = "task_type"},
    {.name = "threads", .commands = working | on::convert | on::inspect, .kind = Kind::integer, .fallback = "0",
     .help = "threads for each rank; 0 or -1 takes OMP_NUM_THREADS, or the rank's share of the cores",
     .limits = {-1, 1024}, .xgboost = "nthread", .catboost = "thread_count", .aliases = {"n_jobs"}},
    {.name = "block-size", .commands = working, .kind = Kind::size, .fallback = "4M",
     .help = "how much a rank reads or writes at a time; predict and evaluate on a GPU take 64M by default",
     .limits = {1, 1 << 30}},
    {.name = "io-hint", .commands = on::jobs, .kind = Kind::pairs, .fallback = "",
     .help = "MPI-IO hints for reading the data, each written KEY=VALUE"},
    {.name = "comm-timeout", .commands = working | on::convert, .kind = Kind::seconds, .fallback = "30m",
     .help = "end the job if a rank waits this long for another, in MPI or NCCL", .limits = positive},
    {.name = "quiet", .commands = working | on::convert, .kind = Kind::flag, .fallback = "false",
     .help = "log only warnings and errors"},
    {.name = "verbosity", .commands = on::jobs, .kind = Kind::integer, .fallback = "1",
     .help = "0 or -1 is the same as `quiet`", .limits = {0, 3}, .xgboost = "verbosity", .catboost = "logging_level"},
  };
}

std::vector<Option> memory_options() {
  constexpr Limits any_size{1, 1LL << 50};
  return {
    {.name = "memory-limit", .commands = on::jobs, .kind = Kind::size, .fallback = "",
     .help = "the most that a rank takes of its GPU, or on the CPU of the host; by default, what is free",
     .limits = any_size},
    {.name = "host-memory-limit", .commands = on::jobs, .kind = Kind::size, .fallback = "",
     .help = "the most that a rank takes of the host; by default, its share of what is free",
     .limits = any_size},
    {.name = "scratch", .commands = on::reading, .kind = Kind::folder, .fallback = "",
     .help = "a folder for what memory cannot hold; by default, TMPDIR or /tmp, and for convert the output's folder"},
    {.name = "histogram-memory", .commands = on::fitting, .kind = Kind::size, .fallback = "",
     .help = "the most that a rank takes for histograms, by default 256M, or 2G on a GPU; deep trees on wide data are faster with more",
     .limits = {1, 1LL << 40}},
    {.name = "rows", .commands = on::plan, .kind = Kind::integer, .fallback = "",
     .help = "the number of rows, in place of `data`", .limits = {1, most_rows}},
    {.name = "columns", .commands = on::plan, .kind = Kind::integer, .fallback = "",
     .help = "the number of features, in place of `data`", .limits = {1, most_features}},
    {.name = "row-cells", .commands = on::plan, .kind = Kind::number, .fallback = "",
     .help = "for sparse data, the cells that a row stores on average, in place of `data`", .limits = {0, most_features}},
    {.name = "valid-rows", .commands = on::plan, .kind = Kind::integer, .fallback = "",
     .help = "the number of rows to validate on, in place of `valid`", .limits = {1, most_rows}},
    {.name = "gpu", .commands = on::plan, .kind = Kind::choice, .fallback = "",
     .help = "the GPU that each rank has", .choices = gpu_choices()},
    {.name = "gpu-memory", .commands = on::plan, .kind = Kind::size, .fallback = "",
     .help = "the size of that GPU, in place of `gpu`", .limits = any_size},
    {.name = "ranks", .commands = on::plan, .kind = Kind::integer, .fallback = "",
     .help = "the number of ranks; by default 1, or with a GPU named as many as stay resident",
     .limits = {1, most_planned_ranks}, .aliases = {"gpus"}},
  };
}

std::vector<Option> checkpoint_options() {
  return {
    {.name = "checkpoint", .commands = on::fitting, .kind = Kind::folder, .fallback = "",
     .help = "a folder for checkpoints; the same command then starts or resumes"},
    {.name = "checkpoint-every", .commands = on::fitting, .kind = Kind::interval, .fallback = "10m",
     .help = "the time between checkpoints, or the rounds, as in 25r", .limits = positive},
    {.name = "time-limit", .commands = on::fitting, .kind = Kind::duration, .fallback = "",
     .help = "write a checkpoint and stop before the run has taken this long, as in 1:55:00",
     .limits = positive},
    {.name = "restartable", .commands = on::fitting, .kind = Kind::flag, .fallback = "false",
     .help = "for job scripts: `checkpoint` defaults to MODEL.checkpoints, and three restarts by Slurm with no new round are an error"},
  };
}
// clang-format on

std::vector<OptionGroup> with_lightgbm_names(std::vector<OptionGroup> groups) {
  for (OptionGroup& group : groups) {
    for (Option& option : group.options) option.lightgbm = lightgbm_names(option);
  }
  return groups;
}

}  // namespace

std::span<const OptionGroup> option_groups() {
  static const std::vector<OptionGroup> groups =
      with_lightgbm_names({{"Files", file_options()},
                           {"Data", data_options()},
                           {"Reading", reading_options()},
                           {"Predictions", prediction_options()},
                           {"Boosting", boosting_options(), /*decides_model=*/true},
                           {"Objectives", objective_options(), /*decides_model=*/true},
                           {"Trees", tree_options(), /*decides_model=*/true},
                           {dropout_group, dropout_options(), /*decides_model=*/true},
                           {"Search", search_options()},
                           {"Memory", memory_options()},
                           {"Checkpoints", checkpoint_options()},
                           {"Run", run_options()}});
  return groups;
}

}  // namespace pando
