// This is the interface that the CPU and CUDA back ends implement. No operation communicates
// between ranks. contracts.hpp states their preconditions.
//
// Pointers inside tasks, pages and views address the back end's own memory. Spans address host
// memory, unless a comment says otherwise. An operation may finish after it returns, but operations
// always run in order, and one that returns a result to the host waits for that result.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "pando/backend/footprint.hpp"
#include "pando/backend/metric_queue.hpp"
#include "pando/backend/pages.hpp"
#include "pando/backend/phase.hpp"
#include "pando/math/cox.hpp"
#include "pando/math/exact_sum.hpp"
#include "pando/math/gain.hpp"
#include "pando/math/histogram.hpp"
#include "pando/math/ranking.hpp"
#include "pando/math/residuals.hpp"
#include "pando/math/shap.hpp"
#include "pando/math/sparse.hpp"
#include "pando/math/terms.hpp"
#include "pando/plugin_abi.hpp"

namespace pando {

// How many histograms a tree builder holds, and how large they can be.
struct HistogramCapacity {
  // The most bins in one node's histogram, including the padding of its shares.
  int32_t bins;
  int32_t batch;  // The most histograms that are built at one time.
  // The size in bins of the pool that keeps parents' histograms for sibling subtraction.
  int64_t slot_bins;
  // The most bins that a tree's fine features have, and the number of sparse bins.
  int64_t fine_bins = 0;
  int64_t sparse_bins = 0;
  // If there are bins of either kind, this many parents' histograms of them can be kept.
  int32_t side_slots = 0;
};

// The extra capacity that an AheadBuilder needs. It also needs all pages to be resident.
struct AheadCapacity {
  int32_t depth = 0;  // The depth of the deepest tree that it can grow, or 0 for no AheadBuilder.
  int32_t ranks = 1;
  int32_t shares = 1;  // The most shares that a tree's columns are divided into.
};

// The sizes of a tree builder's buffers, all of which it allocates at once.
struct BuilderCapacity {
  HistogramCapacity histograms;
  int32_t columns;
  // The nodes that fit on the device. Kernels read a larger tree from host memory.
  int32_t tree_nodes;
  // Whether to copy each tree's sampled columns into a compact matrix. All pages must then be
  // resident.
  bool compacts;
  AheadCapacity ahead = {};
  // The CodeSets of fine tests that fit on the device, for a batch or a tree.
  int32_t fine_sets = 0;
  SparseTable sparse = {};  // It has no bins unless some features are sparse.
};

// The sizes of the buffers for the back end's `add_tree`, `add_trees`, `sorted_scores`,
// `count_residuals` and MetricQueue.
struct ScoringCapacity {
  int32_t tree_nodes;
  int64_t sorted_rows;
  int32_t refit_leaves = 0;
  // The most scores, from all ranks together, whose AUC can be computed on the device.
  int64_t pooled_scores = 0;
  int32_t fine_sets = 0;
};

// Which bins of a feature go right: those from `threshold` on or, for categories, those in
// `right`, which has a set for every 256 bins.
struct BinRule {
  uint32_t threshold = 0;
  std::vector<CodeSet> right = {};

  void send_right(uint32_t bin) { right[bin / bin_codes].add(static_cast<uint8_t>(bin)); }
  [[nodiscard]] bool sends_right(uint32_t bin) const {
    return right[bin / bin_codes].has(static_cast<uint8_t>(bin));
  }

  // Appends `right` to `sets`, and returns the operand that Page::goes_left takes with
  // them.
  uint32_t add_to(std::vector<CodeSet>& sets) const {
    if (right.empty()) return threshold;
    sets.insert(sets.end(), right.begin(), right.end());
    return static_cast<uint32_t>(sets.size() - right.size());
  }
};

struct NodeSplit {
  int32_t node;
  int32_t left;  // The right child is left + 1.
  BinTest test;
  CodeSet right = {};
  // For a fine test, this takes the place of `right` and of the test's `bin`. For a sparse test,
  // its threshold is the operand.
  BinRule rule = {};

  // Turns this into a split of the fine feature that is stored at `place`.
  void make_fine(int32_t place, BinRule fine) {
    rule = std::move(fine);
    const auto last_set = static_cast<uint8_t>(test.by_set ? rule.right.size() - 1 : 0);
    test = {place, last_set, test.missing_left, test.by_set, Stored::fine};
  }
};

// A whole tree whose tests compare bins instead of raw values.
struct BinTree {
  std::vector<BinNode> nodes;
  std::vector<CodeSet> sets;

  void split(const NodeSplit& at) {
    if (at.test.stored != Stored::byte) {
      nodes[at.node] = {at.test, at.left, float_of(at.rule.add_to(sets))};
      return;
    }
    nodes[at.node] = {at.test, at.left, at.test.by_set ? float_of(sets.size()) : 0};
    if (at.test.by_set) sets.push_back(at.right);
  }

