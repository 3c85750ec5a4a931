// The preconditions of the back ends' entry points, stated once for the CPU and the CUDA host code.
//
// A caller that broke one would make a kernel read or write outside its buffers. Each function here
// has the name of the entry point that it guards. The checks run only when PANDO_CHECKS is defined,
// and take time in proportion to the nodes or columns of a call, never to its rows or bins.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "pando/backend/ahead_builder.hpp"
#include "pando/backend/precondition.hpp"

namespace pando::contract {

constexpr bool is_index(int64_t index, int64_t count) { return index >= 0 && index < count; }

template <class T, class Key = std::identity>
bool ascends_strictly(std::span<const T> values, Key key = {}) {
  return std::ranges::adjacent_find(values, std::ranges::greater_equal{}, key) == values.end();
}

inline bool lies_in_one_share(const HistogramColumn& column, const Shares& shares) {
  return is_index(column.first_bin, int64_t{shares.count} * shares.bins) &&
         column.first_bin % shares.bins + column.bins <= shares.bins;
}

// The pages must cover all of the block's rows.
inline void bin(RowBlock block, int64_t first_row, std::span<const Page> pages) {
  PANDO_EXPECT(!pages.empty());
  PANDO_EXPECT(block.features == pages.front().features);
  PANDO_EXPECT(first_row >= pages.front().first_row);
  PANDO_EXPECT(first_row + block.rows <= pages.back().first_row + pages.back().rows);
}

inline void tree_builder(const PageSet& set, const BuilderCapacity& capacity) {
  PANDO_EXPECT(capacity.histograms.batch > 0 && capacity.columns > 0);
  PANDO_EXPECT(capacity.ahead.depth >= 0 && capacity.ahead.depth <= deepest_ahead);
  PANDO_EXPECT(!set.streams() || (!capacity.compacts && capacity.ahead.depth == 0));
  PANDO_EXPECT(capacity.sparse.bins == capacity.histograms.sparse_bins);
  PANDO_EXPECT(capacity.sparse.bins == 0 || capacity.ahead.depth == 0);
}

inline void vector_builder(const PageSet& set, const BuilderCapacity& capacity, int32_t outputs) {
  tree_builder(set, capacity);
  PANDO_EXPECT(outputs > 0 && !capacity.compacts && capacity.ahead.depth == 0);
  PANDO_EXPECT(capacity.sparse.bins == 0);
}

// Each output's own part is checked by its TreeCalls::find_splits.
inline void find_shared_splits(size_t outputs, std::span<const SearchJob> jobs,
                               std::span<const SplitRule> rules) {
  PANDO_EXPECT(rules.size() == outputs && jobs.size() % outputs == 0);
  PANDO_EXPECT(!rules.front().constrained);
}

// This also guards TreeBuilder::finish_tree. Every tree has at least its root.
inline void add_tree(const BinTree& tree) { PANDO_EXPECT(!tree.nodes.empty()); }

inline void add_trees(std::span<const BinTree> trees) {
  for (const BinTree& tree : trees) add_tree(tree);
}

inline void count_residuals(const ResidualTask& task, std::span<const uint32_t> found) {
  PANDO_EXPECT(std::ssize(found) == int64_t{task.leaf_count} * picks_per_leaf);
  PANDO_EXPECT(is_index(task.shift, 32) && task.shift % 8 == 0);
}

inline void sorted_scores(const ScoredRows& rows, int64_t first, int64_t count) {
  PANDO_EXPECT(first >= 0 && count >= 0 && first + count <= rows.margins.rows);
}

inline void explain(const ShapForest& forest) { PANDO_EXPECT(forest.walk_floats > 0); }

// Guards one TreeBuilder. It remembers the builder's capacity, and the sizes from earlier calls
// that later calls must agree with.
class TreeCalls {
 public:
  TreeCalls(int64_t rows, const BuilderCapacity& capacity) : rows_(rows), capacity_(capacity) {}

  // This guards both `bound_gradients` and `round_gradients`.
  void gradients(const GradientTask& task) const { PANDO_EXPECT(task.rows.margins.rows == rows_); }

  void use_columns(std::span<const HistogramColumn> columns, const Shares& shares) {
    columns_ = std::ssize(columns);
    share_bins_ = shares.bins;
    PANDO_EXPECT(columns_ > 0 && columns_ <= capacity_.columns);
    PANDO_EXPECT(ascends_strictly(columns, &HistogramColumn::feature));
    PANDO_EXPECT(is_index(shares.own, shares.count));
    PANDO_EXPECT(shares.first_own_column >= 0 && shares.own_columns >= 0);
    PANDO_EXPECT(shares.first_own_column + shares.own_columns <= columns_);
    PANDO_EXPECT(shares.count * share_bins_ <= capacity_.histograms.bins);
    for (const HistogramColumn& column : columns) {
      PANDO_EXPECT(column.bins <= most_value_bins);
      PANDO_EXPECT(lies_in_one_share(column, shares));
    }
  }

