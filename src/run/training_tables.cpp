#include "run/training_tables.hpp"

#include <utility>

namespace pando {

TrainingInputs open_training_tables(const Communicator& ranks, Log& log, TrainingRequest& request,
                                    const std::function<void()>& before_reading, Reading reading) {
  const TrainParams& params = request.params;
  DataLayout layout = params.data.layout_for(params.is_ranked);
  layout.before_reading = before_reading;
  layout.times_in_seconds = reading == Reading::present;
  layout.index_levels_are_features = reading == Reading::earlier;
  std::optional<ExpectedFeatures> expected;
  if (request.initial_model)
    expected.emplace(features_of(*request.initial_model, params.initial_model));
  std::unique_ptr<RowSource> data = open_table(request.data, ranks, log, "data", layout, expected);
  layout.reads_groups = false;
  layout.order.reset();
  layout.keep.clear();
  if (data)
    expected.emplace(ExpectedFeatures{data->schema(), data->features(), "the training data has",
                                      data->label_traits().text});
  std::unique_ptr<RowSource> valid =
      open_table(request.valid, ranks, log, "valid", layout, expected);
  TrainingInputs inputs{std::move(data), std::move(valid), std::exchange(request.initial_model, {}),
                        reading};
  inputs.hashes_cells = inputs.data && inputs.data->stored_cells();
  return inputs;
}

}  // namespace pando
