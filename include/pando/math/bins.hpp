// This file maps feature values to one-byte bins, and defines the layout of a page of bins.
#pragma once

#include "pando/math/portable.hpp"

namespace pando {

constexpr int bin_codes = 256;
constexpr uint8_t missing_bin = 255;
constexpr int most_value_bins = 255;
// A feature with more bins than that is called fine. It is stored in two more columns, after those
// of all the features, which hold the high and the low byte of its bin. Its own column is all
// missing.
constexpr int32_t most_fine_bins = 65535;
constexpr uint32_t missing_fine_bin = 65535;
constexpr int feature_bits = 20;  // Every feature index fits in this many bits.

// Clamps an infinity to the largest finite float of the same sign. NaN is returned unchanged.
PANDO_HD float finite_value(float value) {
  return greater(-largest_float, lesser(largest_float, value));
}

// Finds a value's bin by binary search. `edges` holds the 256 lower edges in ascending order. The
// first is the lowest float, and those of unused bins are infinity.
PANDO_HD uint8_t bin_of(const float* edges, float value) {
  const float finite = finite_value(value);
  int bin = 0;
  for (int step = bin_codes / 2; step > 0; step /= 2) bin += finite >= edges[bin + step] ? step : 0;
  return is_missing(value) ? missing_bin : static_cast<uint8_t>(bin);
}

// A set of bins, as one bit for each bin code, including the code for missing values.
struct CodeSet {
  uint32_t words[bin_codes / 32] = {};

  [[nodiscard]] PANDO_HD bool has(uint8_t code) const {
    return (words[code / 32] >> code % 32 & 1) != 0;
  }
  PANDO_HD void add(uint8_t code) { words[code / 32] |= 1U << code % 32; }
};

// How a feature's bins are stored: in one column, in two, or as entries (sparse.hpp).
enum class Stored : uint8_t { byte, fine, sparse };

// The test of a split. Bins below `bin` go left, as do raw values below that bin's lower edge. A
// test at bin 0 can thus only separate missing values from present ones. A categorical test has
// `by_set` instead, and comes with a CodeSet of the bins that go right.
struct BinTest {
  // The stored column. For a fine feature it is that of the high byte, and for a sparse one this is
  // the first sparse bin of a range.
  int32_t feature = 0;
  uint8_t bin = 0;
  bool missing_left = false;
  bool by_set = false;
  // The test of anything but a byte also has a 32-bit operand, and is applied by Page::goes_left.
  Stored stored = Stored::byte;

  [[nodiscard]] PANDO_HD bool goes_left(uint8_t code) const {
    // Adding 1 wraps the missing code round to 0, below every other.
    const int turn = missing_left ? 1 : 0;
    return static_cast<uint8_t>(code + turn) < bin + turn;
  }

  // `right` is read only if the test is categorical.
  [[nodiscard]] PANDO_HD bool goes_left(uint8_t code, const CodeSet* right) const {
    return by_set ? !right->has(code) : goes_left(code);
  }

  // `operand` is the first bin that goes right or, for a categorical test, the index among `sets`
  // of the first of its own. It has one set for each value of the high byte from 0 to `bin`.
  [[nodiscard]] PANDO_HD bool fine_goes_left(uint32_t code, uint32_t operand,
                                             const CodeSet* sets) const {
    if (code == missing_fine_bin) return missing_left;
    if (!by_set) return code < operand;
    return !sets[operand + code / bin_codes].has(static_cast<uint8_t>(code));
  }
};

// One feature's bins in a page.
struct PageColumn {
  const uint8_t* first;
  int64_t stride;

  [[nodiscard]] PANDO_HD uint8_t operator[](int64_t page_row) const {
    return first[page_row * stride];
  }
};

// One fine feature's bins in a page.
struct FineCells {
  PageColumn high;
  PageColumn low;

  [[nodiscard]] PANDO_HD uint32_t operator[](int64_t page_row) const {
    return uint32_t{high[page_row]} * bin_codes + low[page_row];
  }
};

// A page's entries. Those of row r are from index starts[r] up to starts[r + 1], and ascend.
//
// Each row also has a filter of 256 bits, which saves most searches of its entries. An entry sets
// the bit of its feature's index among the sparse ones, modulo 256. A row has no entry for a
// feature whose bit is clear.
struct SparseCells {
  static constexpr int32_t filter_words = bin_codes / 32;

