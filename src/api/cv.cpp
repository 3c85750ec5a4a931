#include "api/library_call.hpp"
#include "api/searching.hpp"
#include "pando/train.hpp"
#include "tune/tuning.hpp"

namespace pando {
namespace {

// The caller's own parameters, with the best candidate's values and without those of the search.
Params params_of_best(const Params& given, const Options& best, const Words& searched) {
  Words replaced{"folds",          "grid",       "trials",
                 "halving",        "checkpoint", "checkpoint-every",
                 "time-limit",     "rounds",     "early-stopping-rounds",
                 "use-best-model", "time-folds"};
  replaced.insert(replaced.end(), searched.begin(), searched.end());
  Params params;
  for (const Param& param : given.all()) {
    // A key that is no option has no effect, except that od_type asks for early stopping.
    const Option* option = best.find(with_hyphens(param.name));
    if (option != nullptr && std::ranges::count(replaced, option->name) == 0)
      params.set(param.name, param.value);
  }
  for (const std::string_view name : searched) {
    if (best.given(name)) params.set(column_name(name), best.shown(name));
  }
  return params.set("rounds", best.shown("rounds"));
}

CvResult read_results(const nlohmann::ordered_json& summary) {
  using Json = nlohmann::ordered_json;
  CvResult result;
  result.metric = summary.at("metric");
  for (const Json& found : summary.at("candidates")) {
    CvCandidate& candidate = result.candidates.emplace_back(CvCandidate{
        {}, found.at("scores"), found.at("mean"), found.at("std"), found.at("best_round")});
    for (const auto& [name, value] : found.at("parameters").items())
      candidate.values[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  for (const auto& [set, curves] : summary.at("history").items()) {
    for (const auto& [metric, values] : curves.items())
      result.history.push_back({set, metric, values});
  }
  return result;
}

}  // namespace

CvResult cv(const Session& session, const Params& params, const Table& data) {
  return cv(session, params, data, {});
}

CvResult cv(const Session& session, const Params& params, const Table& data,
            const CustomFunctions& custom) {
  CvResult result;
  run_call(session, [&](LibraryCall& call) {
    const Communicator& ranks = call.ranks();
    const CallInputs inputs{.data = data, .custom = &custom};
    const Options options = call.read_options(on::tune, "cv", params, inputs);
    TrainingRequest request = call.training_request(options, inputs);
    SearchParams search;
    ranks.together([&] { search = resolve_search(options); });
    const Context& context = call.open_device(options, /*sums_histograms=*/false);
    const RunControl control = call.control();
    run_search(
        ranks,
        std::make_unique<Tuning>(context, call.device(), std::move(request), search, control),
        [&](Tuning& tuning) {
          tuning.cross_validate();
          CvResult found = read_results(summary_on_all(ranks, tuning.summary()));
          found.best = params_of_best(params, tuning.best_params().options, search.grid.names);
          if (call.is_callers()) result = std::move(found);
        });
  });
  return result;
}

}  // namespace pando
