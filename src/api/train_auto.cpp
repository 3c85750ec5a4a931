#include "api/library_call.hpp"
#include "api/searching.hpp"
#include "pando/train.hpp"
#include "tune/auto_search.hpp"

namespace pando {
namespace {

AutoResult read_auto_result(const nlohmann::ordered_json& summary, const AutoSearch& search) {
  const nlohmann::ordered_json& estimate = summary.at("estimate");
  AutoResult result{.model = trained_booster(search.model(), {}),
                    .metric = search.setup().learning_task.metrics.back().name,
                    .estimate = estimate.at("value"),
                    .standard_error = estimate.at("standard_error"),
                    .constant = estimate.at("constant"),
                    .beats_constant = estimate.at("beats_constant"),
                    .trials = summary.at("trials"),
                    .rounds = search.rounds()};
  const nlohmann::ordered_json test = summary.value("test", nlohmann::ordered_json::object());
  for (const auto& item : test.items())
    result.test.push_back({"", item.key(), item.value().get<double>()});
  return result;
}

}  // namespace

AutoResult train_auto(const Session& session, const Params& params, const Table& data,
                      const Table* test) {
  std::optional<AutoResult> result;
  run_call(session, [&](LibraryCall& call) {
    const CallInputs inputs{data, test};
    Options options = call.read_options(on::automatic, "auto", params, inputs);
    AutoParams resolved;
    call.ranks().together([&] {
      set_auto_defaults(options);
      resolved = resolve_auto(options);
    });
    TrainingRequest request = call.training_request(options, inputs);
    const Context& context = call.open_device(options, /*sums_histograms=*/false);
    const RunControl control = call.control();
    run_search(
        call.ranks(),
        std::make_unique<AutoSearch>(context, call.device(), std::move(request), resolved, control),
        [&](AutoSearch& search) {
          search.search();
          search.examine();
          const auto summary = summary_on_all(call.ranks(), search.summary());
          if (call.is_callers()) result = read_auto_result(summary, search);
        });
  });
  return std::move(result).value();
}

}  // namespace pando
