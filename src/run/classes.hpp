// What a training set's labels mean: its classes, and the objective if none was given.
#pragma once

#include "data/survey.hpp"
#include "params/train_params.hpp"

namespace pando {

struct Classes {
  Names names;        // Empty if the labels are used as they are.
  int32_t count = 0;  // For a multi objective.
};

// Whether the labels must be surveyed.
bool may_have_classes(const TrainParams& params, const RowSource& source);

// Whether the labels that a survey found must be surveyed again, by name, to tell their classes.
bool needs_label_names(const TrainParams& params, const Survey& found);

// Gives text labels, of so many classes, an objective unless they have one.
void choose_objective(TrainParams& params, const RowSource& source, size_t classes);

// Labels that suit neither way are left as they are, to be refused by row as they are loaded.
Classes choose_classes(Log& log, TrainParams& params, const RowSource& source, const Survey& found);

}  // namespace pando
