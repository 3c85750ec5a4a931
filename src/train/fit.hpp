// Fits a model to data by gradient boosting, one round at a time. The data is never changed. The
// head of fit.cpp describes the algorithm.
#pragma once

#include "data/dataset.hpp"
#include "metric/round_metrics.hpp"
#include "plan/memory_plan.hpp"
#include "train/dropout.hpp"
#include "train/fit_state.hpp"
#include "train/history.hpp"
#include "tree/ahead_grower.hpp"
#include "tree/fine_search.hpp"
#include "tree/quantiles.hpp"
#include "tree/sparse_histograms.hpp"

namespace pando {

struct FitData {
  const Cuts& cuts;
  const Dataset& training;
  // Which part each row of `training` is in, in the back end's memory. Null if all are trained on.
  const Part* parts;
  // Whether any rank holds out some rows of `training` as the validation set.
  bool holds_out;
  const Dataset* validation;
  const RankPlan& plan;
  const RowSource& source;  // Where the training rows came from, for error messages.
};

struct MetricSchedule {
  MetricList metrics;
  // Whether to evaluate the training rows. If there is no validation set, they are evaluated
  // anyway.
  bool of_training;
  // Whether to evaluate the initial model, which early stopping can then choose as the best.
  bool of_start = false;
};

// It has no schema either.
Model model_without_trees(const Parameters& parameters, int32_t features, float base_score);

// The constructor and `step` are collective.
class Fit {
 public:
  // Continues from `start`. If that has no trees, the fit starts afresh: from the offsets that its
  // margins hold, or else from a base score. The margins must have a value for each output and each
  // of this rank's rows.
  Fit(const Context& context, const FitData& data, Parameters parameters, MetricSchedule schedule,
      FitState start);
  Fit(const Fit&) = delete;
  Fit& operator=(const Fit&) = delete;

  // Runs one round: adds the trees of each output, and evaluates the metrics. If `more` rounds may
  // follow, a GPU is left growing the next tree. That tree has not changed the fit's state, so the
  // fit can still end here, once every rank has called Backend::finish_work.
  void step(bool more);

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const FitState& state() const { return state_; }
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] int64_t wide_trees() const { return wide_trees_; }

  // Calls `use` with the model as it was after `rounds` rounds of this fit, including the trees of
  // any initial model. The trees are moved into the model rather than copied, so `use` must not
  // change them. They are moved back afterwards, even if `use` throws. With DART they are copies.
  void lend_model(int32_t rounds, const std::function<void(Model&)>& use);

 private:
  [[nodiscard]] ScoredRows scored(const Dataset& data, const ShardMargins& margins,
                                  Part part) const;
  void start_afresh();
  void set_up_metrics(bool training_rows);
  [[nodiscard]] int32_t next_round() const;
  [[nodiscard]] float* margins_of(size_t set, int32_t output) const;
  GradientTask start_gradients(TreeId tree_id);
  void add_trees(int32_t round, int32_t output);
  GrownTree grow(TreeId tree_id);
  void add_vector_trees(int32_t round);
  std::vector<GrownTree> grow_vector(TreeId tree_id);
  void refit_leaves(GrownTree& grown, const GradientTask& task);
  void add_grown(GrownTree& grown, TreeId tree_id);
  void add_tree_ahead(TreeId tree_id, bool more);
  std::optional<TreeLog> confirm_or_restart(TreeId tree_id);
  void note_rounding(TreeId tree_id, const RoundedTree& rounded);
  void record(Tree tree, TreeId tree_id);

  const Context& context_;
  FitData data_;
  Parameters parameters_;
  MetricList metrics_;
  SparseFeatures sparse_features_;
  // One of these two is set, the second if leaves are vectors.
  std::unique_ptr<TreeBuilder> builder_;
  std::unique_ptr<VectorBuilder> vector_builder_;
  std::unique_ptr<FineSearch> fine_search_;  // Null unless some features have over 255 bins.
  FitState state_;
  Buffer<float> scratch_;  // The objective and the metrics take turns to use it.
  ScoredRows rows_;
  std::unique_ptr<Gradients> gradients_;
  std::optional<Quantiles> quantiles_;
  std::optional<Dropout> dropout_;
  std::optional<GrowerContext> grower_context_;
  std::unique_ptr<AheadGrower> ahead_;  // Null unless a GPU can grow whole trees by itself.
  std::optional<RoundMetrics> round_metrics_;
  int32_t first_round_ = 0;
  History history_;
  Traffic traffic_;
  int64_t wide_trees_ = 0;
  bool warned_of_range_ = false;
};

}  // namespace pando
