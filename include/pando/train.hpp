// Training, cross-validation and automatic training. Each gives the result that the command line
// gives for the same rows and parameters, byte for byte, on any ranks and device.
#pragma once

#include <map>

#include "pando/booster.hpp"
#include "pando/custom.hpp"

namespace pando {

struct Round {
  int number = 0;  // From 1.
  std::vector<MetricValue> metrics;
  int planned = 0;  // How many rounds there will be, unless the fit stops early.
};

// A function of a Round. It may return nothing, or whether to go on.
class RoundCallback {
 public:
  RoundCallback() = default;

  template <std::invocable<const Round&> Function>
  RoundCallback(Function function)
      : function_([function = std::move(function)](const Round& round) mutable {
          if constexpr (std::is_void_v<decltype(function(round))>) {
            function(round);
            return true;
          } else {
            return static_cast<bool>(function(round));
          }
        }) {}

  [[nodiscard]] bool goes_on_after(const Round& round) const {
    return !function_ || function_(round);
  }

 private:
  std::function<bool(const Round&)> function_;
};

struct TrainOptions {
  const Table* valid = nullptr;

  // It runs on the calling thread after each round. If it returns false on any rank, that round is
  // the last. If it throws, `train` throws the same there, and an Error on the other ranks.
  RoundCallback on_round = {};

  const Booster* init_model = nullptr;  // The model to add `rounds` more rounds to.

  CustomFunctions custom = {};

  // With this, numbers are classes just as text is. Without an `objective`, two of them then choose
  // binary:logistic, and more choose multi:softprob.
  bool labels_are_classes = false;
};

// Under MPI every rank gets the whole model.
Booster train(const Session& session, const Params& params, const Table& data,
              const TrainOptions& options = {});

struct CvCandidate {
  std::map<std::string, std::string> values;  // Of the parameters in `grid`.
  std::vector<double> scores;                 // One for each fold.
  double mean = 0;
  double deviation = 0;
  int rounds = 0;  // With early stopping, the mean of the folds' best rounds.
};

struct CvResult {
  std::string metric;                   // The one that the scores are of.
  std::vector<CvCandidate> candidates;  // Best first. There is one if there is no `grid`.
  std::vector<LearningCurve> history;   // Of the best, as the mean over the folds.
  Params best;                          // For `train` to fit the best candidate on all rows.
};

// As pando tune does, it takes `folds`, `grid` and `trials` besides the parameters of `train`.
CvResult cv(const Session& session, const Params& params, const Table& data);
CvResult cv(const Session& session, const Params& params, const Table& data,
            const CustomFunctions& custom);

struct AutoResult {
  Booster model;
  std::string metric;
  double estimate = 0;  // Of the metric on new rows.
  double standard_error = 0;
  double constant = 0;  // The metric of the best prediction that ignores the features.
  bool beats_constant = false;
  // As parameters in place of `budget`, these two repeat the search exactly.
  int trials = 0;
  int rounds = 0;
  std::vector<MetricValue> test = {};  // On the rows that were set aside, if any were.
};

// As pando auto does, it searches several settings and blends the best. It takes `budget`, `trials`
// and `folds` besides the parameters of `train`. The rows of `test` are only scored.
AutoResult train_auto(const Session& session, const Params& params, const Table& data,
                      const Table* test = nullptr);

}  // namespace pando
