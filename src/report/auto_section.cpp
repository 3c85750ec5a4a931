#include "report/auto_section.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/charts.hpp"
#include "report/grid_section.hpp"

namespace pando::report {
namespace {

std::string calibration_part(const nlohmann::ordered_json& summary) {
  const nlohmann::ordered_json& bins = summary.at("calibration");
  if (bins.empty()) return {};
  const std::string objective = summary.at("objective");
  const bool has_classes = objective.starts_with("binary:") || objective.starts_with("multi:");
  Plot plot{
      "prediction", {}, {}, {{has_classes ? "observed" : "mean residual", {}, 0}, {"", {}, 7}}};
  if (!has_classes) plot.lines.push_back({"", {}, 7});
  for (const nlohmann::ordered_json& bin : bins) {
    const double predicted = plot.places.emplace_back(value_of(bin.at("predicted")));
    const double shown = value_of(bin.at("observed")) - (has_classes ? 0 : predicted);
    const double deviation = value_of(bin.at("deviation"));
    plot.lines[0].values.push_back(shown);
    plot.lines[1].values.push_back(has_classes ? predicted : shown + deviation);
    if (!has_classes) plot.lines[2].values.push_back(shown - deviation);
  }
  const char* note =
      "The label less the prediction, for held-out rows in groups of equal size. The dashed lines "
      "are one standard deviation away.";
  if (has_classes) {
    note = objective.starts_with("multi:")
               ? "How often the likeliest class is right, by its probability, for held-out rows. "
                 "The dashed line is perfect."
               : "The share of positives among held-out rows, by their predicted probability. The "
                 "dashed line is perfect.";
  }
  return fmt::format(R"(<div class="row"><div><h2>{}</h2><p>{}</p>{}</div></div>)",
                     has_classes ? "Calibration" : "Residuals", note, plot_chart(plot));
}

std::string dependence_chart(const nlohmann::ordered_json& column) {
  Plot plot{column.value("is_time", false) ? "year" : "", {}, {}, {}};
  if (column.contains("categories")) plot.names = column.at("categories");
  for (const nlohmann::ordered_json& value :
       column.value("values", nlohmann::ordered_json::array())) {
    constexpr double seconds_per_year = 365.2425 * 86400;
    plot.places.push_back(plot.title.empty() ? value_of(value)
                                             : 1970 + value_of(value) / seconds_per_year);
  }
  for (const auto& item : column.at("means").items()) {
    Line& line = plot.lines.emplace_back(Line{item.key(), {}, plot.lines.size()});
    for (const nlohmann::ordered_json& mean : item.value()) line.values.push_back(value_of(mean));
  }
  return fmt::format("<div><h3>{}</h3>{}</div>", escaped(column.at("feature").get<std::string>()),
                     plot_chart(plot));
}

}  // namespace

std::string estimate_section(const nlohmann::ordered_json& summary) {
  const nlohmann::ordered_json& estimate = summary.at("estimate");
  std::string members;
  for (const nlohmann::ordered_json& member : summary.at("blend").at("members")) {
    members += fmt::format("{:3.0f}% {}\n", 100 * value_of(member.at("weight")),
                           escaped(member.at("settings").get<std::string>()));
  }
  return fmt::format(
      "<p>The estimated test {} is <b>{}</b>, against {} for a constant.{} The model blends the "
      "folds' fits of:</p><pre>{}</pre>",
      escaped(summary.at("metric").get<std::string>()), number(value_of(estimate.at("value"))),
      number(value_of(estimate.at("constant"))),
      estimate.at("beats_constant").get<bool>() ? "" : " It is not clearly better.", members);
}

std::string prediction_section(const nlohmann::ordered_json& summary) {
  std::string text = calibration_part(summary);
  if (summary.at("dependence").empty()) return text;
  text +=
      "<h2>Dependence on the leading columns</h2><p>The mean prediction for a sample of the rows, "
      R"(when all are given the same value of one column.</p><div class="row">)";
  for (const nlohmann::ordered_json& column : summary.at("dependence"))
    text += dependence_chart(column);
  return text + "</div>";
}

}  // namespace pando::report
