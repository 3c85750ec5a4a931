// Writes a table of rows as CSV.
#include <fmt/compile.h>

#include <boost/algorithm/string/join.hpp>
#include <utility>

#include "io/results/named_output.hpp"
#include "io/results/ordered_blocks.hpp"
#include "io/results/row_formats.hpp"

namespace pando {
namespace {

Names csv_cells(Names names, const RowTable& table) {
  for (std::string& name : names) name = csv_cell(name, table.guards_formulas);
  return names;
}

// Appends one row of a group, with a comma after each cell. `shown` has the cells of its names.
template <class T>
void append_csv_cells(fmt::memory_buffer& text, const ValueGroup& group, const Names& shown,
                      const std::vector<T>& values, int64_t row) {
  const int64_t width = std::max<int64_t>(group.width, 1);
  for (const T value : std::span(values).subspan(row * width, width)) {
    if (!shown.empty()) {
      text.append(shown[static_cast<size_t>(value)]);
    } else if (!group.are_features || !std::isnan(value)) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), +value);
    }
    text.push_back(',');
  }
}

std::string csv_lines(const RowTable& table, std::span<const Names> shown, RowRange rows,
                      std::span<const BlockValues> values) {
  Names starts(table.kept.names.empty() ? 0 : rows.size());
  for_each_kept_cell(table.kept, rows, [&](size_t /*column*/, int64_t row, std::string_view name) {
    starts[row] += csv_cell(name, table.guards_formulas) + ',';
  });
  fmt::memory_buffer text;
  for (int64_t row = 0; row < rows.size(); ++row) {
    const size_t start = text.size();
    if (!starts.empty()) text.append(starts[row]);
    for (size_t group = 0; group < values.size(); ++group) {
      const auto append = [&](const auto& numbers) {
        append_csv_cells(text, table.groups[group], shown[group], numbers, row);
      };
      std::visit(append, values[group]);
    }
    text.resize(text.size() - 1);
    // Readers skip an empty line, and would lose the row.
    text.append(std::string_view(text.size() == start ? "\"\"\n" : "\n"));
  }
  return fmt::to_string(text);
}

}  // namespace

void write_csv_rows(const Context& context, const RowTable& table, const TableProducer& produce) {
  std::vector<Names> shown;
  shown.reserve(table.groups.size());
  for (const ValueGroup& group : table.groups) shown.push_back(csv_cells(group.value_names, table));
  std::string header = boost::join(csv_cells(column_names_of(table), table), ",") + '\n';
  const auto encode = [&](RowRange rows, RowRange next) {
    const std::vector<BlockValues> values = produce(rows, next);
    context.backend.enter(Phase::writing);
    return csv_lines(table, shown, rows, values);
  };
  if (!table.print) return write_blocks(context, table, header, encode);
  // The header waits for the first block, so that input which is refused at once prints nothing.
  collect_blocks(context, table, encode, [&](std::string_view block) {
    table.print(std::exchange(header, ""));
    table.print(block);
  });
}

}  // namespace pando
