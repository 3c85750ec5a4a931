#include "run/initial_model.hpp"

#include <utility>

#include "data/dataset.hpp"
#include "params/adopt_model.hpp"
#include "params/multi_strategy.hpp"
#include "score/scorer.hpp"

namespace pando {
namespace {

// XGBoost's pruning leaves nodes that nothing leads to, and a file must mark or omit those.
void drop_pruned_nodes(Tree& tree) {
  std::vector<bool> reached(tree.nodes.size());
  for_each_node(tree,
                [&](const Node& node, int32_t) { reached[&node - tree.nodes.data()] = true; });
  std::vector<int32_t> places;
  std::vector<Node> kept;
  for (size_t index = 0; index < reached.size(); ++index) {
    places.push_back(static_cast<int32_t>(kept.size()));
    if (reached[index]) kept.push_back(tree.nodes[index]);
  }
  for (Node& node : kept) node.left = places[node.left];
  tree.nodes = std::move(kept);
}

// Turns a part of a tree whose leaves are vectors into a tree of its own. Only the first output's
// keeps the gains, which are those of all the outputs together.
void make_independent(Tree& tree) {
  if (!std::exchange(tree.repeats_splits, false)) return;
  for (Node& node : tree.nodes) node.gain = 0;
}

// pando's files have one base score, and each output's own in the leaves of its first tree. Offsets
// take the place of them all.
void fold_base_scores(Model& model, bool has_offsets) {
  std::vector<float>& scores = model.base_scores;
  const float neutral = neutral_score(*model.objective);
  if (has_offsets) std::ranges::fill(scores, neutral);
  if (std::ranges::count(scores, scores.front()) == model.outputs()) return;
  for (Tree& tree : model.trees) {
    const float margin = base_margin(*model.objective, std::exchange(scores[tree.output], neutral));
    for (Node& node : tree.nodes) node.value += node.is_leaf() ? margin : 0;
  }
}

}  // namespace

TrainingRequest prepare_training(const Communicator& ranks, Options options,
                                 std::optional<Model> initial) {
  std::optional<TrainParams> params;
  ranks.together([&] {
    translate_options(options);
    if (initial) adopt_model(*initial, options);
    params = resolve_training(std::move(options));
  });
  if (initial) {
    for (Tree& tree : initial->trees) {
      drop_pruned_nodes(tree);
      if (!asks_for_vector_leaves(params.value().options)) make_independent(tree);
    }
    fold_base_scores(*initial, params.value().data.layout.offset.has_value());
  }
  return {std::move(params.value()), std::move(initial)};
}

void predict_margins(const Context& context, const Model& model, RowSource& source,
                     int64_t block_bytes, const ShardMargins& margins) {
  Scorer scorer(context, source, model, Answer::margin, block_bytes);
  const RowRange shard = margins.shard;
  const int64_t step = scorer.block_rows();
  Progress progress(context.log, "scoring", shard.size(), "rows");
  std::vector<float> values;
  for (int64_t index = 0; index < shard.blocks(step); ++index) {
    const RowRange block = shard.block(index, step);
    values.resize(block.size() * model.outputs());
    context.backend.download(scorer.margins(block, shard.block(index + 1, step)).values,
                             std::as_writable_bytes(std::span(values)));
    upload_columns(context.backend, values, block, margins.values, shard);
    progress.update(block.end - shard.begin);
  }
}

}  // namespace pando
