// A table in the caller's own arrays.
#pragma once

#include "data/cells.hpp"
#include "io/table/table_opener.hpp"
#include "pando/numbers.hpp"

namespace pando {

// A matrix of numbers of any type, in either order.
struct MemoryMatrix {
  Numbers values = {};
  int64_t rows = 0;
  int64_t columns = 0;  // 0 if the table lacks it.
  Order order = Order::row_major;
  // For compressed sparse rows: the column of each value, and where each row's values start. Such a
  // matrix has been checked.
  Numbers indices = {};
  Numbers starts = {};
  MatrixReader reader = {};  // If it is set, it supplies the values.

  [[nodiscard]] bool is_sparse() const { return starts.size() > 0; }
  [[nodiscard]] int64_t count_cells(RowRange range) const;
  [[nodiscard]] SparseBlock read_cells(RowRange range) const;  // Its rows are sorted.

  // Narrows some rows of a column to float32, and writes them `stride` apart.
  void read_column(RowRange range, int64_t column, float* out, int64_t stride) const;

  // The same for whole rows of a dense matrix, which are written end to end.
  void read_rows(RowRange range, float* out) const;

  [[nodiscard]] std::vector<Exact> read_exact(RowRange range, int64_t column) const;

  // Some rows of a column, with each number as a name.
  [[nodiscard]] Cells read_names(RowRange range, int64_t column) const;
};

using SharedNames = std::shared_ptr<const Names>;

struct MemoryTable {
  MemoryMatrix features = {};
  MemoryMatrix labels = {};
  MemoryMatrix weights = {};
  MemoryMatrix offsets = {};
  MemoryMatrix queries = {};
  MemoryMatrix groups = {};
  Names feature_names = {};
  std::map<int64_t, SharedNames> categories = {};  // For columns whose values are places in these.
  SharedNames classes = {};                        // Likewise for the label.
  SharedNames query_names = {};
  SharedNames group_names = {};
};

// Collective, among ranks that each have their own rows. One that has no label to show their kind
// takes the labels for named classes if another rank does.
MemoryTable with_shared_label_kind(const Communicator& ranks, MemoryTable table);

// Whether every rank has the whole table, as the threads of one process do, or only its own rows.
enum class Holding : uint8_t { whole_table, own_rows };

// `table` must outlive the opener, and its arrays the source. `name` is what messages call it.
TableOpener memory_opener(const MemoryTable& table, std::string name, Holding holding);

}  // namespace pando
