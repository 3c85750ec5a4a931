#include "params/grid.hpp"

#include <boost/algorithm/string.hpp>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "pando/math/elementary.hpp"
#include "pando/math/random.hpp"

namespace pando {
namespace {

// A list of values, or with none a range.
struct Axis {
  const Option* option;
  std::string spelling;  // As the user wrote it, with hyphens.
  std::string where;
  Names values = {};
  double low = 0;
  double high = 0;
  bool logarithmic = false;
};

// The others decide the data, the folds or the meaning of a score, or are lists themselves.
bool is_searchable(const Option& option) {
  const std::set<std::string_view> fixed{"objective",     "num-class",         "eval-train",
                                         "seed",          "booster",           "tree-method",
                                         "ndcg-exp-gain", "first-metric-only", "use-best-model",
                                         "smooth-loss",   "category-encoding"};
  const auto holds_it = [&](const OptionGroup& group) {
    return group.decides_model && std::ranges::count(group.options, option.name, &Option::name) > 0;
  };
  return !option.is_list() && !fixed.contains(option.name) &&
         std::ranges::any_of(option_groups(), holds_it);
}

std::string checked_value(const Axis& axis, const std::string& text, Options& scratch) {
  scratch.replace(axis.option->name, text, axis.where);
  if (axis.option->kind != Kind::flag) return scratch.shown(axis.option->name);
  return scratch.flag(axis.option->name) ? "true" : "false";
}

// The same for a value that the user wrote, perhaps as another trainer does.
std::string written_value(const Axis& axis, const std::string& text, Options& scratch) {
  scratch.set({axis.spelling, {boost::trim_copy(text)}}, axis.where);
  return checked_value(axis, scratch.shown(axis.option->name), scratch);
}

void read_range(std::string text, Axis& axis, Options& scratch) {
  if (axis.option->kind != Kind::integer && axis.option->kind != Kind::number)
    refuse("{} is not a number, so it takes a list and no range", axis.where);
  if (!scratch.given("trials")) refuse("{} is a range, which needs `trials` N", axis.where);
  axis.logarithmic = text.ends_with(":log");
  if (axis.logarithmic) text.resize(text.size() - 4);
  const size_t dots = text.find("..");
  const auto end = [&](const std::string& part) {
    return whole_text_as<double>(written_value(axis, part, scratch)).value_or(NAN);
  };
  axis.low = end(text.substr(0, dots));
  axis.high = end(text.substr(dots + 2));
  if (!(axis.low < axis.high)) refuse("{} must rise, as 0.01..0.3 does", axis.where);
  if (axis.logarithmic && axis.low < 1e-30) refuse("{} must be above 0 for :log", axis.where);
}

Axis read_axis(const std::string& word, Options& scratch) {
  const size_t mark = word.find('=');
  if (mark == std::string::npos)
    refuse("`grid` takes NAME=A,B,C, with no spaces, and not '{:.80}'", word);
  const std::string name = boost::trim_copy(word.substr(0, mark));
  Axis axis{&scratch.option(name, fmt::format("{:.80} in `grid`", name)), with_hyphens(name),
            fmt::format("`grid` {:.80}", name)};
  if (!is_searchable(*axis.option))
    refuse("{}: that option cannot be searched; run tune once for each value", axis.where);
  const std::string list = boost::trim_copy_if(word.substr(mark + 1), boost::is_any_of(" []()"));
  if (list.find("..") != std::string::npos) {
    read_range(list, axis, scratch);
    return axis;
  }
  Names texts;
  boost::split(texts, list, [](char letter) { return letter == ','; });
  if (texts.size() > most_candidates)
    refuse("{} has over the limit of {} values", axis.where, with_commas(most_candidates));
  for (const std::string& text : texts) {
    const std::string value = written_value(axis, text, scratch);
    if (std::ranges::count(axis.values, value) == 0) axis.values.push_back(value);
  }
  return axis;
}

// Numbers get 4 digits, so that they can be typed again.
std::string draw(const Axis& axis, RandomKey key, Options& scratch) {
  if (!axis.values.empty()) return axis.values[key.bits % axis.values.size()];
  const bool whole = axis.option->kind == Kind::integer;
  const double share = static_cast<double>(key.bits >> 11) * 0x1p-53;
  const double high = axis.high + (whole ? 1 : 0);
  double value = axis.low + share * (high - axis.low);
  if (axis.logarithmic) {
    const double low = math::log(static_cast<float>(axis.low));
    value =
        math::exp(static_cast<float>(low + share * (math::log(static_cast<float>(high)) - low)));
  }
  value = whole ? std::floor(value)
                : whole_text_as<double>(fmt::format("{:.4g}", value)).value_or(value);
  return checked_value(axis, fmt::format("{}", std::clamp(value, axis.low, axis.high)), scratch);
}

// Ranges of whole numbers may hold fewer candidates than are asked for.
std::vector<Names> draw_candidates(std::span<const Axis> axes, Options& scratch) {
  const int64_t trials = scratch.integer("trials");
  const RandomKey key = random_key(scratch.integer("seed"), Purpose::trials);
  std::vector<Names> candidates;
  std::set<Names> seen;
  for (int64_t attempt = 0; attempt < 100 * trials && std::ssize(candidates) < trials; ++attempt) {
    Names values;
    for (const Axis& axis : axes)
      values.push_back(draw(axis, key.with(attempt).with(values.size()), scratch));
    if (seen.insert(values).second) candidates.push_back(std::move(values));
  }
  return candidates;
}

// The last axis varies fastest.
std::vector<Names> all_candidates(std::span<const Axis> axes) {
  std::vector<Names> candidates(1);
  for (const Axis& axis : axes) {
    for (const Names& start : std::exchange(candidates, {})) {
      for (const std::string& value : axis.values) candidates.emplace_back(start).push_back(value);
    }
  }
  return candidates;
}

}  // namespace

Options Grid::applied(Options options, size_t candidate) const {
  for (size_t axis = 0; axis < names.size(); ++axis)
    options.replace(names[axis], candidates[candidate][axis], "`grid`");
  return options;
}

std::string Grid::describe(size_t candidate) const {
  Names pairs;
  for (const std::string_view name : names)
    pairs.push_back(column_name(name) + '=' + candidates[candidate][pairs.size()]);
  return boost::join(pairs, " ");
}

Grid read_grid(const Options& options) {
  Options scratch = options;
  Grid grid;
  std::vector<Axis> axes;
  double size = 1;
  for (const std::string& word : options.texts("grid")) {
    const Axis& axis = axes.emplace_back(read_axis(word, scratch));
    if (std::ranges::count(grid.names, axis.option->name) > 0)
      refuse("{} sets {} a second time; give all its values at once", axis.where,
             axis.option->name);
    grid.names.push_back(axis.option->name);
    size *= axis.values.empty() ? INFINITY : static_cast<double>(axis.values.size());
  }
  if (options.given("trials") && axes.empty()) refuse("`trials` needs a `grid` to draw from");
  if (options.given("trials") && static_cast<double>(options.integer("trials")) < size) {
    grid.candidates = draw_candidates(axes, scratch);
  } else if (size <= most_candidates) {
    grid.candidates = all_candidates(axes);
  } else {
    refuse("the grid has {:.0f} candidates, past the limit of {}; draw some with `trials` N", size,
           with_commas(most_candidates));
  }
  return grid;
}

std::string column_name(std::string_view option) {
  return boost::replace_all_copy(std::string(option), "-", "_");
}

}  // namespace pando
