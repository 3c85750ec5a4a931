// This header declares the CPU kernels, grouped by source file, and the state that they share.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/backend.hpp"
#include "cpu/cell_layout.hpp"
#include "pando/backend/vector_builder.hpp"

namespace pando::cpu {

// A page is small enough that its row numbers fit in 16 bits, and that its gradients and margins
// fit in the level-2 cache.
using PageRow = uint16_t;
constexpr int32_t largest_page = 65536;
// Per-row formulas work on tiles of this many rows, in arrays on the stack.
constexpr int32_t tile_rows = 512;
// Prefetching reads this far past the end of a list of rows.
constexpr int32_t row_list_slack = 64;

// The rows that one page has in one node: a range of one of the page's two row lists.
struct Segment {
  int32_t node;
  int32_t list;
  int32_t begin;
  int32_t end;
};

// One page's part of a group of sparse features. Row r has the entries from starts[r] up to
// starts[r + 1], and each entry is the index of a sum in the group's histogram.
struct SparseRows {
  const uint32_t* starts;
  const uint16_t* entries;
};

// One page's part of the tree being grown. A split moves a node's rows from one row list to the
// same range of the other. Rows whose gradient pair is zero belong to no node, and stay in list 0
// from index `active` on.
struct PageState {
  Page page;
  // The dense cells that histograms read: the page itself, its repacked form, or a compact copy of
  // the tree's columns.
  Page summed;
  std::array<PageRow*, 2> lists;
  // The gradient pairs by row: first the high halves, and then the low halves if the tree is wide.
  // A narrow tree uses the second array for copies of the first, in the order of the row lists.
  std::array<GradientPair*, 2> gradients;
  int32_t active;
  std::vector<Segment> segments;
  std::vector<SparseRows> sparse = {};  // For each sparse group of a repacked page.
};

struct Histograms {
  std::span<const HistogramColumn> columns;
  HistogramBatch batch;
  GradientSum* slots;
  // Whether each slot holds packed words, in the first half of each column's place.
  std::vector<bool>& packed_slots;
};

// One thread's partial histogram of one group of features. Between calls every sum is zero.
struct PackedHistogram {
  // One spare cache line for each feature keeps the same bin of different features in different
  // cache sets.
  static constexpr int64_t stride = bin_codes + 8;
  alignas(
      64) std::array<uint64_t, std::max<int64_t>(stride* group_features, most_sparse_sums)> sums{};

