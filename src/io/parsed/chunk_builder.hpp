// Turns the cells of some rows, from a file of any format, into a stored chunk and its summary.
#pragma once

#include "data/missing_markers.hpp"
#include "io/parsed/table_plan.hpp"
#include "io/parsed/table_summary.hpp"
#include "io/text/cell_rules.hpp"

namespace pando::parsed {

// float32 holds every whole number up to this.
constexpr double most_exact_float = 0x1p24;

// What the threads that read one file share.
struct FileReading {
  const TablePlan& plan;
  const ReadRequest& request;
  ChunkStore& store;
  int32_t file;
  std::vector<int32_t> places;  // Of each stored column, among those of the file.
  text::CellRules rules;        // They have only the markers that are words.
  // Whether the file has types, so that its text is never taken for numbers.
  bool typed = false;
  bool stores_features = true;  // Otherwise their numbers can be read from the input again.
};

// The markers of `missing` that are not numbers.
Names missing_words(const Names& markers);

// Rows are numbered within the chunk. A cell that is never set is missing.
class ChunkBuilder {
 public:
  explicit ChunkBuilder(const FileReading& reading);

  [[nodiscard]] int64_t rows() const { return rows_; }

  // Makes room for the rows before `end`. Cells can be set before their row is added.
  void reserve(int64_t end);

  // Adds rows that lie on consecutive lines.
  void add_rows(int64_t count, int64_t first_line);

  // A column's values, with the distance between its rows. A number of at most most_exact_float
  // may be put there directly.
  struct Slot {
    float* first;
    int64_t stride;

    float& operator[](int64_t row) const { return first[row * stride]; }
  };
  [[nodiscard]] Slot slot(int32_t column) {
    const int32_t features = plan_.features;
    if (column < features) return {&features_[column], features};
    return {&others_[column - features], plan_.size() - features};
  }

  // These throw BadRow if the column cannot take the cell.
  void set_number(int64_t row, int32_t column, Exact value);
  void set_instant(int64_t row, int32_t column, int64_t instant);
  void set_text(int64_t row, int32_t column, std::string_view cell);

  [[nodiscard]] SparseBlock& sparse() { return sparse_; }

  // Stores the rows that have been added.
  TablePart finish();

  // Stores nothing, and returns the numbers of those rows' features, row-major.
  std::span<const float> finish_features();

 private:
  struct OpenColumn {
    ColumnDetails details;
    NameIndex cells;
    std::vector<int64_t> first_rows;  // Of each name.
  };

  OpenColumn& open(int32_t column);
  [[nodiscard]] bool takes_number_markers(int32_t column) const;
  [[noreturn]] void refuse_cell(int32_t column, std::string_view why) const;
  [[nodiscard]] Place place_of(int64_t row, int32_t column) const;
  void set_plain(int64_t row, int32_t column, std::string_view cell);
  [[nodiscard]] std::string stored_name(int32_t column, std::string_view cell);
  [[nodiscard]] std::optional<Exact> number_in(int32_t column, std::string_view cell);
  CellKind classify(int32_t column, std::string_view name, Exact& value);
  void summarise_names(int32_t column, OpenColumn& open, NameSummary& summary);
  void summarise_typed(int32_t column, NameSummary& summary);
  void summarise_numbers(std::span<const float> values, std::span<NumberSummary> summaries) const;
  Chunk store();

  const FileReading& reading_;
  const TablePlan& plan_;
  MissingNumbers markers_;
  int64_t rows_ = 0;
  int64_t capacity_ = 0;
  std::vector<float> features_;
  std::vector<float> others_;
  SparseBlock sparse_;
  std::vector<std::unique_ptr<OpenColumn>> open_;  // By column. Most plain ones need none.
  std::vector<NumberSummary> numbers_;
  int64_t first_line_ = 0;
  std::vector<int32_t> lines_;  // Of each row, less the first.
};

// Says why a cell does not suit a column of some type, and what to do.
std::string wrong_type_message(const StoredColumn& column, ColumnType type, std::string_view cell,
                               char decimal = '.');

// Whether a cell is one that spreadsheets put at the start of a row of totals.
bool names_totals(std::string_view cell);

}  // namespace pando::parsed
