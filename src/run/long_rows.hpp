// Fits the memory plan of a sparse job to rows that store far more cells than the mean. Both
// functions are collective.
#pragma once

#include "plan/budget.hpp"
#include "run/training_tables.hpp"

namespace pando {

// Raises the shape's cells in a row to the mean of the fullest shard or, if a shard is streamed, of
// its fullest page, since each of its pages takes that much room.
void allow_for_long_rows(const Communicator& ranks, const Planner& planner,
                         const TrainingInputs& inputs, JobShape& shape);

// Makes this rank read fewer rows at a time, until no block has twice the cells that were planned.
void shorten_full_blocks(const Communicator& ranks, const TrainingInputs& inputs,
                         const JobShape& shape, RankPlan& plan);

}  // namespace pando
