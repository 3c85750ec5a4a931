#include "tune/blended_model.hpp"

#include <utility>

namespace pando {

std::vector<float> start_margins(const Parameters& parameters, const Intercept& intercept) {
  std::vector<float> margins = intercept.class_offsets;
  for (float& margin : margins) margin += base_margin(*parameters.objective, intercept.base_score);
  return margins;
}

// A model has each output's offset in the leaves of its first tree. Weighing those leaves scales
// the offsets too, so the blend's first trees get what is needed to restore the mean start.
FitRecord blend_records(std::vector<std::vector<FitRecord>> records, const Blend& blend,
                        const Parameters& parameters) {
  const auto folds = static_cast<double>(records.size());
  FitRecord joined{records.front().front().intercept, {}, {{}}};
  std::vector<double> lacking(parameters.outputs,
                              -base_margin(*parameters.objective, joined.intercept.base_score));
  for (std::vector<FitRecord>& of_fold : records) {
    const Intercept& intercept = of_fold.front().intercept;
    const std::vector<float> start = start_margins(parameters, intercept);
    for (size_t output = 0; output < start.size(); ++output)
      lacking[output] += (start[output] - blend.scale * intercept.class_offsets[output]) / folds;
    for (size_t member = 0; member < of_fold.size(); ++member) {
      if (blend.weights[member] == 0) continue;
      const double share = blend.weights[member] / folds;
      for (Tree& tree : of_fold[member].trees) {
        weigh_leaves(tree, blend.scale * share);
        for (Node& node : tree.nodes) node.gain = static_cast<float>(node.gain * share);
        joined.trees.push_back(std::move(tree));
      }
    }
  }
  // With a scale of 0 the model is the constant, and one round of single leaves holds that.
  if (blend.scale == 0) {
    joined.trees.resize(parameters.round_trees());
    for (Tree& tree : joined.trees) {
      tree.nodes.assign({{.cover = tree.nodes.front().cover}});
      tree.lists.clear();
    }
  }
  for (Tree& tree : std::span(joined.trees).first(parameters.round_trees()))
    add_to_leaves(tree, static_cast<float>(std::exchange(lacking[tree.output], 0)));
  return joined;
}

}  // namespace pando
