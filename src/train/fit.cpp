// Gradient boosting. Each row has a margin for each output: its raw prediction so far, before the
// link function. Margins start from the intercept, from the rows' offsets, or from an earlier
// model. A round, which is one call of `step`, then does this for each output:
//
// 1. Compute each row's gradient and hessian of the loss at its margin, and round them to integers
//    (tree/gradients.hpp).
// 2. Grow a tree on them (tree/grower.cpp), or several if there are parallel trees.
// 3. If the objective calls for it, refit the leaves to quantiles of the residuals
//    (tree/quantiles.hpp).
// 4. Add the tree to the margins of the training and validation rows, and record it.
//
// The round ends by evaluating the metrics. Every rank holds the margins of its own rows, and a
// copy of all the trees. With DART, some earlier trees are left out of the margins during a round
// (train/dropout.hpp). If leaves are vectors, step 2 grows one tree for all outputs together.
//
// `add_trees` takes these steps in order, and is the place to start reading. `add_tree_ahead` gives
// the same trees, but queues the steps on a GPU so that it need not wait for the host.
#include "train/fit.hpp"

#include <algorithm>
#include <utility>

#include "pando/backend/precondition.hpp"

namespace pando {
namespace {

// Chooses how a GPU times a round. One round in 32 is timed by phase, as a sample for the others.
// The first round is timed by phase too, but is no sample, since kernels are loaded during it.
Timing timing_of(int32_t rounds_run) {
  if (rounds_run == 0) return Timing::by_phase;
  return rounds_run % 32 == 1 ? Timing::sample : Timing::whole;
}

// Moves the first `count` of a fit's trees into a model, and moves them back when it is destroyed,
// so that the fit keeps its trees even if the model's user throws.
class TreeLoan {
 public:
  TreeLoan(std::vector<Tree>& trees, size_t count, Model& model) : trees_(trees), model_(model) {
    model_.trees.resize(count);
    swap_trees();
  }
  TreeLoan(const TreeLoan&) = delete;
  TreeLoan& operator=(const TreeLoan&) = delete;
  ~TreeLoan() { swap_trees(); }

 private:
  void swap_trees() noexcept { std::ranges::swap_ranges(model_.trees, trees_); }

