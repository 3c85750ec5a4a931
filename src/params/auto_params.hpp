// The typed parameters of `auto`, and the candidates that it tries.
#pragma once

#include "params/search_params.hpp"

namespace pando {

// The most rounds of a fit on a small table, unless the user asks for a longer search.
constexpr int32_t usual_auto_rounds = 500;

struct AutoParams {
  SearchParams search;           // It has no candidates until `plan_auto` has seen the table.
  std::optional<double> budget;  // In seconds.
  bool has_summary = false;
};

// Gives the options the defaults that `auto` has in place of those of `train`.
void set_auto_defaults(Options& options);

AutoParams resolve_auto(const Options& options);

// Chooses the folds and the candidates for a table.
void plan_auto(const RowSource& data, TrainParams& params, SearchParams& search);

// The first so many candidates are the portfolio, which is all that runs with no budget.
size_t portfolio_size(const SearchParams& search);

// The most rounds that a fit takes, unless a budget allows fewer.
int32_t auto_rounds(const Options& options, const SearchParams& search);

// Returns the candidates, for fits of at most `rounds`. None changes an option that the user gave.
Grid auto_candidates(const Options& options, const SearchParams& search, int32_t rounds);

}  // namespace pando
