// Assigns rows to the folds of a cross-validation, in the same way on any number of ranks.
#pragma once

#include "data/dataset.hpp"

namespace pando {

constexpr int32_t most_folds = 250;
constexpr uint8_t no_fold = 255;       // For a row that is held out from the whole search.
constexpr uint8_t first_period = 254;  // For a row that comes before every fold in time.

struct FoldRequest {
  int32_t folds;
  uint64_t seed;
  int32_t classes;  // The number of classes to spread evenly over the folds, or 0 for none.
  LabelRule labels;
  std::optional<Holdout> holdout;
  std::optional<RowOrder> order = {};  // If it is set, the folds are periods, in order of time.
};

// Returns the fold of each of the shard's rows. If the source has groups or queries, each of those
// goes whole to one fold. Refuses a fold that has no weight. This is collective.
std::vector<uint8_t> assign_folds(const Communicator& ranks, Log& log, RowSource& source,
                                  RowRange shard, const FoldRequest& request);

// Returns the value at which each fold starts, for a request that has an order. This is collective.
std::vector<Exact> find_fold_starts(const Communicator& ranks, RowSource& source,
                                    const FoldRequest& request);

// The part that a row of fold `own` plays in the fit that scores `fold`.
inline Part part_in_fit(uint8_t own, int32_t fold, bool folds_by_time) {
  if (own == fold) return Part::validation;
  const bool is_later = folds_by_time && own != first_period && own > fold;
  return own == no_fold || is_later ? Part::unused : Part::training;
}

}  // namespace pando
