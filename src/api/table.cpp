#include <set>

#include "api/state.hpp"
#include "core/text.hpp"

namespace pando {
namespace {

// A copy of the table's state for `function` to change.
TableState in_memory(const Table& table, const char* function) {
  if (table.state().files)
    refuse("{} is for a table in memory; parameters choose the columns of files", function);
  return table.state();
}

TableState of_arrays(const Table& table, const char* function) {
  if (table.state().frame)
    refuse("{} is for arrays; a frame has its own names and types", function);
  return in_memory(table, function);
}

// The table, with `values` as one of the matrices that go with its features.
TableState with_matrix(const Table& table, const char* function, MemoryMatrix MemoryTable::*member,
                       Numbers values, int columns = 1) {
  TableState state = in_memory(table, function);
  const MemoryMatrix& features = state.memory.features;
  if (columns < 1 || columns > most_classes)
    refuse("{} takes from 1 to {} columns, not {}", function, with_commas(most_classes), columns);
  if (std::cmp_not_equal(values.size(), features.rows * columns)) {
    refuse("{} was given {}, but needs {} for each of {}", function,
           counted(static_cast<int64_t>(values.size()), "value"), columns,
           counted(features.rows, "row"));
  }
  state.memory.*member = {values, features.rows, columns, features.order};
  return state;
}

void require_utf8(const Names& names, const char* function) {
  if (!std::ranges::all_of(names, is_utf8))
    refuse("{} was given a name that is not UTF-8", function);
}

SharedNames checked_names(Names names, const char* function) {
  if (names.size() > most_categories)
    refuse("{} takes at most {} names", function, with_commas(most_categories));
  require_utf8(names, function);
  return std::make_shared<const Names>(std::move(names));
}

// There may be as many ids as rows.
SharedNames id_names(Names names, const char* function) {
  require_utf8(names, function);
  return names.empty() ? nullptr : std::make_shared<const Names>(std::move(names));
}

void require_table_size(int64_t rows, int64_t columns) {
  if (rows < 0 || rows > most_rows || columns < 1 || columns > most_features) {
    refuse("a table has from 0 to {} rows and from 1 to {} columns, not {} and {}",
           with_commas(most_rows), with_commas(most_features), rows, columns);
  }
}

// Refuses a number that is below 0 or above `most`, or that `must_rise` and falls.
void require_places(Numbers numbers, const char* name, int64_t most, bool must_rise) {
  const auto check = [&]<class T>(std::span<const T> places) {
    if constexpr (std::is_floating_point_v<T>) {
      refuse("csr needs `{}` to be integers", name);
    } else {
      for (int64_t least = 0; const T& place : places) {
        if (place < least || place > most) {
          refuse("csr was given {} at index {} of `{}`, which needs a number from {} to {}", place,
                 &place - places.data(), name, least, most);
        }
        if (must_rise) least = place;
      }
    }
  };
  std::visit(check, numbers.view());
}

}  // namespace

Table::Table(TableState state) : state_(std::make_shared<const TableState>(std::move(state))) {}

Table Table::dense(Numbers values, int64_t rows, int64_t columns, Order order) {
  require_table_size(rows, columns);
  if (std::cmp_not_equal(values.size(), rows * columns)) {
    refuse("a table of {} and {} needs {}, but was given {}", counted(rows, "row"),
           counted(columns, "column"), counted(rows * columns, "value"), values.size());
  }
  return Table({.memory = {.features = {values, rows, columns, order}}});
}

Table Table::csr(Numbers values, Numbers indices, Numbers starts, int64_t rows, int64_t columns) {
  require_table_size(rows, columns);
  const auto cells = static_cast<int64_t>(values.size());
  if (indices.size() != values.size() || std::cmp_not_equal(starts.size(), rows + 1)) {
    refuse("csr of {} and {} needs as many indices and {}, but was given {} and {}",
           counted(rows, "row"), counted(cells, "value"), counted(rows + 1, "start"),
           indices.size(), starts.size());
  }
  if (cells > 0) require_places(indices, "indices", columns - 1, /*must_rise=*/false);
  require_places(starts, "starts", cells, /*must_rise=*/true);
  return Table(
      {.memory = {.features = {values, rows, columns, Order::row_major, indices, starts}}});
}

Table Table::blocks(MatrixReader reader, int64_t rows, int64_t columns) {
  require_table_size(rows, columns);
  if (!reader) refuse("blocks needs a function that reads them");
  return Table(
      {.memory = {.features = {.rows = rows, .columns = columns, .reader = std::move(reader)}}});
}

Table Table::arrow(ArrowArrayStream* stream) {
  if (stream == nullptr) refuse("arrow was given no stream");
  auto frame = std::make_shared<const Frame>(*stream);
  const auto columns = std::ssize(frame->columns());
  if (columns == 0) refuse("the frame has no columns of numbers, text or dates");
  require_table_size(frame->rows(), columns);
  const auto rows = frame->rows();
  return Table({.memory = {.features = {{}, rows, columns}}, .frame = std::move(frame)});
}

Table Table::with_label(Numbers labels, int columns) const {
  TableState state = with_matrix(*this, "with_label", &MemoryTable::labels, labels, columns);
  state.memory.classes = nullptr;
  return Table(std::move(state));
}

Table Table::with_classes(Numbers codes, std::vector<std::string> names) const {
  TableState state = with_matrix(*this, "with_classes", &MemoryTable::labels, codes);
  state.memory.classes = checked_names(std::move(names), "with_classes");
  return Table(std::move(state));
}

Table Table::with_weight(Numbers weights) const {
  return Table(with_matrix(*this, "with_weight", &MemoryTable::weights, weights));
}

Table Table::with_base_margin(Numbers margins, int columns) const {
  return Table(with_matrix(*this, "with_base_margin", &MemoryTable::offsets, margins, columns));
}

Table Table::with_queries(Numbers ids) const { return with_queries(ids, {}); }
Table Table::with_groups(Numbers ids) const { return with_groups(ids, {}); }

Table Table::with_queries(Numbers ids, std::vector<std::string> names) const {
  TableState state = with_matrix(*this, "with_queries", &MemoryTable::queries, ids);
  state.memory.query_names = id_names(std::move(names), "with_queries");
  return Table(std::move(state));
}

Table Table::with_groups(Numbers ids, std::vector<std::string> names) const {
  TableState state = with_matrix(*this, "with_groups", &MemoryTable::groups, ids);
  state.memory.group_names = id_names(std::move(names), "with_groups");
  return Table(std::move(state));
}

Table Table::with_feature_names(std::vector<std::string> names) const {
  TableState state = of_arrays(*this, "with_feature_names");
  if (std::ssize(names) != state.memory.features.columns) {
    refuse("with_feature_names was given {}, but the table has {}",
           counted(std::ssize(names), "name"), counted(state.memory.features.columns, "column"));
  }
  require_utf8(names, "with_feature_names");
  for (std::set<std::string_view> seen; const std::string& name : names) {
    if (!seen.insert(name).second) refuse("with_feature_names was given '{:.60}' twice", name);
  }
  state.memory.feature_names = std::move(names);
  return Table(std::move(state));
}

Table Table::with_categories(int64_t column, std::vector<std::string> names) const {
  TableState state = of_arrays(*this, "with_categories");
  if (column < 0 || column >= state.memory.features.columns) {
    refuse("with_categories was given column {}, but the table has {}, counted from 0", column,
           counted(state.memory.features.columns, "column"));
  }
  state.memory.categories[column] = checked_names(std::move(names), "with_categories");
  return Table(std::move(state));
}

}  // namespace pando
