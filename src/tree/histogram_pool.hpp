// Sizes the memory for histograms, and tracks which part of it is free. The memory has two parts:
// the batch that is being built, and slots that keep parents' histograms for sibling subtraction.
#pragma once

#include <algorithm>
#include <vector>

#include "pando/backend/precondition.hpp"
#include "tree/wire.hpp"

namespace pando {

// The limits on histogram memory. They come from global figures, so all ranks form the same
// batches.
struct PoolPlan {
  Wire wire;
  int64_t parents = 1;     // The most parents that the last level to be searched can have.
  int64_t node_bytes = 0;  // The memory that a node of a batch takes besides its histogram.
  // The limits for the batch alone, and for the batch and the slots together.
  int64_t batch_bytes = 0;
  int64_t all_bytes = 0;

  // Returns the capacity for trees of up to `bins` bins, and so many fine and sparse ones. However
  // low the limits are, a batch holds at least one pair of siblings.
  [[nodiscard]] HistogramCapacity capacity_for(int64_t bins, int64_t fine_bins = 0,
                                               int64_t sparse_bins = 0) const {
    PANDO_EXPECT(bins > 0);
    constexpr int64_t largest_batch = 4096;
    HistogramCapacity capacity{static_cast<int32_t>(wire.padded_bins(bins)), 1, 0, fine_bins,
                               sparse_bins};
    capacity.batch = static_cast<int32_t>(std::clamp<int64_t>(
        std::min(batch_bytes / batch_bytes_of(capacity), parents), 2, largest_batch));
    const int64_t share = wire.share_bins(bins);
    const auto slots = std::clamp<int64_t>(
        (all_bytes - batch_bytes_of(capacity)) / (share * bin_bytes + side_bytes(capacity)), 0,
        parents);
    capacity.slot_bins = slots * share;
    if (side_bytes(capacity) > 0)
      capacity.side_slots = static_cast<int32_t>(std::min<int64_t>(slots, INT32_MAX));
    return capacity;
  }

  [[nodiscard]] int64_t batch_bytes_of(HistogramCapacity capacity) const {
    return capacity.batch * (capacity.bins * bin_bytes + side_bytes(capacity) + node_bytes);
  }

  [[nodiscard]] int64_t bytes_of(HistogramCapacity capacity) const {
    return batch_bytes_of(capacity) + capacity.slot_bins * bin_bytes +
           capacity.side_slots * side_bytes(capacity);
  }

  // The bytes of one node's fine and sparse histograms.
  static int64_t side_bytes(HistogramCapacity capacity) {
    const int64_t marks = capacity.sparse_bins > 0 ? mark_words(capacity.sparse_bins) : 0;
    return (capacity.fine_bins + capacity.sparse_bins) * bin_bytes +
           marks * int64_t{sizeof(MarkWord)};
  }

  static constexpr int64_t bin_bytes = sizeof(GradientSum);
};

// Hands out the slots for one tree. A slot holds this rank's share of one node's histogram.
class SlotPool {
 public:
  SlotPool(HistogramCapacity capacity, Shares shares) {
    PANDO_EXPECT(shares.bins > 0 && capacity.slot_bins >= 0);
    slots_ = static_cast<int32_t>(std::min<int64_t>(capacity.slot_bins / shares.bins, INT32_MAX));
    if (PoolPlan::side_bytes(capacity) > 0) slots_ = std::min(slots_, capacity.side_slots);
  }

  // Returns no_slot if all are taken. Slots that were given back are reused first, since their
  // memory is more likely to be in cache.
  int32_t take() {
    if (returned_.empty()) return never_taken_ < slots_ ? never_taken_++ : no_slot;
    const int32_t slot = returned_.back();
    returned_.pop_back();
    return slot;
  }

  void give_back(int32_t slot) {
    if (slot == no_slot) return;
    PANDO_EXPECT(slot >= 0 && slot < never_taken_);
    PANDO_EXPECT(std::ssize(returned_) < never_taken_);
    returned_.push_back(slot);
  }

 private:
  int32_t slots_ = 0;
  int32_t never_taken_ = 0;
  std::vector<int32_t> returned_;
};

}  // namespace pando
