#include "params/adopt_model.hpp"

#include "model/loss_parameters.hpp"
#include "params/objective_and_metrics.hpp"

namespace pando {
namespace {

void adopt_settings(const Model& model, Options& options) {
  if (model.objective->loss == Loss::poisson)
    options.set_default("max-delta-step", fmt::format("{}", model.settings.poisson_step));
  for (const LossParameter& parameter : loss_parameters()) {
    if (parameter.belongs_to(*model.objective))
      options.set_default(parameter.option_name(), parameter.shown(model.settings));
  }
}

// A custom loss may go on from any model with its link, since XGBoost does not record such a loss.
void adopt_objective(const Model& model, const std::string& path, Options& options) {
  const Objective& saved = *model.objective;
  const auto custom = model.attributes.find(custom_objective_attribute);
  const bool needs_plugin =
      custom != model.attributes.end() && options.custom_objective() == nullptr;
  options.set_default("objective", needs_plugin ? custom->second : std::string(saved.name));
  const Objective& asked = objective_of(options);
  const bool is_custom = asked.loss == Loss::stored && !asked.ranks();
  if (asked.link != saved.link ||
      (!is_custom && (asked.loss != saved.loss || asked.pairs != saved.pairs))) {
    refuse("`objective` is {}, but {} is a model of {}", options.text("objective"), path,
           saved.name);
  }
  if (!is_custom) adopt_settings(model, options);
}

}  // namespace

void adopt_model(const Model& model, Options& options) {
  const std::string path = options.text("init-model");
  const Objective& objective = *model.objective;
  std::vector<size_t> trees(model.outputs());
  for (const Tree& tree : model.trees) ++trees[tree.output];
  options.set_default("num-parallel-tree", std::to_string(model.parallel_trees));
  if (model.has_vector_leaves()) options.set_default("multi-strategy", "multi_output_tree");
  if (trees.front() == 0 || trees.front() % options.integer("num-parallel-tree") != 0 ||
      std::ranges::count(trees, trees.front()) != model.outputs()) {
    refuse("{} has no whole rounds of trees to go on from", path);
  }
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      if (node.list < 0 || model.schema.categories.contains(node.feature)) continue;
      refuse(
          "{} does not name its categories; train it in XGBoost 3.1 or later, from a data frame "
          "whose categories are ASCII",
          path);
    }
  }
  const Names& classes = model.schema.classes;
  if (options.given("positive") &&
      options.text("positive") != (classes.empty() ? "1" : classes.back()))
    refuse("`positive` cannot change the positive class of `init-model`");
  if (options.given("base-score")) refuse("`base-score` cannot change that of `init-model`");
  if (model.attributes.contains(offset_attribute) && !options.given("base-margin"))
    refuse("{} was trained with `base-margin`, so going on from it needs that too", path);
  adopt_objective(model, path, options);
  if (!objective.is_multiclass()) return;
  options.set_default("num-class", std::to_string(model.outputs()));
  if (options.integer("num-class") != model.outputs()) {
    refuse("`num-class` is {}, but {} has {} classes", options.integer("num-class"), path,
           model.outputs());
  }
}

}  // namespace pando
