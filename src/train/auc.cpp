// The keys are cut into ranges of about equal numbers of rows. In each pass, every rank collects
// one range and finds the area within it; the ranges are then joined in order. All sums are of
// integers, so the result does not depend on where the cuts fall.
#include "train/auc.hpp"

#include <array>
#include <limits>

#include "core/sort.hpp"
#include "pando/math/exact_sum.hpp"
#include "pando/math/terms.hpp"

namespace pando {
namespace {

// The rows of one score. Their weights are scaled so that each class sums to under 2^62.
struct Tie {
  uint64_t key = 0;
  std::array<uint64_t, 2> weights{};  // Negative, positive.
};

// A stretch of the curve.
struct Stretch {
  __uint128_t twice_area = 0;
  std::array<uint64_t, 2> weights{};

  void append(const Stretch& higher) {
    twice_area += higher.twice_area + __uint128_t{2} * weights[0] * higher.weights[1];
    weights = {weights[0] + higher.weights[0], weights[1] + higher.weights[1]};
  }

  // Tied pairs count half.
  void append(const Tie& tie) {
    append(Stretch{__uint128_t{tie.weights[0]} * tie.weights[1], tie.weights});
  }
};

using ClassScales = std::array<double, 2>;

ClassScales class_scales(const Communicator& ranks, std::span<const uint64_t> scores) {
  std::array<ExactSum, 2> totals;
  for (const uint64_t score : scores) {
    totals[Score::is_positive(score) ? 1 : 0].add(Score::weight(score));
  }
  totals = ranks.summed(totals);
  const auto scale = [](double total) {
    return total > 0 ? std::ldexp(1, 61 - std::ilogb(total)) : 0;
  };
  return {scale(totals[0].value()), scale(totals[1].value())};
}

template <class Visit>
void for_each_tie(std::span<const uint64_t> scores, ClassScales scales, Visit visit) {
  for (size_t i = 0; i < scores.size();) {
    Tie tie{Score::key(scores[i])};
    for (; i < scores.size() && Score::key(scores[i]) == tie.key; ++i) {
      const size_t side = Score::is_positive(scores[i]) ? 1 : 0;
      tie.weights[side] += static_cast<int64_t>(Score::weight(scores[i]) * scales[side]);
    }
    visit(tie);
  }
}

int64_t count_below(std::span<const uint64_t> scores, uint32_t key) {
  return std::ranges::lower_bound(scores, key, {}, Score::key) - scores.begin();
}

// Where each range starts among this rank's scores, and where the last ends. The keys that part
// the ranges are found a bit at a time.
std::vector<int64_t> cut_ranges(const Communicator& ranks, std::span<const uint64_t> scores,
                                int64_t ranges, int64_t range_size) {
  std::vector<uint32_t> keys(ranges);
  std::vector<int64_t> below(ranges);
  for (uint32_t bit = 1U << 31; bit != 0; bit >>= 1) {
    for (int64_t i = 0; i < ranges; ++i) below[i] = count_below(scores, keys[i] | bit);
    ranks.sum(below);
    for (int64_t i = 0; i < ranges; ++i) keys[i] |= below[i] <= i * range_size ? bit : 0;
  }
  for (int64_t i = 0; i < ranges; ++i) below[i] = count_below(scores, keys[i]);
  below.push_back(std::ssize(scores));
  return below;
}

// Sends each rank its range, a tie at a time, and returns the stretch of the one that arrives.
Stretch collect_range(const Communicator& ranks, std::span<const uint64_t> scores,
                      std::span<const int64_t> starts, ClassScales scales) {
  std::vector<Tie> ties;
  std::vector<size_t> counts(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    for_each_tie(scores.subspan(starts[rank], starts[rank + 1] - starts[rank]), scales,
                 [&](const Tie& tie) {
                   ties.push_back(tie);
                   ++counts[rank];
                 });
  }
  const std::vector<std::vector<Tie>> parts = ranks.exchange(ties, counts);
  ties.clear();
  std::vector<size_t> run_starts;
  for (const std::vector<Tie>& part : parts) {
    run_starts.push_back(ties.size());
    ties.insert(ties.end(), part.begin(), part.end());
  }
  merge_runs(ties, run_starts, [](const Tie& a, const Tie& b) { return a.key < b.key; });
  Stretch stretch;
  for (size_t i = 0; i < ties.size();) {
    Tie tie{ties[i].key};
    for (; i < ties.size() && ties[i].key == tie.key; ++i) {
      tie.weights = {tie.weights[0] + ties[i].weights[0], tie.weights[1] + ties[i].weights[1]};
    }
    stretch.append(tie);
  }
  return stretch;
}

}  // namespace

double pooled_auc(const Communicator& ranks, std::span<const uint64_t> scores,
                  int64_t scores_per_pass) {
  const ClassScales scales = class_scales(ranks, scores);
  if (scales[0] == 0 || scales[1] == 0) return std::numeric_limits<double>::quiet_NaN();
  Stretch curve;
  if (ranks.size() == 1) {
    for_each_tie(scores, scales, [&](const Tie& tie) { curve.append(tie); });
  } else {
    const int64_t total = ranks.summed(int64_t{std::ssize(scores)});
    const int64_t ranges = divide_up(total, ranks.size() * scores_per_pass) * ranks.size();
    const std::vector<int64_t> starts = cut_ranges(ranks, scores, ranges, divide_up(total, ranges));
    for (int64_t first = 0; first < ranges; first += ranks.size()) {
      const Stretch own = collect_range(ranks, scores, std::span(starts).subspan(first), scales);
      for (const auto& of_rank : ranks.gather_all(std::vector{own})) curve.append(of_rank.front());
    }
  }
  return static_cast<double>(curve.twice_area) /
         static_cast<double>(__uint128_t{2} * curve.weights[0] * curve.weights[1]);
}

}  // namespace pando
