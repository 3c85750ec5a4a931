// Builds and searches the histograms of sparse features. A node's rows are visited twice: once to
// mark the bins that they fill, and once, when all ranks have agreed on the marks, to sum them.
#include "cpu/sparse_builder.hpp"

#include <utility>

#include "cpu/pages.hpp"
#include "cpu/parallel.hpp"
#include "cpu/pieces.hpp"

namespace pando::cpu {
namespace {

// A node with this many entries for each bin has all bins marked, which saves a visit to its rows.
constexpr int64_t entries_worth_all_marks = 8;
constexpr int64_t bins_per_task = 8192;
// With more bins than this, the sums of a row's last entries, which are its rarest, are seldom in
// cache. So many of them are then fetched ahead.
constexpr size_t most_cached_sums = size_t{1} << 17;
constexpr size_t rare_entries = 14;

std::span<const uint32_t> entries_of(SparseCells cells, PageRow row) {
  return {cells.entries + cells.starts[row], cells.entries + cells.starts[row + 1]};
}

// Calls visit(row, a row that comes soon after it) for each row of a piece. A deep node's rows are
// scattered, so where their entries start, and then the entries themselves, are fetched ahead.
template <class Visit>
void for_each_sparse_row(const Piece& piece, Visit visit) {
  constexpr int32_t ahead = 4;
  const SparseCells cells = piece.state->page.sparse;
  const PageRow* rows = piece.list.rows;
  const int32_t last = piece.list.count - 1;
  for (int32_t i = 0; i <= last; ++i) {
    __builtin_prefetch(cells.starts + rows[lesser(i + 4 * ahead, last)]);
    prefetch_entries(cells, rows[lesser(i + 2 * ahead, last)]);
    visit(rows[i], rows[lesser(i + ahead / 2, last)]);
  }
}

// This takes each page's rows to have as many entries as its mean. The estimate for a child is thus
// never above its parent's, and so a child never has a mark that its parent lacks.
int64_t estimate_entries(std::span<const Piece> pieces) {
  int64_t entries = 0;
  for (const auto& [state, list] : pieces) {
    const Page& page = state->page;
    entries += int64_t{page.sparse.starts[page.rows]} * list.count / page.rows;
  }
  return entries;
}

void mark_all(uint32_t bins, MarkWord* marks) {
  std::fill_n(marks, bins / marks_per_word, MarkWord{~0U, 0});
  marks[bins / marks_per_word].bits = (1U << bins % marks_per_word) - 1;
}

std::vector<uint32_t> mark_stretch(const Stretch& stretch, uint32_t bins) {
  std::vector<uint32_t> bits(mark_words(bins));
  for (const Piece& piece : stretch.pieces) {
    const SparseCells cells = piece.state->page.sparse;
    for_each_sparse_row(piece, [cells, words = bits.data()](PageRow row, PageRow /*soon*/) {
      for (const uint32_t bin : entries_of(cells, row))
        words[bin / marks_per_word] |= 1U << bin % marks_per_word;
    });
  }
  return bits;
}

// Adds a piece's rows to a thread's own packed sums of a node's marked bins. If all the bins are
// marked, each one's place is its own number.
template <bool has_all>
void add_sparse_rows(const Piece& piece, int half, SparseHistogram node, std::span<uint64_t> sums) {
  const auto sum_of = [=](uint32_t bin) { return &sums[has_all ? bin : node.place_of(bin)]; };
  const SparseCells cells = piece.state->page.sparse;
  const GradientPair* gradients = piece.state->gradients[half];
  const size_t fetched = sums.size() > most_cached_sums ? rare_entries : 0;
  for_each_sparse_row(piece, [=](PageRow row, PageRow soon) {
    const std::span<const uint32_t> next = entries_of(cells, soon);
    for (const uint32_t bin : next.last(lesser(fetched, next.size())))
      __builtin_prefetch(sum_of(bin));
    const uint64_t gradient = packed_sum(g_of(gradients[row]), h_of(gradients[row]));
#pragma GCC unroll 4
    for (const uint32_t bin : entries_of(cells, row)) *sum_of(bin) += gradient;
  });
}

// One thread's work on a stretch. `sums` are zero before and after it.
struct SparseTask {
  const Stretch& stretch;
  SparseHistogram node;
  std::span<uint64_t> sums;
  std::mutex& merging;  // Guards the node's sums.
};

// Between pieces only the crowded bins need a flush, since no other has enough rows to overflow.
void sum_sparse_stretch(const SparseTask& task, const SparseTable& table, int half,
                        int64_t factor) {
  const auto flush = [&](size_t count) {
    const std::scoped_lock lock(task.merging);
    for (GradientSum* total = task.node.sums; uint64_t & word : task.sums.first(count)) {
      const GradientSum sum = unpacked_sum(std::exchange(word, 0));
      *total = *total + GradientSum{sum.g * factor, sum.h * factor};
      ++total;
    }
  };
  int32_t unflushed = 0;
  for (const Piece& piece : task.stretch.pieces) {
    if (unflushed + piece.list.count > rows_per_flush) {
      flush(task.node.place_of(table.crowded_bins));
      unflushed = 0;
    }
    unflushed += piece.list.count;
    task.sums.size() == table.bins ? add_sparse_rows<true>(piece, half, task.node, task.sums)
                                   : add_sparse_rows<false>(piece, half, task.node, task.sums);
  }
  if (task.stretch.rows > 0) flush(task.sums.size());
}

// A stretch costs time for every marked bin, so there are no more of them than balance needs.
std::vector<Stretch> few_stretches(const std::vector<std::vector<Piece>>& pieces, int threads) {
  constexpr int64_t least_rows = 4096;
  const int64_t share = count_rows(pieces) / threads;
  return cut_stretches(pieces, greater(share - share / 16, least_rows));
}

}  // namespace

CpuSparseBuilder::CpuSparseBuilder(Backend& backend, Settings settings, const PageSet& set,
                                   std::span<const PageState> pages,
                                   const BuilderCapacity& capacity)
    : settings_(settings), set_(set), pages_(pages), table_(capacity.sparse) {
  const int64_t bins = table_.bins;
  const int64_t batch = capacity.histograms.batch;
  const size_t histograms = batch + capacity.histograms.side_slots;
  marks_ = {backend, histograms * mark_words(bins)};
  sums_ = {backend, histograms * bins};
  partial_sums_ = {backend,
                   static_cast<size_t>(settings.threads * bins)};  // It is mapped as zeros.
  pool_ = {bins,
           {marks_.data(), sums_.data()},
           {marks_.data() + batch * mark_words(bins), sums_.data() + batch * bins}};
}

void CpuSparseBuilder::start_batch(std::span<const int32_t> nodes, bool wide) {
  nodes_.assign(nodes.begin(), nodes.end());
  wide_ = wide;
  std::ranges::fill(read_marks(), MarkWord{});
}

void CpuSparseBuilder::mark(std::span<const PageState> pages) {
  const auto marks_of = [&](size_t node) { return marks_.data() + node * mark_words(table_.bins); };
  auto pieces = pieces_by_node(NodeIndex(nodes_), nodes_.size(), pages, wide_);
  for (size_t node = 0; node < pieces.size(); ++node) {
    if (estimate_entries(pieces[node]) < entries_worth_all_marks * table_.bins) continue;
    mark_all(table_.bins, marks_of(node));
    pieces[node].clear();
  }
  const std::vector<Stretch> stretches = few_stretches(pieces, settings_.threads);
  std::mutex merging;
  parallel_for(settings_.threads, std::ssize(stretches), [&](int64_t task) {
    if (stretches[task].rows == 0) return;
    std::vector<uint32_t> words;
    vectorised(settings_.simd, [&] { words = mark_stretch(stretches[task], table_.bins); });
    const std::scoped_lock lock(merging);
    for (MarkWord* marks = marks_of(stretches[task].node); const uint32_t bits : words)
      marks++->bits |= bits;
  });
}

std::span<MarkWord> CpuSparseBuilder::read_marks() {
  return {marks_.data(), nodes_.size() * mark_words(table_.bins)};
}

std::span<uint64_t> CpuSparseBuilder::build_sums(std::span<const int64_t> starts) {
  pool_.starts.assign(starts.begin(), starts.end());
  parallel_ranges(settings_.threads, starts.back(), bins_per_task, [&](int64_t begin, int64_t end) {
    std::fill(sums_.data() + begin, sums_.data() + end, GradientSum{});
  });
  add_pages(pages_.first(set_.resident));
  for_each_window(settings_.threads, set_,
                  [&](size_t first, size_t count) { add_pages(pages_.subspan(first, count)); });
  return pool_.built_words();
}

// A wide tree takes two passes, one for each half of its gradients.
void CpuSparseBuilder::add_pages(std::span<const PageState> pages) {
  const auto pieces = pieces_by_node(NodeIndex(nodes_), nodes_.size(), pages, wide_);
  const std::vector<Stretch> stretches = few_stretches(pieces, settings_.threads);
  std::vector<std::mutex> merging(nodes_.size());
  parallel_for(settings_.threads, std::ssize(stretches), [&](int64_t task) {
    const int32_t node = stretches[task].node;
    const std::span sums(partial_sums_.data() + thread_number() * pool_.bins,
                         pool_.starts[node + 1] - pool_.starts[node]);
    const SparseTask own{stretches[task], pool_.built(node), sums, merging[node]};
    for (int half = 0; half < (wide_ ? 2 : 1); ++half) {
      const int64_t factor = wide_ && half == 0 ? 1 << half_bits : 1;
      vectorised(settings_.simd, [&] { sum_sparse_stretch(own, table_, half, factor); });
    }
  });
}

std::vector<SparseCandidate> CpuSparseBuilder::find_sparse_splits(std::span<const SearchJob> jobs,
                                                                  std::span<const uint32_t> allowed,
                                                                  const SplitRule& rule) {
  return search_sparse_bins(settings_, pool_.jobs_for(jobs, allowed), table_, rule, wide_);
}

}  // namespace pando::cpu
