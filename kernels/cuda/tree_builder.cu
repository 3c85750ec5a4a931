// Implements TreeBuilder and VectorBuilder by launching kernels for the batches of nodes that the
// grower chooses. The host waits once for each batch, in find_splits. The same wait brings back the
// row counts of the children that the batch's partition made. Fine histograms take one more wait.
#include <deque>
#include <optional>

#include "cuda/ahead.cuh"
#include "cuda/footprint.hpp"
#include "cuda/sparse_builder.cuh"
#include "cuda/tree_buffers.cuh"
#include "pando/backend/contracts.hpp"

namespace pando::cuda {
namespace {

// One page's part of a partition.
struct PagePartition {
  const PartitionJob* jobs;
  const CodeSet* fine_sets;
  int32_t blocks;
  SideCounts* sides;
};

// These tie the planner's figures to the sizes of the records. The factors of 2 for a node are
// there because each histogram of a batch serves the searches of two siblings.
static_assert(gpu_footprint.per_row == 2 * (sizeof(uint32_t) + sizeof(GradientPair)));
static_assert(gpu_footprint.per_column == sizeof(HistogramColumn) + sizeof(GroupColumns));
static_assert(gpu_footprint.per_node == 2 * (sizeof(SearchJob) + sizeof(SplitCandidate)));
static_assert(gpu_footprint.per_node_and_column == 2 * (sizeof(SplitCandidate) + 1));
static_assert(gpu_footprint.per_node_and_page ==
              sizeof(PartitionJob) + sizeof(HistogramJob) + sizeof(SideCounts));
static_assert(gpu_footprint.per_tree_node == sizeof(BinNode) + sizeof(CodeSet) / 2);
static_assert(gpu_footprint.per_vector_output >= gpu_footprint.fixed + sizeof(OutputSearch));

class GpuTreeBuilder final : public TreeBuilder {
 public:
  GpuTreeBuilder(Stream& stream, PageStreamer& streamer, const PageSet& set,
                 BuilderCapacity capacity)
      : contract_(set.rows(), capacity),
        stream_(stream),
        streamer_(streamer),
        set_(set),
        pages_(set.pages),
        buffers_(stream, set, capacity),
        ranges_(pages_.size()) {
    const size_t batch = capacity.histograms.batch;
    partition_jobs_.fix_capacity(batch * pages_.size());
    histogram_jobs_.fix_capacity(batch * pages_.size());
    sides_.fix_capacity(batch * pages_.size());
    search_jobs_.fix_capacity(2 * batch);
    best_.fix_capacity(2 * batch);
    allowed_.fix_capacity(2 * batch * capacity.columns);
    tree_.fix_capacity(capacity.tree_nodes, capacity.fine_sets);
    fine_sets_.fix_capacity(capacity.fine_sets);
    if (capacity.histograms.fine_bins > 0) {
      fine_columns_.fix_capacity(capacity.columns);
      fine_sums_.open(batch * capacity.histograms.fine_bins);  // This allocates both of its arrays.
    }
    if (capacity.ahead.depth > 0) ahead_ = make_ahead_builder(stream, streamer, buffers_, capacity);
    if (capacity.sparse.bins > 0) sparse_.emplace(stream, streamer, set_, capacity);
  }

  AheadBuilder* ahead() override { return ahead_.get(); }
  SparseBuilder* sparse() override { return sparse_ ? &*sparse_ : nullptr; }

  GradientBounds bound_gradients(const GradientTask& task) override {
    contract_.gradients(task);
    cuda::bound_gradients(stream_, task, bounds_.open(1));
    return bounds_.fetch().front();
  }

  GradientTotals round_gradients(const GradientTask& task, GradientScale scale) override {
    contract_.gradients(task);
    gradients_ = buffers_.gradients(scale.wide);
    auto* totals = reinterpret_cast<int64_t*>(totals_.open(2));
    cuda::round_gradients(stream_, {task, scale, nullptr, gradients_, totals});
    // The root is treated as the left child of a split of all rows.
    SideCounts* sides = sides_.open(pages_.size());
    splits_.assign({{-1, 0, {}}});
    divided_.clear();
    for (size_t index = 0; index < pages_.size(); ++index) {
      start_root(stream_, pages_[index], gradients_, lists_of(pages_[index]), sides + index);
      divided_.push_back({0, pages_[index].rows});
    }
    waiting_.clear();
    return totals_.fetch().front();
  }

