#include "metric/custom_metric.hpp"

#include <cmath>

namespace pando {
namespace {

// Collective. The other ranks get nothing.
std::vector<float> gathered_on_first(const Communicator& ranks, const std::vector<float>& own) {
  std::vector<size_t> counts(ranks.size());
  counts.front() = own.size();
  return joined(ranks.exchange(own, counts));
}

}  // namespace

CustomEvaluation::CustomEvaluation(const Context& context, const CustomMetric& metric,
                                   const ScoredRows& rows)
    : ranks_(context.ranks),
      metric_(metric),
      outputs_(rows.margins.outputs),
      own_(context.backend, rows, /*only_their_part=*/true),
      labels_(gathered_on_first(ranks_, own_.labels())),
      weights_(gathered_on_first(ranks_, own_.weights())) {}

double CustomEvaluation::value() const {
  const std::vector<float> predictions = gathered_on_first(ranks_, own_.scores(Answer::value));
  std::vector<double> found(1);
  ranks_.on_first([&] {
    found.front() =
        metric_.value({std::ssize(predictions) / outputs_, predictions, labels_, weights_});
    if (!std::isfinite(found.front()))
      refuse("the metric {} gave {}, which is not a finite number", metric_.name, found.front());
  });
  ranks_.broadcast(found);
  return found.front();
}

}  // namespace pando
