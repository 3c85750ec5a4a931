// The parameters that, together with the data, decide a model. Their defaults and limits are in the
// table of options.
#pragma once

#include <optional>

#include "model/objective.hpp"
#include "pando/custom.hpp"
#include "pando/plugin_abi.hpp"

namespace pando {

struct TreeParameters {
  double eta;
  int32_t max_depth;  // 0 for no limit.
  double lambda;
  double alpha;
  double gamma;
  double min_child_weight;
  double max_delta_step;
  double colsample_bytree;
  double colsample_bylevel;
  double colsample_bynode;
  int32_t max_cat_to_onehot = 4;
  int32_t max_cat_threshold = 64;
  int32_t max_leaves = 0;  // 0 for no limit.
  bool best_first = false;
  // Each feature's monotone constraint (-1, 0 or 1). It is empty if no feature has one.
  std::vector<int8_t> directions = {};
  // The interaction constraints: sets of features that may share a path. Each set is ascending.
  std::vector<std::vector<int32_t>> interactions = {};
  std::vector<int32_t> unused_features = {};  // Those that no tree splits, ascending.
};

// How DART drops earlier trees in each round. By default it drops none.
struct DropoutParameters {
  double rate = 0;  // Each tree's chance of being dropped.
  bool at_least_one = false;
  double skip = 0;         // A round's chance of dropping nothing.
  int32_t most_trees = 0;  // 0 for no limit.
  bool by_weight = false;  // Whether a tree's chance is in proportion to its weight.
  bool as_forest = false;  // Whether the dropped trees count as one when the weights are shared.

  [[nodiscard]] bool drops_trees() const { return (rate > 0 || at_least_one) && skip < 1; }
};

// Who supplies a loss that is not pando's own. At most one of the two is set.
struct CustomLoss {
  const plugin::Offer* plugin = nullptr;
  const CustomObjective* function = nullptr;  // From a caller of the library.

  explicit operator bool() const { return plugin != nullptr || function != nullptr; }
  [[nodiscard]] std::string_view name() const {
    return plugin != nullptr ? plugin->name : std::string_view(function->name);
  }
};

struct Parameters {
  const Objective* objective;
  CustomLoss custom;
  LossSettings settings;
  TreeParameters tree;
  int32_t outputs;
  int32_t parallel_trees;
  double subsample;
  std::optional<float> base_score;
  bool has_offsets;  // Whether margins start from each row's offset, in place of a base score.
  uint64_t seed;
  DropoutParameters dropout = {};
  // Whether one tree serves all the outputs, of which there are several.
  bool vector_leaves = false;

  // With a learning rate above 2, a Newton step ends further from its target than it began.
  [[nodiscard]] bool overshoots() const { return tree.eta > 2; }
  [[nodiscard]] int64_t round_trees() const { return int64_t{outputs} * parallel_trees; }
};

// Identifies a tree. All of the tree's random draws are derived from this.
struct TreeId {
  uint64_t seed;
  int32_t round;
  int32_t output;
  uint64_t member = 0;  // Its index among the output's parallel trees.

  bool operator==(const TreeId&) const = default;

  [[nodiscard]] RandomKey key(Purpose purpose) const {
    return random_key(seed, purpose).with(round).with(output + (member << 32));
  }

  // The key for sampling rows leaves the output out, so all outputs of a round use the same rows.
  [[nodiscard]] RandomKey sample_key() const {
    return random_key(seed, Purpose::row_sample).with(round + (member << 32));
  }
};

}  // namespace pando
