#include "data/fingerprint.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "pando/math/random.hpp"

namespace pando {
namespace {

// All NaNs count as the same.
uint64_t hash_cell(float value, float absent, int64_t row, uint64_t column) {
  if (is_as_absent(value, absent)) return 0;
  return RandomKey{column << 32 | (is_missing(value) ? ~0U : bits_of(value))}.with(row).bits;
}

}  // namespace

uint64_t hash_bytes(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.empty() ? "" : static_cast<const void*>(bytes.data()), bytes.size());
}

uint64_t hash_values(std::span<const float> values, int64_t first_position) {
  uint64_t sum = 0;
  for (const float value : values) sum += RandomKey{bits_of(value)}.with(first_position++).bits;
  return sum;
}

uint64_t hash_marks(std::span<const std::byte> marks, int64_t first_row) {
  uint64_t sum = 0;
  for (const std::byte mark : marks)
    sum += RandomKey{~std::to_integer<uint64_t>(mark)}.with(first_row++).bits;
  return sum;
}

uint64_t hash_rows(std::span<const float> values, size_t width, int64_t first_row) {
  uint64_t sum = 0;
  for (; !values.empty(); values = values.subspan(width)) {
    sum += RandomKey{hash_bytes(std::as_bytes(values.first(width)))}.with(first_row++).bits;
  }
  return sum;
}

uint64_t hash_cells(const SparseBlock& block, float absent, int64_t first_row) {
  uint64_t sum = 0;
  for (int64_t row = 0; row < block.rows(); ++row) {
    for (int64_t cell = block.start_of(row); cell < block.ends[row]; ++cell)
      sum += hash_cell(block.values[cell], absent, first_row + row, block.indices[cell]);
  }
  return sum;
}

uint64_t hash_cells(std::span<const float> values, size_t width, float absent, int64_t first_row) {
  uint64_t sum = 0;
  for (; !values.empty(); values = values.subspan(width), ++first_row) {
    for (size_t column = 0; column < width; ++column)
      sum += hash_cell(values[column], absent, first_row, column);
  }
  return sum;
}

}  // namespace pando
