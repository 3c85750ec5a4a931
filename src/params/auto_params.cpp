#include "params/auto_params.hpp"

#include "core/text.hpp"

namespace pando {
namespace {

// From so many rows on, one held-out set judges the fits well enough, and takes about so many rows.
constexpr int64_t least_large_rows = 200'000;
constexpr int64_t most_budget_candidates = 1000;

struct Recipe {
  int32_t depth;
  double eta;
  double rows;
  double tree_columns;
  double node_columns;
  double lambda;
  double least_weight;
  bool one_hot;         // Whether categories are split one against the rest, and not into two sets.
  bool native = false;  // Whether statistics are left unused.
};

// The first suits most tables, and is never dropped. Each of the others suits some kind that it
// does not: tables whose effects interact deeply, lie in single categories, are noisy, or add up.
// Averaging the folds tames variance, so the penalties are lighter than one model would want.
constexpr std::array<Recipe, 6> portfolio{{
    {6, 0.07, 0.9, 1, 0.5, 1, 0, false},
    {7, 0.07, 0.8, 1, 0.7, 10, 0, false},
    {6, 0.07, 1, 0.5, 0.6, 0.5, 0, true},
    {6, 0.05, 0.6, 1, 0.25, 5, 0, false},
    {6, 0.07, 0.9, 1, 0.5, 1, 0, true, true},
    {3, 0.1, 0.8, 1, 0.5, 2, 0, false},
}};
constexpr size_t large_portfolio = 3;

// Later candidates learn more slowly, which is more accurate and suits a longer budget.
Recipe draw_recipe(RandomKey key, size_t index) {
  uint64_t draws = 0;
  const auto pick = [&](std::initializer_list<double> values) {
    return values.begin()[key.with(draws++).bits % values.size()];
  };
  const double slowing = index < 64 ? 1 : 0.5;
  return {static_cast<int32_t>(pick({2, 3, 4, 5, 6, 6, 7, 8, 9, 10})),
          slowing * pick({0.02, 0.03, 0.04, 0.06}),
          pick({0.5, 0.7, 0.8, 0.9, 1}),
          pick({0.4, 0.6, 0.8, 1, 1}),
          pick({0.15, 0.3, 0.5, 0.7, 1}),
          pick({0.3, 1, 1, 3, 10, 30}),
          pick({0, 0, 0, 1, 5}),
          pick({0, 1}) == 1,
          pick({0, 0, 0, 1}) == 1};
}

std::string short_number(double value) { return fmt::format("{:.3g}", value); }

// A fit of few rounds must take longer steps to get as far.
std::map<std::string_view, std::string> values_of(const Recipe& recipe, const Options& options,
                                                  bool is_large, int32_t rounds) {
  const double eta = options.given("eta")
                         ? options.number("eta")
                         : std::clamp(10.0 / rounds, recipe.eta * (is_large ? 1.5 : 1), 0.5);
  const bool chooses_encoding = options.text("category-encoding") == "auto";
  return {
      {"max-depth", std::to_string(recipe.depth)},
      {"eta", short_number(eta)},
      {"subsample", short_number(recipe.rows)},
      {"colsample-bytree", short_number(recipe.tree_columns)},
      {"colsample-bynode", short_number(recipe.node_columns)},
      {"lambda", short_number(recipe.lambda)},
      {"min-child-weight", short_number(recipe.least_weight)},
      {"max-cat-to-onehot", recipe.one_hot ? "256" : "4"},
      {"category-encoding",
       chooses_encoding && recipe.native ? "native" : options.text("category-encoding")},
      {"rounds", std::to_string(rounds)},
      {"early-stopping-rounds", std::to_string(std::lround(std::clamp(2.8 / eta, 10.0, 1000.0)))}};
}

}  // namespace

void set_auto_defaults(Options& options) {
  options.set_default("category-encoding", "auto");
  if (options.given("qid")) options.set_default("objective", "rank:ndcg");
  if (options.given("label-upper-bound")) options.set_default("objective", "survival:aft");
  if (options.given("num-class")) options.set_default("objective", "multi:softprob");
  if (options.given("use-best-model") && options.flag("use-best-model"))
    refuse("`use-best-model` is not for auto, whose fits keep all their rounds; leave it out");
  options.set_default("use-best-model", "false");
}

AutoParams resolve_auto(const Options& options) {
  if (options.given("budget") && options.given("trials"))
    refuse("`budget` and `trials` each say how long to search; use one");
  AutoParams params{{.grid = {},
                     .folds_by_time = options.given("time-folds"),
                     .model_path = options.given_text("model"),
                     .out_of_fold_path = {},
                     .kept_names = {},
                     .timeout = options.number("comm-timeout"),
                     .settings = {{"grid", "auto's portfolio 1"}}},
                    {},
                    options.given("summary")};
  if (options.given("budget")) params.budget = options.number("budget");
  params.search.settings["budget"] = params.budget ? "given" : "";
  for (const char* name : {"folds", "time-folds", "trials", "eval-train"})
    params.search.settings[name] = options.shown(name);
  // Giving an option its default value still takes it out of the search.
  for (const auto& [name, value] : values_of(portfolio.front(), options, false, 1))
    params.search.settings[std::string(name)] =
        options.given(name) ? options.shown(name) : "chosen";
  return params;
}

void plan_auto(const RowSource& data, TrainParams& params, SearchParams& search) {
  const Options& options = params.options;
  const int64_t rows = data.rows();
  if (rows < 4) refuse("{} has {}, but auto needs at least 4", data.name(), counted(rows, "row"));
  search.folds = static_cast<int32_t>(std::min<int64_t>(5, rows / 2));
  if (options.given("folds")) {
    search.folds = static_cast<int32_t>(options.integer("folds"));
  } else if (rows >= least_large_rows) {
    // Groups and periods may be too few for many parts.
    const bool by_rows = !search.folds_by_time && !data.has_groups() && !data.has_queries();
    search.folds = 1;
    search.unscored_folds = static_cast<int32_t>(std::clamp<int64_t>(
                                by_rows ? rows / least_large_rows : 0, 10, most_folds)) -
                            1;
  }
  if (search.folds_by_time) params.time_folds = search.folds + search.unscored_folds;
  search.grid = auto_candidates(options, search, auto_rounds(options, search));
}

size_t portfolio_size(const SearchParams& search) {
  return search.unscored_folds > 0 ? large_portfolio : portfolio.size();
}

// Folds of a small table gain little from long fits, which would take most of the time.
int32_t auto_rounds(const Options& options, const SearchParams& search) {
  if (options.given("rounds")) return static_cast<int32_t>(options.integer("rounds"));
  const bool is_long =
      search.unscored_folds > 0 || options.given("budget") || options.given("trials");
  const double slowing = options.given("eta") ? portfolio.front().eta / options.number("eta") : 1;
  return static_cast<int32_t>((is_long ? 3000 : usual_auto_rounds) *
                              std::clamp(slowing, 1.0, 20.0));
}

// Candidates that the user's own options make the same share their fits.
Grid auto_candidates(const Options& options, const SearchParams& search, int32_t rounds) {
  auto count = static_cast<int64_t>(portfolio_size(search));
  if (options.given("budget")) count = most_budget_candidates;
  if (options.given("trials")) count = options.integer("trials");
  const RandomKey key = random_key(options.integer("seed"), Purpose::trials);
  Grid grid;
  for (size_t index = 0; std::ssize(grid.candidates) < count; ++index) {
    const Recipe recipe =
        index < portfolio.size() ? portfolio[index] : draw_recipe(key.with(index), index);
    Names& values = grid.candidates.emplace_back();
    for (const auto& [name, value] :
         values_of(recipe, options, search.unscored_folds > 0, rounds)) {
      if (options.given(name) && name != "category-encoding" && name != "rounds") continue;
      if (index == 0) grid.names.push_back(name);
      values.push_back(value);
    }
  }
  return grid;
}

}  // namespace pando
