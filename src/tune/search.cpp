#include "tune/search.hpp"

#include <numeric>

#include "tree/column_sampler.hpp"

namespace pando {
namespace {

// Scores can be compared only if they mean the same. A likelihood does, whatever its scale.
void require_same_metrics(const MetricList& ours, const MetricList& theirs) {
  const auto same = [](const Metric& a, const Metric& b) {
    return a.name == b.name && (a.parameter == b.parameter || a.method == Method(Term::survival));
  };
  if (std::ranges::equal(ours, theirs, same)) return;
  refuse(
      "the grid changes the meaning of the metric {}; name one that it does not with `eval-metric`",
      theirs.back().name);
}

// In visits to a cell, of which searching a bin costs about 4. Only its order matters.
double round_cost(const Parameters& parameters, const JobShape& shape) {
  const TreeParameters& tree = parameters.tree;
  const auto rows = static_cast<double>(shape.training.rows) * parameters.subsample;
  const double leaves =
      std::min({std::ldexp(1.0, tree.max_depth == 0 ? 60 : std::min(tree.max_depth, 60)),
                tree.max_leaves == 0 ? rows : tree.max_leaves, rows / 10 + 2});
  return parameters.parallel_trees * tree.colsample_bytree *
         (rows * (1 + std::log2(leaves) / 2) + 4 * leaves * shape.max_bins);
}

void widen(JobShape& shape, const Parameters& parameters, int32_t max_bins, int64_t rounds) {
  const auto looser = [](int32_t a, int32_t b) { return a == 0 || b == 0 ? 0 : std::max(a, b); };
  const auto columns = sampled_columns(shape.features, parameters.tree.colsample_bytree);
  shape.tree_columns = std::max(shape.tree_columns, static_cast<int32_t>(columns));
  shape.max_depth = looser(shape.max_depth, parameters.tree.max_depth);
  shape.max_leaves = looser(shape.max_leaves, parameters.tree.max_leaves);
  shape.parallel_trees = std::max(shape.parallel_trees, parameters.parallel_trees);
  shape.vector_leaves = shape.vector_leaves || parameters.vector_leaves;
  shape.max_bins = std::max(shape.max_bins, max_bins);
  shape.rounds = std::max(shape.rounds, rounds);
}

}  // namespace

int32_t CandidateScore::mean_round() const {
  const int64_t count = std::ssize(rounds);
  return static_cast<int32_t>((std::reduce(rounds.begin(), rounds.end(), int64_t{0}) + count / 2) /
                              count);
}

Search::Search(const SearchParams& search, const TrainParams& common, const TrainingSetup& setup)
    : grid_(search.grid),
      folds_(search.folds),
      sign_(setup.learning_task.metrics.back().higher_is_better ? -1 : 1),
      shape_(setup.shape) {
  shape_.tree_columns = shape_.max_depth = shape_.max_leaves = shape_.parallel_trees =
      shape_.max_bins = 1;
  shape_.rounds = 1;
  const auto rounds_axis = std::ranges::find(grid_.names, "rounds") - grid_.names.begin();
  std::map<Names, int32_t> runs;
  for (size_t candidate = 0; candidate < grid_.candidates.size(); ++candidate) {
    const TrainParams own = search.candidate(common, candidate);
    const ObjectiveAndMetrics task = read_objective_and_metrics(own.options);
    require_same_metrics(task.metrics, setup.learning_task.metrics);
    const Parameters parameters =
        read_parameters(own, task, setup.schema, setup.shape, setup.totals);
    if (parameters.base_score && setup.inputs.initial_model)
      refuse("`base-score` cannot change that of `init-model`");
    if (parameters.parallel_trees != setup.parameters.parallel_trees && setup.inputs.initial_model)
      refuse("`grid` cannot change the parallel trees of `init-model`");
    if (parameters.vector_leaves != setup.parameters.vector_leaves && setup.inputs.initial_model)
      refuse("`grid` cannot change `multi-strategy` when going on from `init-model`");
    const int32_t rounds = rounds_.emplace_back(own.rounds);
    widen(shape_, parameters, own.max_bins, rounds);

    Names others = grid_.candidates[candidate];
    if (rounds_axis < std::ssize(others)) others[rounds_axis].clear();
    const int32_t run = run_of_.emplace_back(runs.try_emplace(others, runs.size()).first->second);
    if (run == std::ssize(runs_)) {
      runs_.push_back(
          {candidate, own.max_bins, own.keeps_best, round_cost(parameters, setup.shape)});
    }
    if (rounds > rounds_[runs_[run].candidate]) runs_[run].candidate = candidate;
  }
  // The host keeps each row's fold, any starting margins, and any held-out predictions.
  const bool has_start = setup.parameters.has_offsets || setup.inputs.initial_model;
  shape_.search_row_bytes =
      4 + shape_.outputs * ((has_start ? 4 : 0) + (search.out_of_fold_path.empty() ? 0 : 8));
  if (search.folds_by_time)
    shape_.search_row_bytes += 8;  // Each row's time, while they are sorted.
  shape_.measures_training = true;
  shape_.fits = fits();
}

std::map<int32_t, std::vector<int32_t>> Search::queues(std::vector<int32_t> fits) const {
  std::ranges::stable_sort(fits, std::greater{}, [&](int32_t fit) {
    return runs_[fit / folds_].round_cost * rounds_[candidate_of(fit)];
  });
  std::map<int32_t, std::vector<int32_t>> queues;
  for (const int32_t fit : fits) queues[runs_[fit / folds_].max_bins].push_back(fit);
  return queues;
}

// A run that stops early holds each shorter run, as `train` would have stopped it.
CandidateScore Search::score_of(size_t candidate, std::span<const Curves> curves,
                                int32_t folds) const {
  CandidateScore result;
  result.candidate = candidate;
  for (int32_t fold = 0; fold < folds; ++fold) {
    std::span<const double> curve = curves[fit_of(candidate, fold)].back();
    curve = curve.first(std::min<size_t>(curve.size(), rounds_[candidate]));
    const auto at =
        runs_[run_of_[candidate]].keeps_best
            ? std::ranges::min_element(curve, {}, [&](double value) { return sign_ * value; })
            : curve.end() - 1;
    result.rounds.push_back(static_cast<int32_t>(at - curve.begin()) + 1);
    result.mean += result.scores.emplace_back(*at);
  }
  result.mean /= folds;
  for (const double score : result.scores)
    result.deviation += (score - result.mean) * (score - result.mean);
  result.deviation = std::isfinite(result.mean) ? std::sqrt(result.deviation / folds) : INFINITY;
  return result;
}

std::vector<CandidateScore> Search::ranking(std::span<const Curves> curves,
                                            std::span<const int32_t> folds) const {
  std::vector<CandidateScore> all;
  for (size_t candidate = 0; candidate < folds.size(); ++candidate) {
    if (folds[candidate] > 0) all.push_back(score_of(candidate, curves, folds[candidate]));
  }
  std::ranges::stable_sort(all, {}, [&](const CandidateScore& result) {
    return std::pair(-std::ssize(result.scores),
                     std::isfinite(result.mean) ? sign_ * result.mean : HUGE_VAL);
  });
  return all;
}

std::vector<size_t> Search::best_of(std::span<const size_t> candidates,
                                    std::span<const Curves> curves, int32_t folds) const {
  std::vector<int32_t> folds_run(grid_.candidates.size());
  for (const size_t candidate : candidates) folds_run[candidate] = folds;
  std::vector<size_t> best;
  for (const CandidateScore& result : ranking(curves, folds_run)) best.push_back(result.candidate);
  return best;
}

}  // namespace pando
