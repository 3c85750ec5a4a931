// The one table of options. It drives parsing, aliases, validation, the help and the reference
// page.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pando {

// A set of commands, as bits. The library's calls take the options of the matching commands.
using CommandSet = unsigned;

namespace on {
constexpr CommandSet train = 1;
constexpr CommandSet predict = 2;
constexpr CommandSet evaluate = 4;
constexpr CommandSet inspect = 8;
constexpr CommandSet generate = 16;
constexpr CommandSet plan = 32;
constexpr CommandSet doctor = 64;
constexpr CommandSet convert = 128;
constexpr CommandSet tune = 256;
constexpr CommandSet report = 512;
constexpr CommandSet automatic = 1024;
// So that any training command can be tuned, planned or timed.
constexpr CommandSet fitting = train | tune | automatic | plan | doctor;
constexpr CommandSet scoring = predict | evaluate;
constexpr CommandSet jobs = fitting | scoring;
constexpr CommandSet reading = jobs | convert | inspect;
constexpr CommandSet any = ~0U;
}  // namespace on

enum class Kind : uint8_t {
  flag,
  integer,
  number,
  size,
  seconds,  // A duration, or a bare number of seconds.
  duration,
  interval,  // A duration, or a number of rounds.
  name,
  names,
  folder,
  file,
  files,
  pairs,
  text,  // Words that whoever uses them takes apart.
  choice,
  choices
};

struct Limits {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool above_low = false;  // Whether the end itself is excluded.
  bool below_high = false;
};

using Words = std::vector<std::string_view>;

struct Choice {
  std::string_view name;
  Words aliases = {};
};

struct Option {
  std::string name;
  CommandSet commands;
  Kind kind;
  std::string fallback;  // The default, if it has one.
  std::string_view help;
  Limits limits = {};
  std::vector<Choice> choices = {};
  std::string_view xgboost = {};  // Its name there, which is an alias here. Likewise CatBoost's.
  std::string_view catboost = {};
  Words aliases = {};
  bool required = false;
  bool open = false;    // Whether a plug-in may offer more choices.
  Words lightgbm = {};  // Its main name there, and then the others. See lightgbm_names.

  [[nodiscard]] bool is_list() const {
    return kind == Kind::names || kind == Kind::files || kind == Kind::pairs ||
           kind == Kind::text || kind == Kind::choices;
  }

  // Its own name first.
  [[nodiscard]] Words spellings() const;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
  // Whether its options shape the model. They must then agree with those of a checkpoint, and a
  // search may try several values of them.
  bool decides_model = false;
};

std::span<const OptionGroup> option_groups();

// The groups that have files of their own.
std::vector<Option> reading_options();
std::vector<Option> prediction_options();
std::vector<Option> dropout_options();

// LightGBM's names for an option, which option_groups adds to it.
Words lightgbm_names(const Option& option);

// The text with hyphens for underscores, as pando's own names have them.
std::string with_hyphens(std::string_view spelling);

// Every spelling of every option of some commands, with hyphens.
std::map<std::string, const Option*> spellings_for(CommandSet commands);

// Messages write an option's name between backticks, and each front end shows it in its own way.
// This replaces every such name, and its backticks, by what `spell` makes of it.
std::string respell_options(std::string_view text,
                            const std::function<std::string(const std::string&)>& spell);

}  // namespace pando
