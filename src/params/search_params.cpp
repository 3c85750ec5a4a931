#include "params/search_params.hpp"

#include <fmt/ranges.h>

namespace pando {
namespace {

// The output calls each column by the last part of its path.
Names out_of_fold_keys(const Options& options) {
  Names names;
  if (!options.given("out-of-fold")) return names;
  for (std::string name : options.texts("keep")) {
    if (name.starts_with('/')) name.erase(0, name.rfind('/') + 1);
    if (name == "fold" || name == "prediction" || std::ranges::count(names, name) > 0)
      refuse("`keep` would give the output two columns named '{:.60}'", name);
    names.push_back(name);
  }
  return names;
}

}  // namespace

SearchParams resolve_search(const Options& options) {
  SearchParams search{
      .grid = read_grid(options),
      .folds = static_cast<int32_t>(options.integer("folds")),
      .folds_by_time = options.given("time-folds"),
      .halves = options.flag("halving"),
      .model_path = options.given_text("model"),
      .out_of_fold_path = options.given_text("out-of-fold"),
      .kept_names = out_of_fold_keys(options),
      // A validation set is there to score the refitted model, whether or not that is to be saved.
      .refits = options.given("model") || options.given("valid") ||
                options.given("valid-fraction") || options.given("valid-after"),
      .timeout = options.number("comm-timeout"),
      .settings = {{"grid", fmt::format("{}", fmt::join(options.texts("grid"), " "))}}};
  for (const char* name : {"rounds", "folds", "time-folds", "trials", "eval-train"})
    search.settings[name] = options.shown(name);
  if (search.halves) search.settings["halving"] = options.shown("halving");
  return search;
}

}  // namespace pando
