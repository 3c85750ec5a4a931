// Moves rows from nodes to their children, a page at a time, so that the nodes that split on one
// feature share its column in cache.
#include <numeric>

#include "cpu/kernels.hpp"
#include "cpu/node_index.hpp"
#include "cpu/parallel.hpp"

namespace pando::cpu {
namespace {

// Puts the rows that pass at the front of `out`, in order, and the rest behind them, in reverse.
// Each row is stored at both ends and one end advances, so that there is no branch to mispredict.
// Returns how many passed.
template <class RowAt, class Passes>
int32_t divide_rows(int32_t count, RowAt row_at, Passes passes, PageRow* out) {
  int64_t front = 0;
  PageRow* back = out + count - 1;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    const PageRow row = row_at(i);
    const bool passed = passes(row);
    out[front] = row;
    back[front - i] = row;
    front += static_cast<int64_t>(passed);
  }
  return static_cast<int32_t>(front);
}

int32_t split_segment(const PageState& state, Segment segment, BinTest test) {
  const PageRow* rows = state.lists[segment.list] + segment.begin;
  const uint8_t* column = state.page.column(test.feature);
  const auto divide = [&](auto passes) {
    return divide_rows(
        segment.end - segment.begin, [rows](int64_t i) { return rows[i]; }, passes,
        state.lists[1 - segment.list] + segment.begin);
  };
  if (test.missing_left) return divide([=](PageRow row) { return test.goes_left(column[row]); });
  return divide([=](PageRow row) { return column[row] < test.bin; });
}

}  // namespace

void start_root(PageState& state, bool wide) {
  const GradientPair* high = state.gradients[0];
  const GradientPair* low = state.gradients[wide ? 1 : 0];
  const int32_t rows = state.page.rows;
  if (std::count(high, high + rows, 0U) == 0) {
    std::iota(state.lists[0], state.lists[0] + rows, PageRow{0});
    state.active = rows;
  } else {
    state.active = divide_rows(
        rows, [](int64_t i) { return static_cast<PageRow>(i); },
        [=](PageRow row) { return (high[row] | low[row]) != 0; }, state.lists[0]);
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
      const int32_t middle = parent.begin + split_segment(state, parent, split.test);
      const Segment left{split.left, 1 - parent.list, parent.begin, middle};
      const Segment right{split.left + 1, 1 - parent.list, middle, parent.end};
      // Empty segments are dropped, so a deep tree has no more of them than rows.
      state.segments[i] = middle > parent.begin ? left : right;
      if (middle > parent.begin && middle < parent.end) state.segments.push_back(right);
    }
  });
}

}  // namespace pando::cpu
