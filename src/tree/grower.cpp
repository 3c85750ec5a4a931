// Grows one tree by the histogram method. Every rank runs these steps on its own rows, and reaches
// the same splits. Starting from the root, for each batch of nodes (normally a whole level):
//
// 1. Partition the rows of each node that was split between its two children.
// 2. Build histograms: sum the gradients g and the hessians h by feature and bin. Only the lighter
//    child, which has the smaller sum of h, is built from its rows. Its sibling's histogram is the
//    parent's minus that one, provided that the pool had a slot in which to keep the parent's.
// 3. Sum the histograms over the ranks. They hold integers, so the order of the sum is immaterial.
// 4. Find each node's best split. If the ranks each search a share of the columns, they then keep
//    the best of their candidates.
// 5. Split each node whose gain is high enough, and queue its children for a later batch.
//
// A batch is one set of kernel calls and collectives, however many nodes it has. Its size and the
// number of kept histograms are bounded by HistogramCapacity, and neither changes the tree.
//
// Under a limit on leaves, the result must be the tree that making one split at a time would give.
// The grower searches whole batches anyway, so it grows a draft with more splits than it needs, and
// cuts that back at the end (split_order.hpp).
//
// If the leaves are vectors, each output has its own gradients and histograms, and steps 1 to 3 are
// taken for each. Step 4 then finds the split that is best for all of them together.
//
// Features with over 255 bins have histograms of their own, which the host searches in step 4
// (fine_search.hpp). So have sparse features, which the back end searches (sparse_histograms.hpp).
//
// A GPU can run the steps above without the host (ahead_grower.hpp). `replay` then builds the same
// tree from the best splits that the GPU logged.
#include "tree/grower.hpp"

#include <deque>
#include <numeric>

#include "pando/backend/precondition.hpp"
#include "tree/column_sampler.hpp"
#include "tree/found_splits.hpp"
#include "tree/histogram_pool.hpp"
#include "tree/sparse_histograms.hpp"
#include "tree/split_order.hpp"
#include "tree/split_tests.hpp"

namespace pando {
namespace {

constexpr size_t most_tree_nodes = INT32_MAX;  // XGBoost's files number nodes in 32 bits.

// A leaf whose best split has yet to be found.
struct OpenNode {
  int32_t node;
  int32_t depth;
  // A hash of the turns from the root, which seeds the node's sample of columns.
  RandomKey path;
  // The node's number in a full binary tree whose root is 1, by which a TreeLog is indexed. It
  // wraps around only in trees that are too deep to be logged.
  uint32_t position;
  // The features tested on the way from the root, ascending. Only interaction constraints need
  // them.
  std::vector<int32_t> used = {};
};

// A node that has been split, and whose children have yet to be searched.
struct PendingSplit {
  NodeSplit split;
  OpenNode left;
  OpenNode right;
  int32_t slot;  // The slot that holds the node's histogram, or no_slot if the pool was full.
};

// The work of one pass: the splits by which to partition rows, and the nodes to search after that.
struct Batch {
  std::vector<NodeSplit> splits;
  std::vector<int32_t> built;  // The nodes whose histograms are summed from their rows.
  std::vector<OpenNode> open_nodes;
  std::vector<SearchJob> jobs;  // One for each open node, in the same order, without its sums.
};

class Grower {
 public:
  Grower(const GrowerContext& inputs, TreeId tree_id, std::span<const RoundedTree> gradients)
      : inputs_(inputs),
        ranks_(inputs.context.ranks),
        gradients_(gradients),
        parameters_(inputs.parameters),
        sums_(parameters_, gradients),
        sampler_(inputs.cuts, inputs.parameters, tree_id),
        columns_(sampler_.columns()),
        fine_columns_(inputs.cuts.stored, columns_),
        shares_(inputs.wire.divide_columns(columns_, ranks_.rank())),
        slots_(inputs.capacity, shares_) {
    PANDO_EXPECT(parameters_.max_depth >= 0 && parameters_.max_leaves >= 0);
    PANDO_EXPECT((sums_.outputs() > 1) == (inputs.vector != nullptr));
    grown_.tree.output = tree_id.output;
  }

