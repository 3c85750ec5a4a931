#include "data/cuts.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace pando {
namespace {

std::vector<int> bin_sizes(const std::vector<float>& sample, const std::vector<float>& edges) {
  std::vector<int> sizes(edges.size());
  for (const float value : sample)
    ++sizes[std::ranges::upper_bound(edges, value) - edges.begin() - 1];
  return sizes;
}

TEST(Cuts, FewValuesGetABinEach) {
  EXPECT_EQ(choose_edges({}, 255), std::vector{-largest_float});
  EXPECT_EQ(choose_edges(std::vector<float>{5, 5}, 255), std::vector{-largest_float});
  EXPECT_EQ(choose_edges(std::vector<float>{3, 0, -0.0F, 3, 3, 3, 3, -2, 9}, 4),
            (std::vector<float>{-largest_float, 0, 3, 9}));
}

TEST(Cuts, NegativeZeroBecomesZero) {
  EXPECT_EQ(bits_of(choose_edges(std::vector<float>{-1, -0.0F}, 255).back()), 0U);
}

TEST(Cuts, ACommonValueLeavesTheOtherBinsToTheRest) {
  for (const float common : {-1.0F, 500.5F, 2000.0F}) {
    std::vector<float> sample(9000, common);
    for (int value = 0; value < 1000; ++value) sample.push_back(static_cast<float>(value));
    std::vector<int> sizes = bin_sizes(sample, choose_edges(sample, 101));
    std::ranges::sort(sizes);
    ASSERT_EQ(sizes.size(), 101U) << common;
    EXPECT_EQ(sizes.back(), 9000);
    EXPECT_LE(sizes[99], 11);
  }
}

TEST(Cuts, AreAscendingSampleValuesWithinTheLimit) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const auto max_bins = static_cast<int32_t>(2 + random() % 254);
    std::geometric_distribution<int> skewed(1.0 / static_cast<double>(2 + random() % 300));
    std::vector<float> sample(1 + random() % 3000);
    for (float& value : sample) value = static_cast<float>(skewed(random));
    const std::set<float> distinct(sample.begin(), sample.end());
    const std::vector<float> edges = choose_edges(sample, max_bins);
    ASSERT_EQ(edges.size(), std::min<size_t>(distinct.size(), max_bins));
    for (size_t i = 1; i < edges.size(); ++i) {
      ASSERT_TRUE(edges[i] > edges[i - 1] && distinct.contains(edges[i]));
    }
    ASSERT_GT(std::ranges::min(bin_sizes(sample, edges)), 0);
  }
}

}  // namespace
}  // namespace pando
