// Drives the kernels that grow a tree. A batch costs one wait, in find_splits, which also brings
// back the sizes of the children that its partition made.
#include "cuda/kernels.cuh"

namespace pando::cuda {
namespace {

// Where a child of the last partition, or the root, gets its rows from.
struct Origin {
  int32_t job;
  bool right_side;
};

class GpuTreeBuilder final : public TreeBuilder {
 public:
  GpuTreeBuilder(Stream& stream, std::span<const Page> pages, HistogramRoom room)
      : stream_(stream),
        pages_(pages.begin(), pages.end()),
        rows_(pages.empty() ? 0 : pages.back().first_row + pages.back().rows),
        ranges_(pages.size()) {
    lists_.reserve(2 * rows_);
    high_.reserve(rows_);
    words_.reserve(int64_t{2} * room.batch * room.bins);
    slots_.reserve(int64_t{room.slots} * room.bins);
  }

  GradientBounds bound_gradients(const GradientTask& task) override {
    cuda::bound_gradients(stream_, task, bounds_.open(1));
    return bounds_.fetch().front();
  }

  GradientTotals round_gradients(const GradientTask& task, GradientScale scale) override {
    gradients_ = {high_.data(), scale.wide ? low_.reserve(rows_) : nullptr};
    cuda::round_gradients(stream_, task, scale, gradients_, totals_.open(1));
    // The root is treated as the left child of a split of all rows.
    SideCounts* sides = sides_.open(pages_.size());
    splits_.assign({{-1, 0, {}}});
    divided_.clear();
    for (size_t index = 0; index < pages_.size(); ++index) {
      start_root(stream_, pages_[index], gradients_, lists_of(pages_[index]), sides + index);
      divided_.push_back({0, pages_[index].rows});
    }
    sides_.post();
    return totals_.fetch().front();
  }

  void use_columns(std::span<const HistogramColumn> columns, Shares shares) override {
    const auto count = static_cast<int32_t>(columns.size());
    histograms_ = {columns_.send(columns), count, {words_.data(), shares, 0, {}}, slots_.data()};
    if (pages_.empty()) return;
    const bool compacted = compact_columns(count);
    const int32_t shift = pages_.front().group_shift;
    std::vector<GroupColumns> groups;
    for (int32_t index = 0; index < count; ++index) {
      const int32_t feature = compacted ? index : columns[index].feature;
      const int32_t group = feature >> shift;
      if (groups.empty() || groups.back().group != group) groups.push_back({group, index, 0});
      groups.back().features |= 1U << (feature - (group << shift));
    }
    device_groups_ = groups_.send(groups);
    group_count_ = static_cast<int32_t>(groups.size());
  }

  void partition(std::span<const NodeSplit> splits) override {
    record_children();
    splits_.assign(splits.begin(), splits.end());
    divided_.clear();
    std::vector<PartitionJob> jobs;
    std::vector<int32_t> blocks(pages_.size());
    for (size_t index = 0; index < pages_.size(); ++index) {
      const auto rows = static_cast<uint32_t>(pages_[index].rows);
      for (const NodeSplit& split : splits) {
        const RowRange from = ranges_[index][split.node];
        // An empty range may lie on the border of the two lists; either serves it.
        const uint32_t to = from.begin < rows ? from.begin + rows : from.begin - rows;
        jobs.push_back({from, to, blocks[index], split.test});
        divided_.push_back({to, from.count});
        blocks[index] += divide_up(from.count, partition_tile);
      }
    }
    const PartitionJob* device_jobs = partition_jobs_.send(jobs);
    SideCounts* sides = sides_.open(jobs.size());
    for (size_t index = 0; index < pages_.size(); ++index) {
      const size_t first = index * splits.size();
      cuda::partition(stream_, pages_[index], device_jobs + first,
                      static_cast<int32_t>(splits.size()), blocks[index], lists_of(pages_[index]),
                      sides + first);
    }
    sides_.post();
  }

  void build_histograms(std::span<const int32_t> nodes, BatchFormat format,
                        const ChunkHandler& built) override {
    HistogramBatch& batch = histograms_.batch;
    batch.nodes = static_cast<int32_t>(nodes.size());
    batch.format = format;
    stream_.zero(batch.words, (batch.chunk_start(batch.nodes) - batch.words) * sizeof(uint64_t));
    // All chunks are planned first, so that their jobs go in one copy.
    const std::vector<Origin> origins = origins_of(nodes);
    std::vector<HistogramJob> jobs;
    std::vector<int32_t> blocks;
    for (int32_t first = 0; first < batch.nodes; first += format.chunk_nodes) {
      const auto chunk = std::span(origins).subspan(first, batch.chunk_end(first) - first);
      for (size_t page = 0; page < pages_.size(); ++page) {
        blocks.push_back(plan_histograms(page * splits_.size(), chunk, first, jobs));
      }
    }
    const HistogramJob* next_jobs = histogram_jobs_.send(jobs);
    auto next_blocks = blocks.begin();
    for (int32_t first = 0; first < batch.nodes; first += format.chunk_nodes) {
      const int32_t end = batch.chunk_end(first);
      for (const Page& page : summed_) {
        cuda::build_histograms(stream_,
                               {page, lists_of(page), next_jobs, end - first, *next_blocks++,
                                device_groups_, group_count_, histograms_},
                               gradients_);
        next_jobs += end - first;
      }
      built({batch.chunk_start(first), batch.chunk_start(end)});
    }
  }