  uint32_t* filters = nullptr;  // [word][row]
  uint32_t* starts = nullptr;
  uint32_t* entries = nullptr;

  // The words that come before the entries, for a page of so many rows.
  static constexpr int64_t head_words(int64_t rows) { return (filter_words + 1) * rows + 1; }

  // Whether the row has an entry from `low` up to `high`. The search has no branch but its loop's.
  [[nodiscard]] PANDO_HD bool has_within(int64_t page_row, uint32_t low, uint32_t high) const {
    const uint32_t* last_below = entries + starts[page_row];
    uint32_t count = starts[page_row + 1] - starts[page_row];
    if (count == 0) return false;
    for (; count > 1; count -= count / 2)
      last_below += last_below[count / 2] < high ? count / 2 : 0;
    return *last_below - low < high - low;
  }
};

// The bins of some consecutive rows. Features are stored in groups, and each group is a row-major
// matrix. The rows of the last group are padded with the missing bin to a multiple of 4 bytes or,
// if `aligned` is set, to a power of two.
struct Page {
  uint8_t* groups = nullptr;
  uint8_t* columns = nullptr;  // A column-major copy, if there is room for one.
  int64_t first_row = 0;       // The index of the page's first row among this rank's rows.
  int32_t rows = 0;
  int32_t features = 0;
  int32_t group_shift = 0;  // A full group has 2^group_shift features.
  bool aligned = false;     // If set, no row of a group straddles two 32-byte sectors of memory.
  SparseCells sparse = {};  // Null unless some features are sparse.

  [[nodiscard]] PANDO_HD int32_t group_count() const { return ((features - 1) >> group_shift) + 1; }
  [[nodiscard]] PANDO_HD int32_t padded_features() const {
    const int32_t rest = features & 31;
    const int32_t unit = aligned && rest > 8 ? 16 : 4;
    return (features + unit - 1) & -unit;
  }
  [[nodiscard]] PANDO_HD int32_t row_bytes(int32_t group) const {
    return lesser(1 << group_shift, padded_features() - (group << group_shift));
  }
  [[nodiscard]] PANDO_HD uint8_t* group_start(int32_t group) const {
    return groups + int64_t{group << group_shift} * rows;
  }
  [[nodiscard]] PANDO_HD uint8_t* cell(int32_t page_row, int32_t feature) const {
    const int32_t group = feature >> group_shift;
    return group_start(group) + int64_t{page_row} * row_bytes(group) +
           (feature - (group << group_shift));
  }
  // Returns a page of the same rows with only `count` features, within a compact matrix of all the
  // rank's rows that starts at `matrix`.
  [[nodiscard]] Page narrowed(int32_t count, uint8_t* matrix) const {
    Page page{nullptr, nullptr, first_row, rows, count, group_shift};
    page.groups = matrix + first_row * page.padded_features();
    return page;
  }
  [[nodiscard]] PANDO_HD uint8_t* column(int32_t feature) const {
    return columns + int64_t{feature} * rows;
  }

  // Returns a feature's bins from the column-major copy if there is one, or else from its group.
  [[nodiscard]] PANDO_HD PageColumn nearest_column(int32_t feature) const {
    if (columns != nullptr) return {column(feature), 1};
    return {cell(0, feature), row_bytes(feature >> group_shift)};
  }
  [[nodiscard]] PANDO_HD FineCells fine_cells(int32_t place) const {
    return {nearest_column(place), nearest_column(place + 1)};
  }

  [[nodiscard]] PANDO_HD bool may_have_entry(int64_t page_row, uint8_t filter_bit) const {
    return (sparse.filters[int64_t{filter_bit / 32} * rows + page_row] >> filter_bit % 32 & 1) != 0;
  }

  // Applies the test of a fine or a sparse feature. For a sparse one, `operand` ends the range of
  // sparse bins, and `missing_left` is the side of the rows that have no entry in that range. The
  // test's `bin` is the feature's bit in the filters.
  [[nodiscard]] PANDO_HD bool goes_left(int64_t page_row, BinTest test, uint32_t operand,
                                        const CodeSet* sets) const {
    if (test.stored == Stored::fine)
      return test.fine_goes_left(fine_cells(test.feature)[page_row], operand, sets);
    return test.missing_left != (may_have_entry(page_row, test.bin) &&
                                 sparse.has_within(page_row, test.feature, operand));
  }
};

}  // namespace pando
