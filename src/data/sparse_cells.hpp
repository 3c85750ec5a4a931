// Divides a block of a sparse table between the pages' columns and the entries.
#pragma once

#include "data/binned_matrix.hpp"
#include "data/cuts.hpp"

namespace pando {

class SparseBinner {
 public:
  // `absent` is the value of an absent cell.
  SparseBinner(const Cuts& cuts, float absent);

  // Writes the raw values of the paged features to `columns`, row-major, for a back end to bin.
  // Returns the entries of the other features.
  EntryBlock split(const SparseBlock& block, float* columns) const;

 private:
  static constexpr uint32_t no_entry = UINT32_MAX;

  // Most cells are in their feature's
  // highest bin, as the ones of an indicator are, and need only this one record.
  struct Rule {
    int32_t place;  // As in FeatureMap::places.
    float top_edge;
    uint32_t top_entry;
  };

  [[nodiscard]] uint32_t entry_of(int32_t index, float value) const;
  int64_t split_row(const SparseBlock& block, int64_t row, float* columns,
                    EntryBlock& result) const;

  const Cuts& cuts_;
  float absent_;
  std::vector<Rule> rules_;  // By feature.
};

}  // namespace pando
