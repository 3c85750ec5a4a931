// The gradients of an objective that a caller of the library supplies. One call gives those of all
// outputs, so they wait on the host until each output's tree is grown.
#pragma once

#include "comm/context.hpp"
#include "metric/host_rows.hpp"
#include "pando/custom.hpp"

namespace pando {

class CustomGradients {
 public:
  CustomGradients(const Context& context, const CustomObjective& objective, const ScoredRows& rows)
      : context_(context),
        objective_(objective),
        outputs_(rows.margins.outputs),
        rows_(context.backend, rows, /*only_their_part=*/false),
        pairs_(rows.margins.rows) {}

  // Collective. Calls the objective with the present margins.
  void derive() {
    const std::vector<float> margins = rows_.scores(Answer::margin);
    context_.ranks.together([&] {
      gradients_.assign(margins.size(), 0);
      hessians_.assign(margins.size(), 0);
      if (margins.empty()) return;
      objective_.derive({std::ssize(pairs_), margins, rows_.labels(), rows_.weights()}, gradients_,
                        hessians_);
    });
  }

  // Copies one output's pairs to the back end's memory.
  void upload(int32_t output, Gradient* to) {
    for (size_t cell = output; Gradient & pair : pairs_) {
      pair = {gradients_[cell], hessians_[cell]};
      cell += outputs_;
    }
    if (!pairs_.empty()) context_.backend.upload(std::as_bytes(std::span(pairs_)), to);
  }

 private:
  const Context& context_;
  const CustomObjective& objective_;
  int32_t outputs_;
  HostRows rows_;
  std::vector<float> gradients_;
  std::vector<float> hessians_;
  std::vector<Gradient> pairs_;
};

}  // namespace pando
