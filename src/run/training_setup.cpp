#include "run/training_setup.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/event_times.hpp"
#include "data/missing_markers.hpp"
#include "data/statistic_source.hpp"
#include "io/model/model_file.hpp"
#include "params/job_shape.hpp"
#include "params/leaf_rows.hpp"
#include "run/classes.hpp"
#include "run/new_categories.hpp"
#include "run/row_weights.hpp"

namespace pando {
namespace {

// With `codes_serve`, the data may hold an initial model's codes in place of its names.
std::vector<int64_t> rows_by_code(const NameCounts& counts, const Names& names, bool codes_serve) {
  Recoder recoder(names, NAN);
  if (codes_serve) recoder.accept_codes();
  std::vector<int64_t> rows(names.size());
  for (const auto& [name, count] : counts) {
    if (const int32_t code = recoder.code_of(name); code >= 0) rows[code] += count;
  }
  return rows;
}

const char* describe_task(const Objective& objective) {
  if (objective.is_multiclass()) return "to choose among classes";
  if (objective.has_two_classes()) return "to tell two classes apart";
  return objective.ranks() ? "to rank the rows of each query" : "to predict a number";
}

class SetupBuilder {
 public:
  SetupBuilder(const Context& context, TrainParams& params, TrainingInputs inputs)
      : context_(context), params_(params) {
    setup_.inputs = std::move(inputs);
    if (setup_.inputs.initial_model) initial_ = &*setup_.inputs.initial_model;
  }

  TrainingSetup run() {
    if (initial_ != nullptr) setup_.initial_hash = fingerprint(*initial_);
    choose_holdout();
    context_.backend.enter(Phase::cuts);
    context_.ranks.together([&] { require_label_fits(*params_.objective, *setup_.inputs.data); });
    if (params_.drops_unlabelled) drop_unlabelled_rows(context_, params_, setup_.inputs);
    find_schema();
    context_.ranks.together(
        [&] { setup_.learning_task = read_objective_and_metrics(params_.options); });
    const ObjectiveAndMetrics& task = setup_.learning_task;
    require_plugins_run(context_, task.metrics, task.custom.plugin);
    if (params_.is_automatic) {
      context_.log.info("task: {}, by {}, judged by {}", describe_task(*task.objective),
                        task.name(), task.metrics.back().name);
    }
    settle_defaults(context_.log, params_);
    for (const std::string& caveat : xgboost_caveats(setup_.schema))
      context_.log.warn("{}", caveat);
    JobShape& shape = setup_.shape = shape_for(task);
    if (classes_.count > 0) shape.outputs = classes_.count;
    setup_.labels = task.label_rule();
    setup_.labels.classes = shape.outputs;
    if (task.objective->loss == Loss::cox) {
      require_event_times(context_.ranks, *setup_.inputs.data, setup_.labels);
      if (setup_.inputs.valid)
        require_event_times(context_.ranks, *setup_.inputs.valid, setup_.labels);
    }
    if (params_.class_weighting) weigh_classes(context_, *params_.class_weighting, setup_);
    if (params_.encoding != CategoryEncoding::native) encode_categories();
    if (params_.limits_leaf_rows) {
      setup_.totals = total_labels(context_.ranks, *setup_.inputs.data, setup_.labels,
                                   setup_.holdout, setup_.classes());
      log_leaf_rows(context_.log, params_.options, task, setup_.totals);
    }
    context_.ranks.together([&] {
      setup_.parameters = read_parameters(params_, task, setup_.schema, shape, setup_.totals);
    });
    return std::move(setup_);
  }

 private:
  // The shape is taken again, since the statistics are more features.
  void encode_categories() {
    TrainingInputs& inputs = setup_.inputs;
    const Loss loss = setup_.learning_task.objective->loss;
    StatisticsRequest request{
        params_.encoding,
        {params_.time_folds, params_.seed, setup_.classes(), setup_.labels, setup_.holdout},
        loss == Loss::survival || loss == Loss::cox};
    if (params_.time_folds > 0)
      request.rows.order.emplace(*inputs.data, "time-folds",
                                 params_.data.layout.order.value_or(""));
    OutOfFoldStatistics out_of_fold =
        add_statistics(context_, *inputs.data, request, setup_.schema);
    inputs.data = with_statistics(std::move(inputs.data), setup_.schema, std::move(out_of_fold));
    if (inputs.valid) inputs.valid = with_statistics(std::move(inputs.valid), setup_.schema);
    if (inputs.data->features() > most_features) {
      refuse_on_all("with its statistics, {} has more features than the limit of {}",
                    inputs.data->name(), with_commas(most_features));
    }
    const int32_t outputs = setup_.shape.outputs;
    setup_.shape = shape_for(setup_.learning_task);
    setup_.shape.outputs = outputs;
  }

