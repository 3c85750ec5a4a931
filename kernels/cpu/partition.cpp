// Moves rows from nodes to their children, a page at a time, so that the nodes that split on one
// feature share its column in cache.
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <numeric>

#include "cpu/kernels.hpp"
#include "cpu/node_index.hpp"
#include "cpu/parallel.hpp"

namespace pando::cpu {
namespace {

// The part of an output range that is still to be filled. Rows that go left fill it from the front,
// and rows that go right fill it from the back.
struct Gap {
  PageRow* front;
  PageRow* end;
};

// `sides` is 0xFF for a row that goes left, and otherwise 0. Each row is stored at both ends and
// one end advances, so that there is no branch to mispredict.
Gap place_baseline(const PageRow* rows, const uint8_t* sides, int32_t count, Gap gap) {
  for (int32_t i = 0; i < count; ++i) {
    const int64_t left = sides[i] & 1;
    *gap.front = gap.end[-1] = rows[i];
    gap = {gap.front + left, gap.end - 1 + left};
  }
  return gap;
}

#ifdef __x86_64__
// For each way in which 8 rows can divide, the byte shuffle that puts those that go left first.
constexpr auto shuffles = [] {
  std::array<std::array<uint8_t, 16>, 256> table{};
  for (unsigned lefts = 0; lefts < table.size(); ++lefts) {
    size_t next = 0;
    for (const unsigned side : {1U, 0U}) {
      for (uint8_t byte = 0; byte < 16; ++byte) {
        if ((lefts >> byte / 2 & 1) == side) table[lefts][next++] = byte;
      }
    }
  }
  return table;
}();

// Does the same as place_baseline, 8 rows at a time, for as long as the gap is so wide that the
// stores at its two ends cannot overlap.
[[PANDO_AVX2]] Gap place_avx2(const PageRow* rows, const uint8_t* sides, int32_t count, Gap gap) {
  const auto load = [](const void* from) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from));
  };
  int32_t i = 0;
  for (; i + 8 <= count && gap.end - gap.front >= 16; i += 8) {
    const int lefts =
        _mm_movemask_epi8(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(sides + i)));
    const __m128i sorted = _mm_shuffle_epi8(load(rows + i), load(shuffles[lefts].data()));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(gap.front), sorted);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(gap.end - 8), sorted);
    const int left_count = __builtin_popcount(lefts);
    gap = {gap.front + left_count, gap.end - 8 + left_count};
  }
  return place_baseline(rows + i, sides + i, count - i, gap);
}
#else
constexpr auto place_avx2 = place_baseline;
#endif

// The rows that pass the filter are few and scattered. They are listed first, so that their entries
// can all be fetched before any is searched.
void find_sparse_sides(const Page page, BinTest test, uint32_t end_bin, const PageRow* rows,
                       int32_t count, uint8_t* __restrict sides) {
  std::fill_n(sides, count, test.missing_left ? 0xFF : 0);
  std::array<uint16_t, tile_rows> passed;
  int32_t listed = 0;
  for (int32_t i = 0; i < count; ++i) {
    passed[listed] = i;
    listed += page.may_have_entry(rows[i], test.bin) ? 1 : 0;
  }
  for (const uint16_t i : std::span(passed).first(listed)) prefetch_entries(page.sparse, rows[i]);
  for (const uint16_t i : std::span(passed).first(listed))
    sides[i] ^= page.sparse.has_within(rows[i], test.feature, end_bin) ? 0xFF : 0;
}

// Sets `sides` for at most a tile of rows, as place_baseline takes them.
void find_sides(const Page& page, const NodeSplit& split, const PageRow* rows, int32_t count,
                uint8_t* __restrict sides) {
  const BinTest test = split.test;
  if (test.stored != Stored::byte) {
    return find_sides_by_operand(page, test, test.by_set ? 0 : split.rule.threshold,
                                 split.rule.right.data(), {rows, rows + count}, sides);
  }
  const PageColumn column = page.nearest_column(test.feature);
#pragma GCC unroll 8
  for (int32_t i = 0; i < count; ++i) sides[i] = column[rows[i]];
  if (test.by_set) {
    for (int32_t i = 0; i < count; ++i) sides[i] = split.right.has(sides[i]) ? 0 : 0xFF;
  } else {
    for (int32_t i = 0; i < count; ++i) sides[i] = test.goes_left(sides[i]) ? 0xFF : 0;
  }
}

