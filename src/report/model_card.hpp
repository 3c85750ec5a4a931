// A model's learning curves and importance, as a piece of HTML for a notebook.
#pragma once

#include <span>

#include "pando/booster.hpp"

namespace pando::report {

// Its styles apply to nothing outside it. `best_round` counts from 1, and is 0 if there is none.
std::string model_card(const Booster& booster, std::span<const LearningCurve> history,
                       int64_t best_round);

}  // namespace pando::report