  std::vector<Tree>& trees_;
  Model& model_;
};

}  // namespace

Model model_without_trees(const Parameters& parameters, int32_t features, float base_score) {
  Model model;
  model.objective = find_objective(parameters.objective->name);
  model.features = features;
  model.base_scores.assign(parameters.outputs, base_score);
  model.settings = parameters.settings;
  model.parallel_trees = parameters.parallel_trees;
  if (parameters.custom) model.attributes[custom_objective_attribute] = parameters.custom.name();
  if (parameters.has_offsets) model.attributes[offset_attribute] = "1";
  return model;
}

Fit::Fit(const Context& context, const FitData& data, Parameters parameters,
         MetricSchedule schedule, FitState start)
    : context_(context),
      data_(data),
      parameters_(std::move(parameters)),
      metrics_(std::move(schedule.metrics)),
      state_(std::move(start)) {
  PANDO_EXPECT(parameters_.outputs > 0 && parameters_.parallel_trees > 0);
  PANDO_EXPECT(!metrics_.empty());
  PANDO_EXPECT(std::cmp_equal(state_.margins[0].values.size(),
                              data.training.shard.size() * parameters_.outputs));
  PANDO_EXPECT(data.validation == nullptr ||
               std::cmp_equal(state_.margins[1].values.size(),
                              data.validation->shard.size() * parameters_.outputs));
  Backend& backend = context.backend;
  BuilderCapacity capacity = data.plan.builder;
  const FeatureMap& map = data.cuts.stored;
  const int64_t bins = map.most_bins(capacity.columns);
  capacity.histograms =
      data.plan.pool.capacity_for(bins, map.most_bins_of_fine(capacity.columns), map.sparse_bins());
  if (!map.fine.empty()) capacity.ahead = {};
  context.ranks.together([&] {
    backend.reserve_scoring(data.plan.scoring);
    sparse_features_ = {backend, map, parameters_.tree};
    capacity.sparse = sparse_features_.table();
    if (parameters_.vector_leaves) {
      vector_builder_ =
          backend.vector_builder(data.training.bins.pages(), capacity, parameters_.outputs);
    } else {
      builder_ = backend.tree_builder(data.training.bins.pages(), capacity);
    }
    if (!map.fine.empty()) fine_search_ = std::make_unique<FineSearch>(capacity.histograms);
    scratch_ = Buffer<float>(backend, data.plan.scratch_floats);
    if (parameters_.dropout.drops_trees()) {
      dropout_.emplace(backend, DropoutInputs{data.cuts, data.training, data.validation, state_},
                       parameters_);
    }
  });
  parameters_.tree.eta /= parameters_.parallel_trees;
  grower_context_.emplace(
      GrowerContext{context, builder_ ? *builder_ : vector_builder_->of_output(0), data.cuts,
                    parameters_.tree, capacity.histograms, data.plan.pool.wire, traffic_,
                    fine_search_.get(), vector_builder_.get()});
  ahead_ = AheadGrower::make(*grower_context_,
                             {capacity.ahead.depth, bins, data.training.rows, parameters_.outputs});
  rows_ = scored(data.training, state_.margins[0], Part::training);
  gradients_ = std::make_unique<Gradients>(
      context, parameters_,
      GradientInputs{rows_, data.training.shard.begin, scratch_.data(), data.source});
  if (parameters_.objective->refits_leaves())
    quantiles_.emplace(context, rows_, data.plan.scoring.refit_leaves);
  if (state_.record.trees.empty()) start_afresh();
  first_round_ = next_round();

  set_up_metrics(schedule.of_training);
  state_.record.curves.resize(history_.curves.size());
  if ((schedule.of_start || parameters_.overshoots()) && state_.record.rounds() == 0) {
    const Watchdog::Wait wait = context_.reducer.expect_sums();
    round_metrics_->queue();
    state_.record.start_values = round_metrics_->values();
  }
  history_.start_values = state_.record.start_values;
  history_.start_can_win = schedule.of_start && !history_.start_values.empty();
  for (int32_t round = 0; round < state_.record.rounds(); ++round) {
    std::vector<double> values;
    for (const std::vector<double>& curve : state_.record.curves) values.push_back(curve[round]);
    history_.add_round(values);
  }
}

// Finds the intercept and starts every margin from it, unless the margins already hold offsets.
void Fit::start_afresh() {
  const Intercept& intercept = state_.record.intercept =
      find_intercept(context_, rows_, parameters_);
  if (parameters_.has_offsets) return;
  const float base = base_margin(*parameters_.objective, intercept.base_score);
  for (const ShardMargins& margins : state_.margins) {
    const int64_t rows = margins.shard.size();
    for (int32_t output = 0; output < parameters_.outputs; ++output) {
      context_.backend.fill(margins.values.data() + output * rows, rows,
                            base + intercept.class_offsets[output]);
    }
  }
}

void Fit::step(bool more) {
  // Any call to a GPU can block behind a collective that another rank never joins.
  const Watchdog::Wait wait = context_.reducer.expect_sums();
  const int32_t round = next_round();
  if (ahead_ && parameters_.parallel_trees == 1 && !quantiles_ && !dropout_) {
    for (int32_t output = 0; output < parameters_.outputs; ++output)
      add_tree_ahead({parameters_.seed, round, output}, more);
  } else if (vector_builder_) {
    add_vector_trees(round);
    round_metrics_->queue();
  } else {
    if (dropout_) dropout_->start_round();
    for (int32_t output = 0; output < parameters_.outputs; ++output) add_trees(round, output);
    if (dropout_) dropout_->finish_round();
    round_metrics_->queue();
  }
  const std::vector<double> values = round_metrics_->values();
  history_.add_round(values);
  for (size_t i = 0; i < values.size(); ++i) state_.record.curves[i].push_back(values[i]);
}

// The rounds of an initial model are counted too, so that continuing from it makes the same random
// draws as one long run would.
int32_t Fit::next_round() const {
  return static_cast<int32_t>(state_.record.trees.size() / parameters_.round_trees());
}

float* Fit::margins_of(size_t set, int32_t output) const {
  const ShardMargins& margins = state_.margins.at(set);
  return margins.values.data() + output * margins.shard.size();
}

// Does what must precede a tree's gradients, and returns their task. It may be called again for the
// same tree, as long as that tree has not been added to the margins.
GradientTask Fit::start_gradients(TreeId tree_id) {
  const bool starts_round = tree_id.output == 0 && tree_id.member == 0;
  if (starts_round) context_.backend.time_rounds(timing_of(tree_id.round - first_round_));
  context_.backend.enter(Phase::gradients);
  if (starts_round) gradients_->start_round();
  // With vector leaves, the other outputs have had their turn since this one's last tree.
  if (tree_id.member == 0 || vector_builder_) gradients_->start_output(tree_id.output);
  return gradients_->task(tree_id);
}

// Grows one output's trees for a round, and adds them to the margins. Parallel trees are all fitted
// to the same margins, so none is added until all have been grown.
void Fit::add_trees(int32_t round, int32_t output) {
  std::vector<GrownTree> forest(parameters_.parallel_trees);
  for (uint64_t member = 0; GrownTree & grown : forest)
    grown = grow({parameters_.seed, round, output, member++});
  for (uint64_t member = 0; GrownTree & grown : forest)
    add_grown(grown, {parameters_.seed, round, output, member++});
}

// Grows one tree and waits for it. The margins are not changed.
GrownTree Fit::grow(TreeId tree_id) {
  const GradientTask task = start_gradients(tree_id);
  GrownTree grown;
  if (ahead_) {
    ahead_->start(tree_id, task);
    std::optional<TreeLog> log;
    while (!log) log = confirm_or_restart(tree_id);
    grown = replay_tree(*grower_context_, tree_id, *log);
  } else {
    const RoundedTree rounded = gradients_->round(*builder_, task);
    note_rounding(tree_id, rounded);
    grown = grow_tree(*grower_context_, tree_id, rounded);
  }
  refit_leaves(grown, task);
  return grown;
}

// Does for trees whose leaves are vectors what `add_trees` does for one output's.
void Fit::add_vector_trees(int32_t round) {
  std::vector<std::vector<GrownTree>> forest(parameters_.parallel_trees);
  for (uint64_t member = 0; member < forest.size(); ++member)
    forest[member] = grow_vector({parameters_.seed, round, 0, member});
  for (uint64_t member = 0; member < forest.size(); ++member) {
    for (GrownTree& grown : forest[member])
      add_grown(grown, {parameters_.seed, round, grown.tree.output, member});
  }
}

std::vector<GrownTree> Fit::grow_vector(TreeId tree_id) {
  std::vector<GradientTask> tasks;
  std::vector<RoundedTree> rounded;
  for (TreeId own = tree_id; own.output < parameters_.outputs; ++own.output) {
    tasks.push_back(start_gradients(own));
    rounded.push_back(gradients_->round(vector_builder_->of_output(own.output), tasks.back()));
    note_rounding(own, rounded.back());
  }
  std::vector<GrownTree> trees = grow_vector_tree(*grower_context_, tree_id, rounded);
  for (GrownTree& grown : trees) refit_leaves(grown, tasks[grown.tree.output]);
  return trees;
}

void Fit::refit_leaves(GrownTree& grown, const GradientTask& task) {
  if (!quantiles_) return;
  context_.backend.enter(Phase::margins);
  quantiles_->refit(grown, task, parameters_.tree, data_.training.bins.pages(), scratch_.data());
}

// Adds a tree to its output's margins, and records it. The builder still has the partition of the
// rows by the last of the parallel trees, so only the others need to be walked.
void Fit::add_grown(GrownTree& grown, TreeId tree_id) {
  Backend& backend = context_.backend;
  backend.enter(Phase::margins);
  if (dropout_) dropout_->weigh_new_tree(grown.binned);
  float* margins = margins_of(0, tree_id.output);
  if (std::cmp_equal(tree_id.member + 1, parameters_.parallel_trees)) {
    grower_context_->builder_of(tree_id.output).finish_tree(grown.binned, grown.places, margins);
  } else {
    backend.add_tree(grown.binned, data_.training.bins.pages(), margins);
  }
  if (const Dataset* validation = data_.validation)
    backend.add_tree(grown.binned, validation->bins.pages(), margins_of(1, tree_id.output));
  record(std::move(grown.tree), tree_id);
}

// Adds one tree while keeping the GPU busy. The tree's addition to the margins and the round's
// metrics are queued before the host waits for the log. The next tree is then started, so that the
// GPU grows it while the host replays this one. A spoiled tree adds nothing to the margins, so the
// loop simply queues that work again.
void Fit::add_tree_ahead(TreeId tree_id, bool more) {
  const bool ends_round = tree_id.output + 1 == parameters_.outputs;
  const TreeId next = ends_round ? TreeId{tree_id.seed, tree_id.round + 1, 0}
                                 : TreeId{tree_id.seed, tree_id.round, tree_id.output + 1};
  // A metric that the host computes would have to wait behind the next tree, so that is not
  // started. Nor is it if the caller's own objective would then run before this round's callback.
  const bool waits_for_host =
      round_metrics_->needs_host() || parameters_.custom.function != nullptr;
  const bool starts_next = !ends_round || (more && !waits_for_host);
  const GradientTask next_task = gradients_->task(next);
  const bool bounds_next = starts_next && parameters_.outputs == 1 && is_simple(next_task.loss);

  if (!ahead_->is_growing()) ahead_->start(tree_id, start_gradients(tree_id));
  std::optional<TreeLog> log;
  while (!log) {
    ahead_->add_to_margins(margins_of(0, tree_id.output), bounds_next ? &next_task : nullptr);
    if (const Dataset* validation = data_.validation)
      builder_->ahead()->add_to_margins(validation->bins.pages(), margins_of(1, tree_id.output));
    if (ends_round) round_metrics_->queue();
    if (starts_next) ahead_->prepare(next);
    log = confirm_or_restart(tree_id);
  }
  if (starts_next) ahead_->start(next, start_gradients(next));
  record(replay_tree(*grower_context_, tree_id, *log).tree, tree_id);
}

// Waits for the tree that the GPU is growing, and returns its log. If a wrong guess spoiled the
// tree (see ahead_grower.hpp), this starts it again and returns nothing.
std::optional<TreeLog> Fit::confirm_or_restart(TreeId tree_id) {
  const TreeLog log = ahead_->read_log();
  if (log.record.spoiled == 0) {
    note_rounding(tree_id, {log.record.totals, log.record.scale});
    return log;
  }
  context_.backend.finish_work();
  const GradientTask task = start_gradients(tree_id);
  if (!are_finite(log.record.bounds)) gradients_->refuse_overflow(task);
  ahead_->start(tree_id, task);
  return {};
}

void Fit::note_rounding(TreeId tree_id, const RoundedTree& rounded) {
  wide_trees_ += rounded.scale.wide ? 1 : 0;
  // In later rounds, rows that are already well fitted rightly have tiny gradients.
  if (tree_id.round == 0 && rounded.loses_most_rows() && !std::exchange(warned_of_range_, true)) {
    context_.log.warn(
        "the weights or labels span too wide a range (over about 1e9), so most rows count for "
        "almost nothing; cap the extreme ones");
  }
}

void Fit::record(Tree tree, TreeId tree_id) {
  // The model keeps the class offsets in the leaves of each output's first tree. This is the same
  // float addition that was made to the margins, so the model reproduces them exactly. DART
  // must not drop the offsets, so it adds them only when it makes a model.
  if (tree_id.round == 0 && tree_id.member == 0 && !dropout_)
    add_to_leaves(tree, state_.record.intercept.class_offsets[tree_id.output]);
  tree.nodes.shrink_to_fit();
  state_.record.trees.push_back(std::move(tree));
}

ScoredRows Fit::scored(const Dataset& data, const ShardMargins& margins, Part part) const {
  return {
      {margins.values.data(), data.shard.size(), parameters_.outputs, parameters_.objective->link},
      data.labels.data(),
      {data.weights.data(), &data == &data_.training ? data_.parts : nullptr, part},
      data.label_columns,
      data.queries.view()};
}

// Chooses the sets of rows to evaluate, and adds a curve to the history for each set and metric.
void Fit::set_up_metrics(bool training_rows) {
  std::vector<ScoredRows> sets;
  const auto add = [&](std::string_view name, const ScoredRows& rows) {
    sets.push_back(rows);
    for (const Metric& metric : metrics_) history_.curves.push_back({name, &metric, {}});
  };
  if (training_rows || (!data_.holds_out && data_.validation == nullptr)) add("train", rows_);
  if (data_.holds_out) add("valid", scored(data_.training, state_.margins[0], Part::validation));
  if (data_.validation != nullptr)
    add("valid", scored(*data_.validation, state_.margins[1], Part::validation));
  const ScoringCapacity capacity = data_.plan.scoring;
  round_metrics_.emplace(
      context_, metrics_, sets,
      MetricCapacity{scratch_.data(), capacity.sorted_rows, data_.plan.scores_per_pass},
      std::max(capacity.sorted_rows, capacity.pooled_scores));
}

void Fit::lend_model(int32_t rounds, const std::function<void(Model&)>& use) {
  PANDO_EXPECT(rounds >= 0 && rounds <= history_.rounds());
  Model model =
      model_without_trees(parameters_, data_.cuts.features(), state_.record.intercept.base_score);
  if (dropout_) {
    model.trees = dropout_->model_trees(rounds);
    return use(model);
  }
  std::vector<Tree>& trees = state_.record.trees;
  const size_t later_trees =
      static_cast<size_t>(history_.rounds() - rounds) * parameters_.round_trees();
  const TreeLoan loan(trees, trees.size() - later_trees, model);
  use(model);
}

}  // namespace pando
