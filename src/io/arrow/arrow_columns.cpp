#include "io/arrow/arrow_columns.hpp"

#include "core/text.hpp"

namespace pando::arrow_data {
namespace {

using parsed::ColumnType;

constexpr std::string_view struct_format = "+s";
constexpr std::string_view fixed_list_format = "+w:";

int64_t list_size(std::string_view format) {
  return whole_text_as<int64_t>(format.substr(fixed_list_format.size())).value_or(0);
}

// The interface allows a field to have no name.
std::string name_of_field(const ArrowSchema& field) {
  return field.name != nullptr ? field.name : "";
}

bool is_pandas_index(std::string_view name) {
  return (name.starts_with("__index_level_") && name.ends_with("__")) ||
         name == "__null_dask_index__";
}

void add_flat_columns(const ArrowSchema& schema, FlatColumn column,
                      std::vector<FlatColumn>& columns, Names& notes) {
  if (schema.dictionary != nullptr)
    return add_flat_columns(*schema.dictionary, column, columns, notes);
  const std::string stem = column.name + '_';
  column.format = schema.format;
  if (column.format == struct_format) {
    for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
      column.name = stem + name_of_field(*child);
      add_flat_columns(*child, column, columns, notes);
    }
  } else if (column.format.starts_with(fixed_list_format)) {
    for (int64_t index = 0;
         index < list_size(schema.format) && std::ssize(columns) <= most_features; ++index) {
      column.name = stem + std::to_string(index);
      add_flat_columns(*schema.children[0], column, columns, notes);
    }
  } else if (type_of_format(column.format)) {
    columns.push_back(std::move(column));
  } else {
    notes.push_back(fmt::format(
        "{} left out for being {}", column.name,
        column.format.starts_with('+') ? "a list or a map" : "neither numbers nor text"));
  }
}

// Some rows of an array, as ColumnValues has them.
struct ArrayRows {
  int64_t count;
  int64_t first;
  std::vector<int64_t> places = {};

  // Replaces each place that is not null by what `moved` makes of it.
  void move(const auto& moved) {
    if (places.empty()) {
      for (int64_t row = 0; row < count; ++row) places.push_back(first + row);
    }
    for (int64_t& place : places) place = place < 0 ? place : moved(place);
  }
};

// `rows` count from the array's own offset.
void visit_flat_columns(const ArrowSchema& schema, const ArrowArray& array, ArrayRows rows,
                        const std::function<void(const ColumnValues&)>& visit) {
  const std::string_view format = schema.format;
  const bool is_nested = format == struct_format || format.starts_with(fixed_list_format);
  if (!is_nested && !type_of_format(format)) return;
  const void* validity = array.null_count != 0 && array.n_buffers > 0 ? array.buffers[0] : nullptr;
  if (validity == nullptr && rows.places.empty()) {
    rows.first += array.offset;
  } else {
    rows.move([&](int64_t place) {
      return validity == nullptr || bit_at(validity, place + array.offset) ? place + array.offset
                                                                           : -1;
    });
  }
  if (schema.dictionary != nullptr) {
    with_integer_type(format, [&]<class T>(T) {
      rows.move([&](int64_t place) {
        return static_cast<int64_t>(static_cast<const T*>(array.buffers[1])[place]);
      });
    });
    return visit_flat_columns(*schema.dictionary, *array.dictionary, std::move(rows), visit);
  }
  if (!is_nested) return visit({format, array, rows.places, rows.first});
  if (format == struct_format) {
    for (int64_t child = 0; child < schema.n_children; ++child)
      visit_flat_columns(*schema.children[child], *array.children[child], rows, visit);
    return;
  }
  for (int64_t index = 0, size = list_size(format); index < size; ++index) {
    ArrayRows items = rows;
    items.move([&](int64_t place) { return place * size + index; });
    visit_flat_columns(*schema.children[0], *array.children[0], std::move(items), visit);
  }
}

}  // namespace

std::optional<ColumnType> type_of_format(std::string_view format) {
  if (format == "n") return ColumnType::undecided;
  if (format == "u" || format == "U" || format == "vu" || format.starts_with("tt"))
    return ColumnType::text;
  if (format.starts_with("td") || format.starts_with("ts")) return ColumnType::time;
  const bool is_number = (format.size() == 1 && std::string_view("bcCsSiIlLefg").find(format) !=
                                                    std::string_view::npos) ||
                         format.starts_with("d:") || format.starts_with("tD");
  return is_number ? std::optional(ColumnType::number) : std::nullopt;
}

std::vector<FlatColumn> flat_columns(const ArrowSchema& schema, Names& notes) {
  std::vector<FlatColumn> columns;
  for (int index = 0; index < schema.n_children; ++index) {
    const ArrowSchema& field = *schema.children[index];
    const std::string name = name_of_field(field);
    if (is_pandas_index(name)) {
      notes.emplace_back("pandas' index left out");
    } else {
      add_flat_columns(field, {name, name, index, {}}, columns, notes);
    }
  }
  return columns;
}

void for_each_column(const ArrowSchema& schema, const ArrowArray& batch,
                     const std::function<void(const ColumnValues&)>& visit) {
  visit_flat_columns(schema, batch, {batch.length, 0}, visit);
}

}  // namespace pando::arrow_data
