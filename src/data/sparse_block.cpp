#include "data/sparse_block.hpp"

#include <algorithm>
#include <functional>

namespace pando {

void SparseBlock::append(const SparseBlock& other, int64_t begin, int64_t end) {
  const int64_t first = other.start_of(begin);
  const int64_t last = other.start_of(end);
  for (int64_t row = begin; row < end; ++row)
    ends.push_back(std::ssize(values) + other.ends[row] - first);
  values.insert(values.end(), other.values.begin() + first, other.values.begin() + last);
  indices.insert(indices.end(), other.indices.begin() + first, other.indices.begin() + last);
}

void SparseBlock::sort_rows() {
  const auto is_in_order = [&](int64_t row) {
    const auto end = indices.begin() + ends[row];
    return std::adjacent_find(indices.begin() + start_of(row), end, std::greater_equal{}) == end;
  };
  int64_t row = 0;
  while (row < rows() && is_in_order(row)) ++row;
  std::vector<std::pair<int32_t, float>> cells;
  for (int64_t read = start_of(row), written = read; row < rows(); ends[row++] = written) {
    cells.clear();
    for (; read < ends[row]; ++read) cells.emplace_back(indices[read], values[read]);
    std::ranges::stable_sort(cells, {}, &std::pair<int32_t, float>::first);
    for (const int64_t start = written; const auto& [index, value] : cells) {
      if (written > start && indices[written - 1] == index) {
        values[written - 1] += value;
      } else {
        indices[written] = index;
        values[written++] = value;
      }
    }
  }
  values.resize(start_of(rows()));
  indices.resize(values.size());
}

void SparseBlock::renumber(std::span<const int32_t> columns) {
  int64_t read = 0;
  int64_t written = 0;
  for (int64_t& end : ends) {
    for (; read < end; ++read) {
      const int32_t index = indices[read];
      if (index >= std::ssize(columns) || columns[index] < 0) continue;
      indices[written] = columns[index];
      values[written++] = values[read];
    }
    end = written;
  }
  values.resize(written);
  indices.resize(written);
}

void SparseBlock::replace_columns(const std::map<int32_t, std::vector<float>>& replacements) {
  if (replacements.empty()) return;
  SparseBlock result;
  const auto add = [&](int32_t index, float value) {
    result.indices.push_back(index);
    result.values.push_back(value);
  };
  for (int64_t row = 0; row < rows(); ++row) {
    for (int64_t cell = start_of(row); cell < ends[row]; ++cell) {
      if (!replacements.contains(indices[cell])) add(indices[cell], values[cell]);
    }
    for (const auto& [index, of_column] : replacements) add(index, of_column[row]);
    result.ends.push_back(std::ssize(result.values));
  }
  *this = std::move(result);
}

std::vector<float> SparseBlock::column(int32_t index, int64_t begin, int64_t end) const {
  std::vector<float> cells(end - begin);
  for (int64_t row = begin; row < end; ++row) {
    const auto last = indices.begin() + ends[row];
    const auto found = std::lower_bound(indices.begin() + start_of(row), last, index);
    if (found != last && *found == index) cells[row - begin] = values[found - indices.begin()];
  }
  return cells;
}

void SparseBlock::write_dense(int64_t width, float absent, float* out) const {
  std::fill_n(out, rows() * width, absent);
  for (int64_t row = 0; row < rows(); ++row) {
    for (int64_t cell = start_of(row); cell < ends[row]; ++cell)
      out[row * width + indices[cell]] = values[cell];
  }
}

}  // namespace pando
