#include "tree/split_tests.hpp"

namespace pando {
namespace {

// The test picks out the rows that go the other way from an absent cell.
NodeSplit sparse_split(const FeatureSplit& split, const FeatureMap& map, int32_t index) {
  const SparseFeature& feature = map.sparse[index];
  const uint32_t threshold = split.rule.threshold;
  const bool absent_left =
      feature.is_missing_if_absent() ? split.missing_left : feature.absent_bin < threshold;
  const bool picks_missing = feature.has_missing && split.missing_left != absent_left;
  uint32_t low = picks_missing ? feature.above_end() : feature.below_start();
  uint32_t high = feature.below_start() + threshold;
  if (absent_left) {
    low = feature.sparse_bin(threshold);
    high = picks_missing ? feature.below_start() : feature.above_end();
    if (feature.is_missing_if_absent()) high = feature.end();
  }
  return {
      split.node,
      split.left,
      {static_cast<int32_t>(low), static_cast<uint8_t>(index), absent_left, false, Stored::sparse},
      {},
      {high}};
}

}  // namespace

// A model stores a categorical test as the list of categories that go right. A bin that rare
// categories share always goes left.
void set_value_test(Tree& tree, const FeatureSplit& split, const Cuts& cuts) {
  Node& node = tree.nodes[split.node];
  node.left = split.left;
  node.feature = split.feature;
  node.missing_left = split.missing_left;
  if (split.rule.right.empty()) {
    node.value = cuts.edges.of(split.feature)[split.rule.threshold];
    return;
  }
  const std::vector<int32_t>& categories = cuts.categories.at(node.feature).own;
  std::vector<int32_t> right;
  for (uint32_t bin = 0; bin < categories.size(); ++bin) {
    if (split.rule.sends_right(bin)) right.push_back(categories[bin]);
  }
  node.value = 0;
  tree.set_categories(node, right);
}

FeatureSplit feature_split_of(const Tree& tree, int32_t node, const Cuts& cuts) {
  const Node& own = tree.nodes[node];
  FeatureSplit split{node, own.left, own.feature, own.missing_left, {}};
  if (own.list < 0) {
    split.rule.threshold = cuts.bin_of(own.feature, own.value);
    return split;
  }
  const std::vector<int32_t>& categories = cuts.categories.at(own.feature).own;
  split.rule.right.resize(divide_up(cuts.bins_of(own.feature), bin_codes));
  for (const int32_t category : tree.categories_of(own))
    split.rule.send_right(std::ranges::lower_bound(categories, category) - categories.begin());
  return split;
}

NodeSplit stored_split(FeatureSplit split, const FeatureMap& map) {
  const int32_t place = map.places[split.feature];
  if (place < 0) return sparse_split(split, map, ~place);
  const bool by_set = !split.rule.right.empty();
  NodeSplit stored{split.node,
                   split.left,
                   {place, static_cast<uint8_t>(split.rule.threshold), split.missing_left, by_set}};
  if (const FineFeature* fine = map.find_fine(place)) {
    stored.make_fine(map.place_of(*fine), std::move(split.rule));
  } else if (by_set) {
    stored.right = split.rule.right.front();
    if (!split.missing_left) stored.right.add(missing_bin);
  }
  return stored;
}

}  // namespace pando
