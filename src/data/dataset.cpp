#include "data/dataset.hpp"

#include <array>

namespace pando {

Loader::Loader(const Context& context, RowSource& source, const LoadRequest& request,
               const std::optional<Holdout>& holdout)
    : context_(context),
      source_(source),
      block_rows_(rows_per_block(request.block_bytes, source.features())) {
  const Communicator& ranks = context.ranks;
  data_.rows = source.rows();
  data_.shard = equal_share(source.rows(), ranks.rank(), ranks.size());
  struct {
    int64_t training = 0;    // Rows with weight.
    int64_t validation = 0;  // Likewise.
    int64_t held_out = 0;
  } counts;
  float largest_label = 0;
  ranks.together([&] {
    // The largest allocation comes first, so that a job that is far too large ends at once.
    data_.bins = BinnedMatrix(context.backend, data_.shard.size(), source.features());
    const Targets targets = read_targets(source, data_.shard, request.labels);
    std::vector<Part> parts;
    trains_.resize(data_.shard.size());
    for (int64_t row = 0; row < data_.shard.size(); ++row) {
      if (holdout) parts.push_back(holdout->part_of(data_.shard.begin + row));
      const bool held_out = holdout && parts.back() == Part::validation;
      trains_[row] = targets.has_weight(row) && !held_out;
      counts.held_out += held_out ? 1 : 0;
      (held_out ? counts.validation : counts.training) += targets.has_weight(row) ? 1 : 0;
      largest_label = std::max(largest_label, targets.labels[row]);
    }
    data_.labels = {context.backend, targets.labels};
    data_.weights = {context.backend, targets.weights};
    data_.parts = {context.backend, parts};
  });

  counts = ranks.summed(counts);
  data_.held_out_rows = counts.held_out;
  if (counts.training + counts.validation == 0) refuse_weightless(source);
  if (holdout && (counts.training == 0 || counts.validation == 0)) {
    refuse_on_all("{}: --valid-fraction leaves no rows to {} on; change it, or use more rows",
                  source.name(), counts.training == 0 ? "train" : "validate");
  }
  if (request.labels.kind == LabelKind::class_index) {
    data_.classes = static_cast<int32_t>(ranks.largest(static_cast<int64_t>(largest_label))) + 1;
  }
}

Cuts Loader::find_cuts(int32_t max_bins, uint64_t seed) {
  return pando::find_cuts(context_, source_, data_.shard, trains_, {max_bins, seed, block_rows_});
}

Dataset Loader::finish(const Cuts& cuts) {
  context_.ranks.together([&] { bin_shard(cuts); });
  trains_ = {};
  return std::move(data_);
}

void Loader::bin_shard(const Cuts& cuts) {
  Backend& backend = context_.backend;
  const RowRange shard = data_.shard;
  const Buffer<float> edges(backend, cuts.edges);
  const size_t cells = std::min(block_rows_, shard.size()) * source_.features();
  const std::array blocks{Buffer<float>(backend, cells, Memory::staging),
                          Buffer<float>(backend, cells, Memory::staging)};
  const auto read = [&](int64_t index) {
    source_.read_features(shard.block(index, block_rows_), blocks[index % 2].data());
  };
  Progress progress(context_.log, "binning", shard.size(), "rows");
  read(0);
  for (int64_t index = 0; index < shard.blocks(block_rows_); ++index) {
    const RowRange rows = shard.block(index, block_rows_);
    backend.bin({blocks[index % 2].data(), rows.size(), source_.features()},
                rows.begin - shard.begin, edges.data(), data_.bins.pages(),
                [&] { read(index + 1); });
    progress.update(rows.end - shard.begin);
  }
}

}  // namespace pando
