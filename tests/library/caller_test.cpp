// What a caller supplies besides arrays: a reader of blocks, its own functions, and requests to
// stop.
#include "io/arrow/arrow_abi.hpp"
#include "library/rows.hpp"

namespace pando {
namespace {

const CustomObjective own_squared_error{
    "squared", [](const CustomRows& rows, std::span<float> gradients, std::span<float> hessians) {
      for (int64_t row = 0; row < rows.count; ++row) {
        gradients[row] = rows.scores[row] - rows.labels[row];
        hessians[row] = 1;
      }
    }};

TEST(Caller, AMatrixInBlocksGivesTheSameModel) {
  const TestRows rows({0, 3000});
  const auto in_blocks = [&](int64_t lost) {
    const auto read = [&rows, lost](int64_t first, int64_t count, const auto& use) {
      use(std::span(rows.values).subspan(6 * first, 6 * count - lost));
    };
    return train(cpu_session(), logistic_params(),
                 Table::blocks(read, rows.count, 6).with_label(rows.labels));
  };
  EXPECT_EQ(in_blocks(0).to_json(),
            train(cpu_session(), logistic_params(), rows.table()).to_json());
  EXPECT_TRUE(refuses("the table's reader gave", [&] { in_blocks(1); }));
}

TEST(Caller, AStreamThatFailsIsRefusedAndReleasedOnce) {
  int releases = 0;
  ArrowArrayStream stream{
      .get_schema = [](ArrowArrayStream*, ArrowSchema*) { return EIO; },
      .get_next = nullptr,
      .get_last_error = [](ArrowArrayStream*) { return "the source is gone"; },
      .release = [](ArrowArrayStream* own) { ++*static_cast<int*>(own->private_data); },
      .private_data = &releases};
  EXPECT_TRUE(refuses("the source is gone", [&] { Table::arrow(&stream); }));
  EXPECT_TRUE(refuses("has been released", [&] { Table::arrow(&stream); }));
  EXPECT_EQ(releases, 1);
}

TEST(Caller, ItsOwnObjectiveGivesTheBuiltInOnesPredictionsOnEitherDevice) {
  const TestRows rows({0, 1000}, LabelKind::any);
  for (Params params : {Params{}, Params{{"booster", "dart"}, {"rate_drop", 0.5}},
                        Params{{"num_parallel_tree", 2}, {"subsample", 0.7}}}) {
    params.set("rounds", 3).set("max_depth", 3).set("base_score", 0);
    const Booster built_in = train(cpu_session(), params, rows.table());
    for (const Session& session : {cpu_session(), Session{.gpus = 2}}) {
      const Booster own = train(session, params, rows.table(), {.custom = {own_squared_error}});
      EXPECT_EQ(own.predict(cpu_session(), rows.table()).values,
                built_in.predict(cpu_session(), rows.table()).values);
    }
  }
}

TEST(Caller, AFunctionThatThrowsEndsTheCallOnAllGpus) {
  const TestRows rows({0, 300});
  const CustomMetric failing{
      "failing", [](const CustomRows&) -> double { throw std::runtime_error("no value"); }};
  const auto fit = [&] {
    train({.gpus = 2}, logistic_params(), rows.table(), {.custom = {.metrics = {failing}}});
  };
  EXPECT_TRUE(refuses("no value", fit, Status::fault));
}

TEST(Caller, PollingStopsAFit) {
  const TestRows rows({0, 300});
  int rounds = 0;
  const Session session{.device = "cpu", .should_stop = [&] { return rounds == 2; }};
  const auto fit = [&] {
    train(session, logistic_params(), rows.table(),
          {.on_round = [&](const Round& round) { rounds = round.number; }});
  };
  EXPECT_TRUE(refuses("at round 2 of 6", fit, Status::stopped));
}

}  // namespace
}  // namespace pando
