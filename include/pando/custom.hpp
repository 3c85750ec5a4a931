// Objectives and metrics that are the caller's own functions. They run on the host, so a GPU copies
// its margins there in every round. A plug-in runs on the GPU itself, and is faster.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pando {

// Each array lies row by row, and lasts only until the function that was given it returns.
struct CustomRows {
  int64_t count = 0;
  std::span<const float> scores;   // One for each output.
  std::span<const float> labels;   // One for each column of the label. A class is its number.
  std::span<const float> weights;  // Empty if all are 1.
};

// It replaces the loss of the parameter `objective`, which still gives the link function and the
// outputs. Boosting starts from a margin of 0, or from `base_score`.
struct CustomObjective {
  std::string name;

  // The scores are margins. For each, it writes the loss's first and second derivatives, times the
  // row's weight. Each rank or GPU calls it on its own thread with its own rows, so the model is
  // the same on any number of them only if a row's result depends on no other row.
  std::function<void(const CustomRows&, std::span<float> gradients, std::span<float> hessians)>
      derive;
};

struct CustomMetric {
  std::string name;

  // The scores are predictions, such as probabilities. The first rank calls it with the rows of
  // all ranks, in order.
  std::function<double(const CustomRows&)> value;

  bool higher_is_better = false;
};

// If one of these throws, the call ends with an Error on every rank.
struct CustomFunctions {
  std::optional<CustomObjective> objective = {};

  // They follow those of `eval_metric`, so the last of them drives early stopping.
  std::vector<CustomMetric> metrics = {};
};

}  // namespace pando
