// The histograms, searches, partitions and walks of sparse features. The reference sees the same
// table as dense.
#include "data/fine_cells.hpp"
#include "data/sparse_cells.hpp"
#include "kernels/tree_reference.hpp"
#include "pando/backend/sparse_builder.hpp"
#include "tree/sparse_histograms.hpp"
#include "tree/split_tests.hpp"

namespace pando {
namespace {

// Only feature 0 is paged, and no search may use it.
class SparseFeaturesTest : public TreeTest {
 protected:
  // Makes most cells absent, and returns the others.
  SparseBlock thin_out(Table& table, float absent) {
    SparseBlock block;
    for (int64_t cell = 0; cell < table.rows * table.features; ++cell) {
      const auto feature = static_cast<int32_t>(cell % table.features);
      if (feature == 0 || draw(2 + feature) == 0) {
        block.indices.push_back(feature);
        block.values.push_back(table.values[cell]);
      } else {
        table.bins[cell] = bin_of(&table.edges[size_t{bin_codes} * feature], absent);
      }
      if (feature + 1 == table.features) block.ends.push_back(std::ssize(block.values));
    }
    return block;
  }

  static Cuts cuts_of(const Table& table, float absent) {
    Cuts cuts;
    CellCounts counts{std::vector(table.features, table.rows), {}};
    for (size_t feature = 0; feature < table.bin_counts.size(); ++feature) {
      cuts.edges.add_features(
          std::span(table.edges).subspan(bin_codes * feature, table.bin_counts[feature]));
      counts.missing.push_back(!is_missing(absent) && feature % 3 != 1 ? 1 : 0);
    }
    cuts.stored = map_sparse_features(cuts, counts, 1, absent);
    return cuts;
  }

  BinnedMatrix load_sparse(const Cuts& cuts, const SparseBlock& cells, float absent) {
    const PagePlan plan = plan_pages(cells.rows());
    std::vector<int64_t> page_cells(divide_up<int64_t>(cells.rows(), plan.page_rows));
    for (int64_t row = 0; row < cells.rows(); ++row)
      page_cells[row / plan.page_rows] += cells.ends[row] - cells.start_of(row);
    BinnedMatrix matrix(backend(), cells.rows(), 1, plan, testing::TempDir(), page_cells);
    const Buffer<float> edges(backend(), stored_edges(cuts));
    const Buffer<float> column(backend(), cells.rows(), Memory::staging);
    for (int64_t first = 0, end = 0; first < cells.rows(); first = end) {
      end = std::min(cells.rows(), first + 1 + cells.rows() * 2 / 5);
      SparseBlock block;
      block.append(cells, first, end);
      const EntryBlock entries = SparseBinner(cuts, absent).split(block, column.data());
      matrix.fill(
          {column.data(), end - first, 1}, first, edges.data(), [] {}, entries);
    }
    return matrix;
  }

  // Returns each job's best split, which must be the reference's for that node.
  static std::vector<SparseCandidate> search(TreeBuilder& builder, int32_t built,
                                             const std::map<int32_t, SearchJob>& by_node,
                                             const Reference& reference, const SplitRule& rule) {
    builder.build_histograms({&built, 1}, {1, false}, [](auto) {});
    const std::span<MarkWord> marks = builder.sparse()->read_marks();
    builder.sparse()->build_sums(std::array<int64_t, 2>{0, number_marks(marks)});
    std::vector<SearchJob> jobs;
    for (const auto& [node, job] : by_node) jobs.emplace_back(job).sum = reference.sum(node);
    std::vector<SparseCandidate> found = builder.sparse()->find_sparse_splits(jobs, {}, rule);
    std::vector<uint8_t> allowed(reference.table.features, 1);
    allowed.front() = 0;
    for (size_t index = 0; const auto& [node, job] : by_node) {
      const SplitCandidate expected = reference.best_split(node, rule, allowed);
      const SparseCandidate& got = found[index++];
      EXPECT_EQ(got.score, expected.score);
      EXPECT_EQ(got.left, expected.left);
      EXPECT_EQ(tie_order({got.feature, static_cast<uint8_t>(got.threshold), got.missing_left}),
                tie_order(expected.test));
    }
    return found;
  }

