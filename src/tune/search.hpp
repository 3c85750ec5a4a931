// The fits that a grid comes to, and the candidates' scores from them. Nothing here communicates.
#pragma once

#include "params/search_params.hpp"
#include "run/training_setup.hpp"

namespace pando {

// What one fit measured, by curve and round. The last curve decides.
using Curves = std::vector<std::vector<double>>;

struct CandidateScore {
  size_t candidate = 0;
  std::vector<double> scores;   // By fold, for as many as it ran.
  std::vector<int32_t> rounds;  // Likewise: those that the scores are of.
  double mean = 0;
  double deviation = 0;  // With the number of folds as the divisor, as in scikit-learn.

  [[nodiscard]] int32_t mean_round() const;
};

// Candidates that differ only in their rounds share a run, which is a fit for each fold. Fits are
// numbered run by run.
class Search {
 public:
  // Refuses any candidate that `train` would.
  Search(const SearchParams& search, const TrainParams& common, const TrainingSetup& setup);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] int32_t folds() const { return folds_; }
  [[nodiscard]] int32_t fits() const { return static_cast<int32_t>(runs_.size()) * folds_; }
  [[nodiscard]] int32_t fit_of(size_t candidate, int32_t fold) const {
    return run_of_[candidate] * folds_ + fold;
  }

  [[nodiscard]] int32_t rounds_of(size_t candidate) const { return rounds_[candidate]; }

  // The candidate of the fit's run that has the most rounds.
  [[nodiscard]] size_t candidate_of(int32_t fit) const { return runs_[fit / folds_].candidate; }

  // Sorts fits by their value of `max-bin`, since those share the binned data, and longest first.
  [[nodiscard]] std::map<int32_t, std::vector<int32_t>> queues(std::vector<int32_t> fits) const;

  // A shape that needs at least as much memory as any of the fits.
  [[nodiscard]] const JobShape& shape() const { return shape_; }

  // Ranks the candidates that have run some folds: those that ran most come first, and then the
  // best, and among equals the first in the grid. `curves` are by fit, and `folds` by candidate.
  [[nodiscard]] std::vector<CandidateScore> ranking(std::span<const Curves> curves,
                                                    std::span<const int32_t> folds) const;

  // Returns some candidates in that order, by their first so many folds.
  [[nodiscard]] std::vector<size_t> best_of(std::span<const size_t> candidates,
                                            std::span<const Curves> curves, int32_t folds) const;

 private:
  struct Run {
    size_t candidate;
    int32_t max_bins;
    bool keeps_best;
    double round_cost;
  };

  [[nodiscard]] CandidateScore score_of(size_t candidate, std::span<const Curves> curves,
                                        int32_t folds) const;

  Grid grid_;
  int32_t folds_;
  double sign_;  // Makes a better score a lower one.
  JobShape shape_;
  std::vector<Run> runs_;
  std::vector<int32_t> run_of_;  // By candidate.
  std::vector<int32_t> rounds_;  // Likewise.
};

}  // namespace pando
