// The schema holds the names of a model's features, categories and classes. Other files are matched
// to the model by these names.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/times.hpp"

namespace pando {

// A name's code is its place in such a list.
using Names = std::vector<std::string>;

constexpr size_t most_categories = 1'000'000;  // In one column.

// A column whose values float32 cannot hold apart. Its feature is each value less the origin, and
// for a column of dates or timestamps it counts seconds.
struct ShiftedColumn {
  double origin = 0;
  bool is_time = false;
  DayOrder order = DayOrder::unknown;  // Of the dates in the training file's text.
};

// Returns the place of a category's code in a table of `count`, whose last place serves for missing
// cells and for all later codes.
inline size_t category_place(float code, size_t count) {
  return code >= 0 && code < static_cast<float>(count) ? static_cast<size_t>(code) : count - 1;
}

// A number for each category of a column, and then one for missing cells.
struct CategoryStatistic {
  std::string name;
  std::vector<float> values;

  [[nodiscard]] float of(float code) const { return values[category_place(code, values.size())]; }
};

// A further feature that pando makes from a shifted column, or from a column of categories.
struct ExtraFeature {
  int32_t column;
  // Of a time. Without that or a statistic, the feature is a number's low digits: its remainder by
  // 2^24.
  std::optional<CalendarPart> part;
  std::shared_ptr<const CategoryStatistic> statistic = {};

  [[nodiscard]] std::string_view name() const {
    if (statistic) return statistic->name;
    return part ? calendar_part_names[static_cast<size_t>(*part)] : "low";
  }
};

struct Schema {
  Names features;                       // Empty, or one for each.
  std::map<int32_t, Names> categories;  // For the features that have them.
  Names classes;                        // Empty if labels are used as they are.
  // Whether training read dates and durations as seconds. Otherwise it knew of none, and a file's
  // are given to the model in the file's own unit.
  bool times_in_seconds = false;
  // Whether the classes' names may have been rounded to float32, as they were before model format
  // 3.
  bool classes_may_be_rounded = false;
  std::set<int32_t> unnamed_categories = {};  // Features that XGBoost split by codes alone.
  // The first features are the table's columns, in order, and the extra ones follow them.
  // Statistics are the last of those, in order of column.
  std::map<int32_t, ShiftedColumn> shifted = {};
  std::vector<ExtraFeature> extras = {};
  Names missing = {};  // The words and numbers that training was told mean missing.

  [[nodiscard]] std::span<const ExtraFeature> statistics() const {
    const auto is_statistic = [](const ExtraFeature& extra) { return extra.statistic != nullptr; };
    return std::span(extras).last(std::ranges::count_if(extras, is_statistic));
  }

  // If features have names, the new one is named after its column.
  void add_extra(const ExtraFeature& feature) {
    extras.push_back(feature);
    if (features.empty()) return;
    std::string name = features[feature.column] + '_' + std::string(feature.name());
    while (std::ranges::count(features, name) > 0) name += '_';
    features.push_back(name);
  }

  // Removes so many features from the end.
  void remove_extras(size_t count) {
    if (!features.empty()) features.resize(features.size() - count);
    extras.resize(extras.size() - count);
  }

  // How many columns of a table make up so many features.
  [[nodiscard]] int32_t columns(int32_t feature_count) const {
    return feature_count - static_cast<int32_t>(extras.size());
  }

  // The column that a feature was made from.
  [[nodiscard]] int32_t column_of(int32_t feature, int32_t feature_count) const {
    const int32_t own = columns(feature_count);
    return feature < own ? feature : extras[feature - own].column;
  }

  [[nodiscard]] std::string feature_name(int32_t feature) const {
    return features.empty() ? 'f' + std::to_string(feature) : features[feature];
  }
};

}  // namespace pando
