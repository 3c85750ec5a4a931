#include "report/page.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "io/file/input_file.hpp"
#include "report/auto_section.hpp"
#include "report/charts.hpp"
#include "report/class_section.hpp"
#include "report/grid_section.hpp"

namespace pando::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t largest_summary = size_t{1} << 30;
constexpr size_t most_features_shown = 15;
constexpr size_t most_ranks_shown = 64;

std::vector<double> values_of(const Json& list) {
  std::vector<double> values;
  for (const Json& item : list) values.push_back(value_of(item));
  return values;
}

std::string heading(const Json& summary) {
  const bool searched = summary.contains("candidates");
  std::string facts = fmt::format("{} of {}", counted(summary.at("rows"), "row"),
                                  counted(summary.at("features"), "feature"));
  if (summary.contains("objective")) facts += ", " + summary.at("objective").get<std::string>();
  facts += searched ? fmt::format(". {} in {}",
                                  counted(std::ssize(summary.at("candidates")), "candidate"),
                                  counted(summary.at("folds"), "fold"))
                    : ". " + counted(summary.at("rounds"), "round");
  facts +=
      fmt::format(" took {} on {} ({}).", as_duration(summary.at("seconds").at("total")),
                  counted(summary.at("ranks"), "rank"), summary.at("device").get<std::string>());
  if (summary.contains("blend"))
    return fmt::format("<h1>pando auto</h1><p>{}</p>{}", escaped(facts), estimate_section(summary));
  std::string text =
      fmt::format("<h1>pando {}</h1><p>{}</p>", searched ? "tune" : "train", escaped(facts));
  if (!searched) return text;
  const Json& best = summary.at("candidates").at(0);
  return text +
         fmt::format(
             "<p>The best mean {} is <b>{}</b>, with a standard deviation of {}:</p><pre>{}</pre>",
             escaped(summary.at("metric").get<std::string>()), number(value_of(best.at("mean"))),
             number(value_of(best.at("std"))),
             escaped(summary.at("train_command").get<std::string>()));
}

std::string curves(const Json& summary) {
  const Json& history = summary.at("history");
  const Json& deciding = history.at(history.at("valid").empty() ? "train" : "valid");
  std::string text = "<div><h2>Learning curves</h2>";
  if (summary.contains("fold_history"))
    text += "<p>Of the best candidate: the mean, and faintly each fold.</p>";
  for (const auto& item : deciding.items()) {
    const std::string& metric = item.key();
    std::vector<Line> lines;
    if (summary.value("metric", "") == metric) {
      for (const Json& fold : summary.at("fold_history")) lines.push_back({"", values_of(fold), 1});
    }
    if (history.at("train").contains(metric))
      lines.push_back({"training", values_of(history.at("train").at(metric)), 0});
    if (history.at("valid").contains(metric))
      lines.push_back({"validation", values_of(history.at("valid").at(metric)), 1});
    text +=
        fmt::format("<h3>{}</h3>{}", escaped(metric), line_chart(lines, summary.at("best_round")));
  }
  return text + "</div>";
}

std::string importance(const Json& summary) {
  const Json features = summary.value("importance", Json::array());
  double all = 0;
  for (const Json& feature : features) all += value_of(feature.at("total_gain"));
  std::vector<Bar> bars;
  for (size_t place = 0; place < std::min(features.size(), most_features_shown); ++place) {
    const double gain = value_of(features.at(place).at("total_gain"));
    bars.push_back(
        {features.at(place).at("feature"), {gain}, fmt::format("{:.1f}%", 100 * gain / all)});
  }
  std::string note = "The summary has none: no model was written, or it has no split.";
  if (!bars.empty())
    note = fmt::format("Shares of the gain: the first {} of {}.", bars.size(),
                       counted(std::ssize(features), "feature"));
  return fmt::format("<div><h2>Feature importance</h2><p>{}</p>{}</div>", note,
                     bar_chart(bars, {}));
}

std::string times(const Json& summary) {
  std::vector<std::string> phases;
  std::vector<Bar> bars{{"mean", {}, {}}};
  for (const auto& [phase, seconds] : summary.at("phase_seconds").items()) {
    phases.push_back(fmt::format("{} {}", phase, as_duration(value_of(seconds))));
    bars.front().parts.push_back(value_of(seconds));
    const Json by_rank =
        summary.value("phase_seconds_by_rank", Json::object()).value(phase, Json::array());
    for (size_t rank = 0; rank < std::min(by_rank.size(), most_ranks_shown); ++rank) {
      if (bars.size() == rank + 1) bars.push_back({fmt::format("rank {}", rank), {}, {}});
      bars[rank + 1].parts.resize(phases.size());
      bars[rank + 1].parts.back() = value_of(by_rank.at(rank));
    }
  }
  if (bars.size() == 2) bars.erase(bars.begin());
  for (Bar& bar : bars) bar.total = as_duration(std::reduce(bar.parts.begin(), bar.parts.end()));
  std::string text = "<h2>Time by phase and rank</h2>";
  if (summary.at("ranks") > most_ranks_shown)
    text += fmt::format("<p>The mean, and the first {} ranks.</p>", most_ranks_shown);
  text += bar_chart(bars, phases);
  for (const Json& line : summary.value("advice", Json::array()))
    text += fmt::format("<p>Advice: {}.</p>", escaped(line.get<std::string>()));
  return text;
}

}  // namespace

std::string page(const std::string& path) {
  const std::string text = read_text(path, largest_summary);
  try {
    const Json summary = Json::parse(text);
    if (!summary.contains("history"))
      refuse("{} is not what `summary` writes for pando train, tune or auto", path);
    return fmt::format(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
        "'unsafe-inline'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>pando report</title><style>{}</style></head><body>\n{}\n<div "
        "class=\"row\">{}\n{}</div>\n{}{}{}\n{}\n</body></html>\n",
        style_sheet, heading(summary), curves(summary), importance(summary),
        summary.contains("validation") ? class_section(summary.at("validation")) : "",
        summary.contains("blend") ? prediction_section(summary) : "", times(summary),
        summary.contains("candidates") ? grid_section(summary) : "");
  } catch (const Json::exception& error) {
    refuse("{} is not a whole summary of pando train, tune or auto: {:.200}", path, error.what());
  }
}

}  // namespace pando::report
