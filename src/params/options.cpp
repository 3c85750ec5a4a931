#include "params/options.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/trim.hpp>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "params/error_list.hpp"
#include "params/foreign_choices.hpp"
#include "params/foreign_names.hpp"
#include "params/foreign_values.hpp"

namespace pando {
namespace {

// A list grows when its option comes again. Returns false if anything else comes with a new value.
bool store(std::map<std::string_view, Value>& values, const Option& option, const Value& value) {
  const auto [place, is_new] = values.try_emplace(option.name, value);
  if (is_new) return true;
  if (!option.is_list()) return std::exchange(place->second, value) == value;
  const auto& more = std::get<std::vector<std::string>>(value);
  auto& list = std::get<std::vector<std::string>>(place->second);
  list.insert(list.end(), more.begin(), more.end());
  return true;
}

std::string as_text(const Value& value) {
  const auto shown = []<class T>(const T& held) {
    if constexpr (std::is_arithmetic_v<T>) {
      return fmt::format("{}", held);
    } else {
      return fmt::format("{}", fmt::join(held, ","));
    }
  };
  return std::visit(shown, value);
}

}  // namespace

Options::Options(CommandSet command, std::string_view command_name, std::string help)
    : command_name_(command_name),
      takes_inert_keys_((command & on::jobs) != 0),
      help_(std::move(help)),
      spellings_(spellings_for(command)) {
  // In a search this is scikit-learn's name for the trials, and otherwise LightGBM's for the
  // rounds.
  if (has("rounds")) spellings_.try_emplace("n-iter", find("rounds"));
}

void Options::set(const Setting& setting, const std::string& where) {
  const std::string key = with_hyphens(setting.key);
  written_.insert(written_.begin(), {key, setting.values});
  const Option* option = find(key);
  if (option == nullptr) return pass_over({key, setting.values}, where, "`");
  // It had one value before it became a list, so the last one given still wins.
  if (option->name == "output") values_.erase(option->name);
  if (const std::optional<Value> value = parse_as_spelt(*option, key, setting.values, where))
    store(values_, *option, *value);
}

void Options::add_config(const std::vector<Setting>& settings, const std::string& path) {
  std::vector<Setting> config = settings;
  for (Setting& setting : config)
    setting.key = with_hyphens(setting.key.substr(setting.key.starts_with("--") ? 2 : 0));
  Values from_file;
  const auto add = [&](const Setting& setting, const std::string& where) {
    if (is_for_another_command(setting.key, config)) return;
    written_.push_back(setting);
    const Option* option = find(setting.key);
    if (option == nullptr) return pass_over(setting, where, "");
    if (option->name == "config") refuse("{}: one config file cannot name another", where);
    const std::optional<Value> value = parse_as_spelt(*option, setting.key, setting.values, where);
    if (value && !store(from_file, *option, *value) && !may_have_two_values(*option, config))
      refuse("{} sets {} a second time, to another value; keep one", where, option->name);
  };
  ErrorList errors;
  for (size_t place = 0; place < config.size(); ++place)
    errors.run([&] { add(config[place], fmt::format("{:.80} in {}", settings[place].key, path)); });
  errors.refuse_if_any();
  values_.merge(from_file);
}

// Refuses the key unless it is another trainer's and changes nothing.
void Options::pass_over(const Setting& setting, const std::string& where, std::string_view mark) {
  if (!takes_inert_keys_ || !is_inert(setting.key, setting.values, where))
    refuse_unknown(setting.key, where, mark);
  passed_over_.insert(setting.key);
}

bool Options::is_for_another_command(const std::string& key,
                                     const std::vector<Setting>& config) const {
  if (!has(key)) return spellings_for(on::jobs).contains(key);
  const auto shows_a_search = [&](const Setting& other) {
    return other.key == "grid" || (other.key != key && find(other.key) == find(key));
  };
  return key == "n-iter" && !has("trials") && std::ranges::any_of(config, shows_a_search);
}

// With LightGBM's quantile objective, alpha and reg_alpha are two parameters.
bool Options::may_have_two_values(const Option& option, const std::vector<Setting>& config) const {
  if (option.name != "alpha") return false;
  if (given("objective")) return text("objective") == lightgbm_quantile;
  return std::ranges::any_of(config, [&](const Setting& setting) {
    return find(setting.key) == find("objective") && as_text(setting.values) == lightgbm_quantile;
  });
}

std::optional<std::string> Options::written_as(const Words& spellings) const {
  for (const Setting& setting : written_) {
    if (std::ranges::count(spellings, setting.key) > 0) return as_text(setting.values);
  }
  return {};
}

std::set<std::string> Options::keys() const {
  std::set<std::string> all;
  for (const auto& [spelling, option] : spellings_) all.insert(spelling);
  if (!takes_inert_keys_) return all;
  for (std::string& key : inert_keys()) all.insert(std::move(key));
  return all;
}

bool Options::is_searched(std::string_view name) const {
  return given("grid") && std::ranges::any_of(texts("grid"), [&](const std::string& axis) {
           return find(with_hyphens(boost::trim_copy(axis.substr(0, axis.find('='))))) ==
                  find(name);
         });
}

void Options::require_known_choices() const {
  for (const auto& [spelling, option] : spellings_) {
    if (!option->open || given("plugin")) continue;
    for (const std::string& text : texts(option->name)) {
      if (!own_choice(option->name, text))
        require_choice(*option, text, fmt::format("`{}`", option->name));
    }
  }
}

void Options::require_complete() const {
  for (const auto& [spelling, option] : spellings_) {
    if (option->required && !given(option->name))
      refuse("{} needs `{}`: {}", command_name_, option->name, option->help);
  }
  require_known_choices();
}

std::vector<std::string> Options::texts(std::string_view name) const {
  if (!given(name) && find(name)->fallback.empty()) return {};
  return std::get<std::vector<std::string>>(value(name));
}

void Options::set_default(std::string_view name, const std::string& text) {
  const Option& option = *spellings_.at(std::string(name));
  values_.try_emplace(option.name, parse_value(option, {text}, name));
}

void Options::replace(std::string_view name, const std::string& text, std::string_view where) {
  const Option& option = *spellings_.at(std::string(name));
  values_[option.name] = parse_value(option, {text}, where);
}

const Option& Options::option(const std::string& spelling, const std::string& where) const {
  const Option* found = find(with_hyphens(spelling));
  if (found == nullptr) refuse_unknown(with_hyphens(spelling), where, "");
  return *found;
}

std::string Options::shown(std::string_view name) const {
  return given(name) ? as_text(values_.at(name)) : shown_default(name);
}

std::string Options::shown_default(std::string_view name) const {
  const Option* option = find(name);
  if (option == nullptr || option->fallback.empty()) return {};
  return as_text(parse_value(*option, {option->fallback}, name));
}

std::vector<std::string> Options::settings(std::string_view group) const {
  std::vector<std::string> pairs;
  for (const Option& option :
       std::ranges::find(option_groups(), group, &OptionGroup::title)->options) {
    // Flags that are off, choices that change nothing, and the defaults of options that XGBoost
    // lacks would only be clutter.
    const bool telling = option.kind != Kind::flag && !option.xgboost.empty() &&
                         (option.choices.empty() || option.choices.size() > 2);
    if (find(option.name) != &option) continue;
    if (given(option.name) || (telling && !option.fallback.empty())) {
      pairs.push_back(fmt::format("{}={}", option.name, shown(option.name)));
    }
  }
  return pairs;
}

const Option* Options::find(std::string_view spelling) const {
  const auto found = spellings_.find(std::string(spelling));
  return found == spellings_.end() ? nullptr : found->second;
}

Value Options::value(std::string_view name) const {
  if (given(name)) return values_.at(name);
  const Option& option = *spellings_.at(std::string(name));
  return parse_value(option, {option.fallback}, name);
}

// `mark` goes on each side of a suggested name: a backtick, or nothing to show it as it is.
void Options::refuse_unknown(const std::string& key, const std::string& where,
                             std::string_view mark) const {
  if (spellings_for(on::any).contains(key))
    refuse("{} is not an option of {}; see {}", where, command_name_, help_);
  if (const auto advice = advice_on_option(key, mark))
    refuse("unknown option {:.200}, which is another trainer's; {}", where, *advice);
  Words known;
  for (const auto& [spelling, option] : spellings_) known.push_back(spelling);
  const std::string_view nearest = nearest_word(key.substr(0, 80), known);
  if (nearest.empty()) refuse("unknown option {:.200}; see {}", where, help_);
  refuse("unknown option {:.200}; did you mean {}{}{}?", where, mark, nearest, mark);
}

}  // namespace pando