  // The second halves of rows whose first halves have been added, and their packed gradient pairs.
  static constexpr int32_t most_postponed = 4096;
  int32_t postponed = 0;
  alignas(64) std::array<std::array<uint8_t, group_features / 2>, most_postponed> later_cells{};
  std::array<uint64_t, most_postponed> later_gradients{};
};

class SummedGroup;

struct FineHistograms {
  std::span<const FineColumn> columns;
  GradientSum* sums;  // [node][bin]
  int64_t bins;
};

// The histograms of `nodes` go into the batch from index `first_node` on. If `adds` is set, they
// already hold other pages' sums, and these pages' sums are added to them.
struct HistogramWork {
  std::span<const int32_t> nodes;
  int32_t first_node;
  std::span<const PageState> pages;
  std::span<const SummedGroup> groups;
  const HistogramBatch& batch;
  bool wide;
  bool adds;
  FineHistograms fine;
};

// bin.cpp
void bin(Settings settings, RowBlock block, int64_t first_row, const float* edges,
         std::span<const Page> pages, const std::function<void()>& meanwhile);

// gradient.cpp
void find_normalisers(Settings settings, Margins margins, float* normalisers);
GradientBounds bound_gradients(Settings settings, const GradientTask& task);
GradientTotals round_gradients(Settings settings, const GradientTask& task, GradientScale scale,
                               std::span<PageState> pages);

// partition.cpp
// Applies a fine or a sparse test to at most a tile of rows. A side is 0xFF for left, or else 0.
void find_sides_by_operand(const Page& page, BinTest test, uint32_t operand, const CodeSet* sets,
                           std::span<const PageRow> rows, uint8_t* sides);
void start_root(PageState& state, bool wide);
void partition(Settings settings, std::span<const NodeSplit> splits, std::span<PageState> pages);

// histogram.cpp
void build_histograms(Settings settings, const HistogramWork& work,
                      std::span<PackedHistogram> scratch);

// repack.cpp
// Both of these need at least one page. The layout depends only on the pages' column-major copies,
// so a later builder on the same pages finds them plain only if this one has left them so.
CellLayout best_layout(Settings settings, std::span<const PageState> pages);
void repack(Settings settings, const CellLayout& layout, std::span<PageState> pages);

// compact.cpp
void compact(Settings settings, std::span<const HistogramColumn> columns,
             std::span<const PageState> pages);

// split.cpp
std::vector<SplitCandidate> find_splits(Settings settings, std::span<const SearchJob> jobs,
                                        std::span<const uint8_t> allowed, const SplitRule& rule,
                                        const Histograms& histograms);

// sparse_split.cpp
std::vector<SparseCandidate> search_sparse_bins(Settings settings, std::span<const SparseJob> jobs,
                                                const SparseTable& table, const SplitRule& rule,
                                                bool wide);

// vector_split.cpp
void find_shared_splits(Settings settings, std::span<const OutputSearch> outputs, int32_t nodes,
                        std::span<const HistogramColumn> columns, std::span<const uint8_t> allowed);

// predict.cpp
void finish_tree(Settings settings, const BinTree& tree, std::span<const int32_t> places,
                 std::span<const PageState> pages, float* margins);
void add_trees(Settings settings, std::span<const BinTree> trees, std::span<const Page> pages,
               float* margins);
void add_scaled(Settings settings, const float* values, int64_t count, float factor,
                float* margins);
void predict_margins(Settings settings, const Forest& forest, RowBlock block, float* margins,
                     const std::function<void()>& meanwhile);
void predict_leaves(Settings settings, const Forest& forest, RowBlock block, int32_t* leaves);
void write_answers(Settings settings, Margins margins, Answer answer, float* answers);

// explain.cpp
void explain(Settings settings, const ShapForest& forest, RowBlock block, float* shares);

// ranking.cpp
void rank_gradients(Settings settings, const PairTask& task);
void write_query_terms(Settings settings, const QueryTask& task);

// cox.cpp
void run_cox(Settings settings, CoxPass pass, const CoxTask& task);

// residuals.cpp
std::vector<int64_t> count_residuals(Settings settings, const ResidualTask& task,
                                     std::span<const uint32_t> found);

// metric.cpp
ExactSum sum_term(Settings settings, const TermTask& task);
std::vector<uint64_t> sorted_scores(Settings settings, const ScoredRows& rows, int64_t first,
                                    int64_t count);

// Fetches the first three cache lines of a row's entries.
inline void prefetch_entries(SparseCells cells, PageRow row) {
  const uint32_t* first = cells.entries + cells.starts[row];
  for (const int32_t line : {0, 1, 2}) __builtin_prefetch(first + ptrdiff_t{16} * line);
}

// Interleaves four columns of at most `tile_rows` rows into one 32-bit word of each row.
inline void store_four_cells(std::array<const uint8_t*, 4> columns, int32_t count, uint8_t* cells,
                             int64_t row_bytes) {
  std::array<uint32_t, tile_rows> words;
  for (int32_t i = 0; i < count; ++i) {
    words[i] =
        columns[0][i] | columns[1][i] << 8 | columns[2][i] << 16 | uint32_t{columns[3][i]} << 24;
  }
  for (int32_t i = 0; i < count; ++i) memcpy(cells + i * row_bytes, &words[i], sizeof(uint32_t));
}

// Computes softmax_of for a tile of rows. The rows are the inner loop, so that it vectorises.
struct SoftmaxTile {
  std::array<float, tile_rows> peak;
  std::array<float, tile_rows> total{};

  SoftmaxTile(const Margins margins, int64_t first, int32_t count) {
    std::copy_n(margins.values + first, count, peak.begin());
    for (int32_t output = 1; output < margins.outputs; ++output) {
      for (int32_t i = 0; i < count; ++i) peak[i] = greater(margins.at(first + i, output), peak[i]);
    }
    for (int32_t output = 0; output < margins.outputs; ++output) {
      for (int32_t i = 0; i < count; ++i)
        total[i] += math::exp(margins.at(first + i, output) - peak[i]);
    }
  }

  [[nodiscard]] Softmax at(int32_t i) const { return {peak[i], total[i]}; }
};

// Computes RowWeights::at for a tile of rows, in loops that vectorise.
inline void tile_weights(const RowWeights& weights, int64_t first, int32_t count, float* out) {
  if (weights.weights != nullptr) {
    std::copy_n(weights.weights + first, count, out);
  } else {
    std::fill_n(out, count, 1.0F);
  }
  if (weights.parts == nullptr) return;
  for (int32_t i = 0; i < count; ++i)
    out[i] = weights.parts[first + i] == weights.part ? out[i] : 0;
}

}  // namespace pando::cpu
