#include "api/few_rows.hpp"

#include "data/survey.hpp"
#include "score/scoring.hpp"

namespace pando {
namespace {

constexpr int64_t most_few_rows = 64;
constexpr int64_t most_few_cells = int64_t{1} << 20;

// Each row adds its leaves in tree order, as every back end does.
void find_margins(const FlatForest& flat, const float* row, std::vector<float>& margins) {
  const Forest forest{.nodes = flat.nodes.data(), .lists = flat.lists.data()};
  margins = flat.base_margins;
  for (const TreeSpan& tree : flat.trees)
    margins[tree.output] += flat.nodes[tree.first_node + forest.leaf_index(tree, row)].value;
}

}  // namespace

bool FewRowsPredictor::suits(const Session& session, const CallInputs& inputs, Output output,
                             const Params& params) {
  const TableState& table = inputs.data.state();
  const int64_t rows = table.memory.features.rows;
  const bool is_alone = !session.transport && session.gpus == 1 && !session.first_gpu;
  const bool may_use_cpu = session.device == "auto" || session.device == "cpu";
  return is_alone && may_use_cpu && session.threads >= 0 && !session.stop.stop_requested() &&
         params.all().empty() && output <= Output::best_class && !table.files &&
         table.memory.offsets.columns == 0 && rows <= most_few_rows &&
         rows * inputs.model->state().model.features <= most_few_cells;
}

Predictions FewRowsPredictor::predict(LibraryCall& call, const CallInputs& inputs, Output output,
                                      const std::function<ScoreParams()>& resolve) {
  const Model& model = inputs.model->state().model;
  std::unique_lock lock(preparing_);
  const FlatForest& forest = forest_ ? *forest_ : forest_.emplace(model);
  if (!params_.contains(output)) params_.emplace(output, resolve());
  const ScoreParams& params = params_.at(output);
  lock.unlock();

  Log& log = call.open_log(/*is_quiet=*/false);
  const std::unique_ptr<RowSource> source =
      open_for_scoring(call.ranks(), log, call.opener(inputs.data, "the table"), model, params);
  const int64_t rows = source->rows();
  std::vector<float> values(rows * model.features);
  source->read_features({0, rows}, values.data());
  report_unseen(call.ranks(), log, *source);

  const Answer answer = params.answers.front().answer;
  const int64_t width = answer_width(model, answer);
  Predictions result{std::vector<float>(rows * width), rows, width, 0, answer_names(model, answer)};
  std::vector<float> margins;
  for (int64_t row = 0; row < rows; ++row) {
    find_margins(forest, &values[row * model.features], margins);
    write_answer({margins.data(), 1, model.outputs(), model.objective->link}, 0, answer,
                 &result.values[row * width]);
  }
  return result;
}

}  // namespace pando
