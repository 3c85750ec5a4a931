#include "io/text/libsvm_parser.hpp"

#include "io/text/read_double.hpp"

#include "core/text.hpp"

namespace pando::text {
namespace {

using parsed::BadRow;
using parsed::Role;

constexpr std::string_view blanks = " \t";

// Removes the first item from a line and returns it. It is empty at the line's end, or at a
// comment.
std::string_view take_item(std::string_view& line) {
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(blanks)));
  const auto ends = [](char letter) { return letter == ' ' || letter == '\t' || letter == '#'; };
  const std::string_view item(line.begin(), std::ranges::find_if(line, ends));
  line.remove_prefix(item.size());
  return item;
}

double libsvm_number(std::string_view text, std::string_view item) {
  double plain = 0;
  const char* end = text.data() + text.size();
  if (!text.empty() && read_double(text.data(), end, '.', plain) == end) return plain;
  if (const std::optional<double> value = CellRules{}.number(text)) return *value;
  throw BadRow(fmt::format(": '{:.60}' does not have a number where one should be", item));
}

// Returns the query's id if the item is one, and otherwise adds it to the last row.
std::optional<std::string_view> add_entry(std::string_view item, SparseBlock& rows) {
  const size_t colon = item.find(':');
  const bool is_query = item.starts_with("qid:");
  const auto whole =
      whole_text_as<int64_t>(is_query ? item.substr(colon + 1) : item.substr(0, colon));
  if (colon == std::string_view::npos || !whole || (*whole < 0 && !is_query))
    throw BadRow(fmt::format(": '{:.60}' is not index:value or qid:number", item));
  if (is_query) return item.substr(colon + 1);
  if (*whole >= most_features) {
    throw BadRow(fmt::format(": the index {} is past the limit of {} columns", *whole,
                             with_commas(most_features)));
  }
  rows.indices.push_back(static_cast<int32_t>(*whole));
  rows.values.push_back(static_cast<float>(libsvm_number(item.substr(colon + 1), item)));
  return {};
}

void require_distinct_indices(std::span<const int32_t> indices) {
  if (std::ranges::adjacent_find(indices, std::greater_equal{}) == indices.end()) return;
  std::vector<int32_t> sorted(indices.begin(), indices.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
    throw BadRow(fmt::format(": the index {} comes twice", *twice));
}

void refuse_options_for_columns(const parsed::ReadRequest& request) {
  const DataLayout& layout = request.layout;
  const bool converting = request.converting;
  for (const auto& [name, is_given] :
       {std::pair{"`weight`", layout.weight_given},
        {"`qid`", layout.query && (converting || *layout.query != "/qid")},
        {"`keep`", !layout.keep.empty()},
        {"`names`", !layout.text.names.empty()},
        {"`fold-group`", layout.group.has_value()},
        {"`base-margin`", layout.offset.has_value()},
        {"`label-upper-bound`", layout.upper_label.has_value()},
        {"a split by a column", layout.order.has_value()},
        {"`drop`", converting && !layout.drop.empty()},
        {"`categorical`", converting && !layout.categorical.empty()},
        {"`missing`", converting && !layout.missing.empty()}}) {
    if (is_given)
      refuse("{} is not for LibSVM; train takes `drop`, `categorical` and `missing`", name);
  }
}

}  // namespace

bool looks_like_libsvm(const TextInput& input) {
  int lead = 0;
  std::string_view rest = input.window();
  for (int lines = 0; lines < 100 && !rest.empty(); ++lines) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const std::string_view label = take_item(line);
    const std::string_view item = take_item(line);
    if (label.empty() || (item.empty() && whole_text_as<double>(label))) continue;
    const size_t colon = item.find(':');
    const bool pair = colon != std::string_view::npos &&
                      whole_text_as<double>(item.substr(colon + 1)) &&
                      (item.starts_with("qid:") || whole_text_as<int64_t>(item.substr(0, colon)));
    const std::string_view third = take_item(line);
    const bool fits = pair && (third.empty() || third.find(':') != std::string_view::npos) &&
                      whole_text_as<double>(label.substr(0, label.find_first_of(":,")));
    lead += fits ? 1 : -1;
  }
  return lead > 0;
}

