// Trees as flat arrays, and the walk from root to leaf over bins or raw values.
#pragma once

#include "pando/math/bins.hpp"
#include "pando/math/rows.hpp"

namespace pando {

// In both kinds of node, the right child follows the left. Here, `left` is 0 for a leaf.
struct alignas(16) BinNode {
  BinTest test;
  int32_t left = 0;
  float value = 0;
};

// A leaf leads to itself, since nothing reaches its threshold of NaN. A walk can therefore take a
// fixed number of steps, without branches.
struct alignas(16) ValueNode {
  float threshold;
  uint32_t probe;  // Twice the feature, plus 1 if missing goes left.
  uint32_t left;
  float value;

  static ValueNode split(float threshold, int32_t feature, bool missing_left, int32_t left) {
    return {threshold, 2U * feature + (missing_left ? 1 : 0), static_cast<uint32_t>(left), 0};
  }

  static ValueNode leaf(int32_t index, float value) {
    return {float_of(0x7FC00000U), 0, static_cast<uint32_t>(index), value};
  }

  [[nodiscard]] PANDO_HD bool is_leaf() const { return is_missing(threshold); }

  // What a value compares as: missing is the lowest if `probe` is odd, and otherwise the highest.
  static PANDO_HD float comparable(float value, uint32_t probe) {
    const float extreme = float_of(0x7F800000U | probe << 31);
    return is_missing(value) ? extreme : greater(value, -largest_float);
  }

  [[nodiscard]] PANDO_HD uint32_t next(float comparable_value) const {
    return left + static_cast<uint32_t>(comparable_value >= threshold);
  }
};

PANDO_HD float leaf_value(const BinNode* tree, const Page& page, int32_t page_row) {
  BinNode node = tree[0];
  while (node.left != 0) {
    const bool left = node.test.goes_left(*page.cell(page_row, node.test.feature));
    node = tree[node.left + (left ? 0 : 1)];
  }
  return node.value;
}

PANDO_HD int32_t leaf_index(const ValueNode* tree, const float* row) {
  uint32_t index = 0;
  for (ValueNode node = tree[0]; !node.is_leaf(); node = tree[index]) {
    index = node.next(ValueNode::comparable(row[node.probe / 2], node.probe));
  }
  return static_cast<int32_t>(index);
}

struct TreeSpan {
  int64_t first_node = 0;
  int32_t output = 0;
  int32_t depth = 0;
};

struct Forest {
  const ValueNode* nodes = nullptr;
  const TreeSpan* trees = nullptr;
  const float* base_margins = nullptr;  // By output.
  int32_t tree_count = 0;
  int32_t outputs = 1;
};

enum class Answer : uint8_t { value, margin, best_class, leaf };

// Writes one row's answer: one value for `best_class`, otherwise one for each output.
PANDO_HD void write_answer(const Margins& margins, int64_t row, Answer answer, float* answers) {
  if (answer == Answer::best_class) {
    const bool positive = prediction_of(margins.link, margins.at(row)) > 0.5F;
    const int32_t best = margins.outputs > 1 ? best_output(margins, row) : (positive ? 1 : 0);
    answers[row] = static_cast<float>(best);
    return;
  }
  float* out = answers + row * margins.outputs;
  const Link link = answer == Answer::margin ? Link::identity : margins.link;
  const Softmax softmax = link == Link::softmax ? softmax_of(margins, row) : Softmax{0.0F, 1.0F};
  for (int32_t output = 0; output < margins.outputs; ++output) {
    const float margin = margins.at(row, output);
    out[output] = link == Link::softmax ? math::exp(margin - softmax.peak) / softmax.total
                                        : prediction_of(link, margin);
  }
}

}  // namespace pando
