#include "run/long_rows.hpp"

namespace pando {
namespace {

// Returns the most cells that any block of `step` rows stores.
double fullest_block(RowSource& source, RowRange rows, int64_t step) {
  int64_t most = 0;
  for (int64_t index = 0; index < rows.blocks(step); ++index)
    most = std::max(most, source.count_cells(rows.block(index, step)));
  return static_cast<double>(most);
}

double most_row_cells(const Communicator& ranks, RowSource* source, const ShardPlan& shard) {
  const bool is_resident = shard.pages.resident_rows == shard.rows.size();
  const int64_t step = is_resident ? shard.rows.size() : shard.pages.page_rows;
  double most = 0;
  ranks.together([&] {
    if (step > 0) most = fullest_block(*source, shard.rows, step) / static_cast<double>(step);
  });
  ranks.maximum({&most, 1});
  return most;
}

}  // namespace

// Longer rows make for shorter pages, which may be fuller still, so this goes on until it settles.
void allow_for_long_rows(const Communicator& ranks, const Planner& planner,
                         const TrainingInputs& inputs, JobShape& shape) {
  for (double planned = -1; shape.row_cells() > 1.02 * planned;) {
    planned = shape.row_cells();
    const RankPlan plan = planner.feasible_plans(shape)[ranks.rank()];
    shape.training.row_cells =
        std::max({shape.training.row_cells.value_or(0),
                  most_row_cells(ranks, inputs.data.get(), plan.training),
                  most_row_cells(ranks, inputs.valid.get(), plan.validation)});
  }
}

void shorten_full_blocks(const Communicator& ranks, const TrainingInputs& inputs,
                         const JobShape& shape, RankPlan& plan) {
  const auto shorten = [&](RowSource* source, ShardPlan& shard) {
    const double planned = static_cast<double>(shard.block_rows) * (shape.row_cells() + 1);
    while (shard.rows.size() > 0 && shard.block_rows > 1 &&
           fullest_block(*source, shard.rows, shard.block_rows) > 2 * planned)
      shard.block_rows /= 2;
  };
  ranks.together([&] {
    shorten(inputs.data.get(), plan.training);
    shorten(inputs.valid.get(), plan.validation);
  });
}

}  // namespace pando
