// pando plan: the memory that a training job would take, and the GPUs that would hold it.
#include "cli/job.hpp"
#include "cli/plan_report.hpp"
#include "cli/training_job.hpp"
#include "io/file/output_file.hpp"
#include "params/job_shape.hpp"
#include "run/classes.hpp"

namespace pando {
namespace {

void refuse_plan_conflicts(const Options& options, const ObjectiveAndMetrics& task) {
  const bool by_shape =
      options.given("rows") || options.given("columns") || options.given("row-cells");
  if (options.given("data") ? by_shape : !options.given("rows") || !options.given("columns")) {
    refuse("plan needs either --data, or --rows and --columns");
  }
  if (options.given("valid-rows") &&
      (options.given("valid") || options.given("valid-fraction") || options.given("valid-after"))) {
    refuse("--valid-rows stands in for --valid or --valid-fraction; use one");
  }
  if (task.objective->is_multiclass() && !options.given("num-class")) {
    refuse("plan reads no labels, so it needs --num-class for {}", task.objective->name);
  }
  const int cards = (options.given("gpu") ? 1 : 0) + (options.given("gpu-memory") ? 1 : 0);
  if (cards + (options.text("device") == "cpu" ? 1 : 0) > 1) {
    refuse("--gpu, --gpu-memory and --device cpu each say what a rank has; use one");
  }
}

// Text labels choose the objective by the names that their files list.
void take_listed_classes(TrainParams& params, const RowSource& data) {
  const LabelTraits labels = data.label_traits();
  if (labels.text && labels.listed == 0 && params.given_objective.empty())
    refuse("plan reads no labels, so it needs --objective for those of {}, which are text",
           data.name());
  choose_objective(params, data, labels.listed);
  if (labels.listed > 1 && params.objective->is_multiclass())
    params.options.set_default("num-class", std::to_string(labels.listed));
}

JobShape read_shape(const Invocation& call) {
  TrainingRequest request = read_request(call);
  TrainParams& params = request.params;
  const Options& options = params.options;
  Log silence;
  const TrainingInputs inputs = open_training_tables(call.ranks, silence, request);
  const RowSource* data = inputs.data.get();
  const RowSource* valid = inputs.valid.get();
  JobShape shape;
  call.ranks.together([&] {
    if (data != nullptr) take_listed_classes(params, *data);
    const ObjectiveAndMetrics task = read_objective_and_metrics(options);
    refuse_plan_conflicts(options, task);
    if (data != nullptr) {
      require_label_fits(*task.objective, *data);
      shape = shape_of(*data, valid);
    } else {
      shape.training = {options.integer("rows"), options.given("weight")};
      if (options.given("row-cells")) shape.training.row_cells = options.number("row-cells");
      shape.features = static_cast<int32_t>(options.integer("columns"));
      shape.label_columns = static_cast<int32_t>(std::ranges::count(options.text("label"), ',')) +
                            (options.given("label-upper-bound") ? 2 : 1);
      if (valid != nullptr) shape.validation = shape_of(*valid, nullptr).training;
    }
    if (options.given("valid-rows")) {
      shape.validation = {options.integer("valid-rows"), shape.training.weighted};
      shape.validation.row_cells = shape.training.row_cells;
    }
    if (params.encoding != CategoryEncoding::native) {
      const auto classes =
          static_cast<int32_t>(options.given("num-class") ? options.integer("num-class") : 0);
      shape.features += static_cast<int32_t>(shape.category_counts.size()) *
                        most_statistics(classes, shape.label_columns);
    }
    shape =
        with_params(shape, params, task, inputs.initial_model ? &*inputs.initial_model : nullptr);
  });
  return shape;
}

}  // namespace

void run_plan(const Invocation& call) {
  const Options& options = call.options;
  check_outputs(call, {});
  const JobShape job = read_shape(call);
  const PlanReport report = report_plan(options, job);
  call.ranks.on_first([&] { print_result(report.text); });
  if (options.given("summary")) {
    write_text(call.ranks, options.text("summary"),
               call.ranks.is_first() ? report.summary.dump(1) + '\n' : "");
  }
  if (!report.shortfall.empty())
    throw SharedError(Status::no_resources, "the job does not fit on a rank: " + report.shortfall);
}

}  // namespace pando
