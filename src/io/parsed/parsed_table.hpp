// A table whose files have been parsed. Every rank knows its columns, and holds some of its rows.
#pragma once

#include "io/parsed/table_plan.hpp"
#include "io/parsed/table_summary.hpp"

namespace pando::parsed {

struct FileName {
  std::string name;
  bool has_lines = true;
};

// Rows are global. Only those in `held` can be read.
struct ParsedTable {
  std::string name;  // For messages.
  Names notes;       // What was understood of the inputs, a line for each.
  std::vector<FileName> files;
  TablePlan plan;
  TableSummary summary;
  std::vector<ColumnType> types;  // By stored column, as are the next.
  std::vector<DayOrder> orders;   // Unknown unless the order of some date mattered.
  // Where each query starts, if LibSVM's files have their sizes beside them.
  std::vector<int64_t> query_starts;

  std::shared_ptr<ChunkStore> store;
  std::vector<Chunk> chunks;  // In order. The first and the last may reach beyond `held`.
  RowRange held;

  // It is set for a frame, whose chunks do not store the features' numbers and so cannot be sent to
  // another rank. It writes those of some rows: of one feature, or else of all, row-major.
  std::function<void(RowRange, std::optional<int32_t> feature, float*)> unstored_features;

  [[nodiscard]] int32_t features() const {
    return plan.sparse ? summary.sparse_width : plan.features;
  }

  // As in "sales.csv, line 12".
  [[nodiscard]] std::string locate(Place place) const;
  [[nodiscard]] std::string locate(int64_t row) const;
  [[nodiscard]] Error error_for(const Fault& fault) const;

  // Of a column of text, in order of first appearance.
  [[nodiscard]] const Names& names_of(int32_t column) const;
  [[nodiscard]] int64_t missing_cells(int32_t column) const;

  // Calls visit(chunk, the rows within it, how many of `rows` come before those) for each chunk.
  using ChunkVisitor = std::function<void(const Chunk&, RowRange, int64_t)>;
  void for_each_chunk(RowRange rows, const ChunkVisitor& visit) const;

  // Writes the numbers of `width` features for each row. Those of text and times are left for the
  // caller to fill in. The table must not be sparse.
  void read_features(RowRange rows, int64_t width, float* values) const;
  [[nodiscard]] SparseBlock read_sparse(const Chunk& chunk) const;

  // These read any stored column. Times are seconds since 1970 as floats, and otherwise
  // microseconds.
  void read_floats(RowRange rows, int32_t column, float* values, int64_t stride = 1) const;
  [[nodiscard]] std::vector<Exact> read_exact(RowRange rows, int32_t column) const;
  void read_names(RowRange rows, int32_t column,
                  const std::function<void(RowRange, const Cells&)>& visit) const;
};

// Collective. Refuses the fault of the lowest rank that has one.
void refuse_first_fault(const Communicator& ranks, const TablePart& own, const ParsedTable& table);

// Collective. Joins the ranks' parts, which have no faults and have their lines corrected. It gives
// each column its type, and refuses the first cell that does not suit.
void settle_table(const Communicator& ranks, TablePart own, ParsedTable& table);

// Refuses categories that are past the limits.
void require_few_names(const TablePlan& plan, const TableSummary& summary);

// Collective. Returns chunks that cover `wanted`. Those of other ranks are copied to this one's
// store. The ranks' held rows must divide the table among them.
std::vector<Chunk> fetch_rows(const Communicator& ranks, ParsedTable& table, RowRange wanted);

// Collective. Makes this rank hold shard `index` of `count` about equal ones, which cut no query.
// Returns where each starts, and then the end.
std::vector<int64_t> deal_shards(const Communicator& ranks, ParsedTable& table, int index,
                                 int count);

}  // namespace pando::parsed
