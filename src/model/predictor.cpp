#include "model/predictor.hpp"

#include <algorithm>

namespace pando {
namespace {

void sort_each_row(std::span<float> values, std::span<const int32_t> rising_outputs) {
  std::vector<float> sorted(rising_outputs.size());
  for (; !values.empty(); values = values.subspan(sorted.size())) {
    std::ranges::copy(values.first(sorted.size()), sorted.begin());
    std::ranges::sort(sorted, {}, ordered_key);
    for (size_t place = 0; place < sorted.size(); ++place)
      values[rising_outputs[place]] = sorted[place];
  }
}

}  // namespace

FlatForest::FlatForest(const Model& model, std::span<const int32_t> places) {
  for (const Tree& tree : model.trees) {
    trees.push_back({std::ssize(nodes), tree.output, depth_of(tree),
                     tree.lists.empty() ? -1 : std::ssize(lists)});
    if (!tree.repeats_splits) distinct_trees.push_back(trees.back());
    for (int32_t index = 0; Node node : tree.nodes) {
      if (!places.empty() && !node.is_leaf()) node.feature = places[node.feature];
      nodes.push_back(node.flat(index++));
    }
    lists.insert(lists.end(), tree.lists.begin(), tree.lists.end());
  }
  for (const float score : model.base_scores)
    base_margins.push_back(base_margin(*model.objective, score));
}

Predictor::Predictor(Backend& backend, const Model& model, int64_t block_rows,
                     std::span<const int32_t> places)
    : backend_(backend),
      link_(model.objective->link),
      block_rows_(block_rows),
      margins_(backend, block_rows * model.outputs()),
      answers_(backend, block_rows * model.outputs()) {
  const FlatForest flat(model, places);
  nodes_ = {backend, flat.nodes};
  trees_ = {backend, flat.trees};
  if (flat.distinct_trees.size() < flat.trees.size())
    distinct_trees_ = {backend, flat.distinct_trees};
  lists_ = {backend, flat.lists};
  base_margins_ = {backend, flat.base_margins};
  forest_ = {nodes_.data(),        trees_.data(),
             base_margins_.data(), static_cast<int32_t>(flat.trees.size()),
             model.outputs(),      lists_.data()};
}

Margins Predictor::margins(RowBlock block, std::span<const float> offsets,
                           const std::function<void()>& meanwhile) {
  Forest forest = forest_;
  if (!offsets.empty()) forest.base_margins = nullptr;
  margins_.upload(backend_, offsets);
  backend_.predict_margins(forest, block, margins_.data(), meanwhile);
  return {margins_.data(), block.rows, forest_.outputs, link_};
}

std::vector<float> Predictor::answers(Margins of_block, Answer answer, const AnswerRules& rules) {
  const bool by_threshold = answer == Answer::best_class && rules.threshold;
  backend_.write_answers(of_block, by_threshold ? Answer::value : answer, answers_.data());
  const int64_t width = answer == Answer::best_class ? 1 : forest_.outputs;
  std::vector<float> values = answers_.download(backend_, of_block.rows * width);
  if (by_threshold) {
    const float threshold = rules.threshold.value_or(0);
    for (float& value : values) value = value > threshold ? 1 : 0;
  }
  if (answer == Answer::value && !rules.rising_outputs.empty())
    sort_each_row(values, rules.rising_outputs);
  return values;
}

std::vector<int32_t> Predictor::leaves(RowBlock block) {
  Forest forest = forest_;
  if (distinct_trees_.size() > 0) {
    forest.trees = distinct_trees_.data();
    forest.tree_count = static_cast<int32_t>(distinct_trees_.size());
  }
  if (leaves_.size() == 0) leaves_ = Buffer<int32_t>(backend_, block_rows_ * forest.tree_count);
  backend_.predict_leaves(forest, block, leaves_.data());
  return leaves_.download(backend_, block.rows * forest.tree_count);
}

int64_t working_width(const Model& model, Answer answer) {
  const int64_t shares = int64_t{model.features} + 1;
  if (answer == Answer::shap) return model.outputs() * shares;
  if (answer == Answer::interactions) return model.outputs() * shares * shares;
  return answer_width(model, answer);
}

int64_t answer_width(const Model& model, Answer answer) {
  if (answer == Answer::leaf) return model.distinct_trees();
  const int64_t shares = int64_t{model.columns()} + 1;
  if (answer == Answer::shap) return model.outputs() * shares;
  if (answer == Answer::interactions) return model.outputs() * shares * shares;
  if (answer == Answer::features) return model.features;
  return answer == Answer::best_class ? 1 : model.outputs();
}

}  // namespace pando
