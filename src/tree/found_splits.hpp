// Chooses a node's split from the best of each kind of feature: those of one byte, fine and sparse.
#pragma once

#include <optional>

#include "tree/fine_search.hpp"

namespace pando {

// The feature that a node's best split tests and, unless it takes one byte, which bins go right.
struct ChosenSplit {
  int32_t feature;
  std::optional<BinRule> rule = {};
};

// Which bins go right, for a split of a feature that takes one byte.
inline BinRule rule_of(const SplitCandidate& split) {
  return {split.test.bin, split.test.by_set ? std::vector{split.right} : std::vector<CodeSet>()};
}

// The best splits of a batch's open nodes.
struct FoundSplits {
  std::vector<SplitCandidate> paged;  // Among this rank's columns, laid out as [output][node].
  // These two are empty if there are no such features.
  std::vector<FineSplit> fine;
  std::vector<SparseCandidate> sparse;

  // `best` comes as the node's best split among all ranks' columns, and gets the winner's sums,
  // score and side for missing values. Columns are in order of feature, so ties are broken alike.
  ChosenSplit choose(size_t node, const FeatureMap& map, SplitCandidate& best) {
    std::optional<BinRule> rule;
    if (!fine.empty() && beats(fine[node].candidate, best)) {
      best = fine[node].candidate;
      rule = std::move(fine[node].rule);
    }
    const int32_t feature = map.paged[best.test.feature];
    if (sparse.empty() || sparse[node].loses_to(best.score, feature)) return {feature, rule};
    const SparseCandidate& winner = sparse[node];
    best = {winner.left, winner.score, {0, 0, winner.missing_left}};
    return {winner.feature, BinRule{winner.threshold}};
  }
};

}  // namespace pando
