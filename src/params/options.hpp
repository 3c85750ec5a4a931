// The options of one command, as a front end was given them. Only this folder and the front ends
// look values up by name. The rest of pando gets them as typed structs, such as TrainParams.
#pragma once

#include <optional>
#include <set>

#include "pando/custom.hpp"
#include "params/option_value.hpp"

namespace pando {

// LightGBM's name for its quantile objective. CatBoost's has a capital letter.
constexpr std::string_view lightgbm_quantile = "quantile";

// An option as it was written, before it is checked.
struct Setting {
  std::string key;
  std::vector<std::string> values;
};

class Options {
 public:
  // None is given yet. `command_name`, and `help`, which says where they are listed, are for
  // messages.
  Options(CommandSet command, std::string_view command_name, std::string help);

  // Sets an option by any of its spellings. A list grows, and any other value replaces the earlier
  // one. Here and below, `where` says how the user wrote it, for messages.
  void set(const Setting& setting, const std::string& where);

  // Adds the settings of a config file, for the options that are not yet given. Keys that belong to
  // other commands are passed over, so that one file serves them all.
  void add_config(const std::vector<Setting>& settings, const std::string& path);

  // Sets an option as if it were given, unless it was.
  void set_default(std::string_view name, const std::string& text);

  // Sets an option, given or not, or puts it back to its default.
  void replace(std::string_view name, const std::string& text, std::string_view where);
  void unset(std::string_view name) { values_.erase(name); }

  // The functions that a caller of the library gives beside the options. They must outlive these
  // options and all copies of them.
  void set_functions(const CustomFunctions& functions) { functions_ = &functions; }
  [[nodiscard]] const CustomObjective* custom_objective() const {
    return functions_ != nullptr && functions_->objective ? &*functions_->objective : nullptr;
  }
  [[nodiscard]] std::span<const CustomMetric> custom_metrics() const {
    return functions_ != nullptr ? functions_->metrics : std::span<const CustomMetric>();
  }

  // By any of its spellings. Refuses an unknown one.
  [[nodiscard]] const Option& option(const std::string& spelling, const std::string& where) const;

  // By a spelling with hyphens. Null if this command has no such option.
  [[nodiscard]] const Option* find(std::string_view spelling) const;

  // Every key that `set` may take, with hyphens.
  [[nodiscard]] std::set<std::string> keys() const;

  // Refuses a choice that only a plug-in could offer, if there is none.
  void require_known_choices() const;

  // That too, and refuses if a required option is still unset.
  void require_complete() const;

  // Whether the user set it. The rest take an option's own name, and fall back on its default.
  [[nodiscard]] bool given(std::string_view name) const { return values_.contains(name); }
  // Whether a search tries values of it, and whether either that or the user chooses it.
  [[nodiscard]] bool is_searched(std::string_view name) const;
  [[nodiscard]] bool is_chosen(std::string_view name) const {
    return given(name) || is_searched(name);
  }
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  [[nodiscard]] bool flag(std::string_view name) const { return integer(name) != 0; }
  [[nodiscard]] int64_t integer(std::string_view name) const {
    return std::get<int64_t>(value(name));
  }
  [[nodiscard]] double number(std::string_view name) const { return std::get<double>(value(name)); }
  [[nodiscard]] std::string text(std::string_view name) const { return texts(name).at(0); }
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;

  // Empty unless it was given.
  [[nodiscard]] std::string given_text(std::string_view name) const {
    return given(name) ? text(name) : "";
  }

  [[nodiscard]] bool is_integer(std::string_view name) const {
    return std::holds_alternative<int64_t>(value(name));
  }

  // An option's value as text, or its default's. Both are empty if there is none.
  [[nodiscard]] std::string shown(std::string_view name) const;
  [[nodiscard]] std::string shown_default(std::string_view name) const;

  // The text that was given under one of these spellings, with hyphens, if any was.
  [[nodiscard]] std::optional<std::string> written_as(const Words& spellings) const;

  // The keys of other trainers that were given, and that change nothing.
  [[nodiscard]] const std::set<std::string>& passed_over() const { return passed_over_; }

  // Each option of a group that has a value, as name=value.
  [[nodiscard]] std::vector<std::string> settings(std::string_view group) const;

 private:
  using Values = std::map<std::string_view, Value>;

  [[nodiscard]] Value value(std::string_view name) const;
  void pass_over(const Setting& setting, const std::string& where, std::string_view mark);
  [[nodiscard]] bool is_for_another_command(const std::string& key,
                                            const std::vector<Setting>& config) const;
  [[nodiscard]] bool may_have_two_values(const Option& option,
                                         const std::vector<Setting>& config) const;
  [[noreturn]] void refuse_unknown(const std::string& key, const std::string& where,
                                   std::string_view mark) const;

  std::string_view command_name_;
  bool takes_inert_keys_;
  std::string help_;
  std::map<std::string, const Option*> spellings_;
  Values values_;
  std::vector<Setting> written_;  // Each key has hyphens, and overrides those after it.
  std::set<std::string> passed_over_;
  const CustomFunctions* functions_ = nullptr;
};

}  // namespace pando
