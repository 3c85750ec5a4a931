// The weights come from greedy selection with replacement: each pick adds the member that most
// improves the mean of those picked so far. Few picks cannot overfit as free weights can.
#include "tune/blend.hpp"

#include <deque>
#include <numeric>

#include "core/thread_pool.hpp"
#include "cpu/backend.hpp"
#include "data/queries.hpp"
#include "metric/auc.hpp"
#include "metric/round_metrics.hpp"

namespace pando {
namespace {

constexpr int blend_picks = 12;
constexpr size_t parts_of_one_fold = 5;
constexpr std::array blend_scales{1.02, 0.98, 1.05, 0.95, 1.08, 0.9, 1.12,
                                  0.8,  1.16, 0.6,  1.2,  0.4,  0.2, 0.0};

// How often each member has been picked, and the scale.
using Recipe = std::pair<std::vector<int>, double>;

std::vector<float> by_columns(std::span<const float> by_rows, size_t rows) {
  std::vector<float> columns(by_rows.size());
  const size_t width = by_rows.size() / rows;
  for (size_t cell = 0; cell < by_rows.size(); ++cell)
    columns[cell % width * rows + cell / width] = by_rows[cell];
  return columns;
}

// Deals one fold's rows, or its queries, to several parts in turn.
std::vector<BlendFold> divide_fold(const BlendFold& whole) {
  const HeldOutRows& rows = whole.rows;
  const size_t units = rows.query_sizes.empty() ? rows.rows() : rows.query_sizes.size();
  std::vector<BlendFold> parts(std::min(parts_of_one_fold, units),
                               {{}, std::vector<std::vector<float>>(whole.members.size())});
  for (int64_t unit = 0, first = 0; first < rows.rows(); ++unit) {
    const int64_t count = rows.query_sizes.empty() ? 1 : rows.query_sizes[unit];
    const auto copy = [&](const std::vector<float>& from, std::vector<float>& to) {
      const int64_t width = std::ssize(from) / rows.rows();
      to.insert(to.end(), from.begin() + first * width, from.begin() + (first + count) * width);
    };
    BlendFold& part = parts[unit % parts.size()];
    copy(rows.labels, part.rows.labels);
    copy(rows.weights, part.rows.weights);
    copy(rows.start, part.rows.start);
    for (size_t member = 0; member < whole.members.size(); ++member)
      copy(whole.members[member], part.members[member]);
    if (!rows.query_sizes.empty()) part.rows.query_sizes.push_back(count);
    first += count;
  }
  return parts;
}

// Some rows, and the means to judge a blend on them. Its arrays are column by column.
class JudgedPart {
 public:
  JudgedPart(const Context& context, const BlendFold& fold, const MetricList& metric, Link link,
             int32_t outputs)
      : weights_(fold.rows.weights),
        labels_(by_columns(fold.rows.labels, weights_.size())),
        start_(by_columns(fold.rows.start, weights_.size())),
        margins_(start_),
        scratch_(weights_.size() * metric_floats(metric)) {
    for (const std::vector<float>& member : fold.members)
      members_.push_back(by_columns(member, weights_.size()));
    std::vector<int64_t> starts(fold.rows.query_sizes.size() + 1);
    std::partial_sum(fold.rows.query_sizes.begin(), fold.rows.query_sizes.end(),
                     starts.begin() + 1);
    if (starts.size() > 1) queries_ = {context.backend, starts};
    const int64_t count = fold.rows.rows();
    rows_ = {{margins_.data(), count, outputs, link},
             labels_.data(),
             {weights_.data()},
             static_cast<int32_t>(std::ssize(labels_) / count),
             queries_.view()};
    metrics_.emplace(context, metric, std::span(&rows_, 1),
                     MetricCapacity{scratch_.data(), count, scores_per_pass_for(count)}, count);
  }

  // Leaves the blend's margins in `rows`.
  double judge(const Recipe& recipe) {
    const auto& [picks, scale] = recipe;
    const int all_picks = std::reduce(picks.begin(), picks.end());
    std::ranges::copy(start_, margins_.begin());
    for (size_t member = 0; member < members_.size(); ++member) {
      if (picks[member] == 0) continue;
      const auto share = static_cast<float>(scale * picks[member] / all_picks);
      for (size_t cell = 0; cell < margins_.size(); ++cell)
        margins_[cell] += share * (members_[member][cell] - start_[cell]);
    }
    return metrics_->values().front();
  }

  [[nodiscard]] const ScoredRows& rows() const { return rows_; }

 private:
  std::vector<float> weights_;
  std::vector<float> labels_;
  std::vector<float> start_;
  std::vector<float> margins_;
  std::vector<float> scratch_;
  std::vector<std::vector<float>> members_;
  QueryIndex queries_;
  ScoredRows rows_;
  std::optional<RoundMetrics> metrics_;
};

struct MeanAndError {
  double mean;
  double error;
};

// A part on which the metric is undefined is left out.
MeanAndError mean_of_defined(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / (count - 1) / count)};
}

class Blender {
 public:
  Blender(std::span<const BlendFold> folds, const ObjectiveAndMetrics& task, int32_t outputs)
      : objective_(*task.objective),
        metric_{task.metrics.back()},
        sign_(metric_.front().higher_is_better ? -1 : 1),
        members_(folds.front().members.size()) {
    for (const BlendFold& fold : folds)
      parts_.emplace_back(context_, fold, metric_, objective_.link, outputs);
  }

