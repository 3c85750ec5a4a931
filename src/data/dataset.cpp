#include "data/dataset.hpp"

#include <array>
#include <utility>

#include "core/parallel.hpp"
#include "data/fine_cells.hpp"
#include "data/missing_markers.hpp"
#include "data/sparse_cells.hpp"

namespace pando {
namespace {

// Offsets and ids count as more columns of the label.
void add_to_hashes(RowSource& source, RowRange block, const Targets& targets,
                   std::span<const float> offsets, DataFingerprint& hashes) {
  int64_t position = block.begin;
  for (std::span<const float> rest : {std::span(targets.labels), offsets}) {
    for (; !rest.empty(); rest = rest.subspan(block.size()), position += most_rows)
      hashes.labels += hash_values(rest.first(block.size()), position);
  }
  hashes.weights += hash_values(targets.weights, block.begin);
  for (const int32_t column : {query_column, group_column}) {
    if (column == query_column ? !source.has_queries() : !source.has_groups()) continue;
    for (int64_t at = position; const uint64_t id : read_ids(source, block, column))
      hashes.labels += RandomKey{id}.with(at++).with(column).bits;
  }
}

// Holds what a back end needs to bin blocks of the paged features.
class BlockBinner {
 public:
  BlockBinner(Backend& backend, const Cuts& cuts, int64_t block_rows)
      : cuts_(cuts),
        edges_(backend, stored_edges(cuts)),
        widened_(backend, cuts.stored.fine.empty() ? 0 : block_rows * cuts.stored.stored_columns(),
                 Memory::staging) {}

  [[nodiscard]] const float* edges() const { return edges_.data(); }

  // The rows' rare categories must have been merged.
  [[nodiscard]] RowBlock stored_block(const float* values, int64_t rows) const {
    if (widened_.size() == 0) return {values, rows, cuts_.stored.columns()};
    add_fine_cells(cuts_, {values, values + rows * cuts_.stored.columns()}, widened_.data());
    return {widened_.data(), rows, cuts_.stored.stored_columns()};
  }

