// Boosting on from a saved model.
#pragma once

#include "run/training_tables.hpp"
#include "train/fit_state.hpp"

namespace pando {

// Collective. Resolves the options, with the defaults that any initial model gives them, and puts
// that model into the form in which pando writes its own. The caller then adds the tables.
TrainingRequest prepare_training(const Communicator& ranks, Options options,
                                 std::optional<Model> initial = {});

// The model's thresholds need not be among the cuts, so this reads the shard's raw values again.
void predict_margins(const Context& context, const Model& model, RowSource& source,
                     int64_t block_bytes, const ShardMargins& margins);

}  // namespace pando
