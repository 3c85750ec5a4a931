// Evaluates a fit's metrics after each round, on each of its sets of rows.
//
// On a GPU, all the metrics and their sums across ranks are queued together, and the host waits
// once for the results. The host does part of the work only for `aucpr`, `cox-nloglik` and a
// caller's function, and for an AUC over more scores than the GPU has memory for.
#pragma once

#include "metric/custom_metric.hpp"
#include "metric/metrics.hpp"
#include "metric/risk_sets.hpp"

namespace pando {

// The constructor, `queue` and `values` are collective.
class RoundMetrics {
 public:
  // Keeps pointers into `metrics`. `most_scores` is how many scores, from all ranks together, the
  // back end has the memory to sort at once.
  RoundMetrics(const Context& context, const MetricList& metrics, std::span<const ScoredRows> sets,
               MetricCapacity capacity, int64_t most_scores);

  // Returns whether some metric is not queued, and so is computed only during `values`.
  [[nodiscard]] bool needs_host() const;

  // Queues the metrics. Call it after queueing the addition of the round's last tree to the
  // margins. A second call discards the results of the first.
  void queue();

  // Waits for the values. They are in order of set, and within a set in order of metric.
  std::vector<double> values();

 private:
  // The ROC curve of one class against the rest, as the GPU traces it.
  struct QueuedCurve {
    int32_t output;
    int32_t index;  // In the queue.
    ClassScales scales;
    double weight;  // Of the class.
  };

  // One metric on one set.
  struct Evaluation {
    const Metric* metric;
    ScoredRows rows;
    SetTotals totals;
    // The index of its first sum in the queue, or -1 if it has none there.
    int32_t first_sum = -1;
    std::vector<QueuedCurve> curves = {};
    ScorePlaces places = {};
    std::unique_ptr<RiskSets> risk_sets = nullptr;  // Only a PartialLikelihood has them.
    std::unique_ptr<CustomEvaluation> custom = nullptr;

    [[nodiscard]] bool is_queued() const { return first_sum >= 0 || !curves.empty(); }
  };

  void plan_curves(Evaluation& evaluation, int64_t most_scores, int32_t& curves) const;
  [[nodiscard]] double value_on_host(const Evaluation& evaluation) const;

  const Context& context_;
  MetricCapacity capacity_;
  std::vector<Evaluation> evaluations_;
  std::unique_ptr<MetricQueue> queue_;
};

}  // namespace pando
