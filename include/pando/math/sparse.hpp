// This file defines the bins and the histograms of sparse features, and searches them for splits.
//
// A sparse feature has no column in the pages. A row instead lists its *entries*: one for each
// sparse feature in which it differs from an absent cell. An entry is the number of a *sparse bin*,
// and those of all the features are numbered together. The bin of an absent cell has no number,
// since its sum is the node's less the others.
#pragma once

#include "pando/math/gain.hpp"

namespace pando {

// A feature's sparse bins are consecutive. They start with the bins above the absent one, go on to
// that of missing values, and end with the bins below the absent one. In that order, the rows that
// a split parts from the absent cells always have their entries in one range.
struct SparseFeature {
  uint32_t first = 0;
  int32_t feature = 0;
  uint16_t bins = 1;         // Those of values, including the absent one.
  uint16_t absent_bin = 0;   // This equals `bins` if an absent cell is missing.
  bool has_missing = false;  // Whether missing values have a sparse bin.
  int8_t direction = 0;      // The sign of its monotone constraint, or 0 for none.

  [[nodiscard]] PANDO_HD bool is_missing_if_absent() const { return absent_bin == bins; }
  [[nodiscard]] PANDO_HD uint32_t above_end() const {
    return first + greater(bins - absent_bin - 1, 0);
  }
  [[nodiscard]] PANDO_HD uint32_t below_start() const {
    return above_end() + (has_missing ? 1 : 0);
  }
  [[nodiscard]] PANDO_HD uint32_t end() const { return below_start() + absent_bin; }

  // Returns the sparse bin of a bin of values other than the absent one.
  [[nodiscard]] PANDO_HD uint32_t sparse_bin(uint32_t bin) const {
    return bin > absent_bin ? first + (bin - absent_bin - 1) : below_start() + bin;
  }
};

// The most sparse bins, and the most training rows with entries, that a feature has among the
// owners of 32 consecutive bins.
struct WordFeatures {
  int64_t bins = 0;
  int64_t rows = 0;
};

// All the sparse features of a data set, in the back end's memory.
struct SparseTable {
  const SparseFeature* features = nullptr;
  const uint32_t* owners = nullptr;  // For each sparse bin, the index of its feature.
  uint32_t bins = 0;
  uint32_t feature_count = 0;
  // No bin from this one on has more than `rows_per_flush` training rows, over all the ranks.
  uint32_t crowded_bins = 0;
  const WordFeatures* by_word = nullptr;  // For each word of marks.
};

constexpr uint32_t marks_per_word = 32;

// Says which of 32 sparse bins a histogram has, and how many of the bins before them it has.
struct alignas(8) MarkWord {
  uint32_t bits;
  uint32_t before;
};

// The last word has room for one bin more, so that the end of a range always has a place.
PANDO_HD int64_t mark_words(int64_t bins) { return bins / marks_per_word + 1; }

// A node's histogram. It has sums only for the marked bins, which include all that its rows fill.
struct SparseHistogram {
  MarkWord* marks = nullptr;
  GradientSum* sums = nullptr;

  [[nodiscard]] PANDO_HD bool has(uint32_t bin) const {
    return (marks[bin / marks_per_word].bits >> bin % marks_per_word & 1) != 0;
  }

  // The number of marked bins before this one, which is also its index among the sums.
  [[nodiscard]] PANDO_HD uint32_t place_of(uint32_t bin) const {
    const MarkWord word = marks[bin / marks_per_word];
    return word.before + count_bits(word.bits & ((1U << bin % marks_per_word) - 1));
  }

  // Calls visit(bin, place) for each marked bin from `begin` up to `end`, in order.
  template <class Visit>
  PANDO_HD void for_each(uint32_t begin, uint32_t end, Visit visit) const {
    if (begin >= end) return;
    uint32_t place = place_of(begin);
    for (uint32_t start = begin; start < end; start += marks_per_word - start % marks_per_word) {
      uint32_t bits = marks[start / marks_per_word].bits >> start % marks_per_word;
      if (end - start < marks_per_word) bits &= (1U << (end - start)) - 1;
      for (; bits != 0; bits &= bits - 1) visit(start + lowest_bit(bits), place++);
    }
  }
};

// The work for one node of a batch.
struct SparseJob {
  SparseHistogram built;
  // If `subtracts` is set, this is the parent's histogram and `built` is the sibling's. Subtracting
  // in place then makes the node's own. Otherwise this gets a copy of `built`, unless it is null.
  SparseHistogram slot;
  const uint32_t* allowed;  // A bit for each sparse feature, or null if all are allowed.
  bool subtracts;
  GradientSum sum;
  WeightBounds bounds;

