// What a training run is asked to do, and the opening of its tables.
#pragma once

#include "params/train_params.hpp"

namespace pando {

struct TrainingRequest {
  TrainParams params;
  std::optional<Model> initial_model = {};
  TableOpener data = {};
  TableOpener valid = {};  // Empty if there is no validation table.
};

// A run that an earlier release began must go on reading its tables as that did: with times in each
// file's own unit, and the levels of a pandas index as features.
enum class Reading : uint8_t { earlier, present };

struct TrainingInputs {
  std::unique_ptr<RowSource> data;
  std::unique_ptr<RowSource> valid = {};
  std::optional<Model> initial_model = {};
  Reading reading = Reading::present;
  // Whether the initial model takes on the data's new categories. It does unless the run resumes
  // from a checkpoint for which it took on none.
  bool learns_categories = true;
  // Whether the features are hashed by their cells. A new run does so for a sparse table, and one
  // that resumes does as it did at first.
  bool hashes_cells = false;
};

// Collective. The tables' features are the initial model's, if there is one, and that model is
// moved out of the request. `before_reading` is called for each block of rows, and may throw.
TrainingInputs open_training_tables(const Communicator& ranks, Log& log, TrainingRequest& request,
                                    const std::function<void()>& before_reading = {},
                                    Reading reading = Reading::present);

}  // namespace pando
