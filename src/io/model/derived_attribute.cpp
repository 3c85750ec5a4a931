#include "io/model/derived_attribute.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace pando {
namespace {

// Its numbers are float32, so they are written in their shortest form, and read back exactly.
using FloatJson =
    nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t, float>;

}  // namespace

std::string derived_features_text(const Schema& schema) {
  nlohmann::ordered_json columns;
  for (const auto& [column, shift] : schema.shifted) {
    nlohmann::ordered_json entry{{"column", column}, {"origin", shift.origin}};
    for (const ExtraFeature& feature : schema.extras) {
      if (feature.column != column) continue;
      feature.part ? entry["calendar"].push_back(feature.name()) : void(entry["low"] = true);
    }
    if (shift.order != DayOrder::unknown) entry["day_first"] = shift.order == DayOrder::day_first;
    columns.push_back(std::move(entry));
  }
  return columns.dump();
}

void read_derived_features(const std::string& text, int32_t features, Schema& schema) {
  for (const nlohmann::json& entry : nlohmann::json::parse(text)) {
    const int32_t column = entry.at("column");
    ShiftedColumn& shift =
        schema.shifted[column] = {entry.at("origin"), entry.contains("calendar")};
    if (entry.contains("day_first"))
      shift.order = entry["day_first"] ? DayOrder::day_first : DayOrder::month_first;
    if (entry.value("low", false)) schema.extras.push_back({column, {}});
    for (const std::string& name : entry.value("calendar", Names())) {
      const auto* part = std::ranges::find(calendar_part_names, name);
      if (part == std::end(calendar_part_names))
        throw std::runtime_error("pando_derived has an unknown part of the calendar");
      schema.extras.push_back({column, static_cast<CalendarPart>(part - calendar_part_names)});
    }
  }
  for (const auto& [column, shift] : schema.shifted) {
    if (column < 0 || column >= schema.columns(features))
      throw std::runtime_error("pando_derived has a column out of range");
  }
}

std::string statistics_text(const Schema& schema) {
  FloatJson all;
  for (const ExtraFeature& feature : schema.statistics()) {
    all.push_back({{"column", feature.column},
                   {"name", feature.statistic->name},
                   {"values", feature.statistic->values}});
  }
  return all.dump();
}

void read_statistics(const std::string& text, int32_t features, Schema& schema) {
  for (const FloatJson& entry : FloatJson::parse(text)) {
    const CategoryStatistic statistic{entry.at("name"), entry.at("values")};
    schema.extras.push_back(
        {entry.at("column"), {}, std::make_shared<const CategoryStatistic>(statistic)});
  }
  const auto is_sound = [&](const ExtraFeature& feature) {
    return feature.column < schema.columns(features) &&
           (!feature.statistic ||
            (schema.categories.contains(feature.column) && !feature.statistic->values.empty()));
  };
  if (!std::ranges::all_of(schema.extras, is_sound) ||
      !std::ranges::is_sorted(schema.statistics(), {}, &ExtraFeature::column))
    throw std::runtime_error("pando_statistics does not match the columns of categories");
}

}  // namespace pando