  void use_columns(std::span<const HistogramColumn> columns, Shares shares) override {
    contract_.use_columns(columns, shares);
    buffers_.use_columns(columns, shares);
  }

  void use_fine_columns(std::span<const FineColumn> columns) override {
    fine_ = {.page = {},
             .gradients = {},
             .columns = fine_columns_.send(columns),
             .column_count = static_cast<int32_t>(columns.size()),
             .nodes = 0,
             .bins = contract_.use_fine_columns(columns),
             .sums = nullptr};
  }

  void partition(std::span<const NodeSplit> splits) override {
    contract_.partition(splits);
    record_children();
    splits_.assign(splits.begin(), splits.end());
    divided_.clear();
    std::vector<CodeSet> sets;
    std::vector<uint32_t> operands(splits.size());
    for (size_t index = 0; index < splits.size(); ++index)
      operands[index] = splits[index].rule.add_to(sets);
    const CodeSet* device_sets = fine_sets_.send(sets);
    std::vector<PartitionJob> jobs;
    std::vector<int32_t> blocks(pages_.size());
    for (size_t index = 0; index < pages_.size(); ++index) {
      const auto rows = static_cast<uint32_t>(pages_[index].rows);
      for (const NodeSplit& split : splits) {
        const RowRange from = ranges_[index][split.node];
        // An empty range may lie on the border of the two lists; either serves it.
        const uint32_t to = from.begin < rows ? from.begin + rows : from.begin - rows;
        jobs.push_back(
            {from, to, blocks[index], split.test, split.right, operands[&split - splits.data()]});
        divided_.push_back({to, from.count});
        blocks[index] += divide_up(from.count, partition_tile);
      }
    }
    const PartitionJob* device_jobs = partition_jobs_.send(jobs);
    SideCounts* sides = sides_.open(jobs.size());
    waiting_.clear();
    for (size_t index = 0; index < pages_.size(); ++index) {
      const size_t first = index * splits.size();
      waiting_.push_back({device_jobs + first, device_sets, blocks[index], sides + first});
      if (index < set_.resident) partition_page(index);
    }
  }

  // If all pages are resident, they are visited once for each chunk, so that summing one chunk over
  // the ranks overlaps building the next. If some must be fetched, all pages are visited only once,
  // for the whole batch.
  void build_histograms(std::span<const int32_t> nodes, BatchFormat format,
                        const ChunkHandler& built) override {
    contract_.build_histograms(nodes, format);
    histograms_ = buffers_.histograms(static_cast<int32_t>(nodes.size()), format);
    const HistogramBatch& batch = histograms_.batch;
    stream_.zero(batch.words, (batch.chunk_start(batch.nodes) - batch.words) * sizeof(uint64_t));
    if (fine_.bins > 0) fine_.sums = fine_sums_.open(batch.nodes * fine_.bins);
    const int32_t step = set_.streams() ? batch.nodes : format.chunk_nodes;

    const HistogramJob* jobs = histogram_jobs_.send(plan_histograms(nodes));
    const auto rows_of = [this, jobs, count = nodes.size()](size_t page, int32_t first = 0) {
      return ListedRows{lists_of(pages_[page]), jobs + page * count + first};
    };
    if (sparse_) sparse_->start_batch(batch.nodes, gradients_, rows_of);
    for (int32_t first = 0; first < batch.nodes; first += step) {
      const int32_t count = lesser(step, batch.nodes - first);
      streamer_.for_each_page(set_, [&](size_t index) {
        if (index >= set_.resident && !waiting_.empty()) partition_page(index);
        if (sparse_ && first == 0) sparse_->mark(index);
        const ListedRows rows = rows_of(index, first);
        cuda::build_histograms(
            stream_, buffers_.histogram_launch(index, gradients_, histograms_, first, count), rows);
        if (fine_.bins > 0) build_fine_histograms(stream_, fine_launch(index, first, count), rows);
      });
      for (int32_t chunk = first; chunk < first + count; chunk += format.chunk_nodes) {
        built({batch.chunk_start(chunk), batch.chunk_start(batch.chunk_end(chunk))});
      }
    }
    waiting_.clear();
    sides_.post();
  }