  // Returns the split that a node was given.
  [[nodiscard]] NodeSplit split_of(int32_t node) const {
    NodeSplit at{node, nodes[node].left, nodes[node].test};
    const uint32_t operand = bits_of(nodes[node].value);
    if (!at.test.by_set) {
      at.rule.threshold = operand;
    } else if (at.test.stored == Stored::fine) {
      at.rule.right.assign(&sets[operand], &sets[operand + at.test.bin] + 1);
    } else {
      at.right = sets[operand];
    }
    return at;
  }
};

constexpr int32_t no_slot = -1;

// A request for one node's best split. `sum` is the node's total gradient over all ranks. A slot is
// a place in the pool of histograms that are kept for sibling subtraction.
struct SearchJob {
  GradientSum sum;
  int32_t built;  // Which histogram of the batch to use.
  // If this is set, `built` is the sibling's histogram, and the node's own is the parent's
  // histogram in this slot minus the sibling's.
  int32_t parent_slot = no_slot;
  // The slot in which to keep the node's histogram. It may be the same as `parent_slot`.
  int32_t keep_slot = no_slot;
  WeightBounds bounds = {};
};

class AheadBuilder;
class SparseBuilder;
class VectorBuilder;

using ChunkHandler = std::function<void(std::span<uint64_t>)>;

// The working state for growing trees on one rank's rows, one tree at a time.
class TreeBuilder {
 public:
  virtual ~TreeBuilder() = default;

  // Returns the largest |g| and |h| among this rank's rows.
  virtual GradientBounds bound_gradients(const GradientTask& task) = 0;

  // Starts a tree by rounding its gradients to integers. Every row whose rounded gradient pair is
  // not zero is placed in node 0.
  virtual GradientTotals round_gradients(const GradientTask& task, GradientScale scale) = 0;

  // Sets the columns that the histograms cover, in ascending order of feature. `shares` says which
  // of them this rank searches.
  virtual void use_columns(std::span<const HistogramColumn> columns, Shares shares) = 0;

  // Sets the fine features whose histograms `build_histograms` builds as well. There are none at
  // first.
  virtual void use_fine_columns(std::span<const FineColumn> columns) = 0;

  // Moves the rows of each node to its children. Here and in `build_histograms`, the children must
  // be listed in ascending order. `build_histograms` must be the next call, because it partitions
  // the streamed pages, so that each is fetched only once for both steps.
  virtual void partition(std::span<const NodeSplit> splits) = 0;

  // Builds the histograms of this rank's rows, for the root or for children of the last partition.
  // Each chunk is passed to `built` as soon as it is made, as a span of the back end's memory, so
  // that the caller can sum it over the ranks in place.
  virtual void build_histograms(std::span<const int32_t> nodes, BatchFormat format,
                                const ChunkHandler& built) = 0;

  // Both of these return the last batch's fine histograms, laid out as [node][bin]. The first is a
  // span of the back end's memory, in which to sum them over the ranks. The second is in the
  // host's.
  virtual std::span<uint64_t> fine_words() = 0;
  virtual std::span<const GradientSum> read_fine_histograms() = 0;

  // Returns each job's best split among this rank's own columns. `allowed` has a flag for each job
  // and each of the tree's columns, or is empty if all are allowed.
  virtual std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                                  std::span<const uint8_t> allowed,
                                                  const SplitRule& rule) = 0;

  // Ends the tree by adding its leaf values to every row's margin. Every split must have been
  // passed to `partition`, except those whose children are both leaves. If the tree has been pruned
  // since, `places` maps each partitioned node to the node of the pruned tree that it became or
  // lies below. Otherwise `places` is empty.
  virtual void finish_tree(const BinTree& tree, std::span<const int32_t> places,
                           float* margins) = 0;

  // Returns null unless the BuilderCapacity provided for an AheadBuilder. The two builders share
  // their buffers, so each tree must be grown by only one of them.
  virtual AheadBuilder* ahead() { return nullptr; }

  // Returns null unless the BuilderCapacity has sparse bins.
  virtual SparseBuilder* sparse() = 0;
};

// `staging` is host memory from which the back end copies fastest.
enum class Memory : uint8_t { device, staging };

