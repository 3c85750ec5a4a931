// The loader: shards, held-out rows and cuts.
#include "comm/thread_transport.hpp"
#include "engine/loaded_rows.hpp"
#include "library/rows.hpp"

namespace pando {
namespace {

struct LoadedShard {
  RowRange rows;
  std::vector<float> labels;
  std::vector<Part> parts;
  std::vector<float> edges;
};

// By rank.
std::vector<LoadedShard> load_on(int count, const Table& table,
                                 const std::vector<Setting>& settings) {
  std::vector<LoadedShard> shards(count);
  run_as_threads(count, [&](std::unique_ptr<Transport> transport) {
    const Communicator ranks(std::move(transport));
    const LoadedRows loaded(ranks, table, settings);
    const Dataset& set = loaded.data.training;
    Backend& backend = loaded.context.backend;
    shards[ranks.rank()] = {set.shard, set.labels.download(backend, set.labels.size()),
                            set.parts.download(backend, set.parts.size()),
                            loaded.data.cuts.edges.all()};
  });
  return shards;
}

bool same_bits(const std::vector<float>& a, const std::vector<float>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

TEST(Loader, ShardsInAnyBlocksAddUpToTheWholeTable) {
  const TestRows rows({0, 2003}, LabelKind::any);
  const LoadedShard whole = load_on(1, rows.table(), {{"valid_fraction", {"0.25"}}}).front();
  EXPECT_EQ(whole.labels, rows.labels);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(whole.parts, Part::validation)), 500, 70);
  LoadedShard joined;
  for (const LoadedShard& shard :
       load_on(3, rows.table(), {{"valid_fraction", {"0.25"}}, {"block_size", {"1K"}}})) {
    EXPECT_EQ(shard.rows.begin, std::ssize(joined.labels));
    EXPECT_TRUE(same_bits(shard.edges, whole.edges));
    joined.labels.insert(joined.labels.end(), shard.labels.begin(), shard.labels.end());
    joined.parts.insert(joined.parts.end(), shard.parts.begin(), shard.parts.end());
  }
  EXPECT_EQ(joined.labels, whole.labels);
  EXPECT_EQ(joined.parts, whole.parts);
}

TEST(Loader, RowsOfNoWeightDoNotMoveTheCuts) {
  TestRows rows({0, 1000}, LabelKind::any);
  std::fill_n(rows.weights.begin(), 100, 0);
  const auto edges = [&] {
    return load_on(1, rows.table().with_weight(rows.weights), {}).front().edges;
  };
  const std::vector<float> before = edges();
  std::fill_n(rows.values.begin(), 100 * TestRows::columns, 1e6);
  EXPECT_TRUE(same_bits(edges(), before));
  rows.weights.front() = 1;
  EXPECT_FALSE(same_bits(edges(), before));
}

TEST(Loader, NoShardCutsAQuery) {
  const TestRows rows({0, 1000});
  for (const LoadedShard& shard :
       load_on(3, rows.table().with_queries(rows.queries), {{"objective", {"rank:ndcg"}}})) {
    EXPECT_GT(shard.rows.size(), 0);
    EXPECT_EQ(shard.rows.begin % 10, 0);
  }
}

TEST(Loader, NamesTheRowOfABadWeightOnAnyRanks) {
  TestRows rows({0, 1000});
  rows.weights.at(876) = -1;
  for (const int count : {1, 4})
    EXPECT_TRUE(refuses("the rows, row 876", [&] {
      return load_on(count, rows.table().with_weight(rows.weights), {});
    }));
}

}  // namespace
}  // namespace pando