parsed::TablePlan plan_libsvm(const TextInput& input, bool has_groups,
                              const parsed::ReadRequest& request) {
  refuse_options_for_columns(request);
  std::string_view label;
  std::string_view line;
  for (std::string_view rest = input.window(); label.empty() && !rest.empty();) {
    line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    label = take_item(line);
  }
  const bool has_ids = line.substr(0, line.find('#')).find("qid:") != std::string_view::npos;
  parsed::TablePlan plan{
      .columns = {}, .sparse = true, .first_file = input.name(), .input_names = {}};
  if (!request.layout.reads_labels) return plan;
  constexpr parsed::ColumnType number = parsed::ColumnType::number;
  plan.columns.push_back({"label", Role::label, number});
  if (label.find(':') != std::string_view::npos)
    plan.columns.push_back({"weight", Role::weight, number});
  if (request.layout.query && !has_ids && !has_groups) {
    refuse(
        "{} has no qid:N in its rows and no .query file beside it, and ranking needs each row's "
        "query",
        input.name());
  }
  // The ids are text if the rows have them, and otherwise they number the groups.
  if ((request.converting || request.layout.query) && (has_ids || has_groups))
    plan.columns.push_back({"qid", Role::query, has_ids ? parsed::ColumnType::text : number,
                            has_ids ? parsed::ColumnType::text : number});
  return plan;
}

void read_query_sizes(TextInput& groups, const std::string& data, int64_t rows,
                      std::vector<int64_t>& starts) {
  int64_t left = rows;
  for (std::string_view line; groups.next_line(line);) {
    const std::string_view item = take_item(line);
    if (item.empty()) continue;
    const int64_t size = whole_text_as<int64_t>(item).value_or(0);
    if (size <= 0 || !take_item(line).empty())
      refuse("{}, line {} is not a number of rows", groups.name(), groups.line() - 1);
    if (size > left) refuse("the groups in {} have more rows than {}", groups.name(), data);
    left -= size;
    starts.push_back(starts.back() + size);
  }
  if (left > 0) {
    refuse("{}, row {} (counting from 0): the groups in {} end before this row", data, rows - left,
           groups.name());
  }
}

LibsvmParser::LibsvmParser(const parsed::FileReading& reading)
    : labels_(reading.plan.with_role(Role::label)),
      weights_(reading.plan.with_role(Role::weight)),
      queries_(reading.plan.with_role(Role::query)),
      rows_have_queries_(!queries_.empty() && !reading.plan.columns[queries_.front()].is_plain()),
      checks_queries_(!queries_.empty() || reading.request.converting) {}

// As in XGBoost, the first item may be label:weight.
void LibsvmParser::add_label(std::string_view item, parsed::ChunkBuilder& builder) const {
  if (item.find(',') != std::string_view::npos)
    throw BadRow(fmt::format(": '{:.60}' is several labels, and a row may have one", item));
  const size_t colon = item.find(':');
  const double label = libsvm_number(item.substr(0, colon), item);
  if (labels_.empty()) return;
  const std::optional<int64_t> whole = whole_text_as<int64_t>(item.substr(0, colon));
  builder.set_number(builder.rows(), labels_.front(),
                     whole && *whole != 0 ? static_cast<Exact>(*whole) : label);
  if (weights_.empty() != (colon == std::string_view::npos))
    throw BadRow(": all rows must have a weight, or none");
  for (const int32_t column : weights_)
    builder.set_number(builder.rows(), column, libsvm_number(item.substr(colon + 1), item));
}

void LibsvmParser::add_row(std::string_view line, parsed::ChunkBuilder& builder) const {
  builder.reserve(builder.rows() + 1);
  add_label(take_item(line), builder);
  SparseBlock& rows = builder.sparse();
  const size_t first = rows.indices.size();
  int ids = 0;
  for (std::string_view item = take_item(line); !item.empty(); item = take_item(line)) {
    const std::optional<std::string_view> id = add_entry(item, rows);
    ids += id ? 1 : 0;
    if (id && rows_have_queries_) builder.set_text(builder.rows(), queries_.front(), *id);
  }
  require_distinct_indices(std::span(rows.indices).subspan(first));
  rows.ends.push_back(std::ssize(rows.indices));
  if (checks_queries_ && ids != (rows_have_queries_ ? 1 : 0))
    throw BadRow(": all rows must have one query id, or none");
}

void LibsvmParser::parse(std::string_view text, size_t limit, bool at_end, Piece& piece,
                         parsed::ChunkBuilder& builder) const {
  for (; piece.end < limit; ++piece.lines) {
    const size_t next = guess_start(text, piece.end + 1);
    if (next == text.size() && !at_end && text.back() != '\n') return;
    std::string_view line = text.substr(piece.end, next - piece.end);
    while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);
    if (std::string_view probe = line; !take_item(probe).empty()) {
      add_row(line, builder);
      builder.add_rows(1, piece.lines);
    }
    piece.end = next;
  }
}

}  // namespace pando::text
