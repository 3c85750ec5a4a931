// A data frame in the caller's memory, held through Arrow's C data interface. Nothing is copied.
#pragma once

#include <deque>

#include "io/arrow/arrow_columns.hpp"

namespace pando {

// Any number of threads may read a frame at once.
class Frame {
 public:
  // Takes the stream over, and keeps all its batches. They are released with the frame.
  explicit Frame(ArrowArrayStream& stream);

  [[nodiscard]] int64_t rows() const { return ends_.empty() ? 0 : ends_.back(); }
  [[nodiscard]] const std::vector<arrow_data::FlatColumn>& columns() const { return columns_; }

  // A line for each field that is left out, such as one of lists.
  [[nodiscard]] const Names& notes() const { return notes_; }

  // Cuts some rows into pieces of at most `most_rows`, each of which lies within one batch.
  [[nodiscard]] std::vector<RowRange> pieces(RowRange rows, int64_t most_rows) const;

  // Calls visit(index in `wanted`, the values) for some of `columns()`, which are listed in rising
  // order. `piece` must lie within one batch.
  using Visitor = std::function<void(size_t, const arrow_data::ColumnValues&)>;
  void read(RowRange piece, std::span<const int32_t> wanted, const Visitor& visit) const;

 private:
  ArrowOwner<ArrowSchema> schema_;
  std::deque<ArrowOwner<ArrowArray>> batches_;
  std::vector<int64_t> ends_;  // Of each batch's rows.
  Names notes_;
  std::vector<arrow_data::FlatColumn> columns_;
};

}  // namespace pando