// Consecutive rows of raw values, row-major.
struct RowBlock {
  const float* values;
  int64_t rows;
  int32_t features;
  Memory memory = Memory::staging;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Memory. The contents of a new allocation are undefined.
  virtual std::shared_ptr<void> allocate(size_t bytes, Memory memory) = 0;
  virtual void upload(std::span<const std::byte> from, void* to) = 0;
  virtual void download(const void* from, std::span<std::byte> to) = 0;
  virtual void fill(float* values, int64_t count, float value) = 0;
  [[nodiscard]] virtual Footprint footprint() const = 0;
  // Both of these return 0 for a back end that has no memory of its own.
  [[nodiscard]] virtual size_t free_device_bytes() const = 0;
  [[nodiscard]] virtual size_t peak_device_bytes() const = 0;
  // Frees the buffer that binning needed, and allocates exactly what scoring the trees will need.
  virtual void reserve_scoring(ScoringCapacity capacity) = 0;

  // Time is charged to a phase until the next phase is entered. It is measured by the clock of the
  // processor that does the work, whether CPU or GPU.
  virtual void enter(Phase phase) = 0;
  virtual PhaseSeconds phase_seconds() = 0;
  // Sets how phases are timed, until a phase is entered that is not part of a boosting round. A
  // back end whose clock costs nothing to read ignores this.
  virtual void time_rounds(Timing /*timing*/) {}

  // Waits for every operation so far.
  virtual void finish_work() {}

  // Returns another back end on the same device, whose work can overlap this one's. Each may read
  // what the other has allocated and finished writing. It returns null if no work would overlap.
  virtual std::unique_ptr<Backend> sibling() { return nullptr; }

  // Binning. `block` starts at the rank's row `first_row`, and `edges` has 256 values a feature.
  // `meanwhile` runs on the calling thread during the work, which is complete on return.
  [[nodiscard]] virtual int32_t group_shift() const = 0;
  virtual void bin(RowBlock block, int64_t first_row, const float* edges,
                   std::span<const Page> pages, const std::function<void()>& meanwhile) = 0;

  // Training. A CPU's builder may rearrange the groups of pages that have a column-major copy, so
  // such pages can have only one builder at a time.
  virtual std::unique_ptr<TreeBuilder> tree_builder(const PageSet& pages,
                                                    BuilderCapacity capacity) = 0;
  // Each output gets the whole capacity, which must have no compact copy and no AheadBuilder.
  virtual std::unique_ptr<VectorBuilder> vector_builder(const PageSet& pages,
                                                        BuilderCapacity capacity,
                                                        int32_t outputs) = 0;
  virtual void find_normalisers(Margins margins, float* normalisers) = 0;
  virtual void add_tree(const BinTree& tree, const PageSet& pages, float* margins) = 0;
  // Adds the trees in order, as `add_tree` would, but fetches a streamed page once for many trees.
  virtual void add_trees(std::span<const BinTree> trees, const PageSet& pages, float* margins) = 0;
  // Adds `factor` times each of `count` values to the margin in the same place.
  virtual void add_scaled(const float* values, int64_t count, float factor, float* margins) = 0;

  virtual void rank_gradients(const PairTask& task) = 0;
  // The task must have at least one bucket.
  virtual void run_cox(CoxPass pass, const CoxTask& task) = 0;
  virtual std::vector<int64_t> count_residuals(const ResidualTask& task,
                                               std::span<const uint32_t> found) = 0;

  // Runs a plug-in's objective or metric. Called with no rows, it only checks that the plug-in can
  // run on this back end, and throws if it cannot.
  virtual void run_plugin(const plugin::Offer& offer, const plugin::Rows& rows) = 0;

  // Metrics. `sorted_scores` takes `count` rows from `first` on, and returns the Score of each that
  // has a non-zero weight, in ascending order of Score::key.
  virtual ExactSum sum_term(const TermTask& task) = 0;
  virtual void write_query_terms(const QueryTask& task) = 0;
  virtual std::vector<uint64_t> sorted_scores(const ScoredRows& rows, int64_t first,
                                              int64_t count) = 0;
  // Returns null for a back end whose operations are synchronous, and so gain nothing from a queue.
  virtual std::unique_ptr<MetricQueue> metric_queue(int32_t /*sums*/, int32_t /*curves*/) {
    return nullptr;
  }

  // Prediction. `block` must stay unchanged until a result has been downloaded. Margins are
  // written output by output, leaves and answers row by row. `meanwhile` is as for `bin`.
  virtual void predict_margins(const Forest& forest, RowBlock block, float* margins,
                               const std::function<void()>& meanwhile) = 0;
  virtual void predict_leaves(const Forest& forest, RowBlock block, int32_t* leaves) = 0;
  virtual void write_answers(Margins margins, Answer answer, float* answers) = 0;
  // Writes SHAP values to `shares`, laid out as [output][feature][row]. If the forest is
  // `with_pairs`, the features' joint effects follow, as [output][pair][row].
  virtual void explain(const ShapForest& forest, RowBlock block, float* shares) = 0;
};

}  // namespace pando