  Blend run() {
    const std::vector<double> constant = scores_of({std::vector<int>(members_), 0});
    std::vector<double> held_out;
    std::vector<double> gains;
    for (size_t part = 0; part < parts_.size(); ++part) {
      held_out.push_back(scores_of(choose_without(part))[part]);
      gains.push_back(sign_ * (constant[part] - held_out.back()));
    }
    const Recipe recipe = choose_without(parts_.size());
    Blend blend{{}, recipe.second};
    const double all_picks = std::reduce(recipe.first.begin(), recipe.first.end());
    for (const int picks : recipe.first) blend.weights.push_back(picks / all_picks);
    blend.held_out = mean_of_defined(held_out).mean;
    blend.standard_error = mean_of_defined(held_out).error;
    blend.constant = mean_of_defined(constant).mean;
    // With five parts, chance passes this test about one time in thirty.
    const MeanAndError gain = mean_of_defined(gains);
    blend.beats_constant = gain.mean > 2.5 * gain.error;
    blend.estimate = blend.beats_constant || gain.mean < 0 ? blend.held_out : blend.constant;
    if (predicts_means()) blend.calibration = calibrate(recipe);
    return blend;
  }

 private:
  const std::vector<double>& scores_of(const Recipe& recipe) {
    const auto [found, is_new] = scores_.try_emplace(recipe);
    for (size_t part = 0; is_new && part < parts_.size(); ++part)
      found->second.push_back(parts_[part].judge(recipe));
    return found->second;
  }

  // Returns the first of the recipes that is best on all parts but one.
  Recipe best_of(std::span<const Recipe> recipes, size_t left_out) {
    return std::ranges::min(recipes, {}, [&](const Recipe& recipe) {
      std::vector<double> scores = scores_of(recipe);
      if (left_out < scores.size()) scores[left_out] = NAN;
      const double loss = sign_ * mean_of_defined(std::move(scores)).mean;
      return std::isnan(loss) ? HUGE_VAL : loss;
    });
  }

  Recipe choose_without(size_t left_out) {
    std::vector<Recipe> steps;
    for (int pick = 0; pick < blend_picks; ++pick) {
      std::vector<Recipe> next(
          members_, steps.empty() ? Recipe{std::vector<int>(members_), 1} : steps.back());
      for (size_t member = 0; member < members_; ++member) ++next[member].first[member];
      steps.push_back(best_of(next, left_out));
    }
    // The scale corrects a blend that is too sure or too timid. It cannot change an order.
    std::vector<Recipe> scaled{best_of(steps, left_out)};
    for (size_t index = 0; sign_ > 0 && index < blend_scales.size(); ++index)
      scaled.emplace_back(scaled.front().first, blend_scales[index]);
    return best_of(scaled, left_out);
  }

  [[nodiscard]] bool predicts_means() const {
    return !objective_.ranks() && objective_.loss != Loss::survival &&
           objective_.loss != Loss::cox && objective_.loss != Loss::quantile &&
           objective_.link != Link::step &&
           (objective_.link != Link::identity || !objective_.has_two_classes());
  }

  // A label of several columns is represented by its first.
  std::vector<CalibrationBin> calibrate(const Recipe& recipe) {
    std::vector<std::array<double, 3>> points;  // The prediction, the label and the weight.
    for (JudgedPart& part : parts_) {
      part.judge(recipe);
      const ScoredRows& rows = part.rows();
      for (int64_t row = 0; row < rows.margins.rows; ++row) {
        if (rows.weights.at(row) == 0) continue;
        points.push_back({prediction_of(objective_.link, rows.margins.at(row)), rows.labels[row],
                          rows.weights.at(row)});
        if (!objective_.is_multiclass()) continue;
        const int32_t best = best_output(rows.margins, row);
        points.back()[0] = class_probability(rows.margins, row, best);
        points.back()[1] = rows.labels[row] == static_cast<float>(best) ? 1 : 0;
      }
    }
    std::ranges::stable_sort(points, {}, [](const auto& point) { return point[0]; });
    const auto count = static_cast<int>(std::clamp<size_t>(points.size() / 25, 1, 20));
    std::vector<CalibrationBin> bins;
    for (int index = 0; index < count; ++index) {
      const RowRange own = equal_share(std::ssize(points), index, count);
      std::array<double, 4> sums{};
      for (const auto& [predicted, label, weight] :
           std::span(points).subspan(own.begin, own.size())) {
        sums = {sums[0] + weight, sums[1] + weight * predicted, sums[2] + weight * label,
                sums[3] + weight * (label - predicted) * (label - predicted)};
      }
      const double bias = (sums[2] - sums[1]) / sums[0];
      bins.push_back({sums[1] / sums[0], sums[2] / sums[0],
                      std::sqrt(std::max(sums[3] / sums[0] - bias * bias, 0.0))});
    }
    return bins;
  }

  // Metrics are the same on any device, so the first rank takes these on its CPU, by itself.
  Communicator alone_;
  std::unique_ptr<Backend> backend_ = cpu::make_backend({host_threads(), cpu::best_simd()});
  Log silence_;
  std::unique_ptr<HistogramReducer> reducer_ = make_host_reducer(alone_);
  Context context_{alone_, *backend_, silence_, *reducer_};

  const Objective& objective_;
  MetricList metric_;
  double sign_;  // Makes a better score a lower one.
  size_t members_;
  std::deque<JudgedPart> parts_;
  std::map<Recipe, std::vector<double>> scores_;  // By part.
};

}  // namespace

Blend choose_blend(std::vector<BlendFold> folds, const ObjectiveAndMetrics& task, int32_t outputs) {
  if (folds.size() == 1) folds = divide_fold(folds.front());
  return Blender(folds, task, outputs).run();
}

}  // namespace pando
