#include "params/lists.hpp"

#include <boost/algorithm/string.hpp>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/row_source.hpp"

namespace pando {
namespace {

// Commas part items. A bracket or a semicolon parts groups, as does a word's end with no comma.
std::vector<Names> read_groups(const Options& options, std::string_view option) {
  std::vector<Names> groups(1);
  std::string item;
  const auto end_item = [&](bool and_group) {
    boost::trim(item);
    if (!item.empty()) groups.back().push_back(std::exchange(item, {}));
    if (and_group && !groups.back().empty()) groups.emplace_back();
  };
  for (const std::string& word : options.texts(option)) {
    char quote = 0;
    for (const char letter : word) {
      if (letter == quote) {
        quote = 0;
      } else if (quote == 0 && (letter == '"' || letter == '\'') &&
                 boost::trim_copy(item).empty()) {
        quote = letter;
      } else if (quote == 0 &&
                 std::string_view(",;()[]{}").find(letter) != std::string_view::npos) {
        end_item(letter != ',');
      } else {
        item += letter;
      }
    }
    if (quote != 0) refuse("`{}` has a quote that is never closed", option);
    if (!word.ends_with(':')) end_item(!word.ends_with(','));
  }
  std::erase_if(groups, [](const Names& group) { return group.empty(); });
  return groups;
}

class FeatureFinder {
 public:
  FeatureFinder(const Schema& schema, int32_t features, std::string_view option)
      : schema_(schema), features_(features), option_(option) {
    for (int32_t feature = 0; feature < features; ++feature)
      places_[schema.feature_name(feature)] = feature;
  }

  [[nodiscard]] int32_t find(const std::string& name) const {
    if (const auto found = places_.find(name); found != places_.end()) return found->second;
    if (const auto index = whole_text_as<int32_t>(name); index && *index >= 0 && *index < features_)
      return *index;
    refuse("`{}`: '{:.60}' is no feature; the data has {}, counted from 0{}{}", option_, name,
           counted(features_, "feature"), schema_.features.empty() ? "" : ": ",
           quoted_list(schema_.features));
  }

 private:
  const Schema& schema_;
  int32_t features_;
  std::string_view option_;
  NameMap<int32_t> places_;
};

int8_t direction_in(const std::string& text) {
  const auto number = whole_text_as<float>(boost::trim_copy(text));
  if (!number || (*number != 0 && std::abs(*number) != 1))
    refuse("`monotone-constraints` has '{:.60}', but a constraint is 1, 0 or -1, as in age:1",
           text);
  return static_cast<int8_t>(*number);
}

}  // namespace

Names read_items(const Options& options, std::string_view option) {
  Names items;
  for (const Names& group : read_groups(options, option))
    items.insert(items.end(), group.begin(), group.end());
  return items;
}

std::vector<float> read_quantiles(const Options& options) {
  std::vector<float> quantiles;
  for (const std::string& item : read_items(options, "quantile-alpha")) {
    const auto share = whole_text_as<float>(item);
    if (!share || !(*share >= 0 && *share <= 1))
      refuse("`quantile-alpha` must be numbers from 0 to 1, with commas between, not '{:.80}'",
             item);
    quantiles.push_back(*share);
  }
  if (quantiles.empty() || quantiles.size() > most_classes)
    refuse("`quantile-alpha` must have from 1 to {} numbers", with_commas(most_classes));
  // XGBoost 3.4 would not load the model.
  if (!std::ranges::is_sorted(quantiles)) refuse("`quantile-alpha` must be in ascending order");
  return quantiles;
}

std::vector<int8_t> read_directions(const Options& options, const Schema& schema,
                                    int32_t features) {
  const Names items = read_items(options, "monotone-constraints");
  if (items.empty()) return {};
  const FeatureFinder finder(schema, features, "monotone-constraints");
  const bool named = items.front().find_first_of(":=") != std::string::npos;
  if (!named && std::ssize(items) > features) {
    refuse("`monotone-constraints` has {} values, but the data has {}", items.size(),
           counted(features, "feature"));
  }
  std::vector<int8_t> directions(features);
  std::set<int32_t> seen;
  for (int32_t place = 0; const std::string& item : items) {
    const size_t mark = item.find_last_of(":=");
    if (named != (mark != std::string::npos))
      refuse("`monotone-constraints` must name all its features or none, as age:1,price:-1 does");
    const int32_t feature = named ? finder.find(boost::trim_copy(item.substr(0, mark))) : place++;
    directions[feature] = direction_in(named ? item.substr(mark + 1) : item);
    if (!seen.insert(feature).second)
      refuse("`monotone-constraints` has '{:.60}' twice", schema.feature_name(feature));
    if (directions[feature] != 0 && schema.categories.contains(feature)) {
      refuse("`monotone-constraints`: '{:.60}' holds categories, which have no order",
             schema.feature_name(feature));
    }
  }
  if (std::ranges::count(directions, 0) == features) directions.clear();
  return directions;
}

std::vector<std::vector<int32_t>> read_interactions(const Options& options, const Schema& schema,
                                                    int32_t features) {
  if (!options.given("interaction-constraints")) return {};
  const FeatureFinder finder(schema, features, "interaction-constraints");
  std::vector<std::vector<int32_t>> sets;
  for (const Names& group : read_groups(options, "interaction-constraints")) {
    std::set<int32_t> set;
    for (const std::string& name : group) set.insert(finder.find(name));
    sets.emplace_back(set.begin(), set.end());
  }
  return sets;
}

}  // namespace pando
