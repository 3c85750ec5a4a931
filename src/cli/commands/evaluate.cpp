// pando evaluate: a model's metrics on labelled rows.
#include <nlohmann/json.hpp>

#include "cli/job.hpp"
#include "data/survey.hpp"
#include "score/scoring.hpp"

namespace pando {

void run_evaluate(const Invocation& call) {
  const Options& options = call.options;
  Job job(call, {});
  const Context& context = job.context();
  Model model = job.read_model();
  ScoreParams params;
  call.ranks.together([&] { params = resolve_evaluation(options, model); });
  if (params.rounds) keep_rounds(model, *params.rounds);
  const std::unique_ptr<RowSource> source =
      open_for_scoring(context.ranks, context.log, opener_for(options, "data"), model, params);
  const MetricList& metrics = params.metrics;
  const std::vector<double> values = evaluate_model(context, *source, model, params);

  nlohmann::ordered_json summary{{"rows", source->rows()}};
  if (!model.schema.categories.empty())
    summary["unseen_categories"] = report_unseen(context.ranks, context.log, *source);
  std::string lines;
  for (size_t i = 0; i < metrics.size(); ++i) {
    lines += fmt::format("{} {}\n", metrics[i].name, values[i]);
    summary["metrics"][metrics[i].name] = values[i];
  }
  job.finish(std::move(summary));
  call.ranks.on_first([&] { print_result(lines); });
}

}  // namespace pando
