// Hashes data in a way that does not depend on how the ranks divide it. The result is the sum,
// modulo 2^64, of a hash of each item and its position. Checkpoints store these hashes, so their
// definitions must never change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "data/sparse_block.hpp"

namespace pando {

struct DataFingerprint {
  int64_t rows = 0;
  int64_t columns = 0;
  uint64_t features = 0;
  uint64_t labels = 0;
  uint64_t weights = 0;  // 0 if there are none.
};

uint64_t hash_bytes(std::span<const std::byte> bytes);
uint64_t hash_values(std::span<const float> values, int64_t first_position);
// For a byte a row, such as its fold.
uint64_t hash_marks(std::span<const std::byte> marks, int64_t first_row);
uint64_t hash_rows(std::span<const float> values, size_t width, int64_t first_row);

// These two hash only the cells that differ from `absent`, so a sparse table takes no time for the
// others. They give the same result for the same rows.
uint64_t hash_cells(const SparseBlock& block, float absent, int64_t first_row);
uint64_t hash_cells(std::span<const float> values, size_t width, float absent, int64_t first_row);

}  // namespace pando