  // Searches the root, and then the children of each batch of splits, until none is left.
  std::vector<GrownTree> grow() {
    PANDO_EXPECT(inputs_.capacity.batch >= 2);
    PANDO_EXPECT(int64_t{shares_.count} * shares_.bins <= inputs_.capacity.bins);
    PANDO_EXPECT(shares_.count == 1 || shares_.count == ranks_.size());
    inputs_.context.backend.enter(Phase::histograms);
    for (int32_t output = 0; output < sums_.outputs(); ++output)
      inputs_.builder_of(output).use_columns(columns_, shares_);
    if (inputs_.fine != nullptr) inputs_.builder.use_fine_columns(fine_columns_.stored());
    Batch root;
    add_built(root, add_root());
    search(root);
    while (!pending_.empty() || choose_pending_splits()) {
      const Batch batch = next_batch();
      inputs_.context.backend.enter(Phase::partition);
      for (int32_t output = 0; output < sums_.outputs(); ++output)
        inputs_.builder_of(output).partition(batch.splits);
      search(batch);
    }
    return finish();
  }

  // Builds the tree from the best splits that a GPU logged, in place of searching for them. The GPU
  // has added its own copy of the tree to the margins, so the two must agree in every bit.
  GrownTree replay(const TreeLog& log) {
    PANDO_EXPECT(log.record.spoiled == 0);
    PANDO_EXPECT(parameters_.max_depth > 0 && parameters_.max_depth <= deepest_ahead);
    PANDO_EXPECT(parameters_.max_leaves == 0 && parameters_.interactions.empty());
    const auto replay_node = [&](const OpenNode& open) {
      PANDO_EXPECT(open.position < log.best.size());
      SplitCandidate best = log.best[open.position];
      split_if_worthwhile(open, {&best, 1}, {best.test.feature}, no_slot);
      check_against(log, open.node, open.position);
      if (const int32_t left = grown_.binned.nodes[open.node].left;
          left != 0 && !may_split_children(open)) {
        check_against(log, left, 2 * open.position);
        check_against(log, left + 1, 2 * open.position + 1);
      }
    };
    int32_t histograms = 1;
    for (replay_node(add_root()); !pending_.empty(); pending_.pop_front(), ++histograms) {
      replay_node(pending_.front().left);
      replay_node(pending_.front().right);
    }
    count_plain_bytes(histograms);
    return std::move(finish().front());
  }

 private:
  OpenNode add_root() { return add_leaf({0, 0, {}, 1}); }

  // Under a limit on leaves or best-first growth, what has been grown is only a draft. Its splits
  // are put in the order of one-at-a-time growth, and those past the limit are dropped.
  std::vector<GrownTree> finish() {
    std::vector<GrownTree> trees(sums_.outputs());
    for (int32_t output = 1; output < sums_.outputs(); ++output) trees[output] = copy_for(output);
    trees.front() = std::move(grown_);
    if (parameters_.max_leaves == 0 && !parameters_.best_first) return trees;
    const std::vector<int32_t> splits = order_splits(trees.front().tree, parameters_);
    std::vector<float> values(trees.front().tree.nodes.size());
    for (int32_t output = 0; output < sums_.outputs(); ++output) {
      for (int32_t node = 0; node < std::ssize(values); ++node)
        values[node] = sums_.value(node, output);
      trees[output] = cut_back(trees[output], values, splits);
    }
    return trees;
  }

  // Returns the tree so far, with the weights and values of a later output.
  [[nodiscard]] GrownTree copy_for(int32_t output) const {
    GrownTree copy = grown_;
    copy.tree.output = output;
    copy.tree.repeats_splits = true;
    for (int32_t index = 0; index < std::ssize(copy.tree.nodes); ++index) {
      Node& node = copy.tree.nodes[index];
      node.weight = sums_.weight(index, output);
      if (node.is_leaf()) node.value = copy.binned.nodes[index].value = sums_.value(index, output);
    }
    return copy;
  }

