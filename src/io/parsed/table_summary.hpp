// What is known of some consecutive rows once they have been parsed. Threads and ranks each sum up
// their own rows, and the summaries are then joined in order, so the result is that of one reader.
#pragma once

#include <array>
#include <tuple>

#include "io/parsed/chunk_store.hpp"
#include "io/parsed/name_index.hpp"
#include "io/text/spelling.hpp"

namespace pando::parsed {

// A line of a file, or in a file that has no lines a row. Whoever starts in the middle of a file
// counts from 0, and the count is corrected once the lines before are known.
struct Place {
  int32_t file = 0;
  int64_t line = 0;
  int32_t column = 0;  // Among those of the file.

  [[nodiscard]] bool is_before(const Place& other) const {
    return std::tie(file, line, column) < std::tie(other.file, other.line, other.column);
  }
};

// The first thing that was wrong. If it has a place, the text follows on from "FILE, line N".
struct Fault {
  Status status = Status::bad_input;
  std::optional<Place> place = {};
  std::string text = {};

  void fields(auto& archive) { archive(status, place, text); }
};

// A parser throws this with the text of a Fault, and whoever knows the line catches it.
struct BadRow : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct NumberSummary {
  int64_t missing = 0;
  int64_t nonzero = 0;
  double sum = 0;
  text::Spelling spelling = 0;
  bool rounded = false;  // Whether float32 changed a whole number.
  // These are of the numbers above 2^24 in size.
  bool has_remainders = false;
  float lowest_large = INFINITY;
  float highest_large = -INFINITY;

  void add(const NumberSummary& other);

  // Whether an offset might keep the large numbers apart. It errs towards yes, since
  // plan_derived_features decides, but spares that a pass over columns that range widely.
  [[nodiscard]] bool is_close() const {
    const double middle = std::abs(double{lowest_large} + highest_large) / 2;
    return has_remainders && double{highest_large} - lowest_large <= std::max(0x1p26, 0.6 * middle);
  }
};

// What a cell may be. The three after `time` are dates that can be read only with the day first,
// only with the month first, or both ways.
enum class CellKind : uint8_t { gap, number, truth, word, time, day_first, month_first, ambiguous };

// The cells of some kind, and the first of them.
struct Sighting {
  int64_t cells = 0;
  Place place = {};
  std::string text = {};

  void add(const Sighting& later);
  void fields(auto& archive) { archive(cells, place, text); }
};

// Distinct names, in order of first appearance.
class Dictionary {
 public:
  void add(std::string_view name);

  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }  // With the overhead of the hash table.

  void fields(auto& archive) { archive(names_, bytes_); }

 private:
  Names names_;
  size_t bytes_ = 0;
  // It is not packed, and is made again when a name is next added.
  NameIndex index_;
};

// Of a column that is stored as names.
struct NameSummary {
  std::array<Sighting, 8> kinds = {};
  Sighting totals = {};  // Cells such as "Total".
  int64_t longest = 0;
  // Numbers and dates may all differ, so only chunks that have words list their names. If the
  // column turns out to be text and some did not, the list is made again from the stored chunks.
  Dictionary dictionary = {};
  bool is_incomplete = false;

  [[nodiscard]] Sighting& of(CellKind kind) { return kinds.at(static_cast<size_t>(kind)); }
  [[nodiscard]] const Sighting& of(CellKind kind) const {
    return kinds.at(static_cast<size_t>(kind));
  }

  void fields(auto& archive) {
    for (Sighting& kind : kinds) archive(kind);
    archive(totals, longest, dictionary, is_incomplete);
  }
};

struct TableSummary {
  int64_t rows = 0;
  std::map<int32_t, int64_t> file_rows = {};
  std::map<int32_t, int64_t> skipped_rows = {};  // By file: those blank or repeating the header.
  std::vector<NumberSummary> numbers = {};       // By stored column.
  std::map<int32_t, NameSummary> names = {};
  int32_t sparse_width = 0;
  int64_t sparse_cells = 0;
  std::vector<float> last_row = {};  // By stored column.
  Place last_place = {};

  void append(TableSummary later);
  void shift_lines(int32_t file, int64_t lines);

  void fields(auto& archive) {
    archive(rows, file_rows, skipped_rows, numbers, names, sparse_width, sparse_cells, last_row,
            last_place);
  }
};

// Consecutive rows, up to the first fault if there is one.
struct TablePart {
  std::vector<Chunk> chunks = {};
  TableSummary summary = {};
  std::optional<Fault> fault = {};

  void append(TablePart later);
  void shift_lines(int32_t file, int64_t lines);
};

// Collective. Joins the ranks' summaries in order, and gives the result to all.
TableSummary join_summaries(const Communicator& ranks, TableSummary own);

}  // namespace pando::parsed
