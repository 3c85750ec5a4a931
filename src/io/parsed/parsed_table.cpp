#include "io/parsed/parsed_table.hpp"

#include "comm/packed.hpp"
#include "core/parallel.hpp"
#include "data/derived_features.hpp"
#include "data/name_forms.hpp"

namespace pando::parsed {
namespace {

// `rows` are within the chunk, here and below.
std::vector<float> stored_floats(const ParsedTable& table, const Chunk& chunk, RowRange rows,
                                 int32_t column) {
  const int32_t features = table.plan.features;
  const bool is_feature = column < features;
  if (is_feature && table.unstored_features) {
    std::vector<float> values(rows.size());
    table.unstored_features({chunk.rows.begin + rows.begin, chunk.rows.begin + rows.end}, column,
                            values.data());
    return values;
  }
  const int64_t width = is_feature ? features : table.plan.size() - features;
  const int64_t first = rows.begin * width + (is_feature ? column : column - features);
  std::vector<float> values((rows.size() - 1) * width + 1);
  table.store->read(
      chunk.offset + (is_feature ? 0 : chunk.features_end) + first * int64_t{sizeof(float)},
      std::as_writable_bytes(std::span(values)));
  for (int64_t row = 1; row < rows.size(); ++row) values[row] = values[row * width];
  values.resize(rows.size());
  return values;
}

// Names that are not times are gaps such as "-", since all else has been refused.
void stored_times(const ColumnDetails& details, RowRange rows, DayOrder order, Exact* values) {
  std::vector<Exact> by_code;
  for (const std::string& name : details.names) {
    const std::optional<int64_t> instant = read_time(name).in_order(order);
    by_code.push_back(instant ? static_cast<Exact>(*instant) : NAN);
  }
  for (int64_t row = rows.begin; row < rows.end; ++row, ++values) {
    *values = NAN;
    if (!details.codes.empty() && details.codes[row] >= 0) *values = by_code[details.codes[row]];
    if (!details.instants.empty() && details.instants[row] != no_instant)
      *values = static_cast<Exact>(details.instants[row]);
  }
}

void stored_exact(const ParsedTable& table, const Chunk& chunk, RowRange rows, int32_t column,
                  const ColumnDetails& details, Exact* values) {
  if (table.types[column] == ColumnType::time || !details.instants.empty())
    return stored_times(details, rows, table.orders[column], values);
  for (int64_t row = rows.begin; const float value : stored_floats(table, chunk, rows, column)) {
    *values++ = Exact{value} + (details.remainders.empty() ? 0 : details.remainders[row]);
    ++row;
  }
}

}  // namespace

std::string ParsedTable::locate(Place place) const {
  const FileName& file = files[place.file];
  return fmt::format("{}, {} {}", file.name, file.has_lines ? "line" : "row", place.line);
}

std::string ParsedTable::locate(int64_t row) const {
  if (row < held.begin || row >= held.end)
    return fmt::format("{}, row {} (counting from 0)", name, row);
  Place place;
  for_each_chunk({row, row + 1}, [&](const Chunk& chunk, RowRange within, int64_t /*before*/) {
    const std::vector<int32_t> lines = store->details(chunk, Chunk::lines_column).codes;
    place = {chunk.file, chunk.first_line + (lines.empty() ? within.begin : lines[within.begin])};
  });
  return locate(place);
}

Error ParsedTable::error_for(const Fault& fault) const {
  return {fault.status, (fault.place ? locate(*fault.place) : "") + fault.text};
}

void refuse_first_fault(const Communicator& ranks, const TablePart& own, const ParsedTable& table) {
  for (const std::optional<Fault>& fault : gather_packed(ranks, own.fault)) {
    if (fault) throw SharedError(fault->status, table.error_for(*fault).what());
  }
}

const Names& ParsedTable::names_of(int32_t column) const {
  return summary.names.at(column).dictionary.names();
}

int64_t ParsedTable::missing_cells(int32_t column) const {
  if (types[column] < ColumnType::text) return summary.numbers[column].missing;
  const NameSummary& names = summary.names.at(column);
  int64_t missing =
      summary.rows + (types[column] == ColumnType::time ? names.of(CellKind::gap).cells : 0);
  for (const Sighting& kind : names.kinds) missing -= kind.cells;
  return missing;
}

void ParsedTable::for_each_chunk(RowRange rows, const ChunkVisitor& visit) const {
  if (rows.size() == 0) return;
  if (rows.begin < held.begin || rows.end > held.end)
    fail("rows {} to {} of {} belong to another rank", rows.begin, rows.end, name);
  const auto end_of = [](const Chunk& chunk) { return chunk.rows.end; };
  for (auto chunk = std::ranges::upper_bound(chunks, rows.begin, {}, end_of);
       chunk != chunks.end() && chunk->rows.begin < rows.end; ++chunk) {
    const int64_t first = chunk->rows.begin;
    const int64_t begin = std::max(rows.begin, first);
    visit(*chunk, {begin - first, std::min(rows.end, chunk->rows.end) - first}, begin - rows.begin);
  }
}

SparseBlock ParsedTable::read_sparse(const Chunk& chunk) const {
  return unpacked<SparseBlock>(store->read(chunk.offset, chunk.features_end));
}

void ParsedTable::read_features(RowRange rows, int64_t width, float* values) const {
  if (unstored_features) return unstored_features(rows, {}, values);
  for_each_chunk(rows, [&](const Chunk& chunk, RowRange within, int64_t before) {
    const std::span<float> cells(values + before * width, within.size() * width);
    store->read(chunk.offset + within.begin * width * int64_t{sizeof(float)},
                std::as_writable_bytes(cells));
  });
}

void ParsedTable::read_floats(RowRange rows, int32_t column, float* values, int64_t stride) const {
  if (types[column] == ColumnType::time) {
    for (int64_t row = 0; const Exact instant : read_exact(rows, column)) {
      values[row++ * stride] =
          std::isnan(instant) ? NAN
                              : as_seconds(static_cast<int64_t>(instant), microseconds_per_second);
    }
    return;
  }
  for_each_chunk(rows, [&](const Chunk& chunk, RowRange within, int64_t before) {
    for (const float value : stored_floats(*this, chunk, within, column))
      values[before++ * stride] = value;
  });
}

std::vector<Exact> ParsedTable::read_exact(RowRange rows, int32_t column) const {
  std::vector<Exact> values(rows.size());
  // Dates that are text are parsed here, so each chunk is a thread's task.
  std::vector<std::function<void()>> tasks;
  for_each_chunk(rows, [&](const Chunk& chunk, RowRange within, int64_t before) {
    tasks.emplace_back([this, &chunk, within, column, own = &values[before]] {
      stored_exact(*this, chunk, within, column, store->details(chunk, column), own);
    });
  });
  parallel_for(host_threads(), std::ssize(tasks), [&](int64_t task) { tasks[task](); });
  return values;
}

void ParsedTable::read_names(RowRange rows, int32_t column,
                             const std::function<void(RowRange, const Cells&)>& visit) const {
  for_each_chunk(rows, [&](const Chunk& chunk, RowRange within, int64_t before) {
    const RowRange piece{rows.begin + before, rows.begin + before + within.size()};
    ColumnDetails details = store->details(chunk, column);
    if (types[column] == ColumnType::text && !details.codes.empty()) {
      return visit(piece,
                   {std::make_shared<const Names>(std::move(details.names)),
                    {details.codes.begin() + within.begin, details.codes.begin() + within.end}});
    }
    std::vector<Exact> values(piece.size());
    if (plan.columns[column].role == Role::query && !query_starts.empty()) {
      for (int64_t row = piece.begin; Exact & value : values)
        value = std::ranges::upper_bound(query_starts, row++) - query_starts.begin() - 1;
    } else {
      stored_exact(*this, chunk, within, column, details, values.data());
    }
    visit(piece,
          exact_cells(values, types[column] == ColumnType::time || !details.instants.empty()));
  });
}

}  // namespace pando::parsed
