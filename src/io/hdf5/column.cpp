#include "io/hdf5/column.hpp"

#include "data/derived_features.hpp"
#include "data/name_forms.hpp"

namespace pando::hdf5 {
namespace {

// Calls clear(row) for each row that the mask marks.
template <class Clear>
void apply_mask(const std::shared_ptr<Store>& mask, RowRange rows, Clear clear) {
  if (!mask) return;
  const Slot slot = mask->members().front().slot;
  const Strided marks = mask->cells(rows, slot);
  with_number(slot.scalar, [&]<class T>(T) {
    for (int64_t row = 0; row < rows.size(); ++row) {
      if (load<T>(marks.at(row)) != 0) clear(row);
    }
  });
}

// Reads a column whose stored numbers stand for a list of names.
Cells decoded(const Column& column, RowRange rows, Strided stored) {
  const Coding& coding = *column.coding;
  Cells cells{coding.names, std::vector<int32_t>(rows.size(), -1)};
  with_number(column.slot.scalar, [&]<class T>(T) {
    for (int64_t row = 0; row < rows.size(); ++row) {
      const T value = load<T>(stored.at(row));
      if (!coding.places.empty()) {
        const auto found = coding.places.find(static_cast<int64_t>(value));
        if (found != coding.places.end()) cells.codes[row] = found->second;
      } else if (static_cast<double>(value) >= static_cast<double>(coding.names->size())) {
        refuse("{} has the code {} in row {}, but lists only {} names", column.store->object().name,
               value, rows.begin + row, coding.names->size());
      } else if (static_cast<double>(value) >= 0) {
        cells.codes[row] = static_cast<int32_t>(value);
      }
    }
  });
  return cells;
}

// Reads a column that stores its values directly, and lists the distinct ones as names.
Cells encoded(const Column& column, RowRange rows, Strided stored) {
  Names names;
  std::vector<int32_t> codes(rows.size());
  std::unordered_map<std::string_view, int32_t> places;
  if (!column.missing_text.empty()) places[column.missing_text] = -1;
  for (int64_t row = 0; row < rows.size(); ++row) {
    const auto [place, is_new] =
        places.try_emplace(content_of(stored.at(row), column.slot), names.size());
    if (is_new) names.push_back(name_of(stored.at(row), column.slot));
    codes[row] = place->second;
  }
  return {std::make_shared<Names>(std::move(names)), std::move(codes)};
}

void read_seconds(const Column& column, RowRange rows, float* values, int64_t stride) {
  const std::shared_ptr<Store>& converted = column.time.seconds;
  const Strided cells = converted ? converted->cells(rows, converted->members().front().slot)
                                  : column.store->cells(rows, column.slot);
  for (int64_t row = 0; row < rows.size(); ++row) {
    values[row * stride] =
        converted ? load<float>(cells.at(row))
                  : as_seconds(load<int64_t>(cells.at(row)), column.time.ticks_per_second);
  }
}

std::vector<Exact> exact_numbers(Store& store, Slot slot, RowRange rows) {
  std::vector<Exact> values(rows.size());
  const Strided cells = store.column_cells(rows, slot);
  with_number(slot.scalar, [&]<class T>(T) {
    for (int64_t row = 0; row < rows.size(); ++row) values[row] = load<T>(cells.at(row));
  });
  return values;
}

std::vector<Exact> exact_dates(const Column& column, RowRange rows) {
  Store& store = column.instants ? *column.instants : *column.store;
  std::vector<Exact> values =
      exact_numbers(store, column.instants ? store.members().front().slot : column.slot, rows);
  const int64_t unit = column.instants ? microseconds_per_second : column.time.ticks_per_second;
  for (Exact& value : values) {
    const std::optional<int64_t> instant = as_instant(static_cast<int64_t>(value), unit);
    value = instant ? static_cast<Exact>(*instant) : NAN;
  }
  return values;
}

}  // namespace

std::vector<Exact> Column::read_exact(RowRange rows, ExactColumn kind) const {
  const std::string where = fmt::format("the column '{:.60}' of {}", name, store->object().name);
  if (is_text()) return times_from_names(read_names(rows), kind.order, where);
  std::vector<Exact> values =
      holds_dates() ? exact_dates(*this, rows) : exact_numbers(*store, slot, rows);
  if (remainders) {
    const std::vector<Exact> rests =
        exact_numbers(*remainders, remainders->members().front().slot, rows);
    std::ranges::transform(values, rests, values.begin(), std::plus{});
  }
  apply_mask(mask, rows, [&](int64_t row) { values[row] = NAN; });
  const auto is_empty = [](Exact value) { return std::isnan(value); };
  if (kind.is_time == holds_dates() || std::ranges::all_of(values, is_empty)) return values;
  refuse("{} holds {} there", where,
         kind.is_time ? "numbers, but training had dates" : "dates, but training had numbers");
}

void Column::read_numbers(RowRange rows, int64_t count, float* values, int64_t stride) const {
  if (time.needs_scaling()) {
    read_seconds(*this, rows, values, stride);
  } else if (stride != count || !store->read_floats(rows, count, values)) {
    const Strided cells = count == 1 ? store->column_cells(rows, slot) : store->cells(rows, slot);
    with_number(slot.scalar, [&]<class T>(T) {
      for (int64_t row = 0; row < rows.size(); ++row) {
        for (int64_t column = 0; column < count; ++column) {
          // Convert through float64, as a number in a text file is, so that both round alike.
          const auto wide = static_cast<double>(load<T>(cells.at(row, column)));
          values[row * stride + column] = static_cast<float>(wide);
        }
      }
    });
  }
  apply_mask(mask, rows, [&](int64_t row) { values[row * stride] = NAN; });
}

Cells Column::read_names(RowRange rows) const {
  if (instants) return exact_cells(exact_dates(*this, rows), /*are_times=*/true);
  if (remainders) return exact_cells(read_exact(rows, {}), /*are_times=*/false);
  Cells cells = (coding ? decoded : encoded)(*this, rows, store->column_cells(rows, slot));
  apply_mask(mask, rows, [&](int64_t row) { cells.codes[row] = -1; });
  return cells;
}

std::vector<Column> columns_of(const std::shared_ptr<Store>& store, const Member& member,
                               const std::string& name) {
  require_within_limits(store->object().name, store->rows(), member.count);
  std::vector<Column> columns;
  columns.reserve(member.count);
  for (int64_t index = 0; index < member.count; ++index) {
    columns.push_back({member.count > 1 && !name.empty() ? fmt::format("{}_{}", name, index) : name,
                       store, member.slot.after(index), member.coding});
    if (member.slot.scalar == Scalar::unreadable)
      columns.back().flaw = "holds neither numbers nor text";
  }
  return columns;
}

std::shared_ptr<const Coding> coding_by_place(Names names) {
  return std::make_shared<Coding>(Coding{std::make_shared<Names>(std::move(names))});
}

}  // namespace pando::hdf5
