// Rows to train on or to score: the caller's own arrays, or files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pando/numbers.hpp"

struct ArrowArrayStream;

namespace pando {

struct TableState;

// A table refers to the caller's arrays and copies none, so they must outlive the calls that are
// given it. Under MPI each rank passes its own rows, of which it may have none, and the whole table
// is all of them in the order of the ranks. Each `with_` function returns a changed table.
class Table {
 public:
  // A matrix of features, in which NaN means missing.
  static Table dense(Numbers values, int64_t rows, int64_t columns, Order order = Order::row_major);

  template <class Number>
  static Table dense(const Number* values, int64_t rows, int64_t columns,
                     Order order = Order::row_major) {
    const size_t size = static_cast<size_t>(rows) * static_cast<size_t>(columns);
    return dense(std::span(values, values != nullptr ? size : 0), rows, columns, order);
  }

  // A matrix in compressed sparse rows, as SciPy has it. Row r has the values from index starts[r]
  // up to starts[r + 1], in the columns that `indices` gives. Values in the same cell are added. An
  // absent cell is 0 or, if the parameter `missing` is 0, missing.
  static Table csr(Numbers values, Numbers indices, Numbers starts, int64_t rows, int64_t columns);

  // A matrix that is read a block at a time, and several times over, as one on a GPU may be.
  static Table blocks(MatrixReader reader, int64_t rows, int64_t columns);

  // A data frame, as a stream of Arrow's C interface, which the table takes over. Its text, dates
  // and nulls are read as those of a Parquet file are. Parameters such as `label` and `drop` choose
  // among its columns, and the functions below can add labels and the like beside them.
  static Table arrow(ArrowArrayStream* stream);

  // HDF5 files, as the command line reads them. Parameters such as `label` and `drop` choose their
  // columns. Under MPI all ranks name the same files, and each reads a share. Link with
  // pando::hdf5.
  static Table open(std::vector<std::string> paths);

  // Several columns lie in the same order as the features. They are the targets of a regression, or
  // the lower and upper bounds of a time for survival:aft.
  [[nodiscard]] Table with_label(Numbers labels, int columns = 1) const;

  // Each row's label is a place in `names`.
  [[nodiscard]] Table with_classes(Numbers codes, std::vector<std::string> names) const;

  [[nodiscard]] Table with_weight(Numbers weights) const;

  // Each row's starting margin, in place of the base score: one column, or one for each output.
  [[nodiscard]] Table with_base_margin(Numbers margins, int columns = 1) const;

  // Each row's query, for ranking. The rows of a query lie together, on one rank.
  [[nodiscard]] Table with_queries(Numbers ids) const;

  // Rows of one group stay in one fold, and on one side of `valid_fraction`.
  [[nodiscard]] Table with_groups(Numbers ids) const;

  // The same two, where each id is a place in `names`. With no names, the ids are numbers.
  [[nodiscard]] Table with_queries(Numbers ids, std::vector<std::string> names) const;
  [[nodiscard]] Table with_groups(Numbers ids, std::vector<std::string> names) const;

  // A model that has names finds its features by name in any table that has them too.
  [[nodiscard]] Table with_feature_names(std::vector<std::string> names) const;

  // Each value of this column is a place in `names`, or is negative or NaN for missing. Categories
  // are matched by name, so ranks and tables may number them differently.
  [[nodiscard]] Table with_categories(int64_t column, std::vector<std::string> names) const;

  // These two are for pando's own use.
  explicit Table(TableState state);
  [[nodiscard]] const TableState& state() const { return *state_; }

 private:
  std::shared_ptr<const TableState> state_;
};

}  // namespace pando