  std::span<uint64_t> fine_words() override {
    return {reinterpret_cast<uint64_t*>(fine_.sums),
            static_cast<size_t>(2 * fine_.bins * histograms_.batch.nodes)};
  }

  std::span<const GradientSum> read_fine_histograms() override { return fine_sums_.fetch(); }

  std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                          std::span<const uint8_t> allowed,
                                          const SplitRule& rule) override {
    contract_.find_splits(jobs, allowed);
    const SearchLaunch work =
        buffers_.search_launch(search_jobs_.send(jobs), static_cast<int32_t>(jobs.size()),
                               allowed_.send(allowed), rule, histograms_);
    search_columns(stream_, work);
    merge_columns(stream_, work, best_.open(jobs.size()));
    const std::span<const SplitCandidate> best = best_.fetch();
    return {best.begin(), best.end()};
  }

  void finish_tree(const BinTree& tree, std::span<const int32_t> /*places*/,
                   float* margins) override {
    contract::add_tree(tree);
    add_tree(stream_, streamer_, tree_.send(tree), set_, margins);
  }

  // Returns this builder's part of a search that several outputs share. The results will be in
  // `best`.
  OutputSearch output_search(std::span<const SearchJob> jobs, std::span<const uint8_t> allowed,
                             const SplitRule& rule) {
    contract_.find_splits(jobs, allowed);
    return {search_jobs_.send(jobs), best_.open(jobs.size()), histograms_.batch, histograms_.slots,
            rule};
  }

  Inbox<SplitCandidate>& best() { return best_; }

  // Lends this builder's columns and buffers to that search. `outputs` is in device memory.
  VectorSearchLaunch vector_launch(std::span<const OutputSearch> outputs, int32_t nodes,
                                   std::span<const uint8_t> allowed) {
    return {outputs.data(),
            static_cast<int32_t>(outputs.size()),
            nodes,
            histograms_.columns,
            histograms_.column_count,
            histograms_.batch.shares,
            allowed_.send(allowed),
            buffers_.by_column()};
  }

 private:
  [[nodiscard]] uint32_t* lists_of(const Page& page) const {
    return reinterpret_cast<uint32_t*>(buffers_.entries_of(page));
  }

  [[nodiscard]] FineHistogramLaunch fine_launch(size_t page, int32_t first, int32_t count) const {
    FineHistogramLaunch work = fine_;
    work.page = pages_[page];
    work.gradients = gradients_.of(work.page);
    work.nodes = count;
    work.sums += first * work.bins;
    return work;
  }

  void partition_page(size_t index) {
    const PagePartition& work = waiting_[index];
    cuda::partition(stream_, pages_[index], work.jobs, static_cast<int32_t>(splits_.size()),
                    work.fine_sets, work.blocks, lists_of(pages_[index]), work.sides);
  }

  // Records the row ranges of the last partition's children, from the counts that the device made.
  void record_children() {
    const std::span<const SideCounts> sides = sides_.read();
    for (size_t job = 0; job < divided_.size(); ++job) {
      std::vector<RowRange>& ranges = ranges_[job / splits_.size()];
      const size_t left = splits_[job % splits_.size()].left;
      if (ranges.size() < left + 2) ranges.resize(left + 2);
      ranges[left] = {divided_[job].begin, sides[job].left};
      ranges[left + 1] = {divided_[job].begin + sides[job].left, sides[job].right};
    }
  }

  // Returns a job for each page and node. The nodes and the splits are both in ascending order.
  [[nodiscard]] std::vector<HistogramJob> plan_histograms(std::span<const int32_t> nodes) const {
    std::vector<HistogramJob> jobs;
    for (size_t first = 0; first < divided_.size(); first += splits_.size()) {
      size_t split = 0;
      for (const int32_t node : nodes) {
        while (splits_.at(split).left + 1 < node) ++split;
        jobs.push_back({sides_.on_device() + first + split, divided_[first + split],
                        node != splits_[split].left ? 1 : 0});
      }
    }
    return jobs;
  }