  std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                          std::span<const uint8_t> allowed,
                                          const SplitRule& rule) override {
    cuda::find_splits(
        stream_,
        {search_jobs_.send(jobs), static_cast<int32_t>(jobs.size()), allowed_.send(allowed), rule,
         histograms_, by_column_.reserve(jobs.size() * histograms_.batch.shares.own_columns),
         best_.open(jobs.size())});
    const std::span<const SplitCandidate> best = best_.fetch();
    return {best.begin(), best.end()};
  }

  void finish_tree(std::span<const BinNode> tree, float* margins) override {
    add_tree(stream_, tree_.send(tree), pages_, margins);
  }

 private:
  [[nodiscard]] uint32_t* lists_of(const Page& page) const {
    return lists_.data() + 2 * page.first_row;
  }

  // Chooses the pages that histograms read. The copy is made only from memory that is spare.
  bool compact_columns(int32_t count) {
    summed_ = pages_;
    if (!worth_compacting(count, pages_.front().features)) return false;
    const size_t bytes = rows_ * Page{.features = count}.padded_features();
    if (bytes > compact_.capacity() && 2 * bytes > free_bytes()) return false;
    uint8_t* matrix = compact_.reserve(bytes);
    for (size_t index = 0; index < pages_.size(); ++index) {
      summed_[index] = pages_[index].narrowed(count, matrix);
      compact(stream_, pages_[index], histograms_.columns, summed_[index]);
    }
    return true;
  }

  // Learns the ranges of the last partition's children.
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

  // Both the nodes and the splits are in order.
  [[nodiscard]] std::vector<Origin> origins_of(std::span<const int32_t> nodes) const {
    std::vector<Origin> origins;
    int32_t job = 0;
    for (const int32_t node : nodes) {
      while (splits_.at(job).left + 1 < node) ++job;
      origins.push_back({job, node != splits_[job].left});
    }
    return origins;
  }

  // Appends the jobs of the page whose splits start at `first`, and returns their blocks.
  int32_t plan_histograms(size_t first, std::span<const Origin> origins, int32_t histogram,
                          std::vector<HistogramJob>& jobs) const {
    int64_t rows = 0;
    for (const Origin origin : origins) rows += divided_[first + origin.job].count;
    int32_t all_blocks = 0;
    for (const Origin origin : origins) {
      const RowRange parent = divided_[first + origin.job];
      const int32_t blocks = histogram_blocks(stream_, parent.count, rows, group_count_);
      jobs.push_back({parent, sides_.on_device() + first + origin.job, origin.right_side ? 1 : 0,
                      histogram++, all_blocks, blocks});
      all_blocks += blocks;
    }
    return all_blocks;
  }

  Stream& stream_;
  std::vector<Page> pages_;
  std::vector<Page> summed_;  // The pages, or a compact copy of the tree's columns.
  int64_t rows_;

  std::vector<std::vector<RowRange>> ranges_;  // By page and node.
  std::vector<NodeSplit> splits_;              // Of the last partition.
  std::vector<RowRange> divided_;              // Where it put them, by page and split.
  RowGradients gradients_{};
  Histograms histograms_{};
  const GroupColumns* device_groups_ = nullptr;
  int32_t group_count_ = 0;

  Growing<uint32_t> lists_{stream_};
  Growing<GradientPair> high_{stream_};
  Growing<GradientPair> low_{stream_};
  Growing<uint64_t> words_{stream_};
  Growing<uint8_t> compact_{stream_};
  Growing<GradientSum> slots_{stream_};
  Growing<SplitCandidate> by_column_{stream_};

  Outbox<HistogramColumn> columns_{stream_};
  Outbox<GroupColumns> groups_{stream_};
  Outbox<PartitionJob> partition_jobs_{stream_};
  Outbox<HistogramJob> histogram_jobs_{stream_};
  Outbox<SearchJob> search_jobs_{stream_};
  Outbox<uint8_t> allowed_{stream_};
  Outbox<BinNode> tree_{stream_};

  Inbox<GradientBounds> bounds_{stream_};
  Inbox<GradientTotals> totals_{stream_};
  Inbox<SideCounts> sides_{stream_};
  Inbox<SplitCandidate> best_{stream_};
};

}  // namespace

std::unique_ptr<TreeBuilder> make_tree_builder(Stream& stream, std::span<const Page> pages,
                                               HistogramRoom room) {
  return std::make_unique<GpuTreeBuilder>(stream, pages, room);
}

}  // namespace pando::cuda
