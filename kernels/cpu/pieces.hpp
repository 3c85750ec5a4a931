// Lists the rows of a batch's nodes, and divides them among the threads that sum them.
#pragma once

#include "cpu/node_index.hpp"
#include "cpu/summed_groups.hpp"

namespace pando::cpu {

// The rows that one page has in one node. Their gradients are null in a wide tree.
struct Piece {
  const PageState* state;
  ListedGradients list;
};

// Some pieces of one node, which a thread sums without waiting for any other.
struct Stretch {
  int32_t node;
  std::span<const Piece> pieces;
  int64_t rows;
};

// Whether the segment lists all of the page's rows in order.
inline bool is_whole_page(const PageState& state, Segment segment) {
  return segment.node == 0 && state.active == state.page.rows;
}

inline std::vector<std::vector<Piece>> pieces_by_node(const NodeIndex& index, size_t nodes,
                                                      std::span<const PageState> pages, bool wide) {
  std::vector<std::vector<Piece>> pieces(nodes);
  for (const PageState& state : pages) {
    for (const Segment segment : state.segments) {
      const int32_t place = index.place_of(segment.node);
      if (place == NodeIndex::absent) continue;
      const GradientPair* listed = state.gradients[is_whole_page(state, segment) ? 0 : 1];
      pieces[place].push_back(
          {&state,
           {state.lists[segment.list] + segment.begin, wide ? nullptr : listed + segment.begin,
            segment.end - segment.begin}});
    }
  }
  return pieces;
}

inline int64_t count_rows(const std::vector<std::vector<Piece>>& pieces) {
  int64_t rows = 0;
  for (const auto& of_node : pieces) {
    for (const Piece& piece : of_node) rows += piece.list.count;
  }
  return rows;
}

// Cuts the nodes into stretches of at least `enough` rows, but for each node's last, and puts the
// longest first. A node with no rows in these pages still gets a stretch.
inline std::vector<Stretch> cut_stretches(const std::vector<std::vector<Piece>>& pieces,
                                          int64_t enough) {
  std::vector<Stretch> stretches;
  for (int32_t node = 0; node < std::ssize(pieces); ++node) {
    std::span<const Piece> rest = pieces[node];
    do {
      size_t taken = 0;
      int64_t rows = 0;
      while (taken < rest.size() && rows < enough) rows += rest[taken++].list.count;
      stretches.push_back({node, rest.first(taken), rows});
      rest = rest.subspan(taken);
    } while (!rest.empty());
  }
  std::ranges::stable_sort(stretches, std::greater{}, &Stretch::rows);
  return stretches;
}

}  // namespace pando::cpu