  // Fails unless the GPU gave this node the same test or, for a leaf, the same value.
  void check_against(const TreeLog& log, int32_t node, uint32_t position) const {
    PANDO_EXPECT(position >= 1 && position <= log.nodes.size());
    const BinNode& on_host = grown_.binned.nodes[node];
    const BinNode& on_device = log.nodes[position - 1];
    if (on_host.left == 0
            ? on_device.left == 0 && bits_of(on_host.value) == bits_of(on_device.value)
            : on_device.left != 0 && tie_order(on_host.test) == tie_order(on_device.test))
      return;
    fail(
        "the GPU and the host disagree on node {} of a tree, so the GPU or this build is faulty; "
        "check it with pando doctor",
        node);
  }

  // Under a limit on leaves, moves the deferred splits whose children are worth searching to the
  // queue, and returns whether there are any. They are the splits that one-at-a-time growth would
  // make if the draft had no further ones, except a split that reaches the limit, whose children
  // stay leaves. Once all of those have been searched, no other search can change the tree.
  bool choose_pending_splits() {
    if (deferred_.empty()) return false;
    std::vector<int32_t> nodes = order_splits(grown_.tree, parameters_);
    if (!nodes.empty() && std::ssize(nodes) + 1 == parameters_.max_leaves) nodes.pop_back();
    for (const int32_t node : nodes) {
      if (auto pending = deferred_.extract(node)) pending_.push_back(std::move(pending.mapped()));
    }
    std::ranges::sort(pending_, {}, [](const PendingSplit& pending) { return pending.split.left; });
    return !pending_.empty();
  }

  // Builds one output's histograms and starts to sum them over the ranks. They are built in chunks,
  // so that each chunk is sent while the next is built.
  void start_histograms(const Batch& batch, int32_t output) {
    const Context& context = inputs_.context;
    const auto nodes = static_cast<int32_t>(batch.built.size());
    const Delivery delivery = shares_.count > 1 ? Delivery::scattered : Delivery::everywhere;
    const int32_t most_chunks = ranks_.size() > 1 ? context.reducer.most_chunks() : 1;
    int64_t heaviest = 0;
    for (const int32_t node : batch.built)
      heaviest = std::max(heaviest, sums_.at(node, output).sum.h);
    context.backend.enter(Phase::histograms);
    inputs_.builder_of(output).build_histograms(
        batch.built,
        choose_format(shares_, nodes, heaviest, gradients_[output].totals, most_chunks),
        [&](std::span<uint64_t> chunk) { start_sum(chunk, delivery); });
    count_plain_bytes(nodes);
    if (fine_columns_.bins() > 0) start_sum(inputs_.builder.fine_words(), Delivery::everywhere);
  }

  void start_sum(std::span<uint64_t> words, Delivery delivery) {
    if (ranks_.size() == 1) return;
    inputs_.context.backend.enter(Phase::allreduce);
    inputs_.context.reducer.start(words, delivery);
    inputs_.context.backend.enter(Phase::histograms);
    inputs_.traffic.add(words.size_bytes(), delivery, ranks_.size());
  }

  // Records what a plain allreduce of these histograms would have sent, for comparison.
  void count_plain_bytes(int32_t histograms) {
    inputs_.traffic.plain_bytes += Traffic::sent(histograms * all_bins_ * sizeof(GradientSum),
                                                 Delivery::everywhere, ranks_.size());
  }

  FoundSplits find_splits(const Batch& batch) {
    inputs_.context.backend.enter(Phase::split_search);
    NodeMasks allowed;
    for (const OpenNode& open : batch.open_nodes)
      sampler_.append_mask(open.depth, open.path, open.used, allowed);
    std::vector<SearchJob> jobs;
    for (int32_t output = 0; output < sums_.outputs(); ++output) {
      for (size_t i = 0; i < batch.jobs.size(); ++i) {
        const NodeState& state = sums_.at(batch.open_nodes[i].node, output);
        SearchJob& job = jobs.emplace_back(batch.jobs[i]);
        job.sum = state.sum;
        job.bounds = state.bounds;
      }
    }
    FoundSplits found;
    const SplitRule& rule = sums_.search_rules().front();
    if (fine_columns_.bins() > 0) {
      found.fine = inputs_.fine->find_splits(fine_columns_, inputs_.builder.read_fine_histograms(),
                                             jobs, allowed.columns, rule);
    }
    if (SparseBuilder* sparse = inputs_.builder.sparse())
      found.sparse = sparse->find_sparse_splits(jobs, allowed.sparse, rule);
    found.paged = inputs_.vector != nullptr
                      ? inputs_.vector->find_splits(jobs, allowed.columns, sums_.search_rules())
                      : inputs_.builder.find_splits(jobs, allowed.columns, rule);
    return found;
  }

