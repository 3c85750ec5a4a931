// Sources that change their rows' weights by their labels.
#pragma once

#include "comm/communicator.hpp"
#include "data/holdout.hpp"

namespace pando {

// Multiplies each row's weight by that of its class. The source must have adopted its classes.
std::unique_ptr<RowSource> with_class_weights(std::unique_ptr<RowSource> source,
                                              std::vector<float> weights);

// Collective. Gives the rows that have no label a weight of 0, and returns their number. If there
// are none, the source stays as it is. A row lacks its label if any column of that is missing or,
// if the columns are the bounds of a time, if all are.
int64_t drop_unlabelled(const Communicator& ranks, std::unique_ptr<RowSource>& source,
                        bool are_bounds);

// Returns a view of the source, which must outlive it, in which only the held-out rows have weight.
std::unique_ptr<RowSource> only_held_out(RowSource& source, const Holdout& holdout);

}  // namespace pando
