#include "params/job_shape.hpp"

#include "core/text.hpp"
#include "metric/metrics.hpp"
#include "params/dropout_options.hpp"
#include "params/multi_strategy.hpp"
#include "tree/column_sampler.hpp"
#include "tree/gradients.hpp"

namespace pando {
namespace {

TableShape table_shape(const RowSource& source) {
  TableShape shape{source.rows(), source.has_weights(), source.reader_bytes(),
                   source.fixed_shards()};
  if (const std::optional<int64_t> cells = source.stored_cells())
    shape.row_cells = static_cast<double>(*cells) / static_cast<double>(shape.rows);
  return shape;
}

}  // namespace

JobShape shape_of(const RowSource& training, const RowSource* validation) {
  JobShape shape{
      .training = table_shape(training), .validation = {}, .features = training.features()};
  for (const auto& [feature, names] : training.schema().categories) {
    // Before they are counted, there may be any number.
    shape.category_counts.push_back(static_cast<int32_t>(
        names.empty() ? most_fine_bins : std::min<size_t>(names.size(), most_fine_bins)));
  }
  shape.label_columns = training.label_traits().columns;
  if (validation == nullptr) return shape;
  shape.validation = table_shape(*validation);
  if (validation->label_traits().columns != shape.label_columns) {
    refuse("the label has {} in {}, but {} in {}", counted(shape.label_columns, "column"),
           training.name(), validation->label_traits().columns, validation->name());
  }
  return shape;
}

JobShape with_params(JobShape shape, const TrainParams& params, const ObjectiveAndMetrics& task,
                     const Model* initial) {
  const Options& options = params.options;
  if (initial != nullptr) {
    if (initial->features != shape.features) {
      refuse("the data has {}, but the model {} was trained on {}",
             counted(shape.features, "column"), options.text("init-model"), initial->features);
    }
    for (const Tree& tree : initial->trees) shape.initial_nodes += std::ssize(tree.nodes);
  }
  shape.choose_storage();
  shape.checkpoints = options.given("checkpoint") || options.flag("restartable");
  const auto small = [&](std::string_view name) {
    return static_cast<int32_t>(options.integer(name));
  };
  if (options.given("valid-fraction")) shape.held_out_share = options.number("valid-fraction");
  // How many rows come after a time is not known before they are read, so all might.
  if (params.valid_after) shape.held_out_share = 1;
  if (params.class_weighting || params.drops_unlabelled) {
    shape.training.weighted = true;
    shape.validation.weighted = shape.validation.rows > 0;
  }
  const Objective& objective = *task.objective;
  shape.outputs = task.outputs(shape.label_columns);
  require_outputs_suit(task.metrics, shape.outputs);
  if (objective.is_multiclass())
    shape.outputs = options.given("num-class") ? small("num-class") : 2;
  if (initial != nullptr && initial->outputs() != shape.outputs) {
    refuse("the model {} has {}, but the label and the options give {}", options.text("init-model"),
           counted(initial->outputs(), "output"), shape.outputs);
  }
  shape.parallel_trees = small("num-parallel-tree");
  shape.max_leaves = small("max-leaves");
  shape.drops_trees = is_dart(options);
  shape.vector_leaves = has_vector_leaves(options, shape.outputs);
  shape.objective_floats = objective_floats(objective);
  shape.metric_floats = metric_floats(task.metrics);
  shape.has_normalisers = objective.is_multiclass();
  shape.has_queries = task.needs_queries();
  shape.refits_leaves = objective.refits_leaves();
  shape.has_risk_sets = objective.loss == Loss::cox;
  shape.tree_columns =
      static_cast<int32_t>(sampled_columns(shape.features, options.number("colsample-bytree")));
  shape.max_bins = small("max-bin");
  shape.max_depth = small("max-depth");
  shape.rounds = options.integer("rounds");
  shape.metrics = static_cast<int32_t>(task.metrics.size());
  shape.metrics_by_output = metrics_by_output(task.metrics);
  shape.sorts_scores = any_is<Area>(task.metrics);
  shape.measures_training =
      options.flag("eval-train") || (shape.validation.rows == 0 && shape.held_out_share == 0);
  shape.block_bytes = options.integer("block-size");
  if (options.given("histogram-memory"))
    shape.histogram_bytes = options.integer("histogram-memory");
  return shape;
}

}  // namespace pando
