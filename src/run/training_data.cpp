#include "run/training_data.hpp"

#include <malloc.h>

#include "core/text.hpp"
#include "data/missing_markers.hpp"
#include "data/survey.hpp"
#include "run/initial_model.hpp"
#include "run/long_rows.hpp"
#include "run/run_identity.hpp"

namespace pando {
namespace {

class TrainingLoader {
 public:
  TrainingLoader(const Context& context, const TrainParams& params, const TrainingSetup& setup,
                 CheckpointFile* checkpoint)
      : context_(context),
        params_(params),
        setup_(setup),
        inputs_(setup.inputs),
        initial_(setup.inputs.initial_model ? &*setup.inputs.initial_model : nullptr),
        checkpoint_(checkpoint) {}

  TrainingData run() {
    context_.backend.enter(Phase::cuts);
    plan();
    read_rows();
    malloc_trim(0);  // The plan counts on each stage having the memory of the one before.
    find_start();
    for (const auto& rate :
         context_.ranks.gather_all(std::vector{inputs_.data->bytes_per_second()})) {
      data_.read_rates.push_back(rate.front());
    }
    inputs_.data->close();
    if (inputs_.valid) inputs_.valid->close();
    malloc_trim(0);
    return std::move(data_);
  }

 private:
  [[nodiscard]] const RankPlan& own_plan() const { return data_.plans[context_.ranks.rank()]; }

  void check_checkpoint(IdentityStage known) const {
    if (checkpoint_ == nullptr) return;
    require_same_run(data_.identity, known, checkpoint_->identity(), checkpoint_->path(), params_);
  }

  void plan() {
    JobShape shape = setup_.shape;
    data_.identity = identity_of(params_, setup_);
    check_checkpoint(IdentityStage::settings_and_shapes);
    malloc_trim(0);
    const Planner planner(context_, params_.data.memory, setup_.host_share);
    if (shape.has_queries) {
      const RankPlan rough = planner.feasible_plans(shape)[context_.ranks.rank()];
      shape.training.marks =
          align_to_queries(context_.ranks, *inputs_.data, rough.training.rows.begin);
      if (inputs_.valid) {
        shape.validation.marks =
            align_to_queries(context_.ranks, *inputs_.valid, rough.validation.rows.begin);
      }
    }
    if (shape.is_sparse()) {
      allow_for_long_rows(context_.ranks, planner, inputs_, shape);
    } else if (shape.common_features > 0) {
      context_.log.warn("the sparse data is stored as dense, which vector leaves need");
    } else if (shape.training.is_worth_sparse(shape.features)) {
      context_.log.warn("the sparse data is stored as dense, since `valid` is not as sparse");
    }
    data_.plans = planner.plan(shape);
    if (shape.is_sparse())
      shorten_full_blocks(context_.ranks, inputs_, shape, data_.plans[context_.ranks.rank()]);
  }

  [[nodiscard]] FeatureMap map_features(Loader& loader, std::optional<Loader>& valid_loader) const {
    if (!setup_.shape.is_sparse()) return map_dense_features(data_.cuts);
    CellCounts counts = loader.count_cells();
    if (valid_loader) {
      std::ranges::transform(counts.missing, valid_loader->count_cells().missing,
                             counts.missing.begin(), std::plus{});
    }
    return map_sparse_features(data_.cuts, counts, setup_.shape.paged_features(),
                               absent_value(inputs_.data->schema()));
  }

