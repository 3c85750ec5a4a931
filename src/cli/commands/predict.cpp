// pando predict: a model's answer for every row, in input order.
#include <boost/algorithm/string/predicate.hpp>
#include <nlohmann/json.hpp>

#include "cli/job.hpp"
#include "core/text.hpp"
#include "data/survey.hpp"
#include "io/results/row_output.hpp"
#include "score/scoring.hpp"

namespace pando {
namespace {

// An answer that is alone is called the prediction. Among several, only the value is.
ValueGroup group_for(const Model& model, const NamedAnswer& wanted, bool is_alone,
                     const std::string& out) {
  const Answer answer = wanted.answer;
  const bool are_indices = answer == Answer::leaf || answer == Answer::best_class;
  const bool are_features = answer == Answer::features;
  const int64_t width = answer_width(model, answer);
  ValueGroup group{.name = is_alone || wanted.name == "value" ? "prediction" : wanted.name,
                   .type = are_indices ? ValueType::int32 : ValueType::float32,
                   .width = width == 1 && answer != Answer::leaf && !are_features ? 0 : width,
                   .are_features = are_features};
  if (answer == Answer::best_class) {
    group.value_names = answer_names(model, answer);
  } else if (has_column_names(out)) {  // Interactions can have millions of names.
    group.column_names = answer_names(model, answer);
  }
  if ((answer == Answer::shap || answer == Answer::interactions) && model.outputs() > 1)
    group.layers.push_back(model.outputs());
  if (answer == Answer::interactions) group.layers.push_back(model.columns() + 1);
  return group;
}

// Parquet's writer takes about 5 KB for each column, however few rows there are.
void require_room_for_interactions(const std::string& out, const Model& model,
                                   const ScoreParams& params) {
  constexpr int64_t most_columns = 100'000;
  if (!boost::iends_with(out, ".parquet") ||
      std::ranges::count(params.answers, Answer::interactions, &NamedAnswer::answer) == 0)
    return;
  const int64_t width = answer_width(model, Answer::interactions);
  if (width <= most_columns) return;
  refuse("`output` interactions would give Parquet {} columns, past the limit of {}; write .h5",
         with_commas(width), with_commas(most_columns));
}

// The output calls each column of --keep by the last part of its path.
KeptColumns kept_columns(const Options& options, RowSource& source,
                         std::span<const ValueGroup> groups) {
  KeptColumns kept;
  std::vector<int32_t> columns;
  for (int32_t index = 0; std::string name : options.texts("keep")) {
    if (name.starts_with('/')) name.erase(0, name.rfind('/') + 1);
    if (std::ranges::count(groups, name, &ValueGroup::name) > 0 ||
        std::ranges::count(kept.names, name) > 0)
      refuse_on_all("--keep would give the output two columns named '{:.60}'", name);
    kept.names.push_back(name);
    kept.formats.push_back(source.kept_format(index));
    columns.push_back(kept_column(index++));
  }
  kept.read = [&source, columns](RowRange rows, const CellVisitor& visit) {
    source.read_names(rows, columns, visit);
  };
  return kept;
}

std::vector<BlockValues> answer_block(Scorer& scorer, const ScoreParams& params, RowRange rows,
                                      RowRange next) {
  std::vector<BlockValues> block;
  for (const NamedAnswer& wanted : params.answers) {
    if (wanted.answer == Answer::leaf) {
      block.emplace_back(scorer.leaves(rows));
      continue;
    }
    std::vector<float> values = scorer.answers(rows, next, wanted.answer, params.rules);
    if (wanted.answer == Answer::best_class) {
      block.emplace_back(std::vector<int32_t>(values.begin(), values.end()));
    } else {
      block.emplace_back(std::move(values));
    }
  }
  return block;
}

// Unlike print_result, this takes text with any bytes in it.
void print_rows(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail("cannot write to standard output: {}", system_reason());
}

}  // namespace

void run_predict(const Invocation& call) {
  const Options& options = call.options;
  const std::string out = options.text("out");
  const bool prints = out == "-";
  if (!prints) call.ranks.together([&] { require_row_format(out); });
  Job job(call, prints ? Words{} : Words{"out"});
  const Context& context = job.context();
  Model model = job.read_model();
  ScoreParams params;
  call.ranks.together([&] {
    params = resolve_prediction(options, model);
    require_room_for_interactions(out, model, params);
  });
  if (params.rounds) keep_rounds(model, *params.rounds);
  const std::unique_ptr<RowSource> source =
      open_for_scoring(context.ranks, context.log, opener_for(options, "data"), model, params);
  const Stopwatch watch;
  const std::unique_ptr<Scorer> scorer = make_scorer(context, *source, model, params);

  RowTable table{.path = out,
                 .rows = source->rows(),
                 .block_rows = scorer->block_rows(),
                 .groups = {},
                 .scratch = params.data.layout.scratch,
                 .guards_formulas = options.flag("spreadsheet-guard")};
  for (const NamedAnswer& wanted : params.answers)
    table.groups.push_back(group_for(model, wanted, params.answers.size() == 1, out));
  table.kept = kept_columns(options, *source, table.groups);
  if (!source->fixed_shards().empty()) table.shard = source->readable_rows();
  if (prints) table.print = print_rows;
  write_table(context, table, [&](RowRange rows, RowRange next) {
    return answer_block(*scorer, params, rows, next);
  });

  context.log.info("wrote {}: {}", prints ? "standard output" : out, counted(table.rows, "row"));
  nlohmann::ordered_json summary{{"rows", table.rows}, {"seconds", {{"predict", watch.seconds()}}}};
  if (!model.schema.categories.empty())
    summary["unseen_categories"] = report_unseen(context.ranks, context.log, *source);
  job.finish(std::move(summary));
}

}  // namespace pando
