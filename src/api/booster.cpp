#include "api/few_rows.hpp"
#include "api/library_call.hpp"
#include "data/derived_features.hpp"
#include "data/survey.hpp"
#include "io/file/output_file.hpp"
#include "io/model/model_file.hpp"
#include "io/model/ubjson.hpp"
#include "model/loss_parameters.hpp"
#include "score/scoring.hpp"

namespace pando {
namespace {

Booster parsed_booster(const std::function<std::string()>& read, const std::string& name) {
  BoosterState state{{}, name};
  with_library_errors([&] {
    state.text = read();
    state.model = parse_model(state.text, name);
  });
  return Booster(std::move(state));
}

BoosterState completed(BoosterState state) {
  state.few_rows = std::make_shared<FewRowsPredictor>();
  state.columns = without_extras(state.model.schema).features;
  return state;
}

// Collective. Opens the table as the model needs it, and calls `score` with the rounds of the model
// that the options ask for.
template <class Resolve, class Score>
void score_table(LibraryCall& call, const Options& options, const CallInputs& inputs,
                 Resolve resolve, Score score) {
  const Model& model = inputs.model->state().model;
  ScoreParams params;
  call.ranks().together([&] { params = resolve(options, model); });
  params.data.layout.before_reading = [control = call.control()] {
    if (control.stop_cause() != StopCause::none) throw Error(Status::stopped, "stopped on request");
  };
  const Context& context = call.open_device(options, /*sums_histograms=*/false);
  const std::unique_ptr<RowSource> source = open_for_scoring(
      context.ranks, context.log, call.opener(inputs.data, options.text("data")), model, params);
  std::optional<Model> shorter;
  if (params.rounds) keep_rounds(shorter.emplace(model), *params.rounds);
  score(context, *source, shorter ? *shorter : model, params);
  report_unseen(context.ranks, context.log, *source);
}

// Writes the answers for `shard`, row by row.
void write_answers(Scorer& scorer, RowRange shard, const ScoreParams& params, float* out) {
  const Answer answer = params.answers.front().answer;
  const int64_t step = scorer.block_rows();
  for (int64_t index = 0; index < shard.blocks(step); ++index) {
    const RowRange rows = shard.block(index, step);
    const RowRange next = shard.block(index + 1, step);
    out = answer == Answer::leaf
              ? std::ranges::copy(scorer.leaves(rows), out).out
              : std::ranges::copy(scorer.answers(rows, next, answer, params.rules), out).out;
  }
}

}  // namespace

// A file keeps only the parameters of the model's own objective. So does this, so that a model
// behaves the same before it is saved as after it is loaded.
Booster trained_booster(const Model& model, const History& history) {
  BoosterState state{model, "in memory"};
  for (const LossParameter& parameter : loss_parameters()) {
    const auto reset = [&]<class Member>(Member member) {
      if constexpr (std::is_member_pointer_v<Member>)
        state.model.settings.*member = LossSettings().*member;
    };
    if (!parameter.belongs_to(*model.objective)) std::visit(reset, parameter.member);
  }
  for (const Curve& curve : history.curves)
    state.history.push_back({std::string(curve.set), curve.metric->name, curve.values});
  return Booster(std::move(state));
}

Booster::Booster(BoosterState state)
    : state_(std::make_shared<const BoosterState>(completed(std::move(state)))) {}

Booster Booster::load(const std::string& path) {
  return parsed_booster([&] { return read_model_text(path); }, path);
}

Booster Booster::from_json(std::string text) {
  return parsed_booster([&] { return std::move(text); }, "in memory");
}

std::string Booster::to_json() const {
  return state_->text.empty() ? model_text(state_->model) : state_->text;
}

void Booster::save(const std::string& path) const {
  with_library_errors([&] {
    write_text(Communicator(), path,
               has_ubjson_name(path) ? ubjson_from_json(to_json()) : to_json());
  });
}

Predictions Booster::predict(const Session& session, const Table& table, Output output,
                             const Params& params) const {
  constexpr std::array spellings{"value", "margin",       "class",   "leaf",
                                 "shap",  "interactions", "features"};
  Predictions result;
  run_call(session, [&](LibraryCall& call) {
    const Communicator& ranks = call.ranks();
    const CallInputs inputs{.data = table, .model = this};
    const auto read_options = [&] {
      Options options = call.read_options(on::predict, "predict", params, inputs);
      options.set_default("output", spellings.at(static_cast<size_t>(output)));
      return options;
    };
    if (FewRowsPredictor::suits(session, inputs, output, params)) {
      result = state_->few_rows->predict(
          call, inputs, output, [&] { return resolve_prediction(read_options(), state_->model); });
      return;
    }
    const auto score = [&](const Context& context, RowSource& source, const Model& model,
                           const ScoreParams& resolved) {
      const Answer answer = resolved.answers.front().answer;
      const std::unique_ptr<Scorer> scorer = make_scorer(context, source, model, resolved);
      const RowRange shard = source.share(ranks.rank(), ranks.size());
      // Ranks that are threads fill in parts of one result.
      ranks.together([&] {
        if (!call.is_callers()) return;
        const RowRange rows = session.transport ? shard : RowRange{0, source.rows()};
        const int64_t width = answer_width(model, answer);
        result = {std::vector<float>(rows.size() * width), rows.size(), width, rows.begin,
                  answer_names(model, answer)};
      });
      ranks.together([&] {
        write_answers(*scorer, shard, resolved,
                      result.values.data() + (shard.begin - result.first_row) * result.columns);
      });
    };
    score_table(call, read_options(), inputs, resolve_prediction, score);
  });
  return result;
}

std::vector<MetricValue> Booster::evaluate(const Session& session, const Table& table,
                                           const Params& params) const {
  std::vector<MetricValue> result;
  run_call(session, [&](LibraryCall& call) {
    const CallInputs inputs{.data = table, .model = this};
    const auto score = [&](const Context& context, RowSource& source, const Model& model,
                           const ScoreParams& resolved) {
      const std::vector<double> values = evaluate_model(context, source, model, resolved);
      for (size_t index = 0; call.is_callers() && index < values.size(); ++index)
        result.push_back({"", resolved.metrics[index].name, values[index]});
    };
    score_table(call, call.read_options(on::evaluate, "evaluate", params, inputs), inputs,
                resolve_evaluation, score);
  });
  return result;
}

std::string Booster::objective() const { return std::string(state_->model.objective->name); }
int Booster::features() const { return state_->model.columns(); }
int Booster::outputs() const { return state_->model.outputs(); }

int Booster::rounds() const { return static_cast<int>(state_->model.rounds()); }

const Names& Booster::feature_names() const { return state_->columns; }
const Names& Booster::classes() const { return state_->model.schema.classes; }
const std::vector<LearningCurve>& Booster::history() const { return state_->history; }

std::vector<FeatureImportance> Booster::importance() const {
  std::vector<FeatureImportance> features;
  for (const Importance& use : feature_importance(state_->model)) {
    features.push_back({state_->model.schema.feature_name(use.feature), use.splits, use.total_gain,
                        use.total_cover});
  }
  return features;
}

}  // namespace pando
