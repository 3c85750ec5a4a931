// This file stores trees as flat arrays, and walks them from root to leaf over bins or raw values.
#pragma once

#include "pando/math/bins.hpp"
#include "pando/math/rows.hpp"

namespace pando {

// A node that tests a bin. `left` is the index of the left child, or 0 for a leaf. Here and in
// ValueNode, the right child directly follows the left.
struct alignas(16) BinNode {
  BinTest test;
  int32_t left = 0;
  // A leaf's value. For a categorical test, its bits are instead the index of the test's CodeSet
  // among the tree's sets. For a fine or a sparse test, they are its operand.
  float value = 0;

  [[nodiscard]] PANDO_HD bool goes_left(uint8_t code, const CodeSet* sets) const {
    return test.by_set ? !sets[bits_of(value)].has(code) : test.goes_left(code);
  }

  [[nodiscard]] PANDO_HD bool has_operand() const { return test.stored != Stored::byte; }

  [[nodiscard]] PANDO_HD bool goes_left_by_operand(const Page& page, int64_t page_row,
                                                   const CodeSet* sets) const {
    return page.goes_left(page_row, test, bits_of(value), sets);
  }
};

// A node that tests a raw value. A leaf is its own left child, and no value reaches its threshold
// of NaN, so a step from a leaf stays there. A walk can therefore take a fixed number of steps,
// without branches.
struct alignas(16) ValueNode {
  float threshold;
  uint32_t probe;  // Twice the feature, plus 1 if missing goes left.
  uint32_t left;
  float value;

  static ValueNode split(float threshold, int32_t feature, bool missing_left, int32_t left) {
    return {threshold, 2U * feature + (missing_left ? 1 : 0), static_cast<uint32_t>(left), 0};
  }

  // Makes a categorical test, which is marked by a threshold of infinity. The bits of its `value`
  // give the offset of its list of categories within the tree's lists.
  static ValueNode by_list(int32_t list, int32_t feature, bool missing_left, int32_t left) {
    ValueNode node = split(float_of(0x7F800000U), feature, missing_left, left);
    node.value = float_of(list);
    return node;
  }

  static ValueNode leaf(int32_t index, float value) {
    return {float_of(0x7FC00000U), 0, static_cast<uint32_t>(index), value};
  }

  [[nodiscard]] PANDO_HD bool is_leaf() const { return is_missing(threshold); }

  // Maps a raw value to the one that is compared with thresholds. A missing value becomes the
  // lowest of all if `probe` is odd, and otherwise the highest.
  static PANDO_HD float comparable(float value, uint32_t probe) {
    const float extreme = float_of(0x7F800000U | probe << 31);
    return is_missing(value) ? extreme : greater(value, -largest_float);
  }

  [[nodiscard]] PANDO_HD uint32_t next(float comparable_value) const {
    return left + static_cast<uint32_t>(comparable_value >= threshold);
  }

  // Takes one step from any kind of node. A list holds a count, and then the categories that go
  // right, in ascending order. As in XGBoost, a value is truncated to an integer, and one that
  // cannot be a category goes left.
  [[nodiscard]] PANDO_HD uint32_t next(float raw_value, const int32_t* lists) const {
    if (!(threshold > largest_float)) return next(comparable(raw_value, probe));
    if (is_missing(raw_value)) return left + 1 - probe % 2;
    if (raw_value < 0 || raw_value >= 16777216.0F) return left;
    const auto category = static_cast<int32_t>(raw_value);
    const int32_t* first = lists + bits_of(value) + 1;
    for (int32_t count = first[-1]; count > 1; count -= count / 2) {
      first += first[count / 2] <= category ? count / 2 : 0;
    }
    return left + (*first == category ? 1 : 0);
  }
};

PANDO_HD float leaf_value(const BinNode* tree, const CodeSet* sets, const Page& page,
                          int32_t page_row, int32_t root = 0) {
  BinNode node = tree[root];
  while (node.left != 0) {
    const bool left = node.has_operand()
                          ? node.goes_left_by_operand(page, page_row, sets)
                          : node.goes_left(*page.cell(page_row, node.test.feature), sets);
    node = tree[node.left + (left ? 0 : 1)];
  }
  return node.value;
}

struct TreeSpan {
  int64_t first_node = 0;
  int32_t output = 0;
  int32_t depth = 0;
  int64_t first_list = -1;  // Negative if the tree has no categorical tests.
};

struct Forest {
  const ValueNode* nodes = nullptr;
  const TreeSpan* trees = nullptr;
  // The starting margin of each output. If this is null, trees are added to what the margins
  // already hold.
  const float* base_margins = nullptr;
  int32_t tree_count = 0;
  int32_t outputs = 1;
  const int32_t* lists = nullptr;

  [[nodiscard]] PANDO_HD const int32_t* lists_of(const TreeSpan& tree) const {
    return lists + greater<int64_t>(tree.first_list, 0);
  }

  [[nodiscard]] PANDO_HD int32_t leaf_index(const TreeSpan& span, const float* row) const {
    const ValueNode* tree = nodes + span.first_node;
    uint32_t index = 0;
    for (ValueNode node = tree[0]; !node.is_leaf(); node = tree[index]) {
      index = node.next(row[node.probe / 2], lists_of(span));
    }
    return static_cast<int32_t>(index);
  }
};

enum class Answer : uint8_t { value, margin, best_class, leaf, shap, features, interactions };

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
