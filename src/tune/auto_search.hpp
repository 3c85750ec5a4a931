// `auto`: fits several settings over shared folds, and blends their fold models into one.
//
// The candidates run in waves. The first has one candidate, the second the rest of the portfolio,
// and later ones are drawn at random. Within a wave, halving drops the poor ones. The model depends
// only on how many waves ended, and on the limit on rounds, so a budget's result can be repeated.
#pragma once

#include "params/auto_params.hpp"
#include "tune/blend.hpp"
#include "tune/fit_runner.hpp"

namespace pando {

// Every member that is not const is collective. Only the first rank has the blend and the summary.
class AutoSearch {
 public:
  using Json = nlohmann::ordered_json;

  AutoSearch(const Context& context, const Device& device, TrainingRequest request,
             const AutoParams& params, const RunControl& control);

  // Runs the waves, and blends the best candidates. Every rank then has the model.
  void search();

  // Scores the model on any test set and, for a summary, finds how it depends on its columns.
  void examine();

  // After a failure that all ranks know of. It ends the sums that are under way in each group.
  void abort() { runner_.worker().context().reducer.abort(); }

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Blend& blend() const { return blend_; }
  [[nodiscard]] const TrainingSetup& setup() const { return runner_.setup(); }

  // The number of candidates in the waves that ended, and the most rounds that a fit was allowed.
  [[nodiscard]] size_t trials() const { return trials_; }
  [[nodiscard]] int32_t rounds() const { return rounds_; }

  [[nodiscard]] const Json& summary() const { return summary_; }

 private:
  [[nodiscard]] double seconds_left() const;
  void fit_rounds_to_budget();
  [[nodiscard]] double time_a_round();
  [[nodiscard]] Race wave_from(size_t first) const;
  void save_budget() const;
  void reserve_closing_time(double member_bytes);
  void run_waves();
  void keep_best();
  [[nodiscard]] std::vector<BlendFold> gather_folds();
  void make_model(std::vector<BlendFold> folds);
  void summarise();

  const Communicator& world_;
  Log& log_;
  const RunControl& control_;
  AutoParams params_;
  FitRunner runner_;
  int32_t rounds_;
  double earlier_seconds_ = 0;  // What runs before a checkpoint took of the budget.
  double closing_seconds_ = 0;  // What must be left of it for blending and writing.
  size_t trials_ = 0;
  std::vector<size_t> members_;  // The best candidates so far, among those fitted on every fold.
  Blend blend_;
  Model model_;
  Json summary_ = Json::object();
};

}  // namespace pando
