// Derives and searches the sparse histograms of a batch's nodes.
//
// Most sparse features are too rare to win. So the commonest are searched first, and their best
// score gives limits within which a feature's sums cannot reach it. Of the other features, those
// with too few rows to pass the limits are skipped. The rest are searched only if their sums do
// pass.
#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace pando::cpu {
namespace {

constexpr int64_t common_bins = 2048;
constexpr int64_t searched_per_task = 16384;
static_assert(common_bins % marks_per_word == 0 && searched_per_task % marks_per_word == 0);

// A feature cannot win if its entries' sums are within these limits on |g| and h, or if it has no
// more rows than these.
struct LosingLimits {
  GradientSum sums;
  int64_t rows = 0;
};

void derive_range(const SparseJob job, uint32_t begin, uint32_t end) {
  if (job.slot.marks == nullptr) return;
  if (job.subtracts) {
    return job.built.for_each(begin, end,
                              [&](uint32_t bin, uint32_t place) { job.derive(bin, place); });
  }
  const uint32_t first = begin / marks_per_word;
  const uint32_t last = (end - 1) / marks_per_word;
  const MarkWord* marks = job.built.marks;
  std::copy(marks + first, marks + last + 1, job.slot.marks + first);
  std::copy(job.built.sums + marks[first].before,
            job.built.sums + marks[last].before + count_bits(marks[last].bits),
            job.slot.sums + marks[first].before);
}

// Returns the limits on |g| and h within which a child gives a score below `to_beat`. One child of
// a sparse split has only rows with entries, so the feature's sums bound that child's.
//
// Without the L1 penalty, which can only lower it, the score is convex in that child's sums. So it
// is highest at a corner of the limits, and those are halved until all four corners lose.
GradientSum losing_limits(const SplitRule& rule, GradientSum node, double to_beat) {
  if (rule.limits_weights()) return {};
  const double node_g = static_cast<double>(node.g) * rule.g_unit;
  const double node_h = static_cast<double>(node.h) * rule.h_unit;
  const double least_h = greater(rule.min_child_weight, rule.h_unit) * (1 - 1e-6);
  const double score = to_beat * (1 - 1e-9);  // The margin is far above any rounding.
  const auto loses = [&](double g, double h) {
    const double rest = node_g - g;
    return g * g / (h + rule.lambda) + rest * rest / (node_h - h + rule.lambda) < score;
  };
  const double own_score = node_g * node_g / (node_h + rule.lambda);
  double g = lesser(0.8 * std::sqrt(greater(score - own_score, 0.0) * (least_h + rule.lambda)),
                    0x1p60 * rule.g_unit);
  double h = greater(node_h / 16, least_h);
  for (int tries = 0; tries < 16 && h < node_h; ++tries) {
    if (!loses(g, least_h) || !loses(-g, least_h)) {
      g *= 0.7;
    } else if (!loses(g, h) || !loses(-g, h)) {
      h = greater(h / 4, least_h);
    } else {
      return {static_cast<int64_t>(g / rule.g_unit), static_cast<int64_t>(h / rule.h_unit)};
    }
  }
  return {};
}

// A feature is within the limits if each of its bins is within an equal share of them.
template <bool limited>
SparseCandidate search_range(const SparseTable& table, const SparseJob& job, const SplitRule& rule,
                             const LosingLimits losing, uint32_t begin, uint32_t end) {
  const SparseHistogram histogram = job.own();
  SparseSearcher<limited> searcher(table, job, rule);
  uint32_t from_place = 0;
  for (uint32_t word = begin / marks_per_word; word < divide_up(end, marks_per_word); ++word) {
    auto [bits, place] = histogram.marks[word];
    if (bits == 0) continue;
    if (table.by_word[word].rows <= losing.rows) break;  // Later features are rarer still.
    const int64_t shares = table.by_word[word].bins;
    const GradientSum limits = losing.sums;
    const GradientSum each =
        shares == 1 ? limits : GradientSum{limits.g / shares, limits.h / shares};
    // This is negative if the sum is past the limits.
    const auto room = [each](GradientSum sum) {
      return (each.g - sum.g) | (each.g + sum.g) | (each.h - sum.h);
    };
    int64_t any_room = 0;
    for (const GradientSum sum : std::span(histogram.sums + place, count_bits(bits)))
      any_room |= room(sum);
    if (any_room >= 0) continue;
    for (; bits != 0; bits &= bits - 1, ++place) {
      if (room(histogram.sums[place]) >= 0) continue;
      searcher.visit(word * marks_per_word + lowest_bit(bits), place, from_place);
      from_place = place + 1;
    }
  }
  return searcher.best();
}

}  // namespace

std::vector<SparseCandidate> search_sparse_bins(Settings settings, std::span<const SparseJob> jobs,
                                                const SparseTable& table, const SplitRule& rule,
                                                bool wide) {
  const auto for_each_range = [&](int64_t first, int64_t last, auto run) {
    const int64_t ranges = divide_up(last - first, searched_per_task);
    parallel_for(settings.threads, std::ssize(jobs) * ranges, [&](int64_t task) {
      const int64_t begin = first + task / std::ssize(jobs) * searched_per_task;
      vectorised(settings.simd,
                 [&] { run(task % jobs.size(), begin, lesser(begin + searched_per_task, last)); });
    });
  };
  // The ranges cover one bin more than there are, so that a copy gets the last word of marks.
  for_each_range(0, int64_t{table.bins} + 1, [&](size_t job, uint32_t begin, uint32_t end) {
    derive_range(jobs[job], begin, end);
  });

  std::vector<SparseCandidate> best(jobs.size());
  std::vector<LosingLimits> limits(jobs.size());
  std::mutex merging;
  const auto search = [&](size_t job, uint32_t begin, uint32_t end) {
    const SparseCandidate own =
        rule.limits_weights()
            ? search_range<true>(table, jobs[job], rule, limits[job], begin, end)
            : search_range<false>(table, jobs[job], rule, limits[job], begin, end);
    if (own.score == no_score) return;
    const std::scoped_lock lock(merging);
    if (best[job].loses_to(own.score, own.feature)) best[job] = own;
  };
  const auto common = lesser<int64_t>(common_bins, table.bins);
  for_each_range(0, common, search);
  for (size_t job = 0; job < jobs.size(); ++job) {
    const GradientSum sums = losing_limits(rule, jobs[job].sum, best[job].score);
    // No row's rounded g or h is past 2^15 or, in a wide tree, 2^30.
    limits[job] = {sums, lesser(sums.g, sums.h) >> (wide ? 2 * half_bits : half_bits)};
  }
  for_each_range(common, table.bins, search);
  return best;
}

}  // namespace pando::cpu
