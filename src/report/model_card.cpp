#include "report/model_card.hpp"

#include <map>

#include "core/text.hpp"
#include "report/charts.hpp"

namespace pando::report {
namespace {

constexpr size_t most_card_features = 20;

std::string card_curves(std::span<const LearningCurve> history, int64_t best_round) {
  std::map<std::string, std::vector<Line>> by_metric;
  for (const LearningCurve& curve : history) {
    const bool trains = curve.set == "train";
    by_metric[curve.metric].push_back(
        {trains ? "training" : "validation", curve.values, trains ? 0U : 1U});
  }
  std::string text;
  for (const auto& [metric, lines] : by_metric)
    text += fmt::format("<div><h3>{}</h3>{}</div>", escaped(metric), line_chart(lines, best_round));
  return text;
}

std::string card_importance(const std::vector<FeatureImportance>& features) {
  if (features.empty()) return {};
  double all = 0;
  for (const FeatureImportance& use : features) all += use.total_gain;
  std::vector<Bar> bars;
  for (const FeatureImportance& use : features) {
    if (bars.size() == most_card_features) break;
    bars.push_back(
        {use.feature, {use.total_gain}, fmt::format("{:.1f}%", 100 * use.total_gain / all)});
  }
  return fmt::format("<div><h3>share of the gain</h3>{}</div>", bar_chart(bars, {}));
}

}  // namespace

// The report's styles are nested within the card's own rule, which confines them to it.
std::string model_card(const Booster& booster, std::span<const LearningCurve> history,
                       int64_t best_round) {
  return fmt::format(
      R"(<div class="pando-card"><style>.pando-card {{ color: #1a202c; background: #fff; )"
      R"(padding: 8px 12px; font: 14px/1.45 system-ui, sans-serif; {} }}</style>)"
      R"(<p>A model of {}, with {} on {}.</p><div class="row">{}{}</div></div>)",
      style_sheet, escaped(booster.objective()), counted(booster.rounds(), "round"),
      counted(booster.features(), "feature"), card_curves(history, best_round),
      card_importance(booster.importance()));
}

}  // namespace pando::report
