// The histograms, partitions and walks of fine features. Any two neighbouring columns of a random
// table serve as the bytes of one.
#include "kernels/tree_reference.hpp"

namespace pando {
namespace {

class FineFeatures : public TreeTest {
 protected:
  // The second feature's bytes lie in different groups.
  static constexpr std::array<FineColumn, 2> columns{
      {{1, most_fine_bins, 0}, {31, most_fine_bins, most_fine_bins}}};
  static constexpr int64_t bins = int64_t{2} * most_fine_bins;

  static uint32_t fine_bin(const Table& table, int64_t row, int32_t place) {
    return 256U * table.bin(row, place) + table.bin(row, place + 1);
  }

  static void check_histograms(TreeBuilder& builder, const Reference& reference,
                               const std::vector<int32_t>& nodes) {
    std::vector<GradientSum> expected(nodes.size() * bins);
    for (int64_t row = 0; row < reference.table.rows; ++row) {
      const int64_t index = std::ranges::find(nodes, reference.nodes[row]) - nodes.begin();
      for (const FineColumn column : columns) {
        const uint32_t bin = fine_bin(reference.table, row, column.place);
        if (index == std::ssize(nodes) || bin == missing_fine_bin) continue;
        GradientSum& sum = expected[index * bins + column.first_bin + bin];
        sum = sum + reference.gradients[row];
      }
    }
    builder.build_histograms(nodes, {1, false}, [](auto) {});
    EXPECT_EQ(builder.fine_words().size(), 2 * expected.size());
    EXPECT_TRUE(std::ranges::equal(builder.read_fine_histograms(), expected));
  }

  // Splits a node by a threshold of the first feature, or by a set of the second's bins. The
  // reference gets it too.
  NodeSplit split_node(int32_t node, bool by_set, Reference& reference) {
    const int32_t place = columns.at(by_set ? 1 : 0).place;
    NodeSplit split{node, 2 * node + 1, {0, 0, by_set, by_set}};
    BinRule rule{by_set ? 0 : fine_bin(reference.table, draw(reference.table.rows), place)};
    rule.right.resize(by_set ? bin_codes : 0);
    for (uint32_t bin = 0; by_set && bin < most_fine_bins; bin += 3) rule.send_right(bin);
    for (int64_t row = 0; row < reference.table.rows; ++row) {
      const uint32_t bin = fine_bin(reference.table, row, place);
      const bool left = by_set ? bin % 3 != 0 || bin == missing_fine_bin : bin < rule.threshold;
      if (reference.nodes[row] == node) reference.nodes[row] = split.left + (left ? 0 : 1);
    }
    split.make_fine(place, std::move(rule));
    return split;
  }

  void grow_and_check(const Case& test) {
    Table table = make_table(test.rows, test.features);
    for (int64_t row = 0; row < test.rows; row += 9) {
      for (const int32_t feature : {1, 2, 31, 32}) {
        table.values[row * test.features + feature] = NAN;
        table.bins[row * test.features + feature] = missing_bin;
      }
    }
    const BinnedMatrix matrix = load(table);
    Reference reference = make_reference(test, table);
    const Shares shares = reference.layout.shares;
    const auto builder =
        backend().tree_builder(matrix.pages(), {{shares.count * shares.bins, 2, 0, bins},
                                                test.features,
                                                7,
                                                false,
                                                {},
                                                test.wide ? 0 : 512});
    const RandomGradients gradients = make_gradients(test, reference);
    builder->round_gradients(gradients.task, gradients.scale);
    builder->use_columns(reference.layout.columns, shares);
    builder->use_fine_columns(columns);
    check_histograms(*builder, reference, {0});

    BinTree tree{std::vector<BinNode>(7), {}};
    for (int32_t leaf = 3; leaf < 7; ++leaf) tree.nodes[leaf].value = static_cast<float>(leaf);
    const std::vector splits{split_node(0, test.wide, reference)};
    builder->partition(splits);
    check_histograms(*builder, reference, {1, 2});
    tree.split(splits[0]);
    tree.split(split_node(1, true, reference));
    tree.split(split_node(2, false, reference));

    std::vector<float> expected(test.rows);
    std::ranges::transform(reference.nodes, expected.begin(),
                           [](int32_t leaf) { return static_cast<float>(2 * leaf); });
    const Buffer<float> margins(backend(), test.rows);
    backend().fill(margins.data(), test.rows, 0);
    builder->finish_tree(tree, {}, margins.data());
    backend().add_tree(tree, matrix.pages(), margins.data());
    EXPECT_EQ(margins.download(backend(), test.rows), expected);
  }
};

TEST_P(FineFeatures, ARootThatTestsAThreshold) {
  grow_and_check({2500, 34, Loss::logistic, false, 33});
}

TEST_P(FineFeatures, ARootThatTestsASetWith30BitsAndSampledRows) {
  grow_and_check({900, 34, Loss::softmax, true, 33, true});
}

PANDO_ON_EVERY_BACKEND(FineFeatures);

}  // namespace
}  // namespace pando
