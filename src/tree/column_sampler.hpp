// Decides which columns a node may split on. A tree samples from all features, a level from its
// tree's sample, and a node from its level's. Interaction constraints then narrow the node's
// sample.
#pragma once

#include <vector>

#include "data/cuts.hpp"
#include "tree/parameters.hpp"

namespace pando {

// Returns how many of `count` columns a sample keeps. The 1e-9 makes 0.29 of 100 columns come to
// 29, where the floating-point product alone falls just short.
inline size_t sampled_columns(size_t count, double share) {
  return std::max<size_t>(1, static_cast<size_t>(share * static_cast<double>(count) + 1e-9));
}

// Which features some nodes may split on. Both lists are empty if every node may use them all.
struct NodeMasks {
  std::vector<uint8_t> columns;  // For each node, a flag for each of the tree's columns.
  std::vector<uint32_t> sparse;  // For each node, a bit for each sparse feature.
};

// Describes a feature to the rules for splits. Only a paged feature has a column and bins here.
HistogramColumn describe_feature(const Cuts& cuts, const TreeParameters& parameters,
                                 int32_t feature);

class ColumnSampler {
 public:
  ColumnSampler(const Cuts& cuts, const TreeParameters& parameters, TreeId tree);

  // The tree's columns, in order of feature. Wire::divide_columns sets their `first_bin`. If some
  // features are sparse, every tree has all the columns, and the masks leave out those not sampled.
  [[nodiscard]] const std::vector<HistogramColumn>& columns() const { return columns_; }

  // Appends one node's masks. `path` is a hash of the turns that lead to the node. Under
  // interaction constraints, `used` lists the features tested on the way, ascending.
  void append_mask(int32_t depth, RandomKey path, std::span<const int32_t> used, NodeMasks& masks);

  // Returns the masks of all nodes of a full tree, by position, for AheadTree::allowed. There must
  // be no interaction constraints, since those depend on the splits above a node.
  std::vector<uint8_t> masks_by_position(int32_t depth);

 private:
  [[nodiscard]] bool varies_by_node() const {
    return parameters_.colsample_bynode != 1 || !parameters_.interactions.empty();
  }
  [[nodiscard]] bool has_masks() const {
    return varies_by_node() || parameters_.colsample_bylevel != 1 ||
           (!map_.sparse.empty() &&
            (parameters_.colsample_bytree != 1 || !parameters_.unused_features.empty()));
  }
  [[nodiscard]] NodeMasks mask_of(RandomKey path, std::span<const int32_t> used) const;

  const FeatureMap& map_;
  const TreeParameters& parameters_;
  TreeId tree_;
  std::vector<int32_t> features_;  // The tree's sample.
  std::vector<HistogramColumn> columns_;
  int32_t level_depth_ = -1;
  std::vector<int32_t> level_;  // The current level's sample, as indices into `features_`.
  NodeMasks last_;              // Those of the last node.
};

}  // namespace pando