  contract::TreeCalls contract_;
  Stream& stream_;
  PageStreamer& streamer_;
  PageSet set_;
  std::span<const Page> pages_;
  TreeBuffers buffers_;
  std::unique_ptr<AheadBuilder> ahead_;
  std::optional<GpuSparseBuilder> sparse_;

  std::vector<std::vector<RowRange>> ranges_;  // By page and node.
  std::vector<NodeSplit> splits_;              // The splits of the last partition.
  std::vector<RowRange> divided_;              // Where it put their rows, by page and split.
  std::vector<PagePartition> waiting_;  // Its launches by page, kept until histograms are built.
  RowGradients gradients_{};
  Histograms histograms_{};
  FineHistogramLaunch fine_{};  // What the launches for all of a batch's pages have in common.

  Outbox<PartitionJob> partition_jobs_{stream_};
  Outbox<HistogramJob> histogram_jobs_{stream_};
  Outbox<SearchJob> search_jobs_{stream_};
  Outbox<uint8_t> allowed_{stream_};
  TreeOutbox tree_{stream_};
  Outbox<FineColumn> fine_columns_{stream_};
  Outbox<CodeSet> fine_sets_{stream_};

  Inbox<GradientBounds> bounds_{stream_};
  Inbox<GradientTotals> totals_{stream_};
  Inbox<SideCounts> sides_{stream_};
  Inbox<SplitCandidate> best_{stream_};
  Inbox<GradientSum> fine_sums_{stream_};
};

class GpuVectorBuilder final : public VectorBuilder {
 public:
  GpuVectorBuilder(Stream& stream, PageStreamer& streamer, const PageSet& set,
                   BuilderCapacity capacity, int32_t outputs)
      : stream_(stream) {
    for (int32_t output = 0; output < outputs; ++output)
      builders_.emplace_back(stream, streamer, set, capacity);
    searches_.fix_capacity(outputs);
  }

  TreeBuilder& of_output(int32_t output) override { return builders_.at(output); }

  // The host waits once, for the results of all outputs.
  std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                          std::span<const uint8_t> allowed,
                                          std::span<const SplitRule> rules) override {
    contract::find_shared_splits(builders_.size(), jobs, rules);
    const size_t nodes = jobs.size() / builders_.size();
    std::vector<OutputSearch> outputs(builders_.size());
    for (size_t output = 0; output < outputs.size(); ++output) {
      outputs[output] = builders_[output].output_search(jobs.subspan(output * nodes, nodes),
                                                        allowed, rules[output]);
    }
    find_shared_splits(stream_,
                       builders_.front().vector_launch({searches_.send(outputs), outputs.size()},
                                                       static_cast<int32_t>(nodes), allowed));
    for (GpuTreeBuilder& builder : builders_) builder.best().post();
    std::vector<SplitCandidate> best;
    for (GpuTreeBuilder& builder : builders_) {
      const std::span<const SplitCandidate> own = builder.best().read();
      best.insert(best.end(), own.begin(), own.end());
    }
    return best;
  }

 private:
  Stream& stream_;
  std::deque<GpuTreeBuilder> builders_;
  Outbox<OutputSearch> searches_{stream_};
};

}  // namespace

std::unique_ptr<VectorBuilder> make_vector_builder(Stream& stream, PageStreamer& streamer,
                                                   const PageSet& pages, BuilderCapacity capacity,
                                                   int32_t outputs) {
  return std::make_unique<GpuVectorBuilder>(stream, streamer, pages, capacity, outputs);
}

std::unique_ptr<TreeBuilder> make_tree_builder(Stream& stream, PageStreamer& streamer,
                                               const PageSet& pages, BuilderCapacity capacity) {
  return std::make_unique<GpuTreeBuilder>(stream, streamer, pages, capacity);
}

}  // namespace pando::cuda
