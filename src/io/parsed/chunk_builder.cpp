#include "io/parsed/chunk_builder.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "comm/packed.hpp"
#include "data/name_forms.hpp"

namespace pando::parsed {
namespace {

namespace spelling = text::spelling;

// pandas writes whole numbers as 1.0 in a column that has missing cells.
std::string_view without_zero_fraction(std::string_view cell, char decimal) {
  const size_t mark = cell.find(decimal);
  const bool whole = mark != std::string_view::npos &&
                     cell.find_first_not_of('0', mark + 1) == std::string_view::npos &&
                     whole_text_as<int64_t>(cell.substr(0, mark));
  return whole ? cell.substr(0, mark) : cell;
}

CellKind kind_of_time(const TimeReadings& time) {
  if (time.day_first == time.month_first) return CellKind::time;
  if (time.day_first && time.month_first) return CellKind::ambiguous;
  return time.day_first ? CellKind::day_first : CellKind::month_first;
}

}  // namespace

Names missing_words(const Names& markers) {
  Names words = markers;
  std::erase_if(words,
                [](const std::string& word) { return whole_text_as<double>(word).has_value(); });
  return words;
}

bool names_totals(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const auto is_it = [&](std::string_view word) {
    return word.size() == cell.size() && boost::iequals(word, cell);
  };
  return std::ranges::any_of(std::array{"total", "totals", "grand total", "sum"}, is_it);
}

std::string wrong_type_message(const StoredColumn& column, ColumnType type, std::string_view cell,
                               char decimal) {
  std::string remedy = fmt::format("correct it, or if it means missing give `missing` {:.70}",
                                   shell_word(std::string(cell)));
  if (type == ColumnType::number && text::CellRules{decimal == '.' ? ',' : '.'}.number(cell))
    remedy = "see `decimal`, or correct it";
  if (column.required == ColumnType::undecided && column.role != Role::order)
    remedy += "; if the column is of categories, give `categorical` " + shell_word(column.name);
  if (names_totals(cell)) remedy = "if this is a row of totals, remove it";
  const char* wanted = type == ColumnType::time ? "a date" : "a number";
  return fmt::format("'{:.60}' is not {}, as the column's other cells are; {}", cell,
                     type == ColumnType::truth ? "true or false" : wanted, remedy);
}

ChunkBuilder::ChunkBuilder(const FileReading& reading)
    : reading_(reading),
      plan_(reading.plan),
      markers_(reading.request.layout.missing),
      open_(plan_.size()),
      numbers_(plan_.size()) {}

void ChunkBuilder::reserve(int64_t end) {
  if (end <= capacity_) return;
  capacity_ = std::max(end, capacity_ + capacity_ / 2);
  features_.resize(capacity_ * plan_.features, NAN);
  others_.resize(capacity_ * (plan_.size() - plan_.features), NAN);
}

void ChunkBuilder::add_rows(int64_t count, int64_t first_line) {
  if (rows_ == 0) first_line_ = first_line;
  rows_ += count;
  for (int64_t line = first_line; line < first_line + count; ++line)
    lines_.push_back(static_cast<int32_t>(line - first_line_));
}

ChunkBuilder::OpenColumn& ChunkBuilder::open(int32_t column) {
  if (!open_[column]) open_[column] = std::make_unique<OpenColumn>();
  return *open_[column];
}

// In training, a label of 0 is still a label when features of 0 are missing.
bool ChunkBuilder::takes_number_markers(int32_t column) const {
  return column < plan_.features || (reading_.request.converting && !plan_.sparse);
}

void ChunkBuilder::refuse_cell(int32_t column, std::string_view why) const {
  throw BadRow(fmt::format("{}: {}", plan_.describe_cell(column, reading_.places[column]), why));
}

Place ChunkBuilder::place_of(int64_t row, int32_t column) const {
  return {reading_.file, first_line_ + lines_[row], reading_.places[column]};
}

void ChunkBuilder::set_number(int64_t row, int32_t column, Exact value) {
  // Every format narrows through float64, so that all round alike.
  const auto narrowed = static_cast<float>(static_cast<double>(value));
  slot(column)[row] = narrowed;
  if (!(std::abs(value) > most_exact_float && std::abs(value) < 0x1p64L)) return;
  if (takes_number_markers(column) && markers_.contains(narrowed)) return;
  NumberSummary& summary = numbers_[column];
  summary.lowest_large = std::min(summary.lowest_large, narrowed);
  summary.highest_large = std::max(summary.highest_large, narrowed);
  if (value == narrowed) return;
  std::vector<double>& remainders = open(column).details.remainders;
  if (std::ssize(remainders) <= row) remainders.resize(capacity_);
  remainders[row] = static_cast<double>(value - narrowed);
  summary.has_remainders = true;
  summary.rounded = summary.rounded || value == std::trunc(value);
}

void ChunkBuilder::set_instant(int64_t row, int32_t column, int64_t instant) {
  const StoredColumn& stored = plan_.columns[column];
  if (stored.is_plain())
    refuse_cell(column, wrong_type_message(stored, ColumnType::number, time_name(instant)));
  if (markers_.contains_instant(instant)) return;
  std::vector<int64_t>& instants = open(column).details.instants;
  if (std::ssize(instants) <= row) instants.resize(capacity_, no_instant);
  instants[row] = instant;
}

// Returns nothing for a word, and NaN for a cell that is missing among numbers.
std::optional<Exact> ChunkBuilder::number_in(int32_t column, std::string_view cell) {
  const text::CellRules& rules = reading_.rules;
  text::Spelling& noted = numbers_[column].spelling;
  const std::optional<double> value = rules.number(cell);
  if (!value || std::isnan(*value)) {
    if (rules.meaning(cell) != text::Meaning::gap) return {};
    noted |= spelling::gap_words;
    return NAN;
  }
  if (has_leading_zero(cell) || cell.starts_with('+') || !whole_text_as<double>(cell))
    noted |= spelling::respelt;
  if (std::abs(*value) < 0x1p53) return *value;
  cell = without_zero_fraction(cell, rules.decimal);
  if (const auto whole = whole_text_as<int64_t>(cell)) return *whole;
  if (const auto whole = whole_text_as<uint64_t>(cell)) return *whole;
  return *value;
}

void ChunkBuilder::set_plain(int64_t row, int32_t column, std::string_view cell) {
  const text::CellRules& rules = reading_.rules;
  if (rules.is_missing(cell)) {
    if (!cell.empty() && std::ranges::count(rules.missing, cell) == 0)
      numbers_[column].spelling |= spelling::missing_words;
    return set_number(row, column, NAN);
  }
  const std::optional<Exact> value = number_in(column, cell);
  if (value) return set_number(row, column, *value);
  refuse_cell(column,
              wrong_type_message(plan_.columns[column], ColumnType::number, cell, rules.decimal));
}

// Returns the name under which a cell is stored, which is empty if it means missing.
std::string ChunkBuilder::stored_name(int32_t column, std::string_view cell) {
  const StoredColumn& stored = plan_.columns[column];
  const text::CellRules& rules = reading_.rules;
  if (!is_utf8(cell)) refuse_cell(column, "the text is not UTF-8; save the file as UTF-8");
  if (stored.role == Role::query) {
    if (const auto id = whole_text_as<int64_t>(cell)) return std::to_string(*id);
    if (reading_.request.converting)
      refuse_cell(column, fmt::format("the query id '{:.60}' is not a whole number", cell));
  }
  if (stored.is_id() ||
      (stored.known && std::ranges::binary_search(*stored.known, cell, std::less{})))
    return std::string(cell);
  if (rules.is_missing(cell)) {
    // A word such as NA may have been a category in training, unless the model's names were looked
    // up above, or the user gave the word as `missing`.
    if (!cell.empty() && !stored.known && std::ranges::count(rules.missing, cell) == 0)
      numbers_[column].spelling |= spelling::missing_words;
    return {};
  }
  const std::optional<double> number =
      takes_number_markers(column) && !reading_.request.layout.missing.empty()
          ? whole_text_as<double>(cell)
          : std::nullopt;
  if (number && markers_.contains(static_cast<float>(*number))) return {};
  const bool is_settled = stored.required == ColumnType::text;
  return std::string(is_settled ? without_zero_fraction(cell, rules.decimal) : cell);
}

void ChunkBuilder::set_text(int64_t row, int32_t column, std::string_view cell) {
  if (plan_.columns[column].is_plain()) return set_plain(row, column, cell);
  OpenColumn& own = open(column);
  const int32_t code = own.cells.add(cell);
  if (code == std::ssize(own.first_rows)) {
    own.details.names.push_back(stored_name(column, cell));
    own.first_rows.push_back(row);
  }
  if (std::ssize(own.details.codes) <= row) own.details.codes.resize(capacity_, -1);
  own.details.codes[row] = code;
}

// Also gives the name's value, in case the column turns out to hold numbers.
CellKind ChunkBuilder::classify(int32_t column, std::string_view name, Exact& value) {
  const StoredColumn& stored = plan_.columns[column];
  if (stored.required == ColumnType::text) return CellKind::word;
  if (const TimeReadings time = read_time(name); time.is_time()) return kind_of_time(time);
  const bool is_typed_text = reading_.typed && stored.required != ColumnType::number;
  if (is_typed_text || text::is_surely_a_word(name)) return CellKind::word;
  if (const std::optional<Exact> number = number_in(column, name)) {
    value = *number;
    return std::isnan(value) ? CellKind::gap : CellKind::number;
  }
  const std::optional<bool> truth = text::truth_of(name);
  if (truth) value = *truth ? 1 : 0;
  return truth ? CellKind::truth : CellKind::word;
}

void ChunkBuilder::summarise_names(int32_t column, OpenColumn& open, NameSummary& summary) {
  const Names& names = open.details.names;
  std::vector<int32_t>& codes = open.details.codes;
  codes.resize(rows_, -1);
  std::vector<int64_t> counts(names.size());
  for (const int32_t code : codes) {
    if (code >= 0) ++counts[code];
  }
  std::vector<Exact> values(names.size(), NAN);
  for (size_t code = 0; code < names.size(); ++code) {
    const std::string& name = names[code];
    if (name.empty()) continue;
    const auto add_to = [&](Sighting& sighting) {
      if (sighting.cells == 0) sighting = {0, place_of(open.first_rows[code], column), name};
      sighting.cells += counts[code];
    };
    add_to(summary.of(classify(column, name, values[code])));
    if (names_totals(name)) add_to(summary.totals);
    summary.longest = std::max(summary.longest, std::ssize(name));
  }
  if (summary.of(CellKind::number).cells + summary.of(CellKind::truth).cells > 0) {
    for (int64_t row = 0; row < rows_; ++row) {
      if (codes[row] >= 0) set_number(row, column, values[codes[row]]);
    }
  }
  if (plan_.columns[column].is_id() || summary.longest == 0) return;
  summary.is_incomplete = summary.of(CellKind::word).cells == 0;
  if (summary.is_incomplete) return;
  for (const std::string& name : names) summary.dictionary.add(name);
}

// For a column that is not plain, but that this file gave as numbers or as times.
void ChunkBuilder::summarise_typed(int32_t column, NameSummary& summary) {
  const std::span<const int64_t> instants =
      open_[column] ? open_[column]->details.instants : std::span<const int64_t>();
  Sighting& sighting = summary.of(instants.empty() ? CellKind::number : CellKind::time);
  for (int64_t row = 0; row < rows_; ++row) {
    const float value = slot(column)[row];
    if (instants.empty() ? std::isnan(value) : instants[row] == no_instant) continue;
    if (sighting.cells++ > 0) continue;
    sighting.place = place_of(row, column);
    sighting.text = instants.empty() ? number_name(value) : time_name(instants[row]);
    summary.is_incomplete = true;
  }
}

void ChunkBuilder::summarise_numbers(std::span<const float> values,
                                     std::span<NumberSummary> summaries) const {
  const size_t width = summaries.size();
  std::vector<int32_t> missing(width);
  std::vector<int32_t> nonzero(width);
  std::vector<float> sums(width);
  for (int64_t row = 0; row < rows_; ++row) {
    const float* cells = values.data() + row * width;
#pragma omp simd
    for (size_t column = 0; column < width; ++column) {
      const float value = cells[column] == cells[column] ? cells[column] : 0;
      missing[column] += cells[column] == cells[column] ? 0 : 1;
      nonzero[column] += value != 0 ? 1 : 0;
      sums[column] += value;
    }
  }
  for (size_t column = 0; NumberSummary & summary : summaries) {
    summary.missing = missing[column];
    summary.nonzero = nonzero[column];
    summary.sum = sums[column];
    ++column;
  }
}

Chunk ChunkBuilder::store() {
  const std::string sparse = plan_.sparse ? packed(sparse_) : "";
  const auto dense = std::span(features_).first(reading_.stores_features ? features_.size() : 0);
  const auto features = plan_.sparse ? std::as_bytes(std::span(sparse)) : std::as_bytes(dense);
  const auto others = std::as_bytes(std::span(others_));
  Chunk chunk{.rows = {0, rows_},
              .file = reading_.file,
              .first_line = first_line_,
              .entries = std::ssize(sparse_.values),
              .features_end = std::ssize(features),
              .others_end = std::ssize(features) + std::ssize(others)};
  std::string details;
  const auto add = [&](int32_t column, ColumnDetails& own) {
    details += packed(own);
    chunk.marks.push_back({column, chunk.others_end + std::ssize(details)});
  };
  if (lines_.back() != rows_ - 1) {
    ColumnDetails lines{{}, lines_, {}, {}};
    add(Chunk::lines_column, lines);
  }
  for (int32_t column = 0; column < plan_.size(); ++column) {
    if (!open_[column]) continue;
    ColumnDetails& own = open_[column]->details;
    if (!own.remainders.empty()) own.remainders.resize(rows_);
    add(column, own);
  }
  ChunkStore& store = reading_.store;
  chunk.offset = store.reserve(chunk.bytes());
  store.write(chunk.offset, features);
  store.write(chunk.offset + chunk.features_end, others);
  store.write(chunk.offset + chunk.others_end, std::as_bytes(std::span(details)));
  return chunk;
}

std::span<const float> ChunkBuilder::finish_features() {
  features_.resize(rows_ * plan_.features);
  markers_.clear(features_);
  for (int32_t column = 0; column < plan_.features; ++column) {
    // This is what gives numbers to the cells that came as text.
    if (!open_[column] || open_[column]->details.names.empty()) continue;
    NameSummary unused;
    summarise_names(column, *open_[column], unused);
  }
  return features_;
}

TablePart ChunkBuilder::finish() {
  if (rows_ == 0) return {};
  features_.resize(rows_ * plan_.features);
  others_.resize(rows_ * (plan_.size() - plan_.features));
  markers_.clear(features_);
  if (takes_number_markers(plan_.features)) markers_.clear(others_);
  TableSummary summary{.rows = rows_, .file_rows = {{reading_.file, rows_}}};
  for (int32_t column = 0; column < plan_.size(); ++column) {
    OpenColumn* own = open_[column].get();
    if (own != nullptr && !own->details.instants.empty())
      own->details.instants.resize(rows_, no_instant);
    if (own != nullptr && !own->details.names.empty()) {
      summarise_names(column, *own, summary.names[column]);
    } else if (!plan_.columns[column].is_plain()) {
      summarise_typed(column, summary.names[column]);
    }
    summary.last_row.push_back(slot(column)[rows_ - 1]);
  }
  summarise_numbers(features_, std::span(numbers_).first(plan_.features));
  summarise_numbers(others_, std::span(numbers_).subspan(plan_.features));
  summary.last_place = {reading_.file, first_line_ + lines_.back()};
  for (const int32_t index : sparse_.indices)
    summary.sparse_width = std::max(summary.sparse_width, index + 1);
  summary.sparse_cells = std::ssize(sparse_.values);
  TablePart part{{store()}, std::move(summary)};
  part.summary.numbers = std::move(numbers_);
  return part;
}

}  // namespace pando::parsed
