// Finds the best splits of fine features, which have over 255 bins. A back end only builds their
// histograms. Every rank's host then keeps, subtracts and searches all of them, on any device.
#pragma once

#include "data/feature_map.hpp"
#include "pando/backend/backend.hpp"
#include "pando/math/histogram.hpp"

namespace pando {

struct FineSplit {
  // Its test names the feature's own column, and not that of its high byte. Its `right` is unused.
  SplitCandidate candidate;
  BinRule rule = {};
};

// What a search needs to know of a tree's columns.
class FineColumns {
 public:
  FineColumns(const FeatureMap& map, std::span<const HistogramColumn> columns);

  [[nodiscard]] std::span<const FineColumn> stored() const { return stored_; }
  [[nodiscard]] int64_t bins() const { return bins_; }

 private:
  friend class FineSearch;

  struct Searched {
    size_t index;  // Among all of the tree's columns.
    HistogramColumn column;
  };

  std::vector<FineColumn> stored_;
  std::vector<Searched> searched_;
  size_t all_columns_;
  int64_t bins_ = 0;
};

class FineSearch {
 public:
  explicit FineSearch(HistogramCapacity capacity)
      : slots_(capacity.side_slots * capacity.fine_bins) {}

  // Returns each job's best split among the fine columns. `built` has the batch's histograms,
  // summed over the ranks. The other arguments are those of TreeBuilder::find_splits.
  std::vector<FineSplit> find_splits(const FineColumns& columns, std::span<const GradientSum> built,
                                     std::span<const SearchJob> jobs,
                                     std::span<const uint8_t> allowed, const SplitRule& rule);

 private:
  std::vector<GradientSum> slots_;  // They are numbered as the back end's slots are.
};

}  // namespace pando
