#include "tune/search_results.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace pando {
namespace {

using Json = nlohmann::ordered_json;

bool stops_early(const SearchResults& results) {
  return results.params.patience > 0 || results.params.keeps_best ||
         std::ranges::count(results.search.grid().names, "early-stopping-rounds") > 0;
}

Json as_json(const std::string& value) {
  if (const auto whole = whole_text_as<int64_t>(value)) return *whole;
  if (const auto number = whole_text_as<double>(value)) return *number;
  return value;
}

// Adds the best candidate's curves, averaged over the rounds that all its folds reached.
void add_histories(const SearchResults& results, Json& summary) {
  const Search& search = results.search;
  const CandidateScore& best = results.ranking.front();
  const auto of_fold = [&](int32_t fold) -> const Curves& {
    return results.curves[search.fit_of(best.candidate, fold)];
  };
  auto rounds = static_cast<size_t>(search.rounds_of(best.candidate));
  const size_t most = rounds;
  for (int32_t fold = 0; fold < search.folds(); ++fold) {
    std::vector<double> curve = of_fold(fold).back();
    curve.resize(std::min(curve.size(), most));
    rounds = std::min(rounds, curve.size());
    summary["fold_history"].push_back(curve);
  }
  const MetricList& metrics = results.setup.learning_task.metrics;
  const size_t curves = of_fold(0).size();
  summary["history"] = {{"train", Json::object()}, {"valid", Json::object()}};
  for (size_t curve = 0; curve < curves; ++curve) {
    std::vector<double> means(rounds);
    for (size_t round = 0; round < rounds; ++round) {
      for (int32_t fold = 0; fold < search.folds(); ++fold)
        means[round] += of_fold(fold)[curve][round];
      means[round] /= search.folds();
    }
    const char* set = curve + metrics.size() < curves ? "train" : "valid";
    summary["history"][set][metrics[curve % metrics.size()].name] = means;
  }
}

}  // namespace

std::string SearchResults::csv() const {
  Names header;
  for (const std::string_view name : search.grid().names) header.push_back(column_name(name));
  header.insert(header.end(), {"mean", "std"});
  for (int32_t fold = 0; fold < search.folds(); ++fold)
    header.push_back(fmt::format("fold_{}", fold));
  const bool with_rounds = stops_early(*this);
  if (with_rounds) header.emplace_back("best_round");
  std::string text = fmt::format("{}\n", fmt::join(header, ","));
  for (const CandidateScore& result : ranking) {
    for (const std::string& value : search.grid().candidates[result.candidate]) text += value + ',';
    text += fmt::format("{},{},{}", result.mean, result.deviation, fmt::join(result.scores, ","));
    text.append(search.folds() - result.scores.size(), ',');
    text += with_rounds ? fmt::format(",{}\n", result.mean_round()) : "\n";
  }
  return text;
}

void SearchResults::log_best(Log& log) const {
  constexpr size_t shown = 5;
  log.info("{:>14}{:>12}{:>8}", fmt::format("mean {}", setup.learning_task.metrics.back().name),
           "std", "rounds");
  for (const CandidateScore& result : std::span(ranking).first(std::min(shown, ranking.size()))) {
    if (std::ssize(result.scores) < search.folds()) break;  // Its mean is of other rows.
    const std::string values = search.grid().describe(result.candidate);
    log.info("{:>14.6g}{:>12.3g}{:>8}{}{}", result.mean, result.deviation, result.mean_round(),
             values.empty() ? "" : "  ", values);
  }
}

Json SearchResults::summary() const {
  const Metric& metric = setup.learning_task.metrics.back();
  Json summary{{"objective", setup.learning_task.name()},
               {"rows", setup.shape.training.rows},
               {"features", setup.shape.features},
               {"folds", search.folds()},
               {"metric", metric.name},
               {"higher_is_better", metric.higher_is_better},
               {"rounds", ranking.front().mean_round()},
               {"best_round", ranking.front().mean_round()},
               {"resumed_from_round", 0}};
  for (const CandidateScore& result : ranking) {
    Json parameters = Json::object();
    for (size_t axis = 0; const std::string_view name : search.grid().names)
      parameters[column_name(name)] = as_json(search.grid().candidates[result.candidate][axis++]);
    summary["candidates"].push_back({{"parameters", parameters},
                                     {"mean", result.mean},
                                     {"std", result.deviation},
                                     {"scores", result.scores},
                                     {"best_round", result.mean_round()}});
  }
  add_histories(*this, summary);
  return summary;
}

}  // namespace pando
