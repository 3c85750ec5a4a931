#include "report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <numeric>

#include "core/text.hpp"

namespace pando::report {
namespace {

constexpr std::array colours{"#2b6cb0", "#dd6b20", "#2f855a", "#805ad5", "#d69e2e",
                             "#c53030", "#319795", "#718096", "#b83280", "#90cdf4",
                             "#744210", "#9ae6b4", "#1a365d", "#fbb6ce"};

const char* colour(size_t index) { return colours.at(index % colours.size()); }

std::string legend_entry(std::string_view name, size_t index) {
  return fmt::format(R"(<span><i style="background:{}"></i>{}</span>)", colour(index),
                     escaped(name));
}

// Maps values to pixels.
struct Scale {
  double low;
  double high;
  double start;
  double end;

  [[nodiscard]] double at(double value) const {
    return start + (value - low) / (high - low) * (end - start);
  }

  // About five round values, at least `least` apart.
  [[nodiscard]] std::vector<double> ticks(double least) const {
    const double power = std::pow(10, std::floor(std::log10((high - low) / 5)));
    double step = power;
    for (const double factor : {2, 5, 10}) step = (high - low) / step > 7 ? power * factor : step;
    step = std::max(step, least);
    std::vector<double> values;
    for (int index = 0; index < 10; ++index) {
      const double value = (std::ceil(low / step) + index) * step;
      if (value <= high) values.push_back(value + 0.0);
    }
    return values;
  }
};

std::pair<Scale, Scale> scales_for(std::span<const Line> lines, int64_t marked) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double rounds = std::max(2.0, static_cast<double>(marked));
  for (const Line& line : lines) {
    rounds = std::max(rounds, static_cast<double>(line.values.size()));
    for (const double value : line.values) {
      low = std::isfinite(value) ? std::min(low, value) : low;
      high = std::isfinite(value) ? std::max(high, value) : high;
    }
  }
  if (low > high) low = high = 0;
  const double capacity = std::max({(high - low) / 25, std::abs(high) * 1e-4, 1e-30});
  return {{1, rounds, 64, 465}, {low - capacity, high + capacity, 232, 20}};
}

// A long curve is thinned to about a point for each pixel.
std::string polyline(const Line& line, const Scale& x, const Scale& y) {
  const size_t count = line.values.size();
  const size_t step = 1 + count / 500;
  std::string points;
  for (size_t index = 0; index < count; ++index) {
    if ((index % step != 0 && index + 1 != count) || !std::isfinite(line.values[index])) continue;
    points += fmt::format("{:.1f},{:.1f} ", x.at(static_cast<double>(index + 1)),
                          y.at(line.values[index]));
  }
  if (count == 1) points += points;  // Its round ends make it a dot.
  return fmt::format(R"(<polyline class="{}" stroke="{}" points="{}"/>)",
                     line.name.empty() ? "faint" : "curve", colour(line.colour), points);
}

// Returns the legend, and the start of a chart with its vertical axis.
std::string open_chart(std::span<const Line> lines, const Scale& x, const Scale& y,
                       std::string_view subject) {
  std::string text = R"(<div class="legend">)";
  for (const Line& line : lines)
    text += line.name.empty() ? "" : legend_entry(line.name, line.colour);
  text += fmt::format(R"(</div><svg viewBox="0 0 490 270" role="img" aria-label="{}">)", subject);
  for (const double tick : y.ticks(0)) {
    text += fmt::format(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="58" y="{2:.1f}" dy="4" text-anchor="end">{3}</text>)",
        x.start, x.end, y.at(tick), number(tick));
  }
  return text;
}

}  // namespace

