// Some consecutive rows of a sparse table, as the cells that it stores.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "pando/math/portable.hpp"

namespace pando {

// Whether a cell holds what an absent one does, which is 0 or NaN.
inline bool is_as_absent(float value, float absent) {
  return value == absent || (is_missing(value) && is_missing(absent));
}

struct SparseBlock {
  std::vector<float> values;
  std::vector<int32_t> indices;  // Each cell's column.
  std::vector<int64_t> ends;     // For each row, the number of cells up to its end.

  void fields(auto& archive) { archive(values, indices, ends); }

  [[nodiscard]] int64_t rows() const { return std::ssize(ends); }
  [[nodiscard]] int64_t start_of(int64_t row) const { return row == 0 ? 0 : ends[row - 1]; }

  // The column of a cell that comes a little later, for fetching ahead what that will need. The
  // tables of a million features are far larger than a cache.
  [[nodiscard]] int32_t index_soon_after(int64_t cell) const {
    return indices[lesser(cell + 32, std::ssize(indices) - 1)];
  }

  // Appends the rows of `other` from `begin` up to `end`.
  void append(const SparseBlock& other, int64_t begin, int64_t end);

  // Puts each row's cells in order of column. Cells of the same column are added, as in SciPy.
  void sort_rows();

  // Moves column c to `columns[c]`, or drops it if that is negative or past the list's end.
  void renumber(std::span<const int32_t> columns);

  // Gives some columns a cell in every row. `replacements` has their values, by column.
  void replace_columns(const std::map<int32_t, std::vector<float>>& replacements);

  // Returns some rows of one column, with 0 for absent cells. The rows must have been sorted.
  [[nodiscard]] std::vector<float> column(int32_t index, int64_t begin, int64_t end) const;

  // Writes the rows in full, each of `width` values.
  void write_dense(int64_t width, float absent, float* out) const;
};

}  // namespace pando
