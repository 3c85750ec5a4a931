#include "data/sparse_cells.hpp"

#include "core/parallel.hpp"

namespace pando {

SparseBinner::SparseBinner(const Cuts& cuts, float absent) : cuts_(cuts), absent_(absent) {
  rules_.reserve(cuts.features());
  for (int32_t feature = 0; const int32_t place : cuts.stored.places) {
    const float edge = cuts.edges.of(feature++).back();
    rules_.push_back({place, edge, place < 0 ? entry_of(~place, edge) : no_entry});
  }
}

uint32_t SparseBinner::entry_of(int32_t index, float value) const {
  const SparseFeature& feature = cuts_.stored.sparse[index];
  if (is_missing(value)) return feature.has_missing ? feature.above_end() : no_entry;
  const uint32_t bin = cuts_.bin_of(feature.feature, value);
  return bin == feature.absent_bin ? no_entry : feature.sparse_bin(bin);
}

// Writes a row's entries to where its cells are in the block, and returns how many it has.
int64_t SparseBinner::split_row(const SparseBlock& block, int64_t row, float* columns,
                                EntryBlock& result) const {
  uint32_t* const first = result.entries.data() + block.start_of(row);
  uint32_t* next = first;
  std::array<uint32_t, SparseCells::filter_words> filter{};
  for (int64_t cell = block.start_of(row); cell < block.ends[row]; ++cell) {
    __builtin_prefetch(&rules_[block.index_soon_after(cell)]);
    const float value = block.values[cell];
    const Rule rule = rules_[block.indices[cell]];
    if (rule.place >= 0) {
      columns[rule.place] = value;
      continue;
    }
    const uint32_t entry = value >= rule.top_edge ? rule.top_entry : entry_of(~rule.place, value);
    if (entry == no_entry) continue;
    *next++ = entry;
    filter[~rule.place / 32 % filter.size()] |= 1U << ~rule.place % 32;
  }
  for (size_t word = 0; word < filter.size(); ++word)
    result.filters[word * block.rows() + row] = filter[word];
  std::sort(first, next);
  return next - first;
}

EntryBlock SparseBinner::split(const SparseBlock& block, float* columns) const {
  constexpr int64_t task_rows = 256;
  const int64_t width = cuts_.stored.columns();
  EntryBlock result{std::vector<uint32_t>(block.values.size()), std::vector<int64_t>(block.rows()),
                    std::vector<uint32_t>(block.rows() * SparseCells::filter_words)};
  std::vector<int64_t> counts(block.rows());
  parallel_ranges(host_threads(), block.rows(), task_rows, [&](int64_t begin, int64_t end) {
    std::fill(columns + begin * width, columns + end * width, absent_);
    for (int64_t row = begin; row < end; ++row)
      counts[row] = split_row(block, row, columns + row * width, result);
  });
  int64_t written = 0;
  for (int64_t row = 0; row < block.rows(); ++row) {
    for (int64_t cell = block.start_of(row), end = cell + counts[row]; cell < end; ++cell)
      result.entries[written++] = result.entries[cell];
    result.ends[row] = written;
  }
  result.entries.resize(written);
  return result;
}

}  // namespace pando