  // Splits a node, in the reference too.
  static NodeSplit split_node(int32_t node, BinTest test, const Cuts& cuts, Reference& reference) {
    reference.apply({node, 2 * node + 1, test});
    return stored_split({node, 2 * node + 1, test.feature, test.missing_left, {test.bin}},
                        cuts.stored);
  }

  // Every threshold of some features, with missing values on either side, sends each row its way.
  void check_walks(const Cuts& cuts, const BinnedMatrix& matrix, Reference reference) {
    const int64_t rows = reference.table.rows;
    const Buffer<float> margins(backend(), rows);
    for (const int32_t feature : {1, 3, 5}) {
      for (int32_t choice = 0; choice < 2 * cuts.bins_of(feature); ++choice) {
        std::ranges::fill(reference.nodes, 0);
        BinTree tree{{{}, {{}, 0, 1}, {{}, 0, 2}}, {}};
        const BinTest test{feature, static_cast<uint8_t>(choice / 2), choice % 2 == 1};
        tree.split(split_node(0, test, cuts, reference));
        backend().fill(margins.data(), rows, 0);
        backend().add_tree(tree, matrix.pages(), margins.data());
        ASSERT_TRUE(std::ranges::equal(margins.download(backend(), rows), reference.nodes));
      }
    }
  }

  void grow_and_check(const Case& test, float absent) {
    Table table = make_table(test.rows, test.features);
    const SparseBlock cells = thin_out(table, absent);
    const Cuts cuts = cuts_of(table, absent);
    const BinnedMatrix matrix = load_sparse(cuts, cells, absent);
    Reference reference = make_reference(test, table);
    const SparseFeatures features(backend(), cuts.stored, {});
    const std::array<HistogramColumn, 1> columns{{{0, 0, most_value_bins}}};
    const auto builder = backend().tree_builder(
        matrix.pages(), {.histograms = {most_value_bins, 2, 0, 0, features.table().bins, 2},
                         .columns = 1,
                         .tree_nodes = 7,
                         .compacts = false,
                         .sparse = features.table()});
    const RandomGradients gradients = make_gradients(test, reference);
    const SplitRule rule = test.rule.in_units_of(gradients.scale);
    builder->round_gradients(gradients.task, gradients.scale);
    builder->use_columns(columns, {1, most_value_bins, 0, 0, 1});

    BinTree tree{std::vector<BinNode>(7), {}};
    const auto split_by = [&](int32_t node, const SparseCandidate& best) {
      const BinTest chosen{best.feature, static_cast<uint8_t>(best.threshold), best.missing_left};
      NodeSplit split = split_node(node, chosen, cuts, reference);
      tree.split(split);
      return split;
    };
    const auto at_root = search(*builder, 0, {{0, {{}, 0, no_slot, 1}}}, reference, rule);
    builder->partition(std::vector{split_by(0, at_root[0])});
    const auto below =
        search(*builder, 2, {{1, {{}, 0, 1, 1}}, {2, {{}, 0, no_slot, 0}}}, reference, rule);
    split_by(1, below[0]);
    split_by(2, below[1]);

    for (int32_t leaf = 3; leaf < 7; ++leaf) tree.nodes[leaf].value = static_cast<float>(leaf);
    const Buffer<float> margins(backend(), test.rows);
    backend().fill(margins.data(), test.rows, 0);
    builder->finish_tree(tree, {}, margins.data());
    EXPECT_TRUE(std::ranges::equal(margins.download(backend(), test.rows), reference.nodes));
    check_walks(cuts, matrix, reference);
  }
};

TEST_P(SparseFeaturesTest, AbsentCellsAreZero) { grow_and_check({1500, 19, Loss::logistic}, 0); }

TEST_P(SparseFeaturesTest, AbsentCellsAreMissingWith30BitsAndSampledRows) {
  grow_and_check({900, 12, Loss::softmax, true, 1, true, {.max_delta_step = 0.3}}, NAN);
}

PANDO_ON_EVERY_BACKEND(SparseFeaturesTest);

}  // namespace
}  // namespace pando
