#include "report/grid_section.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/charts.hpp"

namespace pando::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t most_steps = 8;
constexpr size_t most_maps = 6;

std::string shown(const Json& value) {
  return value.is_string() ? value.get<std::string>() : fmt::format("{}", value.get<double>());
}

// A parameter's values in order or, if they are many, runs of them.
struct Axis {
  std::string name;
  std::vector<Json> firsts;
  std::vector<std::string> labels;

  [[nodiscard]] size_t step_of(const Json& candidate) const {
    if (name.empty()) return 0;
    return std::upper_bound(firsts.begin(), firsts.end(), candidate.at("parameters").at(name)) -
           firsts.begin() - 1;
  }
};

Axis axis_of(const std::string& name, const Json& candidates) {
  std::map<Json, std::string> distinct;
  for (const Json& candidate : candidates) {
    const Json& value = candidate.at("parameters").at(name);
    distinct.emplace(value, shown(value));
  }
  const std::vector<std::pair<Json, std::string>> values(distinct.begin(), distinct.end());
  const size_t steps = values.size() <= most_steps ? values.size() : most_steps / 2 + 1;
  Axis axis{name, {}, {}};
  for (size_t step = 0; step < steps; ++step) {
    const auto& [first, low] = values[values.size() * step / steps];
    const std::string& high = values[values.size() * (step + 1) / steps - 1].second;
    axis.firsts.push_back(first);
    axis.labels.push_back(low == high ? low : fmt::format("{} to {}", low, high));
  }
  return axis;
}

// Candidates come best first, so a cell keeps the first that falls in it.
std::string map_of(const Axis& down, const Axis& across, const Json& summary) {
  HeatMap map{down.name.empty() ? across.name : down.name + " \\ " + across.name, down.labels,
              across.labels, std::vector<double>(down.labels.size() * across.labels.size(), NAN),
              summary.at("higher_is_better")};
  for (const Json& candidate : summary.at("candidates")) {
    double& cell =
        map.values[down.step_of(candidate) * across.labels.size() + across.step_of(candidate)];
    if (std::isnan(cell)) cell = value_of(candidate.at("mean"));
  }
  return heat_map(map);
}

std::string heat_maps(const Json& summary) {
  const Json& candidates = summary.at("candidates");
  std::vector<Axis> axes;
  for (const auto& item : candidates.at(0).at("parameters").items()) {
    if (Axis axis = axis_of(item.key(), candidates); axis.labels.size() > 1)
      axes.push_back(std::move(axis));
  }
  if (axes.empty()) return {};
  if (axes.size() == 1) axes.insert(axes.begin(), {"", {}, {""}});
  std::string text = fmt::format(
      R"(<p>Each cell has the best mean {} among its candidates. Darker is better.</p><div class="row">)",
      escaped(summary.at("metric").get<std::string>()));
  for (size_t second = 1, maps = 0; second < axes.size(); ++second) {
    for (size_t first = 0; first < second && maps < most_maps; ++first, ++maps)
      text += map_of(axes[first], axes[second], summary);
  }
  return text + "</div>";
}

}  // namespace

double value_of(const Json& number) { return number.is_null() ? NAN : number.get<double>(); }

std::string grid_section(const Json& summary) {
  const Json& candidates = summary.at("candidates");
  std::vector<std::string> header{"place"};
  for (const auto& item : candidates.at(0).at("parameters").items()) header.push_back(item.key());
  header.insert(header.end(), {"mean", "std", "at round"});
  for (size_t fold = 0; fold < candidates.at(0).at("scores").size(); ++fold)
    header.push_back(fmt::format("fold {}", fold));
  std::vector<std::vector<std::string>> rows;
  for (const Json& candidate : candidates) {
    std::vector<std::string> row{std::to_string(rows.size() + 1)};
    for (const Json& value : candidate.at("parameters")) row.push_back(shown(value));
    row.insert(row.end(),
               {number(value_of(candidate.at("mean"))), number(value_of(candidate.at("std"))),
                shown(candidate.at("best_round"))});
    for (const Json& score : candidate.at("scores")) row.push_back(number(value_of(score)));
    row.resize(header.size());  // Halving leaves a candidate with fewer scores.
    rows.push_back(std::move(row));
  }
  // The candidates of `auto` differ in many parameters at once, so no pair of them has a map.
  const std::string maps = summary.contains("blend") ? "" : heat_maps(summary);
  return "<h2>Candidates</h2>" + maps + "<h3>Best first</h3>" + table(header, rows);
}

}  // namespace pando::report
