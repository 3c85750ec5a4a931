// Joins the trees of a blend's members, from every fold, into those of one model.
#pragma once

#include "train/fit_state.hpp"
#include "tune/blend.hpp"

namespace pando {

// The margin from which a fit with this intercept starts, for each output.
std::vector<float> start_margins(const Parameters& parameters, const Intercept& intercept);

// `records` are by fold, and then by member. Their trees are as a model has them. The result's
// margins are the mean of the folds' blends.
FitRecord blend_records(std::vector<std::vector<FitRecord>> records, const Blend& blend,
                        const Parameters& parameters);

}  // namespace pando