  void read_rows() {
    const bool has_checkpoints = !params_.checkpoints.folder.empty();
    const auto request = [&](const ShardPlan& shard, DataFingerprint& hashes) {
      return LoadRequest{setup_.labels,
                         setup_.shape.outputs,
                         setup_.shape.has_queries,
                         shard,
                         params_.data.memory.scratch_folder(),
                         has_checkpoints ? &hashes : nullptr,
                         inputs_.hashes_cells};
    };
    Loader loader(context_, *inputs_.data, request(own_plan().training, data_.identity.training),
                  setup_.holdout);
    std::optional<Loader> valid_loader;
    if (inputs_.valid) {
      valid_loader.emplace(context_, *inputs_.valid,
                           request(own_plan().validation, data_.identity.validation));
    }
    check_checkpoint(IdentityStage::targets);
    data_.cuts.edges =
        checkpoint_ != nullptr
            ? checkpoint_->edges()
            : loader.find_edges(setup_.shape.max_bins, params_.seed, own_plan().sample_bytes);
    for (const auto& [feature, rows] : setup_.category_rows)
      data_.cuts.set_categories(feature, rows, setup_.shape.max_bins);
    data_.cuts.stored = map_features(loader, valid_loader);
    malloc_trim(0);

    context_.backend.enter(Phase::binning);
    data_.training = loader.finish(data_.cuts);
    if (valid_loader) data_.validation = valid_loader->finish(data_.cuts);
    check_checkpoint(IdentityStage::features);
    data_.unseen_categories = report_unseen(context_.ranks, context_.log, *inputs_.data);
    if (inputs_.valid) {
      for (const auto& [name, cells] : report_unseen(context_.ranks, context_.log, *inputs_.valid))
        data_.unseen_categories[name] += cells;
    }
    if (setup_.holdout) {
      context_.log.info("valid: {} held out", counted(data_.training.held_out_rows, "row"));
    }
  }

  void find_start() {
    const auto margins_of = [&](const Dataset& set) {
      return ShardMargins{Buffer<float>(context_.backend, set.shard.size() * setup_.shape.outputs),
                          set.shard, set.rows};
    };
    FitState& start = data_.start;
    context_.ranks.together([&] {
      start.margins[0] = margins_of(data_.training);
      if (data_.validation) start.margins[1] = margins_of(*data_.validation);
    });
    if (checkpoint_ != nullptr) {
      context_.backend.enter(Phase::checkpoints);
      start = checkpoint_->take_state(context_.backend, std::move(start.margins));
    } else if (initial_ != nullptr) {
      context_.ranks.together([&] {
        const int64_t bytes =
            own_plan().training.block_rows * setup_.shape.row_floats() * int64_t{sizeof(float)};
        predict_margins(context_, *initial_, *inputs_.data, bytes, start.margins[0]);
        if (inputs_.valid)
          predict_margins(context_, *initial_, *inputs_.valid, bytes, start.margins[1]);
      });
      start.record = {{initial_->base_scores.front(), std::vector<float>(setup_.shape.outputs)},
                      initial_->trees,
                      {}};
    } else if (setup_.parameters.has_offsets) {
      context_.ranks.together([&] {
        load_offsets(*inputs_.data, start.margins[0]);
        if (inputs_.valid) load_offsets(*inputs_.valid, start.margins[1]);
      });
    }
  }

  void load_offsets(RowSource& source, const ShardMargins& margins) const {
    const int64_t step = own_plan().training.block_rows;
    for (int64_t index = 0; index < margins.shard.blocks(step); ++index) {
      const RowRange block = margins.shard.block(index, step);
      upload_columns(context_.backend, read_offsets(source, block, setup_.shape.outputs), block,
                     margins.values, margins.shard);
    }
  }

  const Context& context_;
  const TrainParams& params_;
  const TrainingSetup& setup_;
  const TrainingInputs& inputs_;
  const Model* initial_;
  CheckpointFile* checkpoint_;
  TrainingData data_;
};

}  // namespace

TrainingData load_training_data(const Context& context, const TrainParams& params,
                                const TrainingSetup& setup, CheckpointFile* checkpoint) {
  return TrainingLoader(context, params, setup, checkpoint).run();
}

FitData whole_data(const Context& context, const TrainingSetup& setup, const TrainingData& data) {
  return {data.cuts,
          data.training,
          data.training.parts.data(),
          data.training.held_out_rows > 0,
          data.validation ? &*data.validation : nullptr,
          data.plans[context.ranks.rank()],
          *setup.inputs.data};
}

std::unique_ptr<Fit> start_fit(const Context& context, const TrainParams& params,
                               const TrainingSetup& setup, TrainingData& data) {
  context.backend.enter(Phase::setup);
  return std::make_unique<Fit>(context, whole_data(context, setup, data), setup.parameters,
                               MetricSchedule{setup.learning_task.metrics, params.measures_training,
                                              !params.initial_model.empty()},
                               std::move(data.start));
}

}  // namespace pando