// Partitions one segment into the other row list, and returns how many rows went left. All of a
// tile's bins are fetched before any row is placed, because a store whose address waits on a cache
// miss would hold up the loads behind it.
int32_t split_segment(Simd simd, const PageState& state, Segment segment, const NodeSplit& split) {
  PageRow* out = state.lists[1 - segment.list];
  Gap gap{out + segment.begin, out + segment.end};
  std::array<uint8_t, tile_rows> sides;
  for (int32_t first = segment.begin; first < segment.end; first += tile_rows) {
    const PageRow* rows = state.lists[segment.list] + first;
    const int32_t count = lesser(tile_rows, segment.end - first);
    find_sides(state.page, split, rows, count, sides.data());
    gap = (simd >= Simd::avx2 ? place_avx2 : place_baseline)(rows, sides.data(), count, gap);
  }
  return static_cast<int32_t>(gap.front - out) - segment.begin;
}

}  // namespace

void find_sides_by_operand(const Page& page, BinTest test, uint32_t operand, const CodeSet* sets,
                           std::span<const PageRow> rows, uint8_t* sides) {
  const auto count = static_cast<int32_t>(rows.size());
  if (test.stored == Stored::sparse)
    return find_sparse_sides(page, test, operand, rows.data(), count, sides);
  const FineCells cells = page.fine_cells(test.feature);
  for (int32_t i = 0; i < count; ++i)
    sides[i] = test.fine_goes_left(cells[rows[i]], operand, sets) ? 0xFF : 0;
}

void start_root(PageState& state, bool wide) {
  const GradientPair* high = state.gradients[0];
  const GradientPair* low = state.gradients[wide ? 1 : 0];
  const int32_t rows = state.page.rows;
  std::iota(state.lists[0], state.lists[0] + rows, PageRow{0});
  state.active = rows;
  if (std::count(high, high + rows, 0U) > 0) {
    Gap gap{state.lists[0], state.lists[0] + rows};
    std::array<PageRow, tile_rows> tile;
    std::array<uint8_t, tile_rows> sides;
    for (int32_t first = 0; first < rows; first += tile_rows) {
      const int32_t count = lesser(tile_rows, rows - first);
      std::iota(tile.begin(), tile.end(), static_cast<PageRow>(first));
      for (int32_t i = 0; i < count; ++i)
        sides[i] = (high[first + i] | low[first + i]) != 0 ? 0xFF : 0;
      gap = place_baseline(tile.data(), sides.data(), count, gap);
    }
    state.active = static_cast<int32_t>(gap.front - state.lists[0]);
  }
  state.segments.assign({{0, 0, 0, state.active}});
}

void partition(Settings settings, std::span<const NodeSplit> splits, std::span<PageState> pages) {
  std::vector<int32_t> nodes;
  for (const NodeSplit& split : splits) nodes.push_back(split.node);
  const NodeIndex index(nodes);
  parallel_for(settings.threads, std::ssize(pages), [&](int64_t page) {
    PageState& state = pages[page];
    const size_t count = state.segments.size();
    for (size_t i = 0; i < count; ++i) {
      const Segment parent = state.segments[i];
      const int32_t place = index.place_of(parent.node);
      if (place == NodeIndex::absent) continue;
      const NodeSplit& split = splits[place];
      const int32_t middle = parent.begin + split_segment(settings.simd, state, parent, split);
      const Segment left{split.left, 1 - parent.list, parent.begin, middle};
      const Segment right{split.left + 1, 1 - parent.list, middle, parent.end};
      // Empty segments are dropped, so that even in a deep tree a page has no more segments than
      // rows.
      state.segments[i] = middle > parent.begin ? left : right;
      if (middle > parent.begin && middle < parent.end) state.segments.push_back(right);
    }
  });
}

}  // namespace pando::cpu
