// Opening a table for a model, and setting up its predictions.
#include "core/text.hpp"
#include "data/reweighting.hpp"
#include "score/scoring.hpp"

namespace pando {
namespace {

// What one output's SHAP values, or its interaction values, are called.
Names share_names(const Model& model, Answer answer) {
  Names names(model.columns());
  for (int32_t column = 0; std::string & name : names) name = model.schema.feature_name(column++);
  std::string& bias = names.emplace_back("bias");
  while (std::ranges::count(model.schema.features, bias) > 0) bias += '_';
  if (answer == Answer::shap) return names;
  // A separator that is in no name gives each pair a name of its own.
  std::string separator = ":";
  const auto holds_separator = [&](const std::string& name) {
    return name.find(separator) != std::string::npos;
  };
  while (std::ranges::any_of(names, holds_separator)) separator += '_';
  Names pairs;
  pairs.reserve(names.size() * names.size());
  for (const std::string& first : names) {
    for (const std::string& second : names)
      pairs.push_back(fmt::format("{}{}{}", first, separator, second));
  }
  return pairs;
}

Names shap_names(const Model& model, Answer answer) {
  Names shares = share_names(model, answer);
  if (model.outputs() == 1) return shares;
  const Names outputs = output_names(*model.objective, model.settings, model.schema);
  Names names;
  for (int32_t output = 0; output < model.outputs(); ++output) {
    const std::string stem = (outputs.empty() ? std::to_string(output) : outputs[output]) + '_';
    for (const std::string& share : shares) names.push_back(stem + share);
  }
  return names;
}

}  // namespace

std::unique_ptr<RowSource> open_for_scoring(const Communicator& ranks, Log& log,
                                            const TableOpener& opener, const Model& model,
                                            const ScoreParams& params) {
  DataLayout layout = params.data.layout_for(any_is<QueryTerm>(params.metrics));
  layout.reads_labels = !params.metrics.empty();
  if (model.attributes.contains(offset_attribute) && !layout.offset)
    log.warn("the model was trained with `base-margin`, and without it every row starts from 0");
  for (const auto& [feature, names] : model.schema.categories) {
    if (std::ranges::count(names, "") == 0) continue;
    log.warn(
        "the model has the empty text as a category of '{:.60}', but pando reads such cells "
        "as missing, so their predictions differ from XGBoost's",
        model.schema.feature_name(feature));
  }
  const bool may_be_folded =
      model.outputs() > 1 && model.base_scores.front() == neutral_score(*model.objective);
  if (layout.offset && may_be_folded && !model.attributes.contains(offset_attribute))
    log.warn("this model's intercepts are in its first trees, so `base-margin` adds to them");
  std::unique_ptr<RowSource> source =
      open_table(opener, ranks, log, "data", layout, features_of(model, params.model_name));
  if (params.drops_unlabelled) {
    const int64_t rows = drop_unlabelled(ranks, source, model.objective->loss == Loss::survival);
    log.info("data: left out {} with no label", counted(rows, "row"));
  }
  return source;
}

std::unique_ptr<Scorer> make_scorer(const Context& context, RowSource& source, const Model& model,
                                    const ScoreParams& params) {
  const int64_t bytes = Planner(context, params.data.memory).block_bytes(params.data.block_bytes);
  std::vector<Answer> answers(params.answers.size());
  std::ranges::transform(params.answers, answers.begin(), &NamedAnswer::answer);
  std::unique_ptr<Scorer> scorer;
  context.ranks.together(
      [&] { scorer = std::make_unique<Scorer>(context, source, model, answers, bytes); });
  return scorer;
}

Names answer_names(const Model& model, Answer answer) {
  if (answer == Answer::leaf) return {};
  if (answer == Answer::shap || answer == Answer::interactions) return shap_names(model, answer);
  if (answer == Answer::features) {
    Names names(model.features);
    for (int32_t feature = 0; std::string & name : names)
      name = model.schema.feature_name(feature++);
    return names;
  }
  return output_names(*model.objective, model.settings, model.schema);
}

}  // namespace pando
