// This header declares the launchers of the CUDA kernels, grouped by source file, and the records
// that the kernels read. All pointers address device memory.
#pragma once

#include "cuda/pages.cuh"
#include "pando/backend/vector_builder.hpp"

namespace pando::cuda {

// A range within a page's row lists. Each page has two lists, one after the other, and a split
// moves a node's rows from one list to the same range of the other.
struct RowRange {
  uint32_t begin = 0;
  int32_t count = 0;
};

// How many of a node's rows went each way. Those that go left fill the range from its start, and
// those that go right fill it from its end.
struct SideCounts {
  int32_t left;
  int32_t right;
};

constexpr int32_t partition_tile = 2048;  // The number of rows that one block partitions.

struct PartitionJob {
  RowRange from;
  uint32_t to;
  int32_t first_block;
  BinTest test;
  CodeSet right;
  uint32_t operand;  // For a fine or a sparse test.
};

// The rows of one histogram. The host does not wait for the partition, so it knows only the
// parent's range. The kernel works out the child's part of that range from `sides`.
struct HistogramJob {
  const SideCounts* sides;
  RowRange parent;
  int32_t right_side;

  [[nodiscard]] PANDO_HD RowRange range() const {
    const int32_t lefts = sides->left;
    return right_side != 0 ? RowRange{parent.begin + lefts, parent.count - lefts}
                           : RowRange{parent.begin, lefts};
  }
};

// The histogram's columns that lie in one group.
struct GroupColumns {
  int32_t group;
  int32_t first_column;
  uint32_t features;  // A bit for each of the group's features that has a column.
};

// The rounded gradient pairs, by row. `low` is null unless the tree has 30-bit gradients.
struct RowGradients {
  GradientPair* high;
  GradientPair* low;

  // Given the gradients of all the rank's rows, returns those of one page.
  [[nodiscard]] RowGradients of(const Page& page) const {
    return {high + page.first_row, low != nullptr ? low + page.first_row : nullptr};
  }
};

// A row of a page with its gradient pair beside it, so that the histogram kernel has to gather only
// the row's bins.
struct alignas(8) ListEntry {
  uint32_t row;
  GradientPair high;
};

struct Histograms {
  const HistogramColumn* columns;
  int32_t column_count;
  HistogramBatch batch;
  GradientSum* slots;
};

// Builds `count` of the batch's histograms, from `first` on.
struct HistogramLaunch {
  Page page;
  RowGradients gradients;  // Indexed by the row within the page.
  int32_t first;
  int32_t count;
  const GroupColumns* groups;
  int32_t group_count;
  Histograms histograms;
};

// Adds a page's rows to the fine histograms of some nodes, which have `bins` bins each.
struct FineHistogramLaunch {
  Page page;
  RowGradients gradients;  // Indexed by the row within the page.
  const FineColumn* columns;
  int32_t column_count;
  int32_t nodes;
  int64_t bins;
  GradientSum* sums;
};

// The histogram kernel takes its rows from one of three sources: lists of row numbers, lists of
// entries that include the gradient pairs, or all of a page's rows. `jobs` and `ranges` have one
// element for each histogram.
struct ListedRows {
  const uint32_t* lists;
  const HistogramJob* jobs;
};
struct EntryRows {
  const ListEntry* entries;
  const RowRange* ranges;
};
struct AllRows {
  int32_t count;
};

// The arguments for rounding this rank's gradients. The GradientTotals are added to each of
// `copies` places, `stride` words apart. For a wide tree, they are followed by the totals that
// rounding to 16 bits would have given.
struct RoundingLaunch {
  GradientTask task;
  GradientScale scale;
  // If set, this points to two scales that the device has computed: that for 16-bit gradients, and
  // the tree's own, which replaces `scale`.
  const GradientScale* scales;
  RowGradients gradients;
  int64_t* totals;
  int32_t copies = 1;
  int64_t stride = 0;
};

// A SearchJob has this as its `built` if the tree has no such node.
constexpr int32_t no_node = -1;

struct SearchLaunch {
  const SearchJob* jobs;
  int32_t job_count;
  const uint8_t* allowed;
  SplitRule rule;
  Histograms histograms;
  SplitCandidate* by_column;  // The best candidate for each job and each of the rank's own columns.
  bool has_categories;        // Whether any of the rank's own columns is categorical.
  // These are set when only the device knows them. `scale` gives the rule's units, and `root` gives
  // the gradient sum of a job that is the root.
  const GradientScale* scale = nullptr;
  const GradientTotals* root = nullptr;
};

// The search of a batch of nodes whose leaves are vectors. The members are as in SearchLaunch.
struct VectorSearchLaunch {
  const OutputSearch* outputs;
  int32_t output_count;
  int32_t nodes;
  const HistogramColumn* columns;
  int32_t column_count;
  Shares shares;
  const uint8_t* allowed;
  SplitCandidate* by_column;
};

struct DeviceTree {
  const BinNode* nodes;
  const CodeSet* sets;
  const uint32_t* spoiled = nullptr;  // If this points to a non-zero value, the tree adds nothing.
};

// The buffers for sorting scores. Each holds as many scores as the memory plan allows.
struct SortBuffers {
  uint64_t* unsorted;
  uint64_t* sorted;
  Growing<std::byte>* space;
};

// Copies a BinTree to the device.
class TreeOutbox {
 public:
  explicit TreeOutbox(Stream& stream) : nodes_(stream), sets_(stream) {}

