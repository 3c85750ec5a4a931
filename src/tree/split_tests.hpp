// Converts between the forms of a split: the test of raw values that a model stores, and the test
// of stored bins that training applies. A FeatureSplit lies between the two.
#pragma once

#include "data/cuts.hpp"
#include "model/model.hpp"

namespace pando {

// A split of one feature's bins, however they are stored.
struct FeatureSplit {
  int32_t node;
  int32_t left;
  int32_t feature;
  bool missing_left;
  BinRule rule;
};

// Makes the tree's node a split, with the test of values that equals the test of bins.
void set_value_test(Tree& tree, const FeatureSplit& split, const Cuts& cuts);

// The inverse, for a split of a tree that was grown on these cuts.
FeatureSplit feature_split_of(const Tree& tree, int32_t node, const Cuts& cuts);

NodeSplit stored_split(FeatureSplit split, const FeatureMap& map);

}  // namespace pando
