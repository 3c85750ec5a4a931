// A search: it cross-validates the candidates of a grid, on groups of ranks, and refits the best.
#pragma once

#include "tune/fit_runner.hpp"

namespace pando {

// Every member that is not const is collective. Only the first rank has the fits' curves, and so
// the results and the summary.
class Tuning {
 public:
  // Opens the tables, plans the fits and forms the groups. `context` has all the ranks.
  Tuning(const Context& context, const Device& device, TrainingRequest request, SearchParams search,
         const RunControl& control);

  // Runs every fit that no checkpoint holds, and logs the best candidates.
  void cross_validate();

  // Refits the best candidate, and writes its model and its held-out predictions, as far as the
  // parameters ask for those.
  void finish_best(RowWriter write_rows);

  // After a failure that all ranks know of. It ends the sums that are under way in each group.
  void abort() { runner_.worker().context().reducer.abort(); }

  [[nodiscard]] const std::optional<SearchResults>& results() const { return results_; }
  [[nodiscard]] nlohmann::ordered_json summary() const;
  [[nodiscard]] const TrainingSetup& setup() const { return runner_.setup(); }

  // The parameters that train the best candidate for the mean of its folds' best rounds.
  [[nodiscard]] TrainParams best_params() const { return with_rounds(best_.mean_round()); }

 private:
  using Json = nlohmann::ordered_json;

  Json refit(TaskQueue& queue);
  [[nodiscard]] TrainParams with_rounds(int32_t rounds) const;

  const Communicator& world_;
  Log& log_;
  FitRunner runner_;
  const SearchParams& search_;
  std::optional<SearchResults> results_;
  CandidateScore best_;  // Every rank has its candidate and its rounds.
  Json refit_summary_ = Json::object();
};

}  // namespace pando
