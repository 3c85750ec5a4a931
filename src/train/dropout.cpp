#include "train/dropout.hpp"

#include <algorithm>

#include "tree/split_tests.hpp"

namespace pando {
namespace {

// Returns a tree that was grown on these cuts, with tests of bins in place of its tests of values,
// and with its leaves multiplied by `weight`.
BinTree weighted_bin_tree(const Tree& tree, const Cuts& cuts, double weight) {
  BinTree binned{std::vector<BinNode>(tree.nodes.size()), {}};
  for (int32_t index = 0; index < std::ssize(tree.nodes); ++index) {
    const Node& node = tree.nodes[index];
    if (node.is_leaf()) {
      binned.nodes[index].value = weighted_leaf(node.value, weight);
    } else {
      binned.split(stored_split(feature_split_of(tree, index, cuts), cuts.stored));
    }
  }
  return binned;
}

}  // namespace

Dropout::Dropout(Backend& backend, const DropoutInputs& inputs, const Parameters& parameters)
    : backend_(backend),
      inputs_(inputs),
      parameters_(parameters),
      initial_trees_(inputs.state.record.trees.size() -
                     inputs.state.record.rounds() * parameters.round_trees()),
      weights_(parameters, static_cast<int32_t>(initial_trees_ / parameters.round_trees()),
               inputs.state.record.rounds()),
      sums_(backend, std::max<size_t>(inputs.state.margins[0].values.size(),
                                      inputs.state.margins[1].shard.size())) {}

void Dropout::start_round() {
  drops_ = weights_.draw();
  if (drops_.trees.empty()) return;
  backend_.enter(Phase::margins);
  std::vector<std::vector<BinTree>> dropped(parameters_.outputs);
  for (const size_t index : drops_.trees) {
    const Tree& tree = inputs_.state.record.trees[initial_trees_ + index];
    dropped[tree.output].push_back(weighted_bin_tree(tree, inputs_.cuts, weights_[index]));
  }
  const auto& [training, validation] = inputs_.state.margins;
  for (int32_t output = 0; output < parameters_.outputs; ++output) {
    if (inputs_.validation == nullptr || dropped[output].empty()) continue;
    const int64_t rows = validation.shard.size();
    sum_trees(dropped[output], *inputs_.validation, sums_.data());
    backend_.add_scaled(sums_.data(), rows, static_cast<float>(drops_.kept_share - 1),
                        validation.values.data() + output * rows);
  }
  const int64_t rows = training.shard.size();
  for (int32_t output = 0; output < parameters_.outputs; ++output)
    sum_trees(dropped[output], inputs_.training, sums_.data() + output * rows);
  backend_.add_scaled(sums_.data(), rows * parameters_.outputs, -1, training.values.data());
}

void Dropout::weigh_new_tree(BinTree& tree) const {
  for (BinNode& node : tree.nodes) {
    if (node.left == 0) node.value = weighted_leaf(node.value, drops_.new_weight);
  }
}

void Dropout::finish_round() {
  weights_.apply(drops_);
  if (drops_.trees.empty()) return;
  const ShardMargins& training = inputs_.state.margins[0];
  backend_.add_scaled(sums_.data(), training.shard.size() * parameters_.outputs,
                      static_cast<float>(drops_.kept_share), training.values.data());
}

std::vector<Tree> Dropout::model_trees(int32_t rounds) const {
  const FitRecord& record = inputs_.state.record;
  const auto round_trees = static_cast<size_t>(parameters_.round_trees());
  const TreeWeights weights(parameters_, static_cast<int32_t>(initial_trees_ / round_trees),
                            rounds);
  const auto grown = std::span(record.trees).first(initial_trees_ + rounds * round_trees);
  std::vector<Tree> trees(grown.begin(), grown.end());
  for (size_t index = initial_trees_; index < trees.size(); ++index) {
    Tree& tree = trees[index];
    weigh_leaves(tree, weights[index - initial_trees_]);
    if (index < round_trees && index % parameters_.parallel_trees == 0)
      add_to_leaves(tree, record.intercept.class_offsets[tree.output]);
  }
  return trees;
}

void Dropout::sum_trees(std::span<const BinTree> trees, const Dataset& data, float* sums) const {
  backend_.fill(sums, data.shard.size(), 0);
  if (!trees.empty()) backend_.add_trees(trees, data.bins.pages(), sums);
}

}  // namespace pando
