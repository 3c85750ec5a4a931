// Says where each feature's bins are stored. No choice here changes a model.
//
// A *paged* feature has a column of the pages. If it is fine, that column is left missing, and two
// more after those of all the paged features hold its bin. A *sparse* feature is stored as entries
// (math/sparse.hpp). Only a sparse table has those, and its commonest features are paged.
#pragma once

#include <vector>

#include "pando/math/sparse.hpp"

namespace pando {

struct Cuts;

// A paged feature with over 255 bins.
struct FineFeature {
  int32_t column;
  int32_t bins;
};

struct FeatureMap {
  std::vector<int32_t> paged;         // The feature of each column, ascending.
  std::vector<int32_t> bins;          // How many bins each column uses. That of a fine one is 1.
  std::vector<FineFeature> fine;      // In order of column.
  std::vector<SparseFeature> sparse;  // The commonest first, so that their sums share a cache.
  // For each feature, its column or, for a sparse one, the complement of its index in `sparse`.
  std::vector<int32_t> places;
  // For each sparse feature, the most training rows that have an entry for it, over all ranks.
  std::vector<int64_t> sparse_rows = {};

  [[nodiscard]] int32_t columns() const { return static_cast<int32_t>(paged.size()); }
  [[nodiscard]] uint32_t sparse_bins() const { return sparse.empty() ? 0 : sparse.back().end(); }

  // These return the most bins, and the most fine bins, that any `count` of the columns have
  // together.
  [[nodiscard]] int64_t most_bins(int32_t count) const;
  [[nodiscard]] int64_t most_bins_of_fine(int32_t count) const;

  // Null unless the column's feature is fine.
  [[nodiscard]] const FineFeature* find_fine(int32_t column) const;

  // The columns of the binned matrix, and the one that holds a fine feature's high byte.
  [[nodiscard]] int32_t stored_columns() const {
    return columns() + 2 * static_cast<int32_t>(fine.size());
  }
  [[nodiscard]] int32_t place_of(const FineFeature& own) const {
    return columns() + 2 * static_cast<int32_t>(&own - fine.data());
  }
};

// For each feature, over the rows of all ranks: how many cells differ from an absent one, and how
// many of those are missing.
struct CellCounts {
  std::vector<int64_t> stored;
  std::vector<int64_t> missing;
};

FeatureMap map_dense_features(const Cuts& cuts);

// Gives columns to the features of categories, and to the commonest others, up to `columns` in all.
// `absent` is the value of an absent cell.
FeatureMap map_sparse_features(const Cuts& cuts, const CellCounts& counts, int32_t columns,
                               float absent);

}  // namespace pando
