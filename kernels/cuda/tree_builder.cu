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
    batch_.reserve(int64_t{room.batch} * room.bins);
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

  void use_columns(std::span<const HistogramColumn> columns) override {
    histograms_ = {columns_.send(columns), static_cast<int32_t>(columns.size()),
                   columns.back().first_bin + columns.back().bins, batch_.data(), slots_.data()};
    const int32_t shift = pages_.empty() ? 0 : pages_.front().group_shift;
    std::vector<GroupColumns> groups;
    for (int32_t index = 0; index < histograms_.column_count; ++index) {
      const int32_t group = columns[index].feature >> shift;
      if (groups.empty() || groups.back().group != group) groups.push_back({group, index, 0});
      groups.back().features |= 1U << (columns[index].feature - (group << shift));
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

  std::span<GradientSum> build_histograms(std::span<const int32_t> nodes) override {
    const std::span<GradientSum> batch(batch_.data(), nodes.size() * histograms_.bins);
    stream_.zero(batch.data(), batch.size_bytes());
    const std::vector<Origin> origins = origins_of(nodes);
    std::vector<HistogramJob> jobs;
    std::vector<int32_t> blocks;
    for (size_t index = 0; index < pages_.size(); ++index) {
      blocks.push_back(plan_histograms(index * splits_.size(), origins, jobs));
    }
    const HistogramJob* device_jobs = histogram_jobs_.send(jobs);
    for (size_t index = 0; index < pages_.size(); ++index) {
      const Page& page = pages_[index];
      cuda::build_histograms(stream_,
                             {page, lists_of(page), device_jobs + index * nodes.size(),
                              static_cast<int32_t>(nodes.size()), blocks[index], device_groups_,
                              group_count_, histograms_},
                             gradients_);
    }
    return batch;
  }

  std::vector<SplitCandidate> find_splits(std::span<const SearchJob> jobs,
                                          std::span<const uint8_t> allowed,
                                          const SplitRule& rule) override {
    cuda::find_splits(stream_, {search_jobs_.send(jobs), static_cast<int32_t>(jobs.size()),
                                allowed_.send(allowed), rule, histograms_,
                                by_column_.reserve(jobs.size() * histograms_.column_count),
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
  int32_t plan_histograms(size_t first, std::span<const Origin> origins,
                          std::vector<HistogramJob>& jobs) const {
    int64_t rows = 0;
    for (const Origin origin : origins) rows += divided_[first + origin.job].count;
    int32_t all_blocks = 0;
    for (int32_t histogram = 0; const Origin origin : origins) {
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
  Growing<GradientSum> batch_{stream_};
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