  // Returns the number of their bins.
  [[nodiscard]] int64_t use_fine_columns(std::span<const FineColumn> columns) const {
    const int64_t bins = columns.empty() ? 0 : columns.back().first_bin + columns.back().bins;
    PANDO_EXPECT(std::ssize(columns) <= capacity_.columns &&
                 bins <= capacity_.histograms.fine_bins);
    PANDO_EXPECT(ascends_strictly(columns, &FineColumn::first_bin));
    return bins;
  }

  void partition(std::span<const NodeSplit> splits) const {
    PANDO_EXPECT(!splits.empty() && std::ssize(splits) <= capacity_.histograms.batch);
    PANDO_EXPECT(ascends_strictly(splits, &NodeSplit::left));
    for (const NodeSplit& split : splits) PANDO_EXPECT(split.node >= 0 && split.node < split.left);
  }

  void build_histograms(std::span<const int32_t> nodes, BatchFormat format) {
    built_ = std::ssize(nodes);
    PANDO_EXPECT(columns_ > 0);  // `use_columns` must have been called.
    PANDO_EXPECT(built_ > 0 && built_ <= capacity_.histograms.batch);
    PANDO_EXPECT(ascends_strictly(nodes));
    PANDO_EXPECT(format.chunk_nodes > 0);
  }

  // A built histogram serves at most two jobs: its own node's and, by subtraction, its sibling's.
  void find_splits(std::span<const SearchJob> jobs, std::span<const uint8_t> allowed) const {
    PANDO_EXPECT(!jobs.empty() && std::ssize(jobs) <= 2 * built_);
    PANDO_EXPECT(allowed.empty() || std::ssize(allowed) == std::ssize(jobs) * columns_);
    for (const SearchJob& job : jobs) {
      PANDO_EXPECT(is_index(job.built, built_));
      PANDO_EXPECT(job.parent_slot == no_slot || has_slot(job.parent_slot));
      PANDO_EXPECT(job.keep_slot == no_slot || has_slot(job.keep_slot));
    }
  }

  [[nodiscard]] const BuilderCapacity& capacity() const { return capacity_; }

  // Whether the histogram pool has room for this slot, given the current tree's columns.
  [[nodiscard]] bool has_slot(int64_t slot) const {
    return slot >= 0 && (slot + 1) * share_bins_ <= capacity_.histograms.slot_bins;
  }

 private:
  int64_t rows_;
  BuilderCapacity capacity_;
  int64_t columns_ = 0;
  int64_t share_bins_ = 0;
  int64_t built_ = 0;  // The number of histograms in the last batch.
};

// Guards one AheadBuilder in the same way.
class AheadCalls {
 public:
  AheadCalls(int64_t rows, const BuilderCapacity& capacity) : common_(rows, capacity) {}

  void bound_gradients(const GradientTask& task, int32_t rank) const {
    common_.gradients(task);
    PANDO_EXPECT(is_index(rank, common_.capacity().ahead.ranks));
  }

  // The last level must fit in one batch, and the histograms of its parents in the pool.
  void start_tree(const AheadTree& tree) {
    const BuilderCapacity& capacity = common_.capacity();
    const int64_t columns = std::ssize(tree.columns);
    depth_ = tree.depth;
    common_.gradients(tree.task);
    common_.use_columns(tree.columns, tree.shares);
    PANDO_EXPECT(depth_ > 0 && depth_ <= capacity.ahead.depth);
    PANDO_EXPECT(histograms_at(depth_ - 1) <= capacity.histograms.batch);
    PANDO_EXPECT(depth_ == 1 || common_.has_slot(histograms_at(depth_ - 1) - 1));
    PANDO_EXPECT(tree.shares.count <= capacity.ahead.shares);
    PANDO_EXPECT(tree.shares.tail_words == tail_words_for(static_cast<int32_t>(columns)));
    PANDO_EXPECT(tree.allowed.empty() || std::ssize(tree.allowed) == columns << depth_);
  }

  // This guards `partition`, `build_histograms`, `find_splits` and `advance`.
  void level_step(const LevelChunk& chunk) const {
    PANDO_EXPECT(is_index(chunk.level, depth_));
    PANDO_EXPECT(is_index(chunk.first, histograms_at(chunk.level)));
    PANDO_EXPECT(chunk.format.chunk_nodes > 0 && chunk.first % chunk.format.chunk_nodes == 0);
  }

  void add_to_margins(const GradientTask* next, int32_t rank) const {
    PANDO_EXPECT(depth_ > 0);  // `start_tree` must have been called.
    if (next == nullptr) return;
    PANDO_EXPECT(is_simple(next->loss));
    bound_gradients(*next, rank);
  }

 private:
  TreeCalls common_;
  int32_t depth_ = 0;
};

}  // namespace pando::contract
