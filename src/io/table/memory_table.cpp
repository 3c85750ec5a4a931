#include "io/table/memory_table.hpp"

#include "core/parallel.hpp"
#include "core/text.hpp"

namespace pando {
namespace {

template <class To>
void append_numbers(const Numbers& numbers, RowRange range, std::vector<To>& to) {
  const auto append = [&](auto view) {
    to.reserve(to.size() + range.size());
    for (const auto number : view.subspan(range.begin, range.size()))
      to.push_back(static_cast<To>(number));
  };
  std::visit(append, numbers.view());
}

int64_t start_of_row(const MemoryMatrix& matrix, int64_t row) {
  return std::visit([=](auto starts) { return static_cast<int64_t>(starts[row]); },
                    matrix.starts.view());
}

// For a matrix that has a reader. Calls use(block, how many rows of `range` come before it).
void for_each_block(const MemoryMatrix& matrix, RowRange range,
                    const std::function<void(const MemoryMatrix&, int64_t)>& use) {
  const int64_t step = rows_per_block(int64_t{4} << 20, matrix.columns);
  for (int64_t index = 0; index < range.blocks(step); ++index) {
    const RowRange rows = range.block(index, step);
    int64_t supplied = 0;
    matrix.reader(rows.begin, rows.size(), [&](Numbers values) {
      supplied = static_cast<int64_t>(values.size());
      if (supplied == rows.size() * matrix.columns)
        use({values, rows.size(), matrix.columns}, index * step);
    });
    if (supplied != rows.size() * matrix.columns) {
      refuse("the table's reader gave {} for {} of {}", counted(supplied, "value"),
             counted(rows.size(), "row"), counted(matrix.columns, "column"));
    }
  }
}

// For a dense matrix that has its values. `visit` is as below.
template <class Visit>
void walk_column(const MemoryMatrix& matrix, RowRange range, int64_t column, Visit visit) {
  const bool by_rows = matrix.order == Order::row_major;
  const int64_t step = by_rows ? matrix.columns : 1;
  const int64_t first = range.begin * step + column * (by_rows ? 1 : matrix.rows);
  const auto walk = [&](auto numbers) {
    for (int64_t row = 0; row < range.size(); ++row) visit(row, numbers[first + row * step]);
  };
  std::visit(walk, matrix.values.view());
}

// Calls visit(place within `range`, value) for each row of one column.
template <class Visit>
void for_each_value(const MemoryMatrix& matrix, RowRange range, int64_t column, Visit visit) {
  if (matrix.is_sparse()) {
    const auto walk_cells = [&]<class T>(std::span<const T> numbers) {
      std::vector<int64_t> indices;
      for (int64_t row = range.begin; row < range.end; ++row) {
        const RowRange cells{start_of_row(matrix, row), start_of_row(matrix, row + 1)};
        indices.clear();
        append_numbers(matrix.indices, cells, indices);
        Exact sum = 0;
        for (int64_t cell = cells.begin; const int64_t index : indices) {
          if (index == column) sum += numbers[cell];
          ++cell;
        }
        visit(row - range.begin, static_cast<T>(sum));
      }
    };
    return std::visit(walk_cells, matrix.values.view());
  }
  if (!matrix.reader) return walk_column(matrix, range, column, visit);
  for_each_block(matrix, range, [&](const MemoryMatrix& block, int64_t before) {
    walk_column(block, {0, block.rows}, column,
                [&](int64_t row, auto value) { visit(before + row, value); });
  });
}

}  // namespace

int64_t MemoryMatrix::count_cells(RowRange range) const {
  return range.size() > 0 ? start_of_row(*this, range.end) - start_of_row(*this, range.begin) : 0;
}

SparseBlock MemoryMatrix::read_cells(RowRange range) const {
  SparseBlock block;
  if (range.size() == 0) return block;
  const RowRange cells{start_of_row(*this, range.begin), start_of_row(*this, range.end)};
  append_numbers(values, cells, block.values);
  append_numbers(indices, cells, block.indices);
  append_numbers(starts, {range.begin + 1, range.end + 1}, block.ends);
  for (int64_t& end : block.ends) end -= cells.begin;
  block.sort_rows();
  return block;
}

void MemoryMatrix::read_column(RowRange range, int64_t column, float* out, int64_t stride) const {
  for_each_value(*this, range, column,
                 [=](int64_t row, auto value) { out[row * stride] = static_cast<float>(value); });
}

void MemoryMatrix::read_rows(RowRange range, float* out) const {
  if (reader) {
    return for_each_block(*this, range, [&](const MemoryMatrix& block, int64_t before) {
      block.read_rows({0, block.rows}, out + before * columns);
    });
  }
  // A piece stays in the cache while its columns are filled in.
  const int64_t piece_rows = std::max<int64_t>(rows_per_block(int64_t{128} << 10, columns), 16);
  parallel_ranges(host_threads(), range.size(), piece_rows, [&](int64_t begin, int64_t end) {
    const RowRange piece{range.begin + begin, range.begin + end};
    float* place = out + begin * columns;
    if (order == Order::row_major) {
      const MemoryMatrix cells{values, rows * columns, 1};
      return cells.read_column({piece.begin * columns, piece.end * columns}, 0, place, 1);
    }
    for (int64_t column = 0; column < columns; ++column)
      read_column(piece, column, place + column, columns);
  });
}

std::vector<Exact> MemoryMatrix::read_exact(RowRange range, int64_t column) const {
  std::vector<Exact> exact(range.size());
  for_each_value(*this, range, column, [&](int64_t row, auto value) { exact[row] = value; });
  return exact;
}

MemoryTable with_shared_label_kind(const Communicator& ranks, MemoryTable table) {
  if (ranks.largest(table.classes ? 1 : 0) == 0 || table.classes || table.labels.columns != 1)
    return table;
  bool has_label = false;
  for_each_value(table.labels, {0, table.labels.rows}, 0,
                 [&](int64_t /*row*/, auto label) { has_label = has_label || !std::isnan(label); });
  if (!has_label) table.classes = std::make_shared<const Names>();
  return table;
}

Cells MemoryMatrix::read_names(RowRange range, int64_t column) const {
  Names names;
  std::vector<int32_t> codes(range.size());
  std::unordered_map<uint64_t, int32_t> codes_by_bits;
  for_each_value(*this, range, column, [&](int64_t row, auto value) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    const auto [known, is_new] = codes_by_bits.try_emplace(bits, names.size());
    if (is_new) names.push_back(number_name(value));
    codes[row] = known->second;
  });
  return {std::make_shared<const Names>(std::move(names)), std::move(codes)};
}

}  // namespace pando
