#include "io/frame/frame_columns.hpp"

#include <utility>

#include "comm/packed.hpp"
#include "io/arrow/arrow_cells.hpp"

namespace pando {
namespace {

using parsed::ColumnType;

const char* what_column_holds(const parsed::InputColumns& columns, size_t place) {
  if (columns.types[place] == ColumnType::text) return "text";
  if (columns.types[place] == ColumnType::time) return "dates";
  return columns.formats[place].starts_with("tD") ? "durations" : "numbers";
}

std::string column_called(const parsed::InputColumns& columns, size_t place) {
  if (place >= columns.types.size()) return "absent";
  return columns.header.empty() ? "unnamed" : fmt::format("'{:.60}'", columns.header[place]);
}

void require_same_names(std::span<const parsed::InputColumns> all, const std::string& name) {
  const parsed::InputColumns& first = all.front();
  for (size_t rank = 1; rank < all.size(); ++rank) {
    const parsed::InputColumns& other = all[rank];
    if (other.header == first.header && other.types.size() == first.types.size()) continue;
    size_t place = 0;
    while (place < first.types.size() && column_called(first, place) == column_called(other, place))
      ++place;
    refuse_on_all("the ranks disagree: column {} of {} is {} on rank {}, but {} on rank 0", place,
                  name, column_called(other, place), rank, column_called(first, place));
  }
}

}  // namespace

FrameColumns::FrameColumns(const Frame& frame, const MemoryTable& beside, DataLayout& layout)
    : frame_(frame) {
  for (const arrow_data::FlatColumn& column : frame.columns()) {
    described_.header.push_back(column.name);
    described_.types.push_back(arrow_data::type_of_format(column.format).value());
    described_.formats.push_back(column.format);
  }
  if (layout.text.names.size() == described_.header.size())
    described_.header = std::exchange(layout.text.names, {});
  if (std::ranges::all_of(described_.header, &std::string::empty)) described_.header.clear();
  if (beside.labels.columns > 0) {
    layout.label = add_array(beside.labels, "label", beside.classes);
    layout.label_given = true;
  }
  if (beside.weights.columns > 0) {
    layout.weight = add_array(beside.weights, "weight");
    layout.weight_given = true;
  }
  if (beside.offsets.columns > 0) layout.offset = add_array(beside.offsets, "base margin");
  if (beside.queries.columns > 0)
    layout.query = add_array(beside.queries, "query", beside.query_names);
  if (beside.groups.columns > 0)
    layout.group = add_array(beside.groups, "group", beside.group_names);
}

std::string FrameColumns::add_array(const MemoryMatrix& matrix, const std::string& stem,
                                    const SharedNames& names) {
  std::string listed;
  for (int64_t index = 0; index < matrix.columns; ++index) {
    // Where columns have no names, they go by their places.
    std::string name = std::to_string(described_.types.size());
    if (!described_.header.empty()) {
      name = matrix.columns > 1 ? fmt::format("{} {}", stem, index) : stem;
      while (std::ranges::count(described_.header, name) > 0) name += '_';
      described_.header.push_back(name);
    }
    described_.types.push_back(names != nullptr ? ColumnType::text : ColumnType::number);
    described_.formats.emplace_back(names != nullptr ? "u" : "g");
    arrays_.push_back({matrix, index, names});
    listed += (index > 0 ? "," : "") + name;
  }
  return listed;
}

void FrameColumns::fill(RowRange piece, const parsed::FileReading& reading,
                        std::vector<int32_t> stored, parsed::ChunkBuilder& builder,
                        int64_t& row) const {
  builder.reserve(piece.size());
  builder.add_rows(piece.size(), piece.begin);
  std::ranges::sort(stored, {}, [&](int32_t column) { return reading.places[column]; });
  std::vector<int32_t> in_frame;
  for (const int32_t column : stored) {
    const int32_t place = reading.places[column];
    if (const int64_t array = place - std::ssize(frame_.columns()); array >= 0) {
      const bool wants_names = reading.plan.columns[column].required == ColumnType::text;
      fill_from(arrays_[array], piece, wants_names, column, builder, row);
    } else {
      in_frame.push_back(place);
    }
  }
  frame_.read(piece, in_frame, [&](size_t index, const arrow_data::ColumnValues& values) {
    arrow_data::add_cells(values, piece.size(), reading, stored[index], builder, row);
  });
}

void FrameColumns::fill_from(const ArrayColumn& array, RowRange piece, bool wants_names,
                             int32_t column, parsed::ChunkBuilder& builder, int64_t& row) {
  if (wants_names && array.names == nullptr) {
    const Cells cells = array.matrix.read_names(piece, array.index);
    for (row = 0; row < piece.size(); ++row) builder.set_text(row, column, cells.name(row));
    return;
  }
  const std::vector<Exact> values = array.matrix.read_exact(piece, array.index);
  for (row = 0; row < piece.size(); ++row) {
    const Exact value = values[row];
    if (array.names == nullptr) {
      builder.set_number(row, column, value);
    } else if (value >= 0) {
      if (value != std::trunc(value) || value >= array.names->size()) {
        throw parsed::BadRow(fmt::format(": the code {} is no place among its {}", value,
                                         counted(std::ssize(*array.names), "name")));
      }
      builder.set_text(row, column, (*array.names)[static_cast<size_t>(value)]);
    }
  }
}

parsed::InputColumns agree_on_columns(const Communicator& ranks, const FrameColumns& own,
                                      const std::string& name) {
  if (ranks.size() == 1) return own.described();
  parsed::InputColumns told = own.described();
  if (own.frame().rows() == 0) told.types.assign(told.types.size(), ColumnType::undecided);
  const std::vector<parsed::InputColumns> all = gather_packed(ranks, std::move(told));
  require_same_names(all, name);
  parsed::InputColumns agreed = all.front();
  for (size_t place = 0; place < agreed.types.size(); ++place) {
    for (size_t rank = 1, deciding = 0; rank < all.size(); ++rank) {
      const parsed::InputColumns& other = all[rank];
      if (other.types[place] == ColumnType::undecided) continue;
      if (agreed.types[place] == ColumnType::undecided) {
        agreed.types[place] = other.types[place];
        agreed.formats[place] = other.formats[place];
        deciding = rank;
      }
      if (std::string_view(what_column_holds(other, place)) == what_column_holds(agreed, place))
        continue;
      refuse_on_all(
          "the ranks disagree: column {} ({}) of {} holds {} on rank {}, but {} on rank {}", place,
          column_called(other, place), name, what_column_holds(other, place), rank,
          what_column_holds(agreed, place), deciding);
    }
  }
  return agreed;
}

}  // namespace pando
