// Holds the table of a fit's sparse features, and sums their histograms over the ranks.
//
// A node's histogram has only the bins that its rows fill. Those differ from rank to rank, so the
// ranks first unite their marks. They then all have the same layout, and can add their sums.
#pragma once

#include "comm/context.hpp"
#include "data/feature_map.hpp"
#include "pando/backend/buffer.hpp"
#include "pando/backend/sparse_builder.hpp"
#include "tree/parameters.hpp"
#include "tree/wire.hpp"

namespace pando {

class SparseFeatures {
 public:
  SparseFeatures() = default;
  SparseFeatures(Backend& backend, const FeatureMap& map, const TreeParameters& parameters);

  [[nodiscard]] SparseTable table() const {
    return {features_.data(),
            owners_.data(),
            static_cast<uint32_t>(owners_.size()),
            static_cast<uint32_t>(features_.size()),
            crowded_bins_,
            by_word_.data()};
  }

 private:
  Buffer<SparseFeature> features_;
  Buffer<uint32_t> owners_;
  Buffer<WordFeatures> by_word_;
  uint32_t crowded_bins_ = 0;
};

// Sets each word's `before`, and returns the number of marks.
uint32_t number_marks(std::span<MarkWord> marks);

// Builds the sparse histograms of the builder's last batch, which has `nodes` nodes. This is
// collective, and no other sum may be under way.
void build_sparse_histograms(const Context& context, SparseBuilder& builder, size_t nodes,
                             Traffic& traffic);

}  // namespace pando
