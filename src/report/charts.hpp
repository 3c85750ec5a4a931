// Charts as inline SVG and HTML, with no script. All text that they are given is escaped.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

namespace pando::report {

std::string escaped(std::string_view text);

// With 5 significant digits, and a dash for one that is not finite.
std::string number(double value);

struct Line {
  std::string name;  // Empty for a faint line with no entry in the legend.
  std::vector<double> values;
  size_t colour = 0;
};

// Values are by round, from 1. `marked` is a round, or 0.
std::string line_chart(std::span<const Line> lines, int64_t marked);

// Lines over `places` on an axis of numbers or, if there are `names`, dots over those.
struct Plot {
  std::string title;  // Of that axis.
  std::vector<double> places;
  std::vector<std::string> names;
  std::vector<Line> lines;
};

std::string plot_chart(const Plot& plot);

struct RocCurve {
  std::string name;
  std::vector<std::array<double, 2>> points;  // The false and the true positive rates.
};

std::string roc_chart(std::span<const RocCurve> curves);

// `weights` has a row for each label, and in it a value for each predicted class.
std::string confusion_table(std::span<const std::string> classes, std::span<const double> weights);

struct Bar {
  std::string name;
  std::vector<double> parts;
  std::string total;
};

// Parts are stacked, and named in a legend if `part_names` has any.
std::string bar_chart(std::span<const Bar> bars, std::span<const std::string> part_names);

struct HeatMap {
  std::string title;  // For the corner.
  std::vector<std::string> rows;
  std::vector<std::string> columns;
  std::vector<double> values;  // Row by row; NaN where there is none.
  bool higher_is_better;
};

std::string heat_map(const HeatMap& map);

std::string table(std::span<const std::string> header,
                  std::span<const std::vector<std::string>> rows);

// The styles that all of these rely on.
extern const char* const style_sheet;

}  // namespace pando::report
