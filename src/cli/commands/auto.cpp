// pando auto: search several settings, blend the best, and say how good the result is.
#include <fmt/ranges.h>

#include <numeric>

#include "cli/job.hpp"
#include "cli/training_job.hpp"
#include "core/text.hpp"
#include "io/model/model_file.hpp"
#include "tune/auto_search.hpp"

namespace pando {
namespace {

std::string describe_leading_columns(const Model& model) {
  constexpr size_t shown = 8;
  const std::vector<Importance> columns = feature_importance(model);
  double all = 0;
  for (const Importance& use : columns) all += use.total_gain;
  Names shares;
  for (const Importance& use : std::span(columns).first(std::min(shown, columns.size()))) {
    if (!shares.empty() && use.total_gain < 0.005 * all) break;
    shares.push_back(fmt::format("{:.60} {:.0f}%",
                                 printable(model.schema.feature_name(use.feature)),
                                 100 * use.total_gain / all));
  }
  return fmt::format("columns by share of the gain: {}\n", fmt::join(shares, ", "));
}

std::string describe_result(const AutoSearch& search) {
  const Blend& blend = search.blend();
  const std::string& metric = search.setup().learning_task.metrics.back().name;
  std::string text = fmt::format(
      "estimated test {}: {:.5g} (standard error {:.2g}), against {:.5g} for a constant\n", metric,
      blend.estimate, blend.standard_error, blend.constant);
  text +=
      blend.beats_constant
          ? describe_leading_columns(search.model())
          : "the model is not clearly better than a constant, so no column is known to matter\n";
  const nlohmann::ordered_json test =
      search.summary().value("test", nlohmann::ordered_json::object());
  for (const auto& item : test.items()) {
    text += fmt::format("{} on the rows set aside: {:.5g}\n", item.key(),
                        item.value().is_number() ? item.value().get<double>() : NAN);
  }
  return text;
}

}  // namespace

void run_auto(const Invocation& given) {
  Options options = given.options;
  if (options.flag("restartable"))
    options.set_default("checkpoint", options.text("model") + ".checkpoints");
  AutoParams params;
  given.ranks.together([&] {
    set_auto_defaults(options);
    params = resolve_auto(options);
  });
  const Invocation call{given.ranks, options, given.command_line, given.since_start};
  const RunControl control = control_by_signals(call);
  TrainingRequest request = read_request(call);

  Job job(call, {"model", "split-out"});
  AutoSearch search(job.context(), job.device(), std::move(request), params, control);
  search.search();
  job.context().backend.enter(Phase::writing);
  write_model(call.ranks, options.text("model"), search.model());
  job.context().log.info("wrote {}: {}", options.text("model"),
                         counted(search.model().distinct_trees(), "tree"));
  write_split(job.context(), options, search.setup());
  search.examine();

  std::string repeat;
  if (params.budget)
    repeat = fmt::format("--trials {} --rounds {}", search.trials(), search.rounds());
  nlohmann::ordered_json summary = search.summary();
  if (params.budget) summary["repeat_with"] = repeat;
  job.finish(std::move(summary));
  call.ranks.on_first([&] {
    print_result(
        describe_result(search) +
        (params.budget ? "to repeat this exactly, replace --budget by: " + repeat + '\n' : ""));
  });
}

}  // namespace pando
