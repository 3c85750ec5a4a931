// Evaluates a metric that a caller of the library supplies. Such a function may need all the rows
// at once, as a median does, so they are gathered on the first rank.
#pragma once

#include "comm/context.hpp"
#include "metric/host_rows.hpp"
#include "pando/custom.hpp"

namespace pando {

// Both members are collective.
class CustomEvaluation {
 public:
  CustomEvaluation(const Context& context, const CustomMetric& metric, const ScoredRows& rows);

  [[nodiscard]] double value() const;

 private:
  const Communicator& ranks_;
  const CustomMetric& metric_;
  int32_t outputs_;
  HostRows own_;
  // Only the first rank has these, which are of all ranks.
  std::vector<float> labels_;
  std::vector<float> weights_;
};

}  // namespace pando
