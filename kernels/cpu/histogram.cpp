// Builds histograms by summing gradient pairs by bin. This file divides that work among the
// threads.
//
// A thread takes a stretch of one node's rows, over one group of features, and sums them in a
// private histogram (summed_groups.hpp). It flushes its sums into the node's histogram at least
// every 65,536 rows, before they can overflow. A wide tree takes two passes, one for each half of
// its gradients.
#include <mutex>
#include <utility>

#include "cpu/parallel.hpp"
#include "cpu/pieces.hpp"

namespace pando::cpu {
namespace {

static_assert(largest_page <= rows_per_flush, "a piece must fit between two flushes");

// Guards one group's part of a node's histogram, which several threads may add to. The first to
// flush overwrites that part, so it need not be cleared beforehand.
struct Guard {
  std::mutex mutex;
  bool written = false;
};

void gather(const PageRow* rows, int32_t count, const GradientPair* by_row, GradientPair* listed) {
#pragma GCC unroll 8
  for (int32_t i = 0; i < count; ++i) listed[i] = by_row[rows[i]];
}

// Copies the gradients of the nodes' rows into the order of their lists, in the memory that a wide
// tree would take for its low halves. Here a page's gradients are in cache, while in the loops over
// a node's rows each would cost a cache miss for every group.
void list_gradients(Settings settings, const NodeIndex& index, std::span<const PageState> pages) {
  parallel_for(settings.threads, std::ssize(pages), [&](int64_t page) {
    const PageState& state = pages[page];
    for (const Segment segment : state.segments) {
      if (index.place_of(segment.node) == NodeIndex::absent || is_whole_page(state, segment))
        continue;
      gather(state.lists[segment.list] + segment.begin, segment.end - segment.begin,
             state.gradients[0], state.gradients[1] + segment.begin);
    }
  });
}

// A wide tree has no memory to spare for listed gradients, so it lists a tile of them at a time.
void add_piece(const Piece& piece, const SummedGroup& group, int half, PackedHistogram& sums) {
  if (piece.list.gradients != nullptr) return group.add(*piece.state, piece.list, sums);
  std::array<GradientPair, tile_rows> tile;
  for (int32_t first = 0; first < piece.list.count; first += tile_rows) {
    const int32_t count = lesser(tile_rows, piece.list.count - first);
    gather(piece.list.rows + first, count, piece.state->gradients[half], tile.data());
    group.add(*piece.state, {piece.list.rows + first, tile.data(), count}, sums);
  }
}

// Adds as many pieces as can be summed without a flush, and returns the others.
std::span<const Piece> add_pieces(std::span<const Piece> rest, const SummedGroup& group, int half,
                                  PackedHistogram& sums) {
  for (int32_t rows = 0; !rest.empty() && (rows += rest.front().list.count) <= rows_per_flush;) {
    if (rest.size() > 1) {
      __builtin_prefetch(rest[1].list.rows);
      __builtin_prefetch(rest[1].list.gradients);
    }
    add_piece(rest.front(), group, half, sums);
    rest = rest.subspan(1);
  }
  return rest;
}

void sum_stretch(Simd simd, const HistogramWork& work, const Stretch& stretch,
                 const SummedGroup& group, Guard& guard, PackedHistogram& sums) {
  if (work.adds && stretch.rows == 0) return;
  for (int half = 0; half < (work.wide ? 2 : 1); ++half) {
    const int shift = work.wide && half == 0 ? half_bits : 0;
    std::span<const Piece> rest = stretch.pieces;
    do {
      rest = add_pieces(rest, group, half, sums);
      const std::scoped_lock lock(guard.mutex);
      const bool overwrites = !std::exchange(guard.written, true) && !work.adds;
      group.flush(simd, sums, {work.batch, work.first_node + stretch.node, shift, overwrites});
    } while (!rest.empty());
  }
}

// A fine feature has too many bins for private sums to pay, so one thread adds all of a node's rows
// straight to its histogram.
void sum_fine_column(const HistogramWork& work, std::span<const Piece> pieces, FineColumn column,
                     GradientSum* sums) {
  if (!work.adds) std::fill_n(sums, column.bins, GradientSum{});
  for (const auto& [state, list] : pieces) {
    const FineCells cells = state->page.fine_cells(column.place);
    const GradientPair* high = state->gradients[0];
    const GradientPair* low = work.wide ? state->gradients[1] : nullptr;
    for (const PageRow row : std::span(list.rows, list.count)) {
      const uint32_t bin = cells[row];
      if (bin != missing_fine_bin) sums[bin] = sums[bin] + whole_gradient(high, low, row);
    }
  }
}

}  // namespace

void build_histograms(Settings settings, const HistogramWork& work,
                      std::span<PackedHistogram> scratch) {
  const NodeIndex index(work.nodes);
  if (!work.wide) list_gradients(settings, index, work.pages);
  const auto pieces = pieces_by_node(index, work.nodes.size(), work.pages, work.wide);
  const int64_t groups = std::ssize(work.groups);
  // Large nodes are cut into enough stretches to balance the threads' load.
  constexpr int64_t tasks_per_thread = 12;
  constexpr int64_t rows_worth_a_flush = 2048;
  const int64_t share = count_rows(pieces) * groups / (settings.threads * tasks_per_thread);
  const std::vector<Stretch> stretches = cut_stretches(pieces, greater(share, rows_worth_a_flush));
  std::vector<Guard> guards(work.nodes.size() * groups);
  parallel_for(settings.threads, std::ssize(stretches) * groups, [&](int64_t task) {
    const Stretch& stretch = stretches[task / groups];
    sum_stretch(settings.simd, work, stretch, work.groups[task % groups],
                guards[stretch.node * groups + task % groups], scratch[thread_number()]);
  });
  const FineHistograms& fine = work.fine;
  if (fine.columns.empty()) return;
  parallel_for(settings.threads, std::ssize(pieces) * std::ssize(fine.columns), [&](int64_t task) {
    const int64_t node = task % std::ssize(pieces);
    const FineColumn column = fine.columns[task / std::ssize(pieces)];
    sum_fine_column(work, pieces[node], column,
                    fine.sums + (work.first_node + node) * fine.bins + column.first_bin);
  });
}

}  // namespace pando::cpu
