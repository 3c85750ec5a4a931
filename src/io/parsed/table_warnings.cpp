// Looks for the mistakes that make a model seem better than it is, or that skew it.
#include <boost/algorithm/string/predicate.hpp>

#include "core/text.hpp"
#include "io/parsed/table_review.hpp"

namespace pando::parsed {
namespace {

// Among fewer rows, these patterns often come by chance.
constexpr int64_t least_rows_to_judge = 30;

// A column's values in the first rows. Text is numbered in order of first appearance.
std::vector<Exact> first_values(const ParsedTable& table, int32_t column) {
  if (table.types[column] != ColumnType::text) return table.read_exact(table.held, column);
  NameMap<int32_t> codes;
  std::vector<Exact> values;
  table.read_names(table.held, column, [&](RowRange rows, const Cells& cells) {
    for (int64_t row = 0; row < rows.size(); ++row) {
      const std::string name(cells.name(row));
      values.push_back(
          name.empty() ? NAN
                       : static_cast<Exact>(codes.try_emplace(name, codes.size()).first->second));
    }
  });
  return values;
}

bool is_named_as_id(const std::string& name) {
  return boost::iequals(name, "id") || boost::iends_with(name, "_id") ||
         boost::iends_with(name, " id") || name.ends_with("ID") || name.ends_with("Id") ||
         boost::iends_with(name, "_key");
}

// Whole numbers that all differ are an id if they are named so, or leave few numbers unused.
bool looks_like_id(const ParsedTable& table, int32_t column, std::vector<Exact> values) {
  const int64_t rows = table.summary.rows;
  if (table.types[column] == ColumnType::text)
    return 10 * std::ssize(table.names_of(column)) > 9 * rows;
  if (table.types[column] != ColumnType::number ||
      !std::ranges::all_of(values, [](Exact value) { return value == std::trunc(value); }))
    return false;
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end() &&
         (is_named_as_id(table.plan.columns[column].name) ||
          values.back() - values.front() < 2 * rows);
}

// Whether each label goes with one value and each value with one label, and all recur.
bool matches_one_to_one(std::span<const Exact> values, std::span<const Exact> labels) {
  std::map<Exact, Exact> by_label;
  std::map<Exact, Exact> by_value;
  int64_t rows = 0;
  for (size_t row = 0; row < values.size(); ++row) {
    if (std::isnan(values[row]) || std::isnan(labels[row])) continue;
    ++rows;
    if (by_label.try_emplace(labels[row], values[row]).first->second != values[row] ||
        by_value.try_emplace(values[row], labels[row]).first->second != labels[row])
      return false;
  }
  return rows >= least_rows_to_judge && by_label.size() > 1 && 5 * std::ssize(by_label) <= rows;
}

// Whether the values are the labels in another unit, to within rounding.
bool is_proportional(std::span<const Exact> values, std::span<const Exact> labels) {
  // The means and the sums of products about them are updated row by row, as Welford did.
  double rows = 0;
  double mean_x = 0;
  double mean_y = 0;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (size_t row = 0; row < values.size(); ++row) {
    const auto x = static_cast<double>(values[row]);
    const auto y = static_cast<double>(labels[row]);
    if (!std::isfinite(x) || !std::isfinite(y)) continue;
    const double dx = x - mean_x;
    const double dy = y - mean_y;
    mean_x += dx / ++rows;
    mean_y += dy / rows;
    xx += dx * (x - mean_x);
    xy += dx * (y - mean_y);
    yy += dy * (y - mean_y);
  }
  return rows >= least_rows_to_judge && xy * xy > 0.9999 * xx * yy && xx * yy > 0;
}

void warn_of_leaks(Log& log, const ParsedTable& table) {
  const std::vector<int32_t> labels = table.plan.with_role(Role::label);
  const std::vector<Exact> label_values =
      labels.empty() ? std::vector<Exact>() : first_values(table, labels.front());
  const int32_t features = table.plan.features;
  std::vector<float> numbers(table.held.size() * features);
  table.read_features(table.held, features, numbers.data());
  for (int32_t column = 0; column < features; ++column) {
    const bool is_text = table.types[column] == ColumnType::text;
    std::vector<Exact> values(table.held.size());
    for (size_t row = 0; row < values.size(); ++row) values[row] = numbers[row * features + column];
    if (table.types[column] >= ColumnType::text || table.summary.numbers[column].rounded)
      values = first_values(table, column);
    const std::string name = shown_name(table, column);
    const std::string remedy = "`drop` " + shell_word(table.plan.columns[column].name);
    if (!labels.empty() && (matches_one_to_one(values, label_values) ||
                            (!is_text && table.types[labels.front()] != ColumnType::text &&
                             is_proportional(values, label_values)))) {
      log.warn(
          "{} looks like a copy of the label, so the model will seem better than it is; give {}",
          name, remedy);
    } else if (looks_like_id(table, column, std::move(values))) {
      log.warn("{} is different in almost every row; if it is an id, give {}", name, remedy);
    }
  }
}

// Looks for a last row that is the sum of the others, and for a cell such as "Total" that comes at
// most once in each file.
void warn_of_totals(Log& log, const ParsedTable& table) {
  const TableSummary& summary = table.summary;
  int64_t filled = 0;
  int64_t summed = 0;
  for (size_t column = 0; const NumberSummary& numbers : summary.numbers) {
    const double last = table.types[column] == ColumnType::number ? summary.last_row[column] : NAN;
    ++column;
    if (!std::isfinite(last) || last == 0) continue;
    ++filled;
    summed +=
        numbers.nonzero > 3 && std::abs(numbers.sum - 2 * last) <= 1e-3 * std::abs(last) ? 1 : 0;
  }
  std::optional<Place> place;
  for (const auto& [column, cells] : summary.names) {
    const int64_t count = cells.totals.cells;
    if (count > 0 && count <= std::ssize(table.files) && summary.rows > 3 * count)
      place = cells.totals.place;
  }
  if (summed > 0 && 3 * summed >= filled) place = summary.last_place;
  if (place) log.warn("{} looks like a row of totals; if it is, remove it", table.locate(*place));
}

}  // namespace

void warn_of_mistakes(const Communicator& ranks, Log& log, ParsedTable& table, bool for_training) {
  for (const auto& [column, cells] : table.summary.names) {
    const Sighting& number = cells.of(CellKind::number);
    if (table.types[column] != ColumnType::text || number.cells == 0) continue;
    log.warn("{} is mostly words, so its numbers, such as {:.60}, are categories too",
             shown_name(table, column), number.text);
  }
  if (table.plan.sparse) return;
  warn_of_totals(log, table);
  if (!for_training || table.summary.rows < least_rows_to_judge) return;
  // For as long as it looks, the first rank holds the first rows in place of its own. Those of a
  // frame stay where they are, so it looks only at as many as it has.
  const int64_t rows =
      std::clamp<int64_t>(200'000 / table.plan.features, least_rows_to_judge, 5000);
  RowRange looked_at{0, ranks.is_first() ? std::min(rows, table.summary.rows) : 0};
  if (table.unstored_features) looked_at.end = std::min(looked_at.end, table.held.end);
  std::vector<Chunk> chunks = fetch_rows(ranks, table, looked_at);
  std::swap(table.chunks, chunks);
  std::swap(table.held, looked_at);
  ranks.on_first([&] {
    if (table.held.size() >= least_rows_to_judge) warn_of_leaks(log, table);
  });
  table.chunks = std::move(chunks);
  table.held = looked_at;
}

}  // namespace pando::parsed
