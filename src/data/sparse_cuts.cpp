#include "data/sparse_cuts.hpp"

#include <utility>

#include "core/parallel.hpp"
#include "core/sort.hpp"
#include "data/missing_markers.hpp"

namespace pando {
namespace {

constexpr uint64_t first_cell_of(int64_t feature) { return static_cast<uint64_t>(feature) << 32; }

}  // namespace

SparseSampler::SparseSampler(const Communicator& ranks, const RowSource& source, RowRange shard,
                             const std::vector<bool>& counts, const CutRequest& request)
    : ranks_(ranks),
      chosen_(choose_sample(ranks, source.features(), shard, counts, request)),
      has_zeros_(!is_missing(absent_value(source.schema()))),
      max_bins_(most_bins_of_numbers(request.max_bins)),
      extremes_(source.features()) {}

void SparseSampler::add(const SparseBlock& block, int64_t first_row) {
  for (int64_t row = 0; row < block.rows(); ++row) {
    if (!chosen_.counts[first_row + row - chosen_.shard.begin]) continue;
    const bool is_sampled = chosen_.sample.takes(first_row + row);
    for (int64_t cell = block.start_of(row); cell < block.ends[row]; ++cell) {
      __builtin_prefetch(&extremes_[block.index_soon_after(cell)]);
      const float value = block.values[cell];
      Extremes& own = extremes_[block.indices[cell]];
      own = {lesser(value, own.lowest), greater(value, own.highest), own.cells + 1};
      if (is_sampled) cells_.push_back(first_cell_of(block.indices[cell]) | bits_of(value));
    }
  }
}

// A feature that some row lacks has 0 among its values, unless an absent cell is missing.
void SparseSampler::share_extremes() {
  std::vector<double> both;
  for (const Extremes& own : extremes_) {
    const bool has_zero = has_zeros_ && own.cells < chosen_.counted;
    both.push_back(has_zero ? greater(own.highest, 0.0F) : own.highest);
    both.push_back(has_zero ? -lesser(own.lowest, 0.0F) : -own.lowest);
  }
  ranks_.maximum(both);
  for (size_t feature = 0; feature < extremes_.size(); ++feature) {
    extremes_[feature] = {static_cast<float>(-both[2 * feature + 1]),
                          static_cast<float>(both[2 * feature])};
  }
}

// Returns the whole sample of this rank's share of the features, in order of feature.
std::vector<uint64_t> SparseSampler::deal_cells() {
  radix_sort(cells_);
  if (ranks_.size() == 1) return std::move(cells_);
  const auto cells_before = [&](int64_t feature) {
    return std::ranges::lower_bound(cells_, first_cell_of(feature)) - cells_.begin();
  };
  std::vector<size_t> counts(ranks_.size());
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    const RowRange share = equal_share(std::ssize(extremes_), rank, ranks_.size());
    counts[rank] = cells_before(share.end) - cells_before(share.begin);
  }
  std::vector<uint64_t> dealt = joined(ranks_.exchange(std::exchange(cells_, {}), counts));
  radix_sort(dealt);
  return dealt;
}

FeatureEdges SparseSampler::find_edges() {
  constexpr int64_t task_features = 1024;
  share_extremes();
  const int64_t sampled_rows = ranks_.summed(chosen_.count);
  const std::vector<uint64_t> cells = deal_cells();
  const RowRange share = equal_share(std::ssize(extremes_), ranks_.rank(), ranks_.size());
  std::vector<std::vector<float>> by_task(share.blocks(task_features));
  parallel_for(host_threads(), std::ssize(by_task), [&](int64_t task) {
    const RowRange features = share.block(task, task_features);
    auto next = std::ranges::lower_bound(cells, first_cell_of(features.begin));
    for (int64_t feature = features.begin; feature < features.end; ++feature) {
      std::vector<float> values;
      add_extremes(extremes_[feature].lowest, extremes_[feature].highest, values);
      int64_t absent_rows = sampled_rows;
      for (; next != cells.end() && *next < first_cell_of(feature + 1); ++next, --absent_rows) {
        const float value = float_of(static_cast<uint32_t>(*next));
        if (!is_missing(value)) values.push_back(finite_value(value));
      }
      const std::vector<float> own = choose_edges(values, max_bins_, has_zeros_ ? absent_rows : 0);
      by_task[task].insert(by_task[task].end(), own.begin(), own.end());
    }
  });
  FeatureEdges edges;
  edges.add_features(joined(ranks_.gather_all(joined(by_task))));
  return edges;
}

// It allows a quarter more, since the sample's rows and their lengths are random.
int64_t sampled_cells(int64_t rows, int32_t features, int32_t max_bins, double row_cells) {
  const double sampled = std::min(static_cast<double>(rows),
                                  1.25 * static_cast<double>(sample_size(features, max_bins)));
  return std::llround(sampled * row_cells);
}

// One rank may be dealt most of the sample, which it holds three times while it arrives. A feature
// has its extremes, their copy for the ranks to share, and its counts.
SampleNeeds sparse_sample_needs(int64_t rows, int32_t features, int32_t max_bins,
                                double row_cells) {
  return {0, 24 * sampled_cells(rows, features, max_bins, row_cells) + 80 * int64_t{features}};
}

}  // namespace pando