  void fix_capacity(size_t nodes, size_t fine_sets) {
    nodes_.fix_capacity(nodes);
    sets_.fix_capacity(nodes / 2 + fine_sets);
    capacity_ = nodes;
  }

  // The nodes that fit on the device.
  [[nodiscard]] size_t capacity() const { return capacity_; }

  DeviceTree send(const BinTree& tree) { return {nodes_.send(tree.nodes), sets_.send(tree.sets)}; }

 private:
  Outbox<BinNode> nodes_;
  Outbox<CodeSet> sets_;
  size_t capacity_ = SIZE_MAX;
};

// bin.cu
void require_kernels();
void bin(Stream& stream, const float* values, int32_t page_row, int32_t rows, const float* edges,
         const Page& page);

// compact.cu
void compact(Stream& stream, const Page& from, const HistogramColumn* columns, const Page& to);

// gradient.cu
void fill(Stream& stream, float* values, int64_t count, float value);
void find_normalisers(Stream& stream, Margins margins, float* normalisers);
void bound_gradients(Stream& stream, const GradientTask& task, GradientBounds* bounds);
void round_gradients(Stream& stream, const RoundingLaunch& work);

// partition.cu
void start_root(Stream& stream, const Page& page, RowGradients gradients, uint32_t* lists,
                SideCounts* sides);
void partition(Stream& stream, const Page& page, const PartitionJob* jobs, int32_t job_count,
               const CodeSet* fine_sets, int32_t blocks, uint32_t* lists, SideCounts* sides);

// histogram.cu
int32_t prepare_histograms(const Stream& stream);  // Returns the group shift that fits.
void build_histograms(Stream& stream, const HistogramLaunch& work, ListedRows rows);
void build_histograms(Stream& stream, const HistogramLaunch& work, EntryRows rows);
void build_histograms(Stream& stream, const HistogramLaunch& work, AllRows rows);

// fine_histogram.cu
void build_fine_histograms(Stream& stream, const FineHistogramLaunch& work, ListedRows rows);

// sparse_histogram.cu. `marks` is laid out as [node][word].
void mark_sparse_bins(Stream& stream, const Page& page, ListedRows rows, int32_t nodes,
                      std::span<MarkWord> marks);
void sum_sparse_bins(Stream& stream, const Page& page, ListedRows rows, RowGradients gradients,
                     std::span<const SparseHistogram> histograms);

// sparse_split.cu. `by_block` is laid out as [job][block], and so sets the number of blocks.
void search_sparse_bins(Stream& stream, std::span<const SparseJob> jobs, SparseTable table,
                        const SplitRule& rule, std::span<SparseCandidate> by_block);

// split.cu
void search_columns(Stream& stream, const SearchLaunch& work);
void merge_columns(Stream& stream, const SearchLaunch& work, SplitCandidate* best);

// vector_split.cu
void find_shared_splits(Stream& stream, const VectorSearchLaunch& work);

// predict.cu
void add_tree(Stream& stream, PageStreamer& streamer, DeviceTree tree, const PageSet& set,
              float* margins);
void add_trees(Stream& stream, PageStreamer& streamer, TreeOutbox& outbox,
               std::span<const BinTree> trees, const PageSet& set, float* margins);
void add_scaled(Stream& stream, const float* values, int64_t count, float factor, float* margins);
void predict_margins(Stream& stream, const Forest& forest, RowBlock block, float* margins);
void predict_leaves(Stream& stream, const Forest& forest, RowBlock block, int32_t* leaves);
void write_answers(Stream& stream, Margins margins, Answer answer, float* answers);

// explain.cu
void explain(Stream& stream, const ShapForest& forest, RowBlock block, Growing<float>& scratch,
             float* shares);

// ranking.cu
void rank_gradients(Stream& stream, const PairTask& task);
void write_query_terms(Stream& stream, const QueryTask& task);

// cox.cu
void run_cox(Stream& stream, CoxPass pass, const CoxTask& task);

// residuals.cu
void count_residuals(Stream& stream, const ResidualTask& task, const uint32_t* found,
                     int64_t* counts);

// metric.cu
void sum_term(Stream& stream, const TermTask& task, int64_t* limbs);
void write_scores(Stream& stream, const ScoredRows& rows, int64_t first, int32_t count,
                  uint64_t* scores);

// area.cu. `written` counts the scores, and must start at 0.
void write_pooled_scores(Stream& stream, const ScoredRows& rows, ScorePlaces places,
                         int32_t* written, uint64_t* own_part);
void trace_curve(Stream& stream, const uint64_t* sorted, int32_t count, ClassScales scales,
                 uint64_t* scratch, Stretch* curve);

// metric_queue.cu
std::unique_ptr<MetricQueue> make_metric_queue(Stream& stream, SortBuffers sorting, int32_t sums,
                                               int32_t curves);

// sort.cu
void sort_scores(Stream& stream, const uint64_t* scores, uint64_t* sorted, int32_t count,
                 Growing<std::byte>& scratch);

// tree_builder.cu
std::unique_ptr<TreeBuilder> make_tree_builder(Stream& stream, PageStreamer& streamer,
                                               const PageSet& pages, BuilderCapacity capacity);
std::unique_ptr<VectorBuilder> make_vector_builder(Stream& stream, PageStreamer& streamer,
                                                   const PageSet& pages, BuilderCapacity capacity,
                                                   int32_t outputs);

}  // namespace pando::cuda