  // Finds the best split of each open node of the batch, and makes those that are worthwhile.
  void search(const Batch& batch) {
    PANDO_EXPECT(!batch.built.empty() && std::ssize(batch.built) <= inputs_.capacity.batch);
    PANDO_EXPECT(batch.jobs.size() == batch.open_nodes.size());
    for (int32_t output = 0; output < sums_.outputs(); ++output) start_histograms(batch, output);
    inputs_.context.backend.enter(Phase::allreduce);
    inputs_.context.reducer.finish();
    if (SparseBuilder* sparse = inputs_.builder.sparse())
      build_sparse_histograms(inputs_.context, *sparse, batch.built.size(), inputs_.traffic);
    FoundSplits found = find_splits(batch);
    std::vector<SplitCandidate>& best = found.paged;
    if (shares_.count > 1) {
      inputs_.context.backend.enter(Phase::allreduce);
      ranks_.keep_best<beats>(std::span(best));
      inputs_.traffic.add(std::span(best).size_bytes(), Delivery::everywhere, ranks_.size());
    }
    std::vector<SplitCandidate> of_node(sums_.outputs());
    for (size_t i = 0; i < batch.jobs.size(); ++i) {
      const SearchJob& job = batch.jobs[i];
      if (job.parent_slot != job.keep_slot) slots_.give_back(job.parent_slot);
      for (size_t output = 0; output < of_node.size(); ++output)
        of_node[output] = best[output * batch.jobs.size() + i];
      ChosenSplit chosen = found.choose(i, inputs_.cuts.stored, of_node.front());
      split_if_worthwhile(batch.open_nodes[i], of_node, std::move(chosen), job.keep_slot);
    }
  }

  // Takes as many of the oldest pending splits as fit in a batch, which is normally a whole level.
  // Where the parent's histogram was kept, only the lighter child is built. The other child's
  // histogram is found by subtraction, and takes over the parent's slot if it is to be kept.
  Batch next_batch() {
    Batch batch;
    for (; !pending_.empty(); pending_.pop_front()) {
      const PendingSplit& pending = pending_.front();
      if (std::ssize(batch.built) + (pending.slot == no_slot ? 2 : 1) > inputs_.capacity.batch)
        break;
      batch.splits.push_back(pending.split);
      const auto next = static_cast<int32_t>(batch.built.size());
      const bool left_is_lighter =
          sums_.cover(pending.left.node) <= sums_.cover(pending.right.node);
      for (const OpenNode* child : {&pending.left, &pending.right}) {
        if (pending.slot == no_slot || left_is_lighter == (child == &pending.left)) {
          add_built(batch, *child);
        } else {
          batch.open_nodes.push_back(*child);
          batch.jobs.push_back(
              {{}, next, pending.slot, may_split_children(*child) ? pending.slot : no_slot});
        }
      }
    }
    return batch;
  }

  // Adds a node whose histogram is built from its rows. The histogram is kept for subtraction if
  // the node's children may be searched and a slot is free.
  void add_built(Batch& batch, const OpenNode& open) {
    batch.open_nodes.push_back(open);
    batch.jobs.push_back({{},
                          static_cast<int32_t>(batch.built.size()),
                          no_slot,
                          may_split_children(open) ? slots_.take() : no_slot});
    batch.built.push_back(open.node);
  }

  // Returns whether the depth limit lets the node's children be split in their turn.
  [[nodiscard]] bool may_split_children(const OpenNode& open) const {
    return parameters_.max_depth == 0 || open.depth + 1 < parameters_.max_depth;
  }

