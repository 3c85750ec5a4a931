// The bounded room for histograms, and which of its slots are free.
#pragma once

#include <numeric>
#include <vector>

#include "data/cuts.hpp"
#include "train/wire.hpp"

namespace pando {

// Divides `bytes` between a batch and the slots. It depends only on global figures, so all ranks
// make the same batches. However small the limit, a batch holds one pair of siblings.
inline HistogramRoom plan_histograms(const Cuts& cuts, int32_t max_depth, int64_t rows,
                                     int64_t bytes, int ranks) {
  constexpr int64_t largest_batch = 4096;
  constexpr int64_t largest_batch_bytes = int64_t{1} << 30;
  const auto bins =
      static_cast<int32_t>(padded_bins(std::reduce(cuts.bins.begin(), cuts.bins.end()), ranks));
  // A batch's search also keeps a candidate for each column of each child.
  const auto each = static_cast<int64_t>(bins * sizeof(GradientSum) +
                                         2 * sizeof(SplitCandidate) * cuts.features());
  // The last level that is searched has up to this many parents.
  const int32_t levels = max_depth == 0 ? 31 : std::clamp(max_depth - 2, 0, 31);
  const int64_t parents = std::min(int64_t{1} << levels, rows);
  const int64_t batch = std::clamp<int64_t>(
      std::min(std::min(bytes / 4, largest_batch_bytes) / each, parents), 2, largest_batch);
  const int64_t slots = std::clamp<int64_t>(bytes / each - batch, 0, parents + batch);
  return {bins, static_cast<int32_t>(batch),
          static_cast<int32_t>(std::min<int64_t>(slots, 1 << 30))};
}

class SlotPool {
 public:
  SlotPool(HistogramRoom room, Shares shares)
      : slots_(static_cast<int32_t>(
            std::min<int64_t>(int64_t{room.slots} * room.bins / shares.bins, INT32_MAX))) {}

  // no_slot if all are taken. Those used before come first, since their memory is warm.
  int32_t take() {
    if (returned_.empty()) return never_taken_ < slots_ ? never_taken_++ : no_slot;
    const int32_t slot = returned_.back();
    returned_.pop_back();
    return slot;
  }

  void give_back(int32_t slot) {
    if (slot != no_slot) returned_.push_back(slot);
  }

 private:
  int32_t slots_;
  int32_t never_taken_ = 0;
  std::vector<int32_t> returned_;
};

}  // namespace pando
