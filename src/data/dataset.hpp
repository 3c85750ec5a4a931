// A rank's shard of a data set, ready to train on, and the two passes that load it.
#pragma once

#include <optional>

#include "data/binned_matrix.hpp"
#include "data/cuts.hpp"
#include "data/fingerprint.hpp"
#include "data/holdout.hpp"
#include "data/queries.hpp"
#include "data/sparse_cuts.hpp"
#include "data/targets.hpp"

namespace pando {

// Never changed once loaded. The counts are global.
struct Dataset {
  RowRange shard;
  BinnedMatrix bins;
  Buffer<float> labels;   // Column by column.
  Buffer<float> weights;  // Empty if all are 1.
  Buffer<Part> parts;     // Empty unless some rows are held out.
  QueryIndex queries;     // Empty unless rows are ranked.
  int32_t label_columns = 1;
  int64_t rows = 0;
  int64_t held_out_rows = 0;
};

// Copies a block's values to their places among a shard's. Both are column by column.
void upload_columns(Backend& backend, std::span<const float> columns, RowRange block,
                    const Buffer<float>& to, RowRange shard);

// A rank's part of a data set, as the memory plan has it.
struct ShardPlan {
  RowRange rows;
  PagePlan pages;
  int64_t block_rows = 1;
  // Whether the first pass leaves the raw values in the back end's memory, to save the second. No
  // categories may then share a bin.
  bool keeps_values = false;
  bool is_sparse = false;  // Whether only the table's stored cells are read.
};

struct LoadRequest {
  LabelRule labels;
  int32_t outputs;
  bool ranked;  // Then the shard holds whole queries.
  ShardPlan shard;
  std::string scratch;
  DataFingerprint* hashes = nullptr;  // If set, it gets the hashes of what has been read so far.
  bool hashes_cells = false;          // Whether the features' hash is hash_cells, or hash_rows.
};

// A data set whose labels and weights have been read and checked, but not yet its features.
// Every member is collective.
class Loader {
 public:
  Loader(const Context& context, RowSource& source, const LoadRequest& request,
         const std::optional<Holdout>& holdout = {});

  // The first pass over the features, for a training set.
  FeatureEdges find_edges(int32_t max_bins, uint64_t seed, int64_t sample_bytes);

  // A sparse shard needs this before `finish`. It takes a pass, unless `find_edges` has made one.
  CellCounts count_cells();

  // The second pass, unless the values were kept. Each block is binned while the next is read.
  Dataset finish(const Cuts& cuts);

 private:
  struct RowCounts {
    int64_t training = 0;    // Rows with weight.
    int64_t validation = 0;  // Likewise.
    int64_t held_out = 0;
  };

  RowCounts load_targets(const LoadRequest& request, const std::optional<Holdout>& holdout);
  void read_last_time(RowRange rows, std::span<float> values);
  void keep_values(RowRange rows, float* values);
  void scan_cells(SparseSampler* sampler);
  void bin_shard(const Cuts& cuts);
  void bin_sparse_shard(const Cuts& cuts);
  void hash_dense_rows();

  const Context& context_;
  RowSource& source_;
  int64_t block_rows_;
  bool keeps_values_;
  bool is_sparse_;
  PagePlan pages_;
  std::string scratch_;
  Buffer<float> kept_values_;
  DataFingerprint* hashes_;
  bool hashes_cells_;
  CellCounts cell_counts_;           // This rank's own.
  std::vector<int64_t> page_cells_;  // How many cells the rows of each page store.
  Dataset data_;
  std::vector<bool> trains_;  // Whether each row has weight, and is not held out.
};

}  // namespace pando
