// The fit and the loop over rounds.
#include <utility>

#include "comm/thread_transport.hpp"
#include "engine/loaded_rows.hpp"
#include "library/rows.hpp"
#include "run/boosting.hpp"

namespace pando {
namespace {

uint64_t hash_of(Fit& fit) {
  uint64_t hash = 0;
  fit.lend_model(fit.history().rounds(), [&](const Model& model) { hash = fingerprint(model); });
  return hash;
}

TEST(Fit, ReportsTheLossOfItsMarginsAndLowersItEachRound) {
  const TestRows rows({0, 1000}, LabelKind::any);
  const Communicator alone;
  const Table table = rows.table();
  LoadedRows loaded(alone, table, {});
  const std::unique_ptr<Fit> fit = loaded.start();
  double before = INFINITY;
  for (int round = 0; round < 5; ++round) {
    fit->step(/*more=*/false);
    double squares = 0;
    for (size_t row = 0;
         const float margin : fit->state().margins[0].values.download(loaded.context.backend, 1000))
      squares += std::pow(margin - rows.labels[row++], 2);
    const double loss = fit->history().deciding().values.back();
    EXPECT_NEAR(loss, std::sqrt(squares / 1000), 1e-6);
    EXPECT_LT(loss, std::exchange(before, loss));
  }
}

TEST(Fit, IsTheSameOnAnyNumberOfRanks) {
  const TestRows rows({0, 1001}, LabelKind::class_index);
  const Table table = rows.table();
  std::vector<uint64_t> hashes;
  std::mutex mutex;
  for (const int count : {1, 2, 5}) {
    run_as_threads(count, [&](std::unique_ptr<Transport> transport) {
      const Communicator ranks(std::move(transport));
      LoadedRows loaded(ranks, table,
                        {{"objective", {"multi:softprob"}},
                         {"subsample", {"0.7"}},
                         {"colsample_bynode", {"0.5"}}});
      const std::unique_ptr<Fit> fit = loaded.start();
      for (int round = 0; round < 3; ++round) fit->step(/*more=*/false);
      const std::scoped_lock lock(mutex);
      hashes.push_back(hash_of(*fit));
    });
  }
  EXPECT_EQ(hashes, std::vector(8, hashes.front()));
}

TEST(Fit, KeepsItsTreesIfTheBorrowerOfItsModelThrows) {
  const TestRows rows({0, 200});
  const Communicator alone;
  const Table table = rows.table();
  LoadedRows loaded(alone, table, {});
  const std::unique_ptr<Fit> fit = loaded.start();
  fit->step(/*more=*/false);
  const uint64_t before = hash_of(*fit);
  EXPECT_THROW(fit->lend_model(1, [](Model& /*model*/) { fail("the disk is full"); }), Error);
  EXPECT_EQ(hash_of(*fit), before);
}

TEST(Boosting, StopsSoManyRoundsAfterTheBest) {
  const TestRows rows({0, 400}, LabelKind::any);
  const Communicator alone;
  const Table table = rows.table();
  LoadedRows loaded(alone, table, {{"valid_fraction", {"0.3"}}, {"eta", {"1"}}});
  const std::unique_ptr<Fit> fit = loaded.start();
  Boosting boosting(loaded.context, *fit, {100, /*patience=*/4, nullptr, nullptr, {}});
  while (boosting.step()) {
  }
  const std::vector<double>& losses = fit->history().deciding().values;
  const int32_t best = fit->history().best_round;
  EXPECT_EQ(best, std::ranges::min_element(losses) - losses.begin() + 1);
  EXPECT_EQ(fit->history().rounds(), best + 4);
}

}  // namespace
}  // namespace pando