  // Splits the node if its best split, given for each output, gains enough, and queues its children
  // if they may be split too. Otherwise the node stays a leaf, and `slot`, which holds its
  // histogram, is freed.
  void split_if_worthwhile(const OpenNode& open, std::span<SplitCandidate> by_output,
                           ChosenSplit chosen, int32_t slot) {
    PANDO_EXPECT(grown_.tree.nodes[open.node].is_leaf());
    const SplitCandidate& best = by_output.front();
    const std::optional<double> gain = sums_.worthwhile_gain(open.node, best);
    if (!gain) return slots_.give_back(slot);
    const Cuts& cuts = inputs_.cuts;
    sums_.divide(open.node, describe_feature(cuts, parameters_, chosen.feature), by_output);
    OpenNode left{0, open.depth + 1, open.path.with(0), 2 * open.position};
    OpenNode right{0, open.depth + 1, open.path.with(1), 2 * open.position + 1};
    if (!parameters_.interactions.empty())
      left.used = right.used = with_feature(open.used, chosen.feature);
    left = add_leaf(std::move(left));
    right = add_leaf(std::move(right));
    FeatureSplit of_feature{open.node, left.node, chosen.feature, best.test.missing_left,
                            chosen.rule ? std::move(*chosen.rule) : rule_of(best)};
    set_value_test(grown_.tree, of_feature, cuts);
    NodeSplit split = stored_split(std::move(of_feature), cuts.stored);
    grown_.tree.nodes[open.node].gain = as_float(*gain);
    grown_.binned.split(split);
    if (!may_split_children(open)) return;
    PendingSplit pending{std::move(split), std::move(left), std::move(right), slot};
    parameters_.max_leaves > 0 ? void(deferred_[open.node] = std::move(pending))
                               : pending_.push_back(std::move(pending));
  }

  static std::vector<int32_t> with_feature(std::vector<int32_t> ascending, int32_t feature) {
    const auto place = std::ranges::lower_bound(ascending, feature);
    if (place == ascending.end() || *place != feature) ascending.insert(place, feature);
    return ascending;
  }

  // Appends the node to the tree as a leaf, and returns it with its index filled in.
  OpenNode add_leaf(OpenNode open) {
    if (grown_.binned.nodes.size() == most_tree_nodes) {
      refuse_on_all("a tree has reached the limit of {} nodes; lower `max-depth`", most_tree_nodes);
    }
    open.node = static_cast<int32_t>(grown_.binned.nodes.size());
    const float value = sums_.value(open.node, 0);
    grown_.tree.nodes.push_back({.value = value,
                                 .weight = sums_.weight(open.node, 0),
                                 .cover = as_float(sums_.cover(open.node))});
    grown_.binned.nodes.push_back({{}, 0, value});
    return open;
  }

  const GrowerContext& inputs_;
  const Communicator& ranks_;
  std::span<const RoundedTree> gradients_;  // One for each output.
  const TreeParameters& parameters_;
  NodeSums sums_;
  ColumnSampler sampler_;
  std::vector<HistogramColumn> columns_;
  FineColumns fine_columns_;
  Shares shares_;
  SlotPool slots_;
  size_t all_bins_ = std::reduce(inputs_.cuts.stored.bins.begin(), inputs_.cuts.stored.bins.end()) +
                     fine_columns_.bins() + inputs_.cuts.stored.sparse_bins();
  // The splits whose children will be searched next, oldest first.
  std::deque<PendingSplit> pending_;
  // Under a limit on leaves, splits wait here, keyed by node, until they are known to be needed.
  std::map<int32_t, PendingSplit> deferred_;
  GrownTree grown_;  // With the values of the first output.
};

}  // namespace

// The host computes the gradients' scale again and does not take the GPU's, so that comparing the
// leaves' values also checks the GPU's scale.
GrownTree replay_tree(const GrowerContext& inputs, TreeId tree_id, const TreeLog& log) {
  const GradientScale scale = scale_for(log.record.bounds, log.record.scale.wide);
  const RoundedTree gradients{log.record.totals, scale};
  return Grower(inputs, tree_id, {&gradients, 1}).replay(log);
}

GrownTree grow_tree(const GrowerContext& inputs, TreeId tree_id, const RoundedTree& gradients) {
  return std::move(Grower(inputs, tree_id, {&gradients, 1}).grow().front());
}

std::vector<GrownTree> grow_vector_tree(const GrowerContext& inputs, TreeId tree_id,
                                        std::span<const RoundedTree> gradients) {
  return Grower(inputs, tree_id, gradients).grow();
}

}  // namespace pando
