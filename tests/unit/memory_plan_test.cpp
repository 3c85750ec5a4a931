#include "plan/memory_plan.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <utility>

#include "cpu/footprint.hpp"
#include "cuda/footprint.hpp"

namespace pando {
namespace {

JobShape table(int64_t rows, int32_t features) {
  return {.training = {rows, true},
          .validation = {},
          .features = features,
          .tree_columns = features,
          .max_depth = 8,
          .rounds = 100,
          .sorts_scores = true,
          .measures_training = true,
          .block_bytes = int64_t{4} << 20,
          .histogram_bytes = int64_t{256} << 20};
}

// Running ahead takes two more bytes a row.
TEST(MemoryPlan, AGpuHoldsAByteACellAnd32ARowBesidesItsPools) {
  constexpr int64_t rows = 150'000'000;
  constexpr int64_t pools = int64_t{400} << 20;
  for (const int32_t features : {1, 13, 100}) {
    JobShape job = table(rows, features);
    job.held_out_share = 0.1;
    const int64_t bytes = rows * (features + 32) + (int64_t{1} << 20);
    const RankPlan roomy = plan_alike(job, cuda::gpu_footprint, {}, 1);
    const int64_t pooled = roomy[Item::histograms].device + roomy[Item::metrics].device;
    EXPECT_LE(pooled, pools);
    const RankPlan plan = plan_alike(job, cuda::gpu_footprint, {.device = bytes + pooled}, 1);
    EXPECT_EQ(plan.mode, Mode::resident);
    EXPECT_EQ(plan[Item::bins].host, 0);
    const Budget more{.device = bytes + pooled + 2 * rows};
    EXPECT_EQ(plan_alike(job, cuda::gpu_footprint, more, 1).builder.ahead.depth, job.max_depth);
  }
}

TEST(MemoryPlan, AGpuSpendsWhatIsSpareOnSpeed) {
  JobShape job = table(10'000'000, 28);
  const RankPlan plan = plan_alike(job, cuda::gpu_footprint, {}, 4);
  EXPECT_TRUE(plan.training.pages.aligned && plan.training.pages.column_copy);
  EXPECT_TRUE(plan.training.keeps_values);
  EXPECT_GT(plan.scoring.pooled_scores, job.training.rows);
  EXPECT_EQ(plan[Item::copies].device, plan.training.rows.size() * (4 + 28));

  job = table(100'000, 300);
  job.category_counts = {most_value_bins};
  job.fits = 9;
  const RankPlan search = plan_alike(job, cuda::gpu_footprint, {}, 1);
  EXPECT_FALSE(search.training.pages.column_copy || search.training.keeps_values);
  EXPECT_EQ(search.fits_at_once, 4);
  EXPECT_EQ(plan_alike(job, cuda::gpu_footprint, {}, 2).fits_at_once, 1);
}

TEST(MemoryPlan, TheCpuKeepsToItsBound) {
  for (const int32_t features : {1, 28, 100, 2000}) {
    const int64_t rows = 2'000'000'000 / features;
    const RankPlan plan = plan_alike(table(rows, features), cpu::footprint(8), {}, 1);
    EXPECT_LE(plan.total().host, rows * features * 23 / 10 + 48 * rows + 300'000'000);
  }
}

TEST(MemoryPlan, HistogramsStayWithinTheirBytesAtAnyDepth) {
  for (const int32_t features : {1, 28, 7000}) {
    for (const int32_t depth : {0, 1, 6, 14, 30, 1000}) {
      JobShape job = table(most_rows, features);
      job.max_depth = depth;
      const HistogramCapacity capacity =
          plan_alike(job, cuda::gpu_footprint, {}, 8).builder.histograms;
      EXPECT_GE(capacity.batch, 2);
      EXPECT_LE(
          (int64_t{capacity.batch} * capacity.bins + capacity.slot_bins) * PoolPlan::bin_bytes,
          job.histogram_bytes);
    }
  }
}

TEST(MemoryPlan, DividesTheMostRowsAmongUnequalRanks) {
  const std::vector<Budget> budgets{{.device = int64_t{1} << 40}, {.device = int64_t{1} << 37}};
  const auto plans = plan_memory(table(most_rows, 100), cuda::gpu_footprint, budgets, 2);
  EXPECT_EQ(plans[0].mode, Mode::resident);
  EXPECT_EQ(plans[1].mode, Mode::resident);
  EXPECT_GT(plans[0].training.rows.size(), int64_t{1} << 32);
  EXPECT_EQ(plans[1].training.rows.end, most_rows);
}

void expect_whole_pages(const ShardPlan& shard) {
  const PagePlan& pages = shard.pages;
  for (const int64_t rows : {pages.resident_rows, pages.resident_rows + pages.held_rows}) {
    EXPECT_LE(rows, shard.rows.size());
    EXPECT_TRUE(rows == shard.rows.size() || rows % pages.page_rows == 0);
  }
  EXPECT_EQ(pages.window_pages > 0, pages.resident_rows < shard.rows.size());
}

TEST(MemoryPlan, CoversEveryRowWithinEveryBudget) {
  std::mt19937 random(3);
  const auto between = [&](double low, double high) {
    std::uniform_real_distribution<double> exponent(std::log(low), std::log(high));
    return std::llround(std::exp(exponent(random)));
  };
  std::array<int, mode_names.size()> seen{};
  for (int trial = 0; trial < 2000; ++trial) {
    JobShape job = table(between(1, 8e9), static_cast<int32_t>(between(1, 1e6)));
    job.validation.rows = random() % 2 == 0 ? 0 : between(1, 1e9);
    job.outputs = random() % 2 == 0 ? 1 : static_cast<int32_t>(between(2, 1e4));
    job.max_depth = static_cast<int32_t>(random() % 40);
    std::vector<Budget> budgets(1 + random() % 5);
    for (Budget& budget : budgets) budget = {between(1e8, 2e11), between(1e8, 2e12), 1 << 25};
    const auto plans = plan_memory(job, trial % 2 == 0 ? cuda::gpu_footprint : cpu::footprint(4),
                                   budgets, static_cast<int>(budgets.size()));
    int64_t next = 0;
    for (const RankPlan& plan : plans) {
      ++seen.at(static_cast<size_t>(plan.mode));
      EXPECT_EQ(plan.training.rows.begin, std::exchange(next, plan.training.rows.end));
      EXPECT_EQ(plan.builder.histograms.batch, plans[0].builder.histograms.batch);
      const Bytes total = plan.total();
      EXPECT_EQ(plan.mode == Mode::impossible,
                total.device > plan.budget.device || total.host > plan.budget.host);
      for (const Bytes item : plan.items)
        EXPECT_GE(std::min({item.device, item.host, item.disk}), 0);
      expect_whole_pages(plan.training);
      expect_whole_pages(plan.validation);
    }
    EXPECT_EQ(next, job.training.rows);
  }
  EXPECT_GT(std::ranges::min(seen), 20);
}

}  // namespace
}  // namespace pando
