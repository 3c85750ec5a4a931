// Turns raw values into bins, in both of a page's layouts.
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace pando::cpu {
namespace {

// A tile's values stay in cache while each of its columns is visited.
constexpr int64_t bin_tile_rows = 128;

struct ColumnPiece {
  const float* values;
  int64_t stride;
  int32_t count;
  const float* edges;
  uint8_t* bins;
};

void bin_baseline(ColumnPiece piece) {
  for (int32_t i = 0; i < piece.count; ++i) {
    piece.bins[i] = bin_of(piece.edges, piece.values[i * piece.stride]);
  }
}

#ifdef __x86_64__
// How many of 16 edges are at or below the value.
[[PANDO_AVX2]] int count_reached(const float* edges, __m256 value) {
  const __m256 low = _mm256_cmp_ps(_mm256_loadu_ps(edges), value, _CMP_LE_OQ);
  const __m256 high = _mm256_cmp_ps(_mm256_loadu_ps(edges + 8), value, _CMP_LE_OQ);
  const __m256i both = _mm256_packs_epi32(_mm256_castps_si256(low), _mm256_castps_si256(high));
  return __builtin_popcount(_mm256_movemask_epi8(both)) / 2;
}

// Two 16-way steps in place of eight 2-way ones, or one step for a column of few bins.
template <bool few_bins>
[[PANDO_AVX2, gnu::flatten]] void bin_avx2(ColumnPiece piece) {
  std::array<float, 16> coarse{};
  for (size_t i = 0; i < coarse.size(); ++i) coarse[i] = piece.edges[16 * i];
  const __m256 lowest = _mm256_set1_ps(-largest_float);
  const __m256 highest = _mm256_set1_ps(largest_float);
  for (int32_t i = 0; i < piece.count; ++i) {
    // NaN becomes the lowest value, which is in bin 0.
    const float value = piece.values[i * piece.stride];
    const __m256 finite = _mm256_min_ps(_mm256_max_ps(_mm256_set1_ps(value), lowest), highest);
    const int first = few_bins ? 0 : 16 * (count_reached(coarse.data(), finite) - 1);
    const int bin = first + count_reached(piece.edges + first, finite) - 1;
    piece.bins[i] = static_cast<uint8_t>(bin - static_cast<int>(is_missing(value)));
  }
}
#else
template <bool few_bins>
void bin_avx2(ColumnPiece piece) {
  bin_baseline(piece);
}
#endif

// `values` points at the tile's first row.
void bin_tile(Simd simd, const float* values, const float* edges, const Page& page,
              int32_t page_row, int32_t count, int32_t group) {
  const int32_t first = group << group_shift;
  const int32_t last = lesser(page.features, first + group_features);
  const int64_t row_bytes = page.row_bytes(group);
  std::fill_n(page.cell(page_row, first), count * row_bytes, missing_bin);
  for (int32_t feature = first; feature < last; ++feature) {
    uint8_t* column = page.column(feature) + page_row;
    const ColumnPiece piece{values + feature, page.features, count,
                            edges + int64_t{feature} * bin_codes, column};
    const auto fastest = piece.edges[16] > largest_float ? bin_avx2<true> : bin_avx2<false>;
    (simd == Simd::avx2 ? fastest : bin_baseline)(piece);
    uint8_t* cells = page.cell(page_row, feature);
    for (int32_t i = 0; i < count; ++i) cells[i * row_bytes] = column[i];
  }
}

}  // namespace

void bin(Settings settings, RowBlock block, int64_t first_row, const float* edges,
         std::span<const Page> pages, const std::function<void()>& meanwhile) {
  const int32_t groups = pages.front().group_count();
  const int64_t tiles = divide_up(block.rows, bin_tile_rows);
  const auto run_task = [&](int64_t task) {
    int64_t row = first_row + task / groups * bin_tile_rows;
    const int64_t end = lesser(row + bin_tile_rows, first_row + block.rows);
    while (row < end) {
      const Page& page = pages[row / pages.front().rows];
      const int64_t count = lesser(end, page.first_row + page.rows) - row;
      bin_tile(settings.simd, block.values + (row - first_row) * block.features, edges, page,
               static_cast<int32_t>(row - page.first_row), static_cast<int32_t>(count),
               static_cast<int32_t>(task % groups));
      row += count;
    }
  };
  parallel_for(settings.threads, tiles * groups, run_task, meanwhile);
}

}  // namespace pando::cpu