  void choose_holdout() {
    if (params_.valid_fraction) setup_.holdout.emplace(params_.seed, *params_.valid_fraction);
    context_.ranks.together([&] {
      const DataLayout& layout = params_.data.layout;
      if (!params_.valid_after || !layout.order) return;
      const RowOrder order(*setup_.inputs.data, "valid-after", *layout.order);
      setup_.holdout.emplace(order, order.parse(*params_.valid_after, layout.day_order));
    });
  }

  [[nodiscard]] JobShape shape_for(const ObjectiveAndMetrics& task) const {
    JobShape shape;
    context_.ranks.together([&] {
      shape = with_params(shape_of(*setup_.inputs.data, setup_.inputs.valid.get()), params_, task,
                          initial_);
    });
    return shape;
  }

  // An initial model's classes stay as they are, and its categories keep their codes.
  void find_schema() {
    RowSource& source = *setup_.inputs.data;
    Schema& schema = setup_.schema = source.schema();
    const bool find_classes = initial_ == nullptr && may_have_classes(params_, source);
    if (!find_classes && schema.categories.empty()) return;
    JobShape least = shape_for(
        {params_.objective, {}, initial_ != nullptr ? initial_->settings : LossSettings{}});
    least.category_counts.clear();
    least.max_bins = std::min(least.max_bins, bin_codes);
    Planner(context_, params_.data.memory).require_fit(least);
    SurveyRequest request{find_classes, setup_.holdout, int64_t{1} << 16};
    Survey found = survey(context_, source, request);
    if (needs_label_names(params_, found)) {
      request.labels_by_name = true;
      found = survey(context_, source, request);
    }
    if (find_classes) {
      context_.ranks.together(
          [&] { classes_ = choose_classes(context_.log, params_, source, found); });
      schema.classes = classes_.names;
    }
    Names described;
    for (auto& [feature, names] : schema.categories) {
      NameCounts counts = std::move(found.categories.at(feature));
      for (const std::string& name : missing_categories(schema.missing)) counts.erase(name);
      const int64_t added = name_categories(feature, counts, names);
      setup_.category_rows[feature] = rows_by_code(counts, names, source.label_traits().numbered);
      described.push_back(
          fmt::format("{:.60} ({}{})", schema.feature_name(feature), with_commas(std::ssize(names)),
                      added > 0 ? fmt::format(", {} of them new", with_commas(added)) : ""));
    }
    if (!described.empty())
      context_.log.info("categories: {:.1000}", fmt::format("{}", fmt::join(described, ", ")));
    context_.ranks.together([&] {
      source.adopt(schema);
      if (setup_.inputs.valid) setup_.inputs.valid->adopt(schema);
    });
  }

  // Returns how many names were added to those of an initial model.
  int64_t name_categories(int32_t feature, const NameCounts& counts, Names& names) {
    if (initial_ == nullptr) {
      for (const auto& [name, rows] : counts) names.push_back(name);
      return 0;
    }
    if (!setup_.inputs.learns_categories) return 0;
    const int64_t added =
        learn_categories(*initial_, feature, counts, setup_.inputs.data->label_traits().numbered);
    names = initial_->schema.categories.at(feature);
    setup_.new_categories += added;
    return added;
  }

  const Context& context_;
  TrainParams& params_;
  TrainingSetup setup_;
  Model* initial_ = nullptr;
  Classes classes_;
};

}  // namespace

TrainingSetup set_up_training(const Context& context, TrainParams& params, TrainingInputs inputs) {
  return SetupBuilder(context, params, std::move(inputs)).run();
}

}  // namespace pando
