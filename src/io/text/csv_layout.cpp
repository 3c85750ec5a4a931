#include "io/text/csv_layout.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "io/text/csv_header.hpp"

namespace pando::text {
namespace {

// If two separators fit equally well, the earlier one wins, since a file that is separated by
// semicolons may have a decimal comma in every number.
constexpr std::array<std::pair<char, const char*>, 5> separators{
    {{'\t', "tabs"}, {';', "semicolons"}, {'|', "bars"}, {',', "commas"}, {' ', "spaces"}}};

Sample take_sample(const TextInput& input, char separator, size_t most_rows) {
  Sample sample;
  size_t offset = 0;
  int64_t line = input.line();
  for (Record record;
       sample.rows.size() < most_rows &&
       split_record(input.window().substr(offset), input.at_end(), separator, record);) {
    const size_t start = std::exchange(offset, offset + record.bytes);
    const int64_t own_line = std::exchange(line, line + record.lines);
    if (!record.is_blank()) sample.rows.push_back({std::exchange(record, {}), start, own_line});
  }
  std::map<size_t, size_t> widths;
  for (const SampleRow& row : sample.body()) ++widths[row.record.cells.size()];
  for (const auto& [width, rows] : widths) {
    if (rows < sample.regular_rows) continue;
    sample.width = width;
    sample.regular_rows = rows;
  }
  return sample;
}

char find_separator(const TextInput& input) {
  constexpr size_t rows_looked_at = 200;
  // A lone column of timestamps is not two columns with a space between.
  const Sample lines = take_sample(input, ',', rows_looked_at);
  if (lines.width == 1 && read_time(lines.rows.back().record.cells.front()).is_time()) return ',';
  char best = ',';
  double best_share = 0;
  for (const auto& [separator, name] : separators) {
    const Sample sample = take_sample(input, separator, rows_looked_at);
    if (sample.width < 2 || (separator == ' ' && best_share > 0)) continue;
    const double share =
        static_cast<double>(sample.regular_rows) / static_cast<double>(sample.body().size());
    // The comma must win clearly, or one faulty row could make decimal commas look like separators.
    if (share <= best_share + (best_share >= 0.5 && separator == ',' ? 0.3 : 0)) continue;
    best = separator;
    best_share = share;
  }
  return best;
}

// Finds the decimal mark. A number such as 1,234 or 1.234 can be read both ways, so only the
// unambiguous numbers decide.
void find_decimal(const TextInput& input, const Sample& sample, bool may_have_commas,
                  CsvLayout& layout) {
  const CellRules with_point{'.', true};
  const CellRules with_comma{',', true};
  int64_t points = 0;
  int64_t commas = 0;
  std::string doubt;
  const auto holds_comma = [](std::string_view cell) {
    return cell.find(',') != std::string_view::npos;
  };
  const bool has_commas = std::ranges::any_of(sample.rows, [&](const SampleRow& row) {
    return std::ranges::any_of(row.record.cells, holds_comma);
  });
  const bool points_may_group = layout.separator == ';' || may_have_commas;
  const auto judge = [&](std::string_view cell, int64_t line) {
    const bool has_comma = holds_comma(cell);
    if (!has_comma && cell.find('.') == std::string_view::npos) return;
    const bool as_point = with_point.number(cell).has_value();
    const bool as_comma = with_comma.number(cell).has_value();
    points += as_point && !as_comma ? 1 : 0;
    commas += as_comma && !as_point && has_comma ? 1 : 0;
    if (as_point && as_comma && (has_comma || points_may_group) && doubt.empty())
      doubt = fmt::format("line {}: '{}'", line, cell);
  };
  for (const SampleRow& row : sample.rows) {
    for (const std::string_view cell : row.record.cells) judge(cell, row.line);
    // Where no cell has a comma, one number with a sure point settles it.
    if (points > 0 && !has_commas) break;
  }
  if (points + commas == 0 && !doubt.empty()) {
    refuse(
        "{}, {} may have a decimal mark or a thousands mark; give `decimal` point or `decimal` "
        "comma",
        input.name(), doubt);
  }
  layout.rules.decimal = commas > points ? ',' : '.';
  layout.rules.groups = (points > 0) != (commas > 0);
}

// Guesses a column's type. A column with more numbers than words is numeric, so that its words are
// reported as errors and do not become categories.
ColumnType find_type(std::span<const SampleRow> rows, size_t column, const CellRules& rules) {
  std::array<size_t, 5> counts{};
  const auto count = [&](Meaning meaning) -> size_t& {
    return counts.at(static_cast<size_t>(meaning));
  };
  std::vector<std::string_view> numbers;
  std::set<std::string_view> words;
  for (const SampleRow& row : rows) {
    if (column >= row.record.cells.size()) continue;
    const std::string_view cell = row.record.cells[column];
    const Meaning meaning = rules.meaning(cell);
    ++count(meaning);
    if (meaning == Meaning::number) numbers.push_back(cell);
    if (2 * numbers.size() > rows.size()) break;
    if (meaning > Meaning::number) words.insert(cell);
  }
  if (numbers.size() > count(Meaning::truth) + count(Meaning::word)) return ColumnType::number;
  if (words.empty()) return ColumnType::undecided;
  if (std::set(numbers.begin(), numbers.end()).size() >= words.size()) return ColumnType::number;
  return count(Meaning::word) + numbers.size() == 0 ? ColumnType::truth : ColumnType::text;
}

}  // namespace

CsvLayout read_layout(TextInput& input, const CsvOptions& options) {
  std::string_view line;
  for (int64_t skipped = 0; skipped < options.skip_lines && input.next_line(line);) ++skipped;
  if (options.skip_lines > 0 && !input.at_end()) input.fill();
  std::optional<char> separator = options.separator;
  // Excel takes this line as a setting.
  if (input.window().starts_with("sep=") && input.window().find_first_of("\r\n") == 5) {
    input.next_line(line);
    if (!separator && line.back() != '"') separator = line.back();
  }
  CsvLayout layout;
  layout.separator = separator ? *separator : find_separator(input);
  layout.rules = {options.decimal.value_or('.'), true, options.missing, options.usual_missing};
  constexpr size_t most_sample_rows = 20'000;
  const Sample sample = take_sample(input, layout.separator, most_sample_rows);
  if (sample.rows.empty()) {
    refuse(
        "{} has no rows{}", input.name(),
        input.window().find('"') == std::string_view::npos ? "" : "; is a closing quote missing?");
  }
  if (!options.decimal) find_decimal(input, sample, options.may_have_commas, layout);

  const auto* known =
      std::ranges::find(separators, layout.separator, &decltype(separators)::value_type::first);
  layout.notes = {known != separators.end() ? fmt::format("separated by {}", known->second)
                                            : fmt::format("separated by '{}'", layout.separator),
                  layout.rules.decimal == '.' ? "decimal points" : "decimal commas"};
  const size_t first = find_header(input.name(), sample, options, layout);
  const std::span<const SampleRow> data = std::span(sample.rows).subspan(first);
  const size_t width = layout.header.empty() ? sample.width : layout.header.size();
  for (size_t column = 0; column < width; ++column)
    layout.types.push_back(find_type(data, column, layout.rules));
  const SampleRow& start = data.empty() ? sample.rows.back() : data.front();
  input.consume(start.offset, start.line - input.line());
  if (data.empty()) input.consume(start.record.bytes, start.record.lines);
  return layout;
}

}  // namespace pando::text
