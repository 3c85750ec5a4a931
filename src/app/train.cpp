// pando train: load, boost, save.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "app/job.hpp"
#include "core/text.hpp"
#include "io/model_file.hpp"
#include "io/row_output.hpp"
#include "train/fit.hpp"

namespace pando {
namespace {

void refuse_conflicts(const Options& options, const Objective& objective) {
  if (options.given("valid") && options.given("valid-fraction")) {
    refuse("--valid and --valid-fraction each give a validation set; use one");
  }
  if (options.given("split-out")) {
    if (!options.given("valid-fraction")) refuse("--split-out needs --valid-fraction");
    require_row_format(options.text("split-out"));
  }
  if (options.integer("early-stopping-rounds") > 0 && !options.given("valid") &&
      !options.given("valid-fraction")) {
    refuse("--early-stopping-rounds needs a validation set; add --valid or --valid-fraction");
  }
  if (options.given("num-class") && !objective.is_multiclass()) {
    refuse("--num-class is for multi:softprob and multi:softmax, not {}", objective.name);
  }
  if (options.number("scale-pos-weight") != 1 && objective.is_multiclass()) {
    refuse("--scale-pos-weight does not apply to {}; weight the rows instead", objective.name);
  }
  if (options.given("base-score") && objective.link == Link::logistic) {
    const auto score = static_cast<float>(options.number("base-score"));
    if (score < std::numeric_limits<float>::min() || score >= 1) {
      refuse("--base-score is a probability for {}, so it must be above 0 and below 1",
             objective.name);
    }
  }
}

Parameters read_parameters(const Options& options, const Objective& objective, int32_t outputs) {
  Parameters parameters{.objective = &objective,
                        .tree = {.eta = options.number("eta"),
                                 .max_depth = static_cast<int32_t>(options.integer("max-depth")),
                                 .lambda = options.number("lambda"),
                                 .alpha = options.number("alpha"),
                                 .gamma = options.number("gamma"),
                                 .min_child_weight = options.number("min-child-weight"),
                                 .max_delta_step = options.number("max-delta-step"),
                                 .colsample_bytree = options.number("colsample-bytree"),
                                 .colsample_bylevel = options.number("colsample-bylevel"),
                                 .colsample_bynode = options.number("colsample-bynode")},
                        .outputs = outputs,
                        .subsample = options.number("subsample"),
                        .scale_pos_weight = static_cast<float>(options.number("scale-pos-weight")),
                        .base_score = {},
                        .seed = static_cast<uint64_t>(options.integer("seed")),
                        .histogram_bytes = options.integer("histogram-memory")};
  if (options.given("base-score"))
    parameters.base_score = static_cast<float>(options.number("base-score"));
  return parameters;
}

struct Loaded {
  Cuts cuts;
  Dataset training;
  std::optional<Dataset> validation;
  std::optional<Holdout> holdout;
  int32_t outputs = 1;
  std::vector<double> read_rates;  // Bytes a second, by rank; 0 for one with no rows.
};

// All shapes, labels and weights are checked before any feature is read.
Loaded load(const Job& job, const Options& options, LabelRule labels) {
  const Context& context = job.context();
  const std::unique_ptr<RowSource> source = job.open("data", true);
  const std::unique_ptr<RowSource> valid =
      options.given("valid") ? job.open("valid", true) : nullptr;
  if (valid && valid->features() != source->features()) {
    refuse_on_all("{} has {}, but the training data has {}", valid->name(),
                  counted(valid->features(), "column"), source->features());
  }

  context.backend.enter(Phase::cuts);
  Loaded loaded;
  const auto seed = static_cast<uint64_t>(options.integer("seed"));
  if (options.given("valid-fraction"))
    loaded.holdout.emplace(seed, options.number("valid-fraction"));
  if (options.given("num-class"))
    labels.classes = static_cast<int32_t>(options.integer("num-class"));
  const int64_t block_bytes = options.integer("block-size");
  Loader loader(context, *source, {labels, block_bytes}, loaded.holdout);
  if (labels.kind == LabelKind::class_index) {
    if (!options.given("num-class")) labels.classes = loader.classes();
    if (labels.classes < 2)
      refuse_on_all("{}: every label is 0; there must be 2 classes or more", source->name());
    loaded.outputs = labels.classes;
    context.log.info("classes: {}", labels.classes);
  }
  std::optional<Loader> valid_loader;
  if (valid) valid_loader.emplace(context, *valid, LoadRequest{labels, block_bytes});

  loaded.cuts = loader.find_cuts(static_cast<int32_t>(options.integer("max-bin")), seed);
  context.backend.enter(Phase::binning);
  loaded.training = loader.finish(loaded.cuts);
  if (valid_loader) loaded.validation = valid_loader->finish(loaded.cuts);
  if (loaded.holdout)
    context.log.info("valid: {} held out", counted(loaded.training.held_out_rows, "row"));
  for (const auto& rate : context.ranks.gather_all(std::vector{source->bytes_per_second()})) {
    loaded.read_rates.push_back(rate.front());
  }
  return loaded;
}

std::string describe_rates(const std::vector<double>& rates) {
  if (rates.size() == 1) return fmt::format("read {}/s", as_size(rates.front()));
  const auto slowest =
      std::ranges::min_element(rates, {}, [](double rate) { return rate > 0 ? rate : INFINITY; });
  return fmt::format("each rank read from {}/s (rank {}) to {}/s", as_size(*slowest),
                     slowest - rates.begin(), as_size(std::ranges::max(rates)));
}

std::string metrics_at(const History& history, int32_t round) {
  std::vector<std::string> parts;
  for (const Curve& curve : history.curves) {
    parts.push_back(
        fmt::format("{}-{} {:.6g}", curve.set, curve.metric->name, curve.values[round - 1]));
  }
  return fmt::format("{}", fmt::join(parts, "  "));
}

// The AUC of rows of one class is undefined, in the first round as in all.
void check_defined(Log& log, const History& history, bool stops_early) {
  for (const Curve& curve : history.curves) {
    if (!std::isnan(curve.values.front())) continue;
    const std::string problem = fmt::format(
        "{} is undefined, since the {} rows are all of one class", curve.metric->name, curve.set);
    if (stops_early && &curve == &history.deciding()) {
      refuse_on_all("{}, so it cannot drive early stopping; list another metric last", problem);
    }
    log.warn("{}", problem);
  }
}

void boost(Log& log, Fit& fit, int64_t rounds, int64_t patience) {
  const History& history = fit.history();
  Progress progress(log, "round", rounds, "rounds");
  for (bool done = false; !done;) {
    fit.step();
    const int32_t round = history.rounds();
    if (round == 1) check_defined(log, history, patience > 0);
    const bool stalled = patience > 0 && round - history.best_round >= patience;
    done = stalled || round == rounds;
    progress.update(round, metrics_at(history, round), round == 1 || round == rounds);
    if (stalled)
      log.info("stopped at round {}: no better for {}", round, counted(patience, "round"));
  }
}

void write_split(const Context& context, const Options& options, const Holdout& holdout,
                 int64_t rows) {
  const RowOutput output{options.text("split-out"), "valid", rows, 0,
                         rows_per_block(options.integer("block-size"), 1)};
  write_rows<uint8_t>(context, output, [&](RowRange block, RowRange /*next*/) {
    std::vector<uint8_t> marks;
    for (int64_t row = block.begin; row < block.end; ++row) {
      marks.push_back(holdout.part_of(row) == Part::validation ? 1 : 0);
    }
    return marks;
  });
}

nlohmann::ordered_json summarise(const Fit& fit, const Loaded& loaded, int32_t saved_rounds) {
  const History& history = fit.history();
  const double trees = static_cast<double>(history.rounds()) * loaded.outputs;
  nlohmann::ordered_json summary{
      {"rounds", history.rounds()},
      {"best_round", history.best_round},
      {"saved_rounds", saved_rounds},
      {"resumed_from_round", 0},
      {"rows", loaded.training.rows},
      {"features", loaded.cuts.features()},
      {"wide_trees", fit.wide_trees()},
      {"read_bytes_per_second", loaded.read_rates},
      {"per_tree",
       {{"bytes_sent", fit.traffic().bytes / trees},
        {"plain_allreduce_bytes", fit.traffic().plain_bytes / trees},
        {"collectives", static_cast<double>(fit.traffic().collectives) / trees}}}};
  for (const char* set : {"train", "valid"})
    summary["history"][set] = nlohmann::ordered_json::object();
  for (const Curve& curve : history.curves) {
    summary["history"][std::string(curve.set)][std::string(curve.metric->name)] = curve.values;
  }
  return summary;
}

}  // namespace

void run_train(const Invocation& call) {
  const Options& options = call.options;
  const Objective& objective = *find_objective(options.text("objective"));
  MetricList metrics;
  call.ranks.together([&] {
    refuse_conflicts(options, objective);
    metrics = choose_metrics(options.texts("eval-metric"), objective);
  });
  Job job(call, {"model", "split-out"}, /*sums_histograms=*/true);
  const Context& context = job.context();
  context.log.info("boosting: {}", fmt::join(options.settings("Boosting"), " "));
  context.log.info("trees: {}", fmt::join(options.settings("Trees"), " "));

  Stopwatch watch;
  const Loaded loaded = load(job, options, label_rule(objective, metrics));
  const double load_seconds = watch.lap();
  context.log.info("loaded in {}; {}", as_duration(load_seconds),
                   describe_rates(loaded.read_rates));

  context.backend.enter(Phase::setup);
  Fit fit(context,
          {loaded.cuts, loaded.training, loaded.validation ? &*loaded.validation : nullptr},
          read_parameters(options, objective, loaded.outputs), metrics, options.flag("eval-train"));
  const int64_t patience = options.integer("early-stopping-rounds");
  boost(context.log, fit, options.integer("rounds"), patience);
  const double train_seconds = watch.lap();

  context.backend.enter(Phase::writing);
  const History& history = fit.history();
  const int32_t saved_rounds = patience > 0 ? history.best_round : history.rounds();
  Model model = fit.take_model(saved_rounds);
  if (patience > 0) {
    model.attributes = {{"best_iteration", std::to_string(history.best_round - 1)},
                        {"best_score", fmt::format("{}", history.best_value())}};
  }
  write_model(call.ranks, options.text("model"), model);
  context.log.info("wrote {}: {}  {}", options.text("model"), counted(saved_rounds, "round"),
                   metrics_at(history, saved_rounds));
  if (options.given("split-out"))
    write_split(context, options, *loaded.holdout, loaded.training.rows);

  nlohmann::ordered_json summary = summarise(fit, loaded, saved_rounds);
  if (call.ranks.size() > 1) {
    context.log.info("each rank sent {} a tree", as_size(summary["per_tree"]["bytes_sent"]));
  }
  summary["seconds"] = {{"load", load_seconds}, {"train", train_seconds}};
  job.finish(std::move(summary));
}

}  // namespace pando
