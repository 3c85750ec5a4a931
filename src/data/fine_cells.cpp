#include "data/fine_cells.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "core/parallel.hpp"

namespace pando {
namespace {

// A back end makes the byte 255 only from a missing value.
float byte_as_value(uint32_t byte) { return byte == missing_bin ? NAN : static_cast<float>(byte); }

// Returns the edges that put each whole number below `bins` in the bin of that number.
std::vector<float> counting_edges(int32_t bins) {
  std::vector<float> edges(bins);
  std::iota(edges.begin(), edges.end(), 0.0F);
  edges.front() = -largest_float;
  return edges;
}

// A category must be given as the number of its bin.
void write_fine_cells(const Cuts& cuts, const FineFeature& fine, std::span<float> rows) {
  const int32_t feature = cuts.stored.paged[fine.column];
  const bool has_categories = cuts.categories.contains(feature);
  const int32_t place = cuts.stored.place_of(fine);
  for (; !rows.empty(); rows = rows.subspan(cuts.stored.stored_columns())) {
    const float value = std::exchange(rows[fine.column], NAN);
    uint32_t bin = missing_fine_bin;
    if (!is_missing(value))
      bin = has_categories ? static_cast<uint32_t>(value) : cuts.bin_of(feature, value);
    rows[place] = byte_as_value(bin / bin_codes);
    rows[place + 1] = byte_as_value(bin % bin_codes);
  }
}

}  // namespace

std::vector<float> stored_edges(const Cuts& cuts) {
  const FeatureMap& map = cuts.stored;
  std::vector<float> edges(size_t{bin_codes} * map.stored_columns(), INFINITY);
  for (int32_t column = 0; column < map.stored_columns(); ++column) {
    float* own = &edges[size_t{bin_codes} * column];
    const bool is_added = column >= map.columns();
    if (is_added || cuts.categories.contains(map.paged[column])) {
      std::ranges::copy(counting_edges(is_added ? most_value_bins : map.bins[column]), own);
    } else {
      std::ranges::copy(cuts.edges.of(map.paged[column]).first(map.bins[column]), own);
    }
  }
  return edges;
}

void add_fine_cells(const Cuts& cuts, std::span<const float> values, float* stored) {
  const int64_t columns = cuts.stored.columns();
  const int64_t width = cuts.stored.stored_columns();
  constexpr int64_t task_rows = 1024;
  parallel_ranges(host_threads(), std::ssize(values) / columns, task_rows,
                  [&](int64_t begin, int64_t end) {
                    for (int64_t row = begin; row < end; ++row)
                      std::copy_n(&values[row * columns], columns, stored + row * width);
                    // A feature at a time, so that its edges stay in cache.
                    for (const FineFeature& fine : cuts.stored.fine)
                      write_fine_cells(cuts, fine, {stored + begin * width, stored + end * width});
                  });
}

}  // namespace pando