  [[nodiscard]] PANDO_HD SparseHistogram own() const { return subtracts ? slot : built; }

  // Does the work on `slot` for one marked bin of `built`. A copy also needs the marks.
  PANDO_HD void derive(uint32_t bin, uint32_t place) const {
    GradientSum& kept = slot.sums[subtracts ? slot.place_of(bin) : place];
    kept = subtracts ? kept - built.sums[place] : built.sums[place];
  }
};

// A possible split of a sparse feature. Bins below `threshold` go left.
struct SparseCandidate {
  GradientSum left;
  double score = no_score;
  int32_t feature = 0;
  uint16_t threshold = 0;
  bool missing_left = false;

  // Ties are broken as for a SplitCandidate. One feature's thresholds are tried in tie order.
  [[nodiscard]] PANDO_HD bool loses_to(double other_score, int32_t other_feature) const {
    return other_score > score || (other_score == score && other_feature < feature);
  }
};

// Searches one node's histogram. `limited` must equal rule.limits_weights().
template <bool limited>
class SparseSearcher {
 public:
  PANDO_HD SparseSearcher(const SparseTable& table, const SparseJob& job, const SplitRule& rule)
      : table_(table),
        histogram_(job.own()),
        allowed_(job.allowed),
        node_(job.sum),
        rule_(rule.at(job.bounds, 0)) {}

  // Searches the feature of a marked bin, unless the feature's sums start before `from_place`.
  // Giving the bin's own place there for every bin searches each feature once.
  PANDO_HD void visit(uint32_t bin, uint32_t place, uint32_t from_place) {
    const uint32_t index = table_.owners[bin];
    if (allowed_ != nullptr && (allowed_[index / 32] >> index % 32 & 1) == 0) return;
    const SparseFeature feature = table_.features[index];
    if constexpr (limited) rule_.direction = feature.direction;
    if (feature.bins == 2 && feature.absent_bin == 0 && !feature.has_missing) {
      consider(feature, node_ - histogram_.sums[place], 1, false);  // The usual indicator.
    } else if (const uint32_t first_place = histogram_.place_of(feature.first);
               first_place >= from_place) {
      search(feature, first_place);
    }
  }

  [[nodiscard]] PANDO_HD const SparseCandidate& best() const { return best_; }

 private:
  PANDO_HD void consider(const SparseFeature& feature, GradientSum left, uint32_t threshold,
                         bool missing_left) {
    const double score =
        split_score<limited>(rule_, static_cast<double>(left.g), static_cast<double>(left.h),
                             static_cast<double>(node_.g), static_cast<double>(node_.h));
    if (best_.loses_to(score, feature.feature) && score != no_score)
      best_ = {left, score, feature.feature, static_cast<uint16_t>(threshold), missing_left};
  }

  // A threshold that follows an unmarked bin divides the rows as the one before it does, and would
  // lose the tie, so it is passed over.
  PANDO_HD void search(const SparseFeature& feature, uint32_t first_place) {
    GradientSum absent = node_;
    const uint32_t end_place = histogram_.place_of(feature.end());
    for (uint32_t place = first_place; place < end_place; ++place)
      absent = absent - histogram_.sums[place];
    if (absent.h == node_.h) return;  // One child would have no weight.
    GradientSum missing = feature.is_missing_if_absent() ? absent : GradientSum{};
    if (feature.has_missing && histogram_.has(feature.above_end()))
      missing = histogram_.sums[histogram_.place_of(feature.above_end())];
    const bool has_missing = !(missing == GradientSum{});
    if (has_missing) consider(feature, missing, 0, true);

    GradientSum left;
    const auto pass = [&](uint32_t bin, GradientSum sum) {
      left = left + sum;
      if (bin + 1 == feature.bins) return;
      consider(feature, left, bin + 1, false);
      if (has_missing) consider(feature, left + missing, bin + 1, true);
    };
    histogram_.for_each(feature.below_start(), feature.end(), [&](uint32_t bin, uint32_t place) {
      pass(bin - feature.below_start(), histogram_.sums[place]);
    });
    if (feature.is_missing_if_absent()) return;
    pass(feature.absent_bin, absent);
    histogram_.for_each(feature.first, feature.above_end(), [&](uint32_t bin, uint32_t place) {
      pass(bin - feature.first + feature.absent_bin + 1, histogram_.sums[place]);
    });
  }

  SparseTable table_;
  SparseHistogram histogram_;
  const uint32_t* allowed_;
  GradientSum node_;
  SplitRule rule_;
  SparseCandidate best_;
};

}  // namespace pando