 private:
  const Cuts& cuts_;
  Buffer<float> edges_;
  Buffer<float> widened_;
};

}  // namespace

void upload_columns(Backend& backend, std::span<const float> columns, RowRange block,
                    const Buffer<float>& to, RowRange shard) {
  for (int64_t first = block.begin - shard.begin; !columns.empty(); first += shard.size()) {
    to.upload(backend, columns.first(block.size()), first);
    columns = columns.subspan(block.size());
  }
}

Loader::Loader(const Context& context, RowSource& source, const LoadRequest& request,
               const std::optional<Holdout>& holdout)
    : context_(context),
      source_(source),
      block_rows_(request.shard.block_rows),
      keeps_values_(request.shard.keeps_values),
      is_sparse_(request.shard.is_sparse),
      pages_(request.shard.pages),
      scratch_(request.scratch),
      hashes_(request.hashes),
      hashes_cells_(request.hashes_cells) {
  const Communicator& ranks = context.ranks;
  data_.rows = source.rows();
  data_.shard = request.shard.rows;
  ranks.together([&] {
    if (is_sparse_) return;  // Its size is known only once the cells have been counted.
    data_.bins =
        BinnedMatrix(context.backend, data_.shard.size(), source.features(), pages_, scratch_);
  });
  RowCounts counts;
  ranks.together([&] { counts = load_targets(request, holdout); });
  if (request.ranked) {
    const std::vector<int64_t> starts = find_queries(ranks, source, data_.shard);
    ranks.together([&] { data_.queries = {context.backend, starts}; });
  }
  counts = ranks.summed(counts);
  if (hashes_ != nullptr) {
    hashes_->labels = ranks.summed_hash(hashes_->labels);
    hashes_->weights = ranks.summed_hash(hashes_->weights);
  }
  data_.held_out_rows = counts.held_out;
  if (counts.training + counts.validation == 0) refuse_weightless(source);
  if (holdout && (counts.training == 0 || counts.validation == 0)) {
    refuse_on_all(
        "{}: {}", source.name(),
        holdout->describe_empty(counts.training == 0 ? Part::training : Part::validation));
  }
}

Loader::RowCounts Loader::load_targets(const LoadRequest& request,
                                       const std::optional<Holdout>& holdout) {
  Backend& backend = context_.backend;
  const RowRange shard = data_.shard;
  data_.label_columns = source_.label_traits().columns;
  data_.labels = Buffer<float>(backend, shard.size() * data_.label_columns);
  data_.weights = Buffer<float>(backend, source_.has_weights() ? shard.size() : 0);
  data_.parts = Buffer<Part>(backend, holdout ? shard.size() : 0);
  trains_.resize(shard.size());
  RowCounts counts;
  for (int64_t index = 0; index < shard.blocks(block_rows_); ++index) {
    const RowRange block = shard.block(index, block_rows_);
    const int64_t first = block.begin - shard.begin;
    const Targets targets = read_targets(source_, block, request.labels);
    const std::vector<float> offsets = read_offsets(source_, block, request.outputs);
    if (hashes_ != nullptr) add_to_hashes(source_, block, targets, offsets, *hashes_);
    const std::vector<Part> parts =
        holdout ? holdout->parts_of(source_, block) : std::vector<Part>();
    if (hashes_ != nullptr && holdout && holdout->is_ordered())
      hashes_->labels += hash_marks(std::as_bytes(std::span(parts)), block.begin);
    for (int64_t row = 0; row < block.size(); ++row) {
      const bool held_out = holdout && parts[row] == Part::validation;
      trains_[first + row] = targets.has_weight(row) && !held_out;
      counts.held_out += held_out ? 1 : 0;
      (held_out ? counts.validation : counts.training) += targets.has_weight(row) ? 1 : 0;
    }
    upload_columns(backend, targets.labels, block, data_.labels, shard);
    data_.weights.upload(backend, targets.weights, first);
    data_.parts.upload(backend, parts, first);
  }
  return counts;
}

FeatureEdges Loader::find_edges(int32_t max_bins, uint64_t seed, int64_t sample_bytes) {
  CutRequest request{max_bins, seed, block_rows_, sample_bytes};
  if (is_sparse_) {
    SparseSampler sampler(context_.ranks, source_, data_.shard, trains_, request);
    context_.ranks.together([&] { scan_cells(&sampler); });
    return sampler.find_edges();
  }
  if (keeps_values_)
    request.last_pass = [this](RowRange rows, float* values) { keep_values(rows, values); };
  return pando::find_edges(context_, source_, data_.shard, trains_, request);
}

CellCounts Loader::count_cells() {
  if (cell_counts_.stored.empty()) context_.ranks.together([&] { scan_cells(nullptr); });
  context_.ranks.sum(cell_counts_.stored);
  context_.ranks.sum(cell_counts_.missing);
  return std::exchange(cell_counts_, {});
}

// Each block is counted, and sampled, while the next is read.
void Loader::scan_cells(SparseSampler* sampler) {
  const RowRange shard = data_.shard;
  const float absent = absent_value(source_.schema());
  cell_counts_ = {std::vector<int64_t>(source_.features()),
                  std::vector<int64_t>(source_.features())};
  page_cells_.resize(shard.blocks(pages_.page_rows));
  const auto count = [&](const SparseBlock& block, int64_t first_row) {
    for (int64_t row = 0; row < block.rows(); ++row)
      page_cells_[(first_row + row) / pages_.page_rows] += block.ends[row] - block.start_of(row);
    for (int64_t cell = 0; cell < std::ssize(block.values); ++cell) {
      __builtin_prefetch(&cell_counts_.stored[block.index_soon_after(cell)]);
      if (is_as_absent(block.values[cell], absent)) continue;
      ++cell_counts_.stored[block.indices[cell]];
      if (is_missing(block.values[cell])) ++cell_counts_.missing[block.indices[cell]];
    }
  };
  Progress progress(context_.log, "sampling", shard.size(), "rows");
  SparseBlock next = source_.read_cells(shard.block(0, block_rows_));
  for (int64_t index = 0; index < shard.blocks(block_rows_); ++index) {
    const RowRange rows = shard.block(index, block_rows_);
    const SparseBlock block = std::exchange(next, {});
    parallel_for(
        host_threads(), sampler != nullptr ? 2 : 1,
        [&](int64_t task) {
          task == 0 ? count(block, rows.begin - shard.begin) : sampler->add(block, rows.begin);
        },
        [&] { next = source_.read_cells(shard.block(index + 1, block_rows_)); });
    progress.update(rows.end - shard.begin);
  }
}

// Unseen categories are counted, and features hashed, on the last pass alone.
void Loader::read_last_time(RowRange rows, std::span<float> values) {
  if (rows.begin == data_.shard.begin) source_.take_unseen();
  source_.read_features(rows, values.data());
  if (hashes_ == nullptr) return;
  const size_t width = source_.features();
  hashes_->features += hashes_cells_
                           ? hash_cells(values, width, absent_value(source_.schema()), rows.begin)
                           : hash_rows(values, width, rows.begin);
}

void Loader::keep_values(RowRange rows, float* values) {
  const size_t width = source_.features();
  if (kept_values_.size() == 0) kept_values_ = {context_.backend, data_.shard.size() * width};
  read_last_time(rows, {values, rows.size() * width});
  kept_values_.upload(context_.backend, {values, rows.size() * width},
                      (rows.begin - data_.shard.begin) * width);
}

Dataset Loader::finish(const Cuts& cuts) {
  context_.ranks.together([&] { is_sparse_ ? bin_sparse_shard(cuts) : bin_shard(cuts); });
  if (hashes_ != nullptr) hashes_->features = context_.ranks.summed_hash(hashes_->features);
  trains_ = std::vector<bool>();
  return std::move(data_);
}

void Loader::bin_shard(const Cuts& cuts) {
  Backend& backend = context_.backend;
  const RowRange shard = data_.shard;
  if (!cuts.stored.fine.empty()) {  // Only the cuts have shown how wide the rows are.
    data_.bins = {};
    data_.bins =
        BinnedMatrix(backend, shard.size(), cuts.stored.stored_columns(), pages_, scratch_);
  }
  const BlockBinner binner(backend, cuts, std::min(block_rows_, shard.size()));
  if (const Buffer<float> kept = std::exchange(kept_values_, {}); kept.size() > 0) {
    return data_.bins.fill({kept.data(), shard.size(), source_.features(), Memory::device}, 0,
                           binner.edges(), [] {});
  }
  const size_t cells = std::min(block_rows_, shard.size()) * source_.features();
  const std::array blocks{Buffer<float>(backend, cells, Memory::staging),
                          Buffer<float>(backend, cells, Memory::staging)};
  const auto read = [&](int64_t index) {
    const RowRange rows = shard.block(index, block_rows_);
    const std::span<float> values(blocks[index % 2].data(), rows.size() * source_.features());
    read_last_time(rows, values);
    cuts.merge_rare_categories(values);
  };
  Progress progress(context_.log, "binning", shard.size(), "rows");
  read(0);
  for (int64_t index = 0; index < shard.blocks(block_rows_); ++index) {
    const RowRange rows = shard.block(index, block_rows_);
    data_.bins.fill(binner.stored_block(blocks[index % 2].data(), rows.size()),
                    rows.begin - shard.begin, binner.edges(), [&] { read(index + 1); });
    progress.update(rows.end - shard.begin);
  }
}

void Loader::bin_sparse_shard(const Cuts& cuts) {
  Backend& backend = context_.backend;
  const RowRange shard = data_.shard;
  const float absent = absent_value(source_.schema());
  if (hashes_ != nullptr && !hashes_cells_) hash_dense_rows();
  data_.bins = BinnedMatrix(backend, shard.size(), cuts.stored.stored_columns(), pages_, scratch_,
                            page_cells_);
  const int64_t most_block_rows = std::min(block_rows_, shard.size());
  const BlockBinner binner(backend, cuts, most_block_rows);
  const SparseBinner sparse_binner(cuts, absent);
  const Buffer<float> columns(backend, most_block_rows * cuts.stored.columns(), Memory::staging);
  Progress progress(context_.log, "binning", shard.size(), "rows");
  source_.take_unseen();
  std::vector<int64_t> room = page_cells_;
  SparseBlock block = source_.read_cells(shard.block(0, block_rows_));
  for (int64_t index = 0; index < shard.blocks(block_rows_); ++index) {
    const RowRange rows = shard.block(index, block_rows_);
    for (int64_t row = 0; row < rows.size(); ++row) {
      int64_t& left = room[(rows.begin - shard.begin + row) / pages_.page_rows];
      left -= block.ends[row] - block.start_of(row);
      if (left < 0) refuse("{} changed during the run", source_.name());
    }
    if (hashes_ != nullptr && hashes_cells_)
      hashes_->features += hash_cells(block, absent, rows.begin);
    const EntryBlock entries = sparse_binner.split(block, columns.data());
    cuts.merge_rare_categories(
        {columns.data(), columns.data() + rows.size() * cuts.stored.columns()});
    const auto read_next = [&] { block = source_.read_cells(shard.block(index + 1, block_rows_)); };
    data_.bins.fill(binner.stored_block(columns.data(), rows.size()), rows.begin - shard.begin,
                    binner.edges(), read_next, entries);
    progress.update(rows.end - shard.begin);
  }
}

// A run that began with the table stored as dense has hashed its rows in full.
void Loader::hash_dense_rows() {
  const int64_t step = rows_per_block(int64_t{1} << 20, source_.features());
  std::vector<float> values;
  for (int64_t index = 0; index < data_.shard.blocks(step); ++index) {
    const RowRange rows = data_.shard.block(index, step);
    values.resize(rows.size() * source_.features());
    read_last_time(rows, values);
  }
}

}  // namespace pando
