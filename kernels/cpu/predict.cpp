// Adds trees to margins. Rows that were partitioned while the tree grew already know their nodes.
// All other rows walk the tree from its root.
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace pando::cpu {
namespace {

// This many rows walk a tree in lockstep, without branches, so that their loads overlap.
constexpr int lanes = 8;
constexpr int64_t rows_per_task = 128;

// Walks `count` rows down a tree. step(node, i) returns row i's next node, or the same node at a
// leaf. arrive(leaf, i) is called when row i has taken `depth` steps.
template <class Step, class Arrive>
void walk_rows(int64_t count, int32_t depth, Step step, Arrive arrive) {
  int64_t first = 0;
  for (; first + lanes <= count; first += lanes) {
    std::array<uint32_t, lanes> nodes{};
    for (int32_t level = 0; level < depth; ++level) {
#pragma GCC unroll 8
      for (int lane = 0; lane < lanes; ++lane) nodes[lane] = step(nodes[lane], first + lane);
    }
    for (int lane = 0; lane < lanes; ++lane) arrive(nodes[lane], first + lane);
  }
  for (; first < count; ++first) {
    uint32_t node = 0;
    for (int32_t level = 0; level < depth; ++level) node = step(node, first);
    arrive(node, first);
  }
}

// Applies any kind of test. It reads the column-major copy if there is one, since the page's groups
// may then have been repacked.
bool goes_left(const BinNode& node, const Page& page, int64_t row, const CodeSet* sets) {
  if (node.has_operand()) return node.goes_left_by_operand(page, row, sets);
  return node.goes_left(page.nearest_column(node.test.feature)[row], sets);
}

// A copy of a BinTree in which a step from a leaf stays there, as walk_rows needs.
class BinWalker {
 public:
  explicit BinWalker(const BinTree& tree)
      : tree_(tree.nodes),
        sets_(tree.sets.data()),
        steps_(tree_.size()),
        rights_(tree.sets.empty() ? 0 : tree_.size()) {
    std::vector<int32_t> depths(tree_.size());
    for (int32_t index = 0; index < std::ssize(tree_); ++index) {
      const BinNode& node = tree_[index];
      if (node.left == 0) {
        steps_[index] = {0, index, 0, bin_codes};
        continue;
      }
      has_operands_ = has_operands_ || node.has_operand();
      const int16_t turn = node.test.missing_left ? 1 : 0;
      steps_[index] = {node.test.feature, node.left, turn,
                       static_cast<int16_t>(node.test.bin + turn)};
      for (int code = 0; code < bin_codes && !rights_.empty() && !node.has_operand(); ++code) {
        if (!node.goes_left(code, tree.sets.data())) rights_[index].add(code);
      }
      depths[node.left] = depths[node.left + 1] = depths[index] + 1;
      depth_ = greater(depth_, depths[node.left]);
    }
  }

  template <class RowAt>
  void add(const Page page, int64_t count, RowAt row_at, std::span<float> margins) const {
    const auto arrive = [&](uint32_t leaf, int64_t i) { margins[row_at(i)] += tree_[leaf].value; };
    if (has_operands_) {
      const auto by_any_test = [&](uint32_t index, int64_t i) -> uint32_t {
        const BinNode& node = tree_[index];
        if (node.left == 0) return index;
        return node.left + (goes_left(node, page, row_at(i), sets_) ? 0 : 1);
      };
      return walk_rows(count, depth_, by_any_test, arrive);
    }
    const auto walk = [&, steps = steps_.data(), rights = rights_.data()](auto bin_at) {
      const auto by_edge = [=](uint32_t node, int64_t i) {
        const Step step = steps[node];
        const uint8_t code = bin_at(static_cast<int32_t>(row_at(i)), step.feature) + step.turn;
        return step.left + static_cast<int32_t>(code >= step.limit);
      };
      const auto by_set = [=](uint32_t node, int64_t i) {
        const uint8_t code = bin_at(static_cast<int32_t>(row_at(i)), steps[node].feature);
        return steps[node].left + static_cast<int32_t>(rights[node].has(code));
      };
      rights_.empty() ? walk_rows(count, depth_, by_edge, arrive)
                      : walk_rows(count, depth_, by_set, arrive);
    };
    if (page.columns != nullptr) {
      walk([page](int32_t row, int32_t feature) { return page.column(feature)[row]; });
    } else {
      walk([page](int32_t row, int32_t feature) { return *page.cell(row, feature); });
    }
  }

 private:
  struct Step {
    int32_t feature;
    int32_t left;
    int16_t turn;  // As in BinTest::goes_left.
    int16_t limit;
  };

  std::span<const BinNode> tree_;
  const CodeSet* sets_;
  std::vector<Step> steps_;
  // The bins that go right, by node. If any test is categorical, all tests are turned into sets, so
  // that every step is alike. Otherwise this is empty.
  std::vector<CodeSet> rights_;
  int32_t depth_ = 0;
  bool has_operands_ = false;  // Neither `steps_` nor `rights_` can hold such tests.
};

// Adds leaf values to the margins of one segment's rows. Its node is a leaf, or the parent of two.
void finish_segment(const BinTree& tree, const PageState& state, Segment segment, float* margins) {
  const std::span<const PageRow> rows(state.lists[segment.list] + segment.begin,
                                      segment.end - segment.begin);
  const BinNode node = tree.nodes[segment.node];
  if (node.left == 0) {
    for (const PageRow row : rows) margins[row] += node.value;
    return;
  }
  const std::array values{tree.nodes[node.left + 1].value, tree.nodes[node.left].value};
  if (node.has_operand()) {
    std::array<uint8_t, tile_rows> sides;
    for (size_t first = 0; first < rows.size(); first += tile_rows) {
      const auto tile = rows.subspan(first, lesser<size_t>(tile_rows, rows.size() - first));
      find_sides_by_operand(state.page, node.test, bits_of(node.value), tree.sets.data(), tile,
                            sides.data());
      for (size_t i = 0; i < tile.size(); ++i) margins[tile[i]] += values[sides[i] & 1];
    }
    return;
  }
  const PageColumn column = state.page.nearest_column(node.test.feature);
  for (const CodeSet* sets = tree.sets.data(); const PageRow row : rows) {
    margins[row] += values[static_cast<size_t>(node.goes_left(column[row], sets))];
  }
}

// Calls arrive(tree, leaf, i) for every tree, in order, and each row.
template <class ValueAt, class Arrive>
void walk_trees(const Forest& forest, RowBlock rows, ValueAt value_at, Arrive arrive) {
  for (int32_t tree = 0; tree < forest.tree_count; ++tree) {
    const TreeSpan& span = forest.trees[tree];
    const ValueNode* nodes = forest.nodes + span.first_node;
    const auto walk = [&](auto step) {
      walk_rows(rows.rows, span.depth, step,
                [&](uint32_t leaf, int64_t i) { arrive(tree, leaf, i); });
    };
    if (span.first_list < 0) {
      walk([nodes, value_at](uint32_t node, int64_t i) {
        return nodes[node].next(value_at(i, nodes[node].probe));
      });
    } else {
      walk([nodes, rows, lists = forest.lists_of(span)](uint32_t node, int64_t i) {
        return nodes[node].next(rows.values[i * rows.features + nodes[node].probe / 2], lists);
      });
    }
  }
}

// Calls arrive(tree, leaf, row) for every tree, in order, and every row of a range.
template <class Arrive>
void walk_forest(const Forest& forest, RowBlock block, int64_t begin, int64_t end, Arrive arrive) {
  const auto arrive_at_row = [&](int32_t tree, uint32_t leaf, int64_t i) {
    arrive(tree, leaf, begin + i);
  };
  const float* values = block.values + begin * block.features;
  const RowBlock own{values, end - begin, block.features};
  const int64_t width = block.features;
  if (width > int64_t{32} * forest.tree_count) {  // Most of a row's values are never looked at.
    const auto value_at = [values, width](int64_t i, uint32_t probe) {
      return ValueNode::comparable(values[i * width + probe / 2], probe);
    };
    return walk_trees(forest, own, value_at, arrive_at_row);
  }
  // Each value is stored twice, once for each way that missing values can go, so that a step is one
  // load and one comparison.
  const int64_t count = (end - begin) * width;
  const auto cells = std::make_unique_for_overwrite<float[]>(2 * count);
  for (int64_t i = 0; i < count; ++i) {
    cells[2 * i] = ValueNode::comparable(values[i], 0);
    cells[2 * i + 1] = ValueNode::comparable(values[i], 1);
  }
  const auto value_at = [data = cells.get(), width](int64_t i, uint32_t probe) {
    return (data + 2 * i * width)[probe];
  };
  walk_trees(forest, own, value_at, arrive_at_row);
}

// Returns a number of rows whose values stay in the level-2 cache while they walk all the trees.
int64_t rows_in_cache(int32_t features) {
  return clamped<int64_t>(int64_t{32768} / features / lanes * lanes, lanes, rows_per_task);
}

}  // namespace

void finish_tree(Settings settings, const BinTree& tree, std::span<const int32_t> places,
                 std::span<const PageState> pages, float* margins) {
  const BinWalker walker(tree);
  parallel_for(settings.threads, std::ssize(pages), [&](int64_t index) {
    const PageState& state = pages[index];
    float* own = margins + state.page.first_row;
    for (Segment segment : state.segments) {
      if (!places.empty()) segment.node = places[segment.node];
      finish_segment(tree, state, segment, own);
    }
    const PageRow* idle = state.lists[0] + state.active;
    walker.add(
        state.page, state.page.rows - state.active, [idle](int64_t i) { return idle[i]; },
        std::span(own, state.page.rows));
  });
}

void add_trees(Settings settings, std::span<const BinTree> trees, std::span<const Page> pages,
               float* margins) {
  const std::vector<BinWalker> walkers(trees.begin(), trees.end());
  parallel_for(settings.threads, std::ssize(pages), [&](int64_t index) {
    const Page& page = pages[index];
    for (const BinWalker& walker : walkers) {
      walker.add(
          page, page.rows, [](int64_t i) { return i; },
          std::span(margins + page.first_row, page.rows));
    }
  });
}

void add_scaled(Settings settings, const float* values, int64_t count, float factor,
                float* margins) {
  parallel_ranges(settings.threads, count, int64_t{1} << 16, [=](int64_t begin, int64_t end) {
    std::transform(margins + begin, margins + end, values + begin, margins + begin,
                   [factor](float margin, float value) { return margin + factor * value; });
  });
}

void predict_margins(Settings settings, const Forest& forest, RowBlock block, float* margins,
                     const std::function<void()>& meanwhile) {
  const int64_t step = rows_in_cache(block.features);
  const auto run_task = [&](int64_t task) {
    const int64_t begin = task * step;
    const int64_t end = lesser(block.rows, begin + step);
    for (int32_t output = 0; output < forest.outputs && forest.base_margins != nullptr; ++output) {
      std::fill_n(margins + output * block.rows + begin, end - begin, forest.base_margins[output]);
    }
    vectorised(settings.simd, [&] {
      walk_forest(forest, block, begin, end, [=](int32_t tree, uint32_t leaf, int64_t row) {
        const TreeSpan& span = forest.trees[tree];
        margins[span.output * block.rows + row] += forest.nodes[span.first_node + leaf].value;
      });
    });
  };
  parallel_for(settings.threads, divide_up(block.rows, step), run_task, meanwhile);
}

void predict_leaves(Settings settings, const Forest& forest, RowBlock block, int32_t* leaves) {
  const int64_t step = rows_in_cache(block.features);
  parallel_ranges(settings.threads, block.rows, step, [&](int64_t begin, int64_t end) {
    walk_forest(forest, block, begin, end, [&](int32_t tree, uint32_t leaf, int64_t row) {
      leaves[row * forest.tree_count + tree] = static_cast<int32_t>(leaf);
    });
  });
}

void write_answers(Settings settings, Margins margins, Answer answer, float* answers) {
  parallel_ranges(
      settings.threads, margins.rows, 16 * rows_per_task, [&](int64_t begin, int64_t end) {
        // The common case is vectorised. Margins are stored output by output and answers row by
        // row, so the two line up only if there is one output.
        if (answer == Answer::value && margins.link == Link::logistic && margins.outputs == 1) {
          return vectorised(settings.simd, [=] {
            std::transform(margins.values + begin, margins.values + end, answers + begin,
                           [](float margin) { return prediction_of(Link::logistic, margin); });
          });
        }
        for (int64_t row = begin; row < end; ++row) write_answer(margins, row, answer, answers);
      });
}

}  // namespace pando::cpu
