// Most rows take the quick way, which parses numbers as it splits the line. A row with anything
// unusual, such as a line end within quotes, goes through split_record instead.
#include "io/text/csv_parser.hpp"

#include "core/text.hpp"
#include "data/name_forms.hpp"
#include "io/text/read_double.hpp"
#include "io/text/short_decimal.hpp"

namespace pando::text {
namespace {

constexpr size_t not_quick = std::string_view::npos;

bool is_padding(char letter) { return letter == ' ' || letter == '\t'; }

}  // namespace

CsvParser::CsvParser(const CsvLayout& layout, const parsed::NamedColumns& columns, Names constants,
                     const parsed::FileReading& reading)
    : layout_(layout),
      reading_(reading),
      constants_(std::move(constants)),
      width_(columns.names.size() - constants_.size()),
      uses_(columns.names.size()) {
  for (int32_t column = 0; const int32_t place : reading.places) {
    Use& use = uses_[place];
    use.columns.push_back(column);
    use.is_plain = use.columns.size() == 1 && reading.plan.columns[column].is_plain();
    ++column;
  }
  for (size_t place = 0; place < width_; ++place) {
    const bool is_blank =
        std::ranges::binary_search(columns.blanks, place) && uses_[place].columns.empty();
    is_blank ? blanks_.push_back(place) : void(least_width_ = place + 1);
  }
  const auto is_number = [](const std::string& name) {
    return whole_text_as<double>(name).has_value();
  };
  if (std::ranges::any_of(layout.header, is_number))
    header_start_ = layout.header.front() + (width_ > 1 ? layout.separator + layout.header[1] : "");
  has_quick_way_ = layout.separator != ' ' && layout.separator != layout.rules.decimal &&
                   blanks_.empty() &&
                   std::ranges::any_of(std::span(uses_).first(width_), &Use::is_plain);
}

bool CsvParser::has_right_width(const Record& record) const {
  const std::span<const std::string_view> cells = record.cells;
  return cells.size() >= least_width_ &&
         std::ranges::all_of(cells.subspan(std::min(width_, cells.size())),
                             &std::string_view::empty);
}

// Text within quotes seldom looks like several rows of the right width.
size_t CsvParser::guess_start(std::string_view text, size_t from) const {
  constexpr int lines_tried = 100;
  constexpr int rows_checked = 4;
  constexpr size_t bytes_looked_at = size_t{1} << 16;
  const size_t first = RowParser::guess_start(text, from);
  text = text.substr(0, first + bytes_looked_at);
  if (text.find('"', first) == std::string_view::npos) return first;
  Record record;
  size_t start = first;
  for (int tried = 0; tried < lines_tried && start < text.size(); ++tried) {
    int checked = 0;
    for (size_t at = start; checked < rows_checked; at += record.bytes) {
      if (!split_record(text.substr(at), false, layout_.separator, record)) {
        if (checked > 0) return start;
        break;
      }
      if (record.is_blank()) continue;
      if (!has_right_width(record) || record.cells.front().ends_with('"')) break;
      ++checked;
    }
    if (checked == rows_checked) return start;
    start = RowParser::guess_start(text, start + 1);
  }
  return first;
}

// Finds a cell that has no blanks around it and no quote or line end within. Returns its length
// with any quotes, or not_quick.
size_t CsvParser::take_cell(std::string_view text, std::string_view& cell) const {
  const bool is_quoted = text.starts_with('"');
  const char closing = is_quoted ? '"' : layout_.separator;
  const size_t begin = is_quoted ? 1 : 0;
  size_t end = begin;
  while (end < text.size() && text[end] != closing && text[end] != '\n' && text[end] != '\r') ++end;
  cell = text.substr(begin, end - begin);
  if (end == text.size() || (is_quoted && text[end] != '"') ||
      (!cell.empty() && (is_padding(cell.front()) || is_padding(cell.back()))))
    return not_quick;
  return end + begin;
}

// Returns the end of a cell that is empty or a number with nothing to note of it, or else null.
// `has_number` is set if it is a number of any kind.
const char* CsvParser::take_number(const char* at, const char* end, float& value,
                                   bool& has_number) const {
  const auto ends_cell = [&](const char* stop) {
    return stop != end && (*stop == layout_.separator || *stop == '\n' || *stop == '\r');
  };
  const char mark = layout_.rules.decimal;
  if (end - at > short_decimal_bytes) {
    if (const char* stop = parse_short_decimal(at, mark, value);
        stop != nullptr && ends_cell(stop)) {
      has_number = true;
      return stop;
    }
  }
  value = NAN;
  if (ends_cell(at)) return at;
  double wide = 0;
  const char* stop = read_double(at, end, mark, wide);
  if (stop == nullptr || !ends_cell(stop) || !std::isfinite(wide)) return nullptr;
  has_number = true;
  value = static_cast<float>(wide);
  return std::abs(wide) <= parsed::most_exact_float && !has_leading_zero({at, stop}) ? stop
                                                                                     : nullptr;
}

// Returns the row's length, or not_quick. A row that has no number might be blank, or the header
// again, and so is not taken either.
[[gnu::flatten]] size_t CsvParser::split_quickly(std::string_view text,
                                                 std::span<const parsed::ChunkBuilder::Slot> slots,
                                                 int64_t row,
                                                 std::vector<OtherCell>& others) const {
  const char separator = layout_.separator;
  const char* at = text.data();
  const char* end = at + text.size();
  bool has_number = false;
  for (size_t place = 0; place < width_; ++place) {
    if (place > 0 && (at == end || *at++ != separator)) return not_quick;
    const parsed::ChunkBuilder::Slot slot = slots[place];
    if (const char* stop =
            slot.first != nullptr ? take_number(at, end, slot[row], has_number) : nullptr) {
      at = stop;
      continue;
    }
    std::string_view cell;
    const size_t bytes = take_cell({at, end}, cell);
    if (bytes == not_quick) return not_quick;
    others.push_back({place, cell});
    at += bytes;
  }
  const std::string_view rest(at, end);
  if (!has_number || (!rest.starts_with('\n') && !rest.starts_with("\r\n"))) return not_quick;
  return text.size() - rest.size() + (rest.front() == '\r' ? 2 : 1);
}

// Files that were joined end to end have their headers among the rows.
bool CsvParser::repeats_header(const Record& record) const {
  if (layout_.header.empty() || record.cells.size() != width_) return false;
  std::string_view first = record.cells.front();
  for (const std::string_view prefix : {"\xEF\xBB\xBF", "# "}) {
    if (first.starts_with(prefix)) first.remove_prefix(prefix.size());
  }
  return first == layout_.header.front() &&
         std::equal(record.cells.begin() + 1, record.cells.end(), layout_.header.begin() + 1);
}

void CsvParser::add_record(const Record& record, parsed::ChunkBuilder& builder) const {
  const std::vector<std::string_view>& cells = record.cells;
  if (!has_right_width(record)) {
    throw parsed::BadRow(fmt::format(
        " has {}, but the table has {}; it starts '{:.40}'", counted(std::ssize(cells), "cell"),
        counted(static_cast<int64_t>(width_), "column"), cells.front()));
  }
  for (const size_t place : blanks_) {
    if (place >= cells.size() || cells[place].empty()) continue;
    throw parsed::BadRow(
        fmt::format(", column {} has '{:.60}' under no name; name the columns with `names`", place,
                    cells[place]));
  }
  for (size_t place = 0; place < least_width_; ++place) {
    for (const int32_t column : uses_[place].columns) {
      std::string_view cell = cells[place];
      for (const auto& [padded_place, padded] : record.padded) {
        if (padded_place == place && reading_.plan.columns[column].role == parsed::Role::kept)
          cell = padded;
      }
      builder.set_text(builder.rows(), column, cell);
    }
  }
}

void CsvParser::end_row(int64_t line, parsed::ChunkBuilder& builder) const {
  for (size_t place = width_; place < uses_.size(); ++place) {
    for (const int32_t column : uses_[place].columns)
      builder.set_text(builder.rows(), column, constants_[place - width_]);
  }
  builder.add_rows(1, line);
}

std::vector<parsed::ChunkBuilder::Slot> CsvParser::plain_slots(
    parsed::ChunkBuilder& builder) const {
  std::vector<parsed::ChunkBuilder::Slot> slots(width_);
  for (size_t place = 0; place < width_; ++place) {
    if (uses_[place].is_plain) slots[place] = builder.slot(uses_[place].columns.front());
  }
  return slots;
}

bool CsvParser::take_record(std::string_view text, bool at_end, Record& record, Piece& piece,
                            parsed::ChunkBuilder& builder) const {
  if (!split_record(text, at_end, layout_.separator, record)) {
    if (at_end) throw parsed::BadRow(": a quote is never closed");
    return false;
  }
  if (record.is_blank() || repeats_header(record)) {
    ++piece.part.summary.skipped_rows[reading_.file];
  } else {
    add_record(record, builder);
    end_row(piece.lines, builder);
  }
  piece.end += record.bytes;
  piece.lines += record.lines;
  return true;
}

void CsvParser::parse(std::string_view text, size_t limit, bool at_end, Piece& piece,
                      parsed::ChunkBuilder& builder) const {
  std::vector<parsed::ChunkBuilder::Slot> slots;
  std::vector<OtherCell> others;
  Record record;
  for (int64_t room = 0; piece.end < limit;) {
    const int64_t row = builder.rows();
    if (row == room) {
      // The rows so far tell about how many are to come.
      const size_t done = std::max<size_t>(piece.end - piece.begin, 1);
      room += 2 + static_cast<int64_t>((limit - piece.end) * row / done) * 9 / 8;
      builder.reserve(room);
      slots = plain_slots(builder);
    }
    const std::string_view rest = text.substr(piece.end);
    const bool may_be_quick =
        has_quick_way_ && (header_start_.empty() || !rest.starts_with(header_start_));
    others.clear();
    const size_t bytes = may_be_quick ? split_quickly(rest, slots, row, others) : not_quick;
    if (bytes == not_quick) {
      if (!take_record(rest, at_end, record, piece, builder)) return;
      continue;
    }
    for (const auto& [place, cell] : others) {
      for (const int32_t column : uses_[place].columns) builder.set_text(row, column, cell);
    }
    end_row(piece.lines++, builder);
    piece.end += bytes;
  }
}

}  // namespace pando::text