const char* const style_sheet = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1a202c; background: #fff; max-width: 1040px; margin: 0 auto; padding: 12px 20px 48px }
h1 { font-size: 24px; margin: 12px 0 4px }
h2 { font-size: 18px; margin: 28px 0 4px; border-top: 1px solid #e2e8f0; padding-top: 14px }
h3 { font-size: 15px; margin: 14px 0 0 }
p { margin: 4px 0 10px; color: #4a5568; overflow-wrap: anywhere }
pre { background: #f7fafc; border: 1px solid #e2e8f0; padding: 10px; white-space: pre-wrap; overflow-wrap: anywhere; font-size: 13px }
.row { display: flex; flex-wrap: wrap; gap: 12px 32px; align-items: flex-start }
.row > div { flex: 1 1 420px; max-width: 640px; min-width: 0 }
svg { width: 100%; font-size: 11px; fill: #4a5568 }
line { stroke: #e2e8f0 }
line.best { stroke: #1a202c; stroke-dasharray: 3 3 }
line.chance { stroke: #a0aec0; stroke-dasharray: 3 3 }
svg.square { max-width: 380px }
polyline { fill: none; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round }
polyline.faint { stroke-width: 1; opacity: .3 }
polyline.guide { stroke-width: 1; stroke-dasharray: 3 3 }
.legend { font-size: 13px; color: #4a5568; margin: 4px 0 }
.legend span { margin-right: 14px; white-space: nowrap; display: inline-block }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px }
.bars { display: grid; grid-template-columns: fit-content(35%) 1fr auto; gap: 3px 10px; font-size: 13px; align-items: center }
.bars .name { text-align: right; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.bars .bar { display: flex; height: 14px }
.scroll { overflow: auto; max-height: 480px; max-width: 100% }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 4px 10px; text-align: right; white-space: nowrap }
.list th { position: sticky; top: 0; background: #fff; box-shadow: 0 1px #cbd5e0 }
.list tr:nth-child(even) { background: #f7fafc }
.heat td, .confusion td { border: 2px solid #fff; text-align: center }
.confusion th { text-align: center; max-width: 160px; overflow: hidden; text-overflow: ellipsis }
.confusion td.right { font-weight: 700 }
.heat td.best { font-weight: 700; outline: 2px solid #dd6b20; outline-offset: -2px }
)";

std::string escaped(std::string_view text) {
  std::string safe = printable(text);
  for (const auto& [mark, entity] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    boost::replace_all(safe, mark, entity);
  return safe;
}

std::string number(double value) {
  return std::isfinite(value) ? fmt::format("{:.5g}", value) : "\u2013";
}

std::string line_chart(std::span<const Line> lines, int64_t marked) {
  const auto [x, y] = scales_for(lines, marked);
  std::string text = open_chart(lines, x, y, "the metric by round");
  for (const double tick : x.ticks(1))
    text += fmt::format(R"(<text x="{:.1f}" y="248" text-anchor="middle">{:.0f}</text>)",
                        x.at(tick), tick);
  text += R"(<text x="265" y="265" text-anchor="middle">round</text>)";
  for (const Line& line : lines) text += polyline(line, x, y);
  if (marked > 0) {
    const double at = x.at(static_cast<double>(marked));
    text += fmt::format(
        R"(<line class="best" x1="{0:.1f}" x2="{0:.1f}" y1="16" y2="232"/><text x="{0:.1f}" y="11" text-anchor="{1}">best round: {2}</text>)",
        at, at > 265 ? "end" : "start", marked);
  }
  return text + "</svg>";
}

std::string plot_chart(const Plot& plot) {
  auto [x, y] = scales_for(plot.lines, 0);
  std::vector<double> places = plot.places;
  for (size_t place = 0; place < plot.names.size(); ++place)
    places.push_back(static_cast<double>(place));
  if (places.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(places);
  const double margin = plot.names.empty()
                            ? std::max((highest - lowest) / 50, 1e-30 + std::abs(highest) * 1e-9)
                            : 0.7;
  x = {lowest - margin, highest + margin, x.start, x.end};
  if (!plot.names.empty()) y.start = 215;  // Slanted names need more room than numbers.
  std::string text = open_chart(plot.lines, x, y, "a chart of predictions");
  for (size_t place = 0; place < plot.names.size(); ++place) {
    text += fmt::format(
        R"svg(<text transform="translate({:.1f} 228) rotate(-20)" text-anchor="end">{}</text>)svg",
        x.at(places[place]) + 10, escaped(fmt::format("{:.14}", plot.names[place])));
  }
  for (const double tick : plot.names.empty() ? x.ticks(0) : std::vector<double>()) {
    text += fmt::format(R"(<text x="{:.1f}" y="248" text-anchor="middle">{:.6g}</text>)",
                        x.at(tick), tick);
  }
  text +=
      fmt::format(R"(<text x="265" y="265" text-anchor="middle">{}</text>)", escaped(plot.title));
  for (const Line& line : plot.lines) {
    std::string points;
    for (size_t index = 0; index < std::min(places.size(), line.values.size()); ++index) {
      if (!std::isfinite(line.values[index])) continue;
      const std::array at{x.at(places[index]), y.at(line.values[index])};
      points += fmt::format("{:.1f},{:.1f} ", at[0], at[1]);
      if (line.name.empty()) continue;
      text += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)", at[0], at[1],
                          colour(line.colour));
    }
    if (!plot.names.empty()) continue;
    text += fmt::format(R"(<polyline class="{}" stroke="{}" points="{}"/>)",
                        line.name.empty() ? "guide" : "curve", colour(line.colour), points);
  }
  return text + "</svg>";
}

std::string roc_chart(std::span<const RocCurve> curves) {
  const Scale x{0, 1, 46, 306};
  const Scale y{0, 1, 270, 10};
  std::string text = R"(<div class="legend">)";
  for (size_t index = 0; index < curves.size(); ++index)
    text += legend_entry(curves[index].name, index);
  text += R"(</div><svg class="square" viewBox="0 0 320 308" role="img" aria-label="ROC curve">)";
  for (const double tick : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    text += fmt::format(
        R"(<line x1="46" x2="306" y1="{1}" y2="{1}"/><line x1="{0}" x2="{0}" y1="10" y2="270"/>)"
        R"(<text x="41" y="{1}" dy="4" text-anchor="end">{2}</text>)"
        R"(<text x="{0}" y="285" text-anchor="middle">{2}</text>)",
        x.at(tick), y.at(tick), number(tick));
  }
  text += R"(<line class="chance" x1="46" y1="270" x2="306" y2="10"/>)"
          R"(<text x="176" y="303" text-anchor="middle">false positive rate</text>)"
          R"svg(<text transform="translate(10 140) rotate(-90)" text-anchor="middle">)svg"
          "true positive rate</text>";
  for (size_t index = 0; index < curves.size(); ++index) {
    text += fmt::format(R"(<polyline class="roc" stroke="{}" points=")", colour(index));
    for (const auto& [false_rate, true_rate] : curves[index].points)
      text += fmt::format("{:.1f},{:.1f} ", x.at(false_rate), y.at(true_rate));
    text += R"("/>)";
  }
  return text + "</svg>";
}

std::string confusion_table(std::span<const std::string> classes, std::span<const double> weights) {
  std::string text =
      R"(<div class="scroll"><table class="confusion"><tr><th>label &darr; predicted &rarr;</th>)";
  for (const std::string& name : classes) text += fmt::format("<th>{}</th>", escaped(name));
  for (size_t label = 0; label < classes.size(); ++label) {
    const std::span<const double> row = weights.subspan(label * classes.size(), classes.size());
    const double all = std::max(std::reduce(row.begin(), row.end()), 1e-300);
    text += fmt::format("</tr><tr><th>{}</th>", escaped(classes[label]));
    for (size_t predicted = 0; predicted < row.size(); ++predicted) {
      const double weight = row[predicted];
      const bool is_count = weight == std::trunc(weight) && std::abs(weight) < 1e15;
      text += fmt::format(R"(<td{} style="background:hsl(211 60% {:.0f}%);color:{}">{}</td>)",
                          predicted == label ? R"( class="right")" : "", 97 - 65 * weight / all,
                          weight / all > 0.68 ? "#fff" : "#000",
                          is_count ? with_commas(std::llround(weight)) : number(weight));
    }
  }
  return text + "</tr></table></div>";
}

std::string bar_chart(std::span<const Bar> bars, std::span<const std::string> part_names) {
  double longest = 1e-300;
  for (const Bar& bar : bars)
    longest = std::max(longest, std::reduce(bar.parts.begin(), bar.parts.end()));
  std::string text = R"(<div class="legend">)";
  for (size_t part = 0; part < part_names.size(); ++part)
    text += legend_entry(part_names[part], part);
  text += R"(</div><div class="bars">)";
  for (const Bar& bar : bars) {
    text += fmt::format(R"(<div class="name" title="{0}">{0}</div><div class="bar">)",
                        escaped(bar.name));
    for (size_t part = 0; part < bar.parts.size(); ++part) {
      text += fmt::format(R"(<div style="width:{:.2f}%;background:{}" title="{} {}"></div>)",
                          100 * bar.parts[part] / longest, colour(part),
                          escaped(part_names.empty() ? bar.name : part_names[part]),
                          number(bar.parts[part]));
    }
    text += fmt::format("</div><div>{}</div>", escaped(bar.total));
  }
  return text + "</div>";
}

// Colours go by rank, so that one bad candidate does not flatten the rest.
std::string heat_map(const HeatMap& map) {
  std::vector<double> order = map.values;
  std::erase_if(order, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(order);
  order.erase(std::unique(order.begin(), order.end()), order.end());
  if (!map.higher_is_better) std::ranges::reverse(order);
  std::string text =
      fmt::format(R"(<div class="scroll"><table class="heat"><tr><th>{}</th>)", escaped(map.title));
  for (const std::string& name : map.columns)
    text += fmt::format(R"(<th style="text-align:center">{}</th>)", escaped(name));
  for (size_t index = 0; index < map.values.size(); ++index) {
    if (index % map.columns.size() == 0)
      text += fmt::format("</tr><tr><th>{}</th>", escaped(map.rows[index / map.columns.size()]));
    const auto place = std::ranges::find(order, map.values[index]);
    if (place == order.end()) {
      text += "<td></td>";
      continue;
    }
    const double merit =
        static_cast<double>(place - order.begin() + 1) / static_cast<double>(order.size());
    text += fmt::format(R"(<td{} style="background:hsl(211 60% {:.0f}%);color:{}">{}</td>)",
                        place + 1 == order.end() ? R"( class="best")" : "", 97 - 65 * merit,
                        merit > 0.68 ? "#fff" : "#000", number(*place));
  }
  return text + "</tr></table></div>";
}

std::string table(std::span<const std::string> header,
                  std::span<const std::vector<std::string>> rows) {
  std::string text = R"(<div class="scroll"><table class="list"><tr>)";
  for (const std::string& name : header) text += fmt::format("<th>{}</th>", escaped(name));
  for (const std::vector<std::string>& row : rows) {
    text += "</tr>\n<tr>";
    for (const std::string& cell : row) text += fmt::format("<td>{}</td>", escaped(cell));
  }
  return text + "</tr></table></div>";
}

}  // namespace pando::report
