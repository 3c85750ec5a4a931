// Finds the cuts of a sparse table from its stored cells alone. They are the cuts that the same
// table would get if it were read in full.
#pragma once

#include "data/cuts.hpp"

namespace pando {

class SparseSampler {
 public:
  // Only the rows that are flagged in `counts` have any effect. This is collective.
  SparseSampler(const Communicator& ranks, const RowSource& source, RowRange shard,
                const std::vector<bool>& counts, const CutRequest& request);

  // Takes the block that starts at this global row.
  void add(const SparseBlock& block, int64_t first_row);

  // Call this once all of the shard's blocks have been added. It is collective.
  FeatureEdges find_edges();

 private:
  // Of one feature's stored cells, in the rows that count.
  struct Extremes {
    float lowest = INFINITY;
    float highest = -INFINITY;
    int64_t cells = 0;
  };

  void share_extremes();
  [[nodiscard]] std::vector<uint64_t> deal_cells();

  const Communicator& ranks_;
  SampledRows chosen_;
  bool has_zeros_;  // Whether an absent cell is 0, and not missing.
  int32_t max_bins_;
  std::vector<Extremes> extremes_;
  std::vector<uint64_t> cells_;  // The sample. Each has its feature above the bits of its value.
};

// The most cells that the sample is expected to have, if a row has `row_cells` on average.
int64_t sampled_cells(int64_t rows, int32_t features, int32_t max_bins, double row_cells);

// A sparse table is sampled in one pass, so all of its memory counts as that for cutting.
SampleNeeds sparse_sample_needs(int64_t rows, int32_t features, int32_t max_bins, double row_cells);

}  // namespace pando
