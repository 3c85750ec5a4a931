#include <gtest/gtest.h>

#include "tree/column_sampler.hpp"

namespace pando {
namespace {

Cuts uniform_cuts(int32_t features, int32_t bins) {
  std::vector<float> edges(bins);
  edges.front() = -largest_float;
  Cuts cuts;
  while (cuts.features() < features) cuts.edges.add_features(edges);
  cuts.stored = map_dense_features(cuts);
  return cuts;
}

TreeParameters shares(double tree, double level, double node) {
  return {0.3, 6, 1, 0, 0, 1, 0, tree, level, node};
}

TEST(RowSample, TakesItsShareAndRoundsAreIndependent) {
  const RandomKey key = random_key(0, Purpose::row_sample);
  const RowSample first = sample_rows(key.with(0), 0.3);
  const RowSample second = sample_rows(key.with(1), 0.3);
  int taken = 0;
  int by_both = 0;
  for (int64_t row = 0; row < 1'000'000; ++row) {
    taken += first.takes(row) ? 1 : 0;
    by_both += first.takes(row) && second.takes(row) ? 1 : 0;
  }
  EXPECT_NEAR(taken, 300'000, 2000);
  EXPECT_NEAR(by_both, 90'000, 1200);
  EXPECT_TRUE(sample_rows(key, 1).takes_all());
  EXPECT_NE(key.draw(5), key.draw(5 + (int64_t{1} << 32)));
}

TEST(ColumnSampler, DrawsExactSharesWithinEachOther) {
  const TreeParameters parameters = shares(0.29, 0.5, 0.5);
  const Cuts cuts = uniform_cuts(100, 4);
  ColumnSampler sampler(cuts, parameters, {7, 0, 0});
  ASSERT_EQ(sampler.columns().size(), 29U);

  std::vector<uint8_t> ever(29);
  for (uint64_t path = 0; path < 50; ++path) {
    NodeMasks masks;
    sampler.append_mask(2, {path}, {}, masks);
    const std::vector<uint8_t>& mask = masks.columns;
    EXPECT_EQ(std::ranges::count(mask, 1), 7);
    for (size_t i = 0; i < mask.size(); ++i) ever[i] |= mask[i];
  }
  EXPECT_EQ(std::ranges::count(ever, 1), 14);
}

TEST(ColumnSampler, KeepsAtLeastOneAndFavoursNone) {
  const TreeParameters parameters = shares(0.01, 1, 1);
  const Cuts cuts = uniform_cuts(5, 2);
  std::vector<int> drawn(5);
  for (int32_t round = 0; round < 5000; ++round) {
    const ColumnSampler sampler(cuts, parameters, {0, round, 0});
    ASSERT_EQ(sampler.columns().size(), 1U);
    ++drawn[sampler.columns().front().feature];
  }
  for (const int count : drawn) EXPECT_NEAR(count, 1000, 120);
}

}  // namespace
}  // namespace pando
