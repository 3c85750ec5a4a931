#include "tree/fine_search.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "pando/backend/precondition.hpp"
#include "pando/math/categories.hpp"

namespace pando {
namespace {

// One node's sums in one column.
struct FineHistogram {
  SplitRule rule;
  GradientSum node;
  HistogramColumn column;
  std::span<const GradientSum> bins;

  [[nodiscard]] GradientSum missing() const {
    GradientSum rest = node;
    for (const GradientSum bin : bins) rest = rest - bin;
    return rest;
  }
};

// The candidates come in tie order, so only a higher score replaces one. A threshold that follows
// an empty bin divides the rows as the one before it does, and is passed over.
template <bool limited>
FineSplit search_thresholds(const FineHistogram& histogram) {
  const auto node_g = static_cast<double>(histogram.node.g);
  const auto node_h = static_cast<double>(histogram.node.h);
  FineSplit best;
  const auto consider = [&](GradientSum left, uint32_t bin, bool missing_left) {
    const double score = split_score<limited>(histogram.rule, static_cast<double>(left.g),
                                              static_cast<double>(left.h), node_g, node_h);
    if (score <= best.candidate.score) return;
    best.candidate = {left, score, {histogram.column.feature, 0, missing_left}};
    best.rule.threshold = bin;
  };
  const GradientSum missing = histogram.missing();
  GradientSum left;
  for (uint32_t bin = 0; bin < histogram.bins.size(); left = left + histogram.bins[bin++]) {
    if (bin > 0 && histogram.bins[bin - 1] == GradientSum{}) continue;
    consider(left, bin, false);
    if (missing != GradientSum{}) consider(left + missing, bin, true);
  }
  return best;
}

// Returns the bins in the search's order. One side of a split has fewer than max_cat_threshold
// bins, so only that many are sorted at each end.
std::vector<int32_t> order_categories(const CategorySearch& search,
                                      std::span<const GradientSum> bins) {
  std::vector<std::pair<double, int32_t>> keys(bins.size());
  for (int32_t bin = 0; bin < search.bins; ++bin) keys[bin] = {search.order_key(bins[bin]), bin};
  const int64_t ends = std::min(search.rule.max_cat_threshold, divide_up(search.bins, 2));
  if (!search.one_hot()) {
    std::partial_sort(keys.begin(), keys.begin() + ends, keys.end());
    std::partial_sort(keys.rbegin(), keys.rbegin() + std::min(ends, search.bins - ends),
                      keys.rend() - ends, std::greater{});
  }
  std::vector<int32_t> order(keys.size());
  std::ranges::transform(keys, order.begin(), [](const auto& key) { return key.second; });
  return order;
}

// A model lists the categories that go right, so that side is made the one with fewer bins. But a
// bin that rare categories share always goes left, since they may be very many.
void choose_right_side(const FineHistogram& histogram, std::vector<bool> goes_right,
                       FineSplit& split) {
  const bool swaps =
      histogram.column.shares_last_bin
          ? goes_right.back()
          : 2 * std::count(goes_right.begin(), goes_right.end(), true) > std::ssize(goes_right);
  if (swaps) {
    goes_right.flip();
    split.candidate.left = histogram.node - split.candidate.left;
    split.candidate.test.missing_left = !split.candidate.test.missing_left;
  }
  split.rule.right.resize(divide_up<size_t>(goes_right.size(), bin_codes));
  for (uint32_t bin = 0; bin < goes_right.size(); ++bin) {
    if (goes_right[bin]) split.rule.send_right(bin);
  }
}

FineSplit search_fine_categories(const FineHistogram& histogram) {
  const CategorySearch search{histogram.rule, histogram.node, histogram.column.feature,
                              static_cast<int32_t>(histogram.bins.size())};
  const std::vector<int32_t> order = order_categories(search, histogram.bins);
  const GradientSum missing = histogram.missing();
  FineSplit best;
  int32_t best_place = 0;
  GradientSum before;
  for (int32_t place = 0; place < search.bins; before = before + histogram.bins[order[place++]]) {
    if (!search.missing_may_go_left(place) && !search.missing_may_go_right(place)) continue;
    const SplitCandidate next =
        search.candidate(place, search.one_hot() ? histogram.bins[order[place]] : before, missing);
    if (next.score <= best.candidate.score) continue;
    best.candidate = next;
    best_place = place;
  }
  if (best.candidate.score == no_score) return best;
  std::vector<bool> goes_right(order.size());
  for (int32_t place = 0; place < search.bins; ++place)
    goes_right[order[place]] = search.sends_right(best_place, place);
  choose_right_side(histogram, std::move(goes_right), best);
  return best;
}

FineSplit search_fine_column(const FineHistogram& histogram) {
  if (histogram.column.categorical) return search_fine_categories(histogram);
  return histogram.rule.limits_weights() ? search_thresholds<true>(histogram)
                                         : search_thresholds<false>(histogram);
}

}  // namespace

FineColumns::FineColumns(const FeatureMap& map, std::span<const HistogramColumn> columns)
    : all_columns_(columns.size()) {
  for (size_t index = 0; index < columns.size() && !map.fine.empty(); ++index) {
    const FineFeature* fine = map.find_fine(columns[index].feature);
    if (fine == nullptr) continue;
    stored_.push_back({map.place_of(*fine), fine->bins, bins_});
    searched_.push_back({index, columns[index]});
    bins_ += fine->bins;
  }
}

std::vector<FineSplit> FineSearch::find_splits(const FineColumns& columns,
                                               std::span<const GradientSum> built,
                                               std::span<const SearchJob> jobs,
                                               std::span<const uint8_t> allowed,
                                               const SplitRule& rule) {
  const int64_t count = std::ssize(columns.stored_);
  std::vector<FineSplit> best(jobs.size());
  std::mutex merging;
  parallel_for(host_threads(), std::ssize(jobs) * count, [&](int64_t task) {
    const SearchJob& job = jobs[task / count];
    const FineColumn stored = columns.stored_[task % count];
    const auto [index, column] = columns.searched_[task % count];
    const auto in_slot = [&](int32_t slot) {
      PANDO_EXPECT((slot + 1) * columns.bins() <= std::ssize(slots_));
      return std::span(slots_).subspan(slot * columns.bins() + stored.first_bin, stored.bins);
    };
    std::span<const GradientSum> bins =
        built.subspan(job.built * columns.bins() + stored.first_bin, stored.bins);
    std::vector<GradientSum> spare;
    if (job.parent_slot != no_slot) {
      if (job.keep_slot == no_slot) spare.resize(bins.size());
      const std::span<GradientSum> own =
          job.keep_slot == no_slot ? std::span(spare) : in_slot(job.keep_slot);
      std::ranges::transform(in_slot(job.parent_slot), bins, own.begin(), std::minus{});
      bins = own;
    } else if (job.keep_slot != no_slot) {
      std::ranges::copy(bins, in_slot(job.keep_slot).begin());
    }
    if (!allowed.empty() && allowed[task / count * columns.all_columns_ + index] == 0) return;
    FineSplit own =
        search_fine_column({rule.at(job.bounds, column.direction), job.sum, column, bins});
    const std::scoped_lock lock(merging);
    if (beats(own.candidate, best[task / count].candidate)) best[task / count] = std::move(own);
  });
  return best;
}

}  // namespace pando
