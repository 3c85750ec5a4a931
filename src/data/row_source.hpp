// A table of rows that the ranks read in blocks, and how they divide it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>

#include "core/fail.hpp"
#include "data/recoder.hpp"
#include "data/sparse_block.hpp"
#include "pando/math/bins.hpp"

namespace pando {

class Communicator;

constexpr int64_t most_rows = int64_t{1} << 33;  // So that sums of 30-bit gradients fit in 64 bits.
constexpr int64_t most_features = 1'000'000;
static_assert(most_features <= 1 << feature_bits);
constexpr int32_t most_classes = 10'000;

// Global rows: positions in the input files, taken in order.
struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t size() const { return end - begin; }

  // The `index`th block of `rows` rows. It is empty if the range ends before it.
  [[nodiscard]] RowRange block(int64_t index, int64_t rows) const {
    return {std::min(end, begin + index * rows), std::min(end, begin + (index + 1) * rows)};
  }

  [[nodiscard]] int64_t blocks(int64_t rows) const { return (size() + rows - 1) / rows; }
};

// Part `index` of `count` contiguous parts whose sizes differ by at most 1.
inline RowRange equal_share(int64_t total, int index, int count) {
  return {total * index / count, total * (index + 1) / count};
}

// How many rows of `width` floats make a block of about `bytes`.
inline int64_t rows_per_block(int64_t bytes, int64_t width) {
  return std::max<int64_t>(1, bytes / (4 * width));
}

// Besides the features, which count from 0, columns are the label, the ids of the query and of
// `fold-group`, the column that puts the rows in order, and those kept for the output.
constexpr int32_t label_column = -1;
constexpr int32_t query_column = INT32_MIN;
constexpr int32_t group_column = INT32_MIN + 1;
constexpr int32_t order_column = INT32_MIN + 2;
constexpr int32_t kept_column(int32_t index) { return -2 - index; }

// What a label that is none of the schema's classes is read as.
constexpr float unknown_class = -1;

struct LabelTraits {
  bool text = false;
  int32_t listed = 0;     // The names that the files list for text, if they do.
  bool numbered = false;  // Whether the layout is a bare matrix, whose labels are class numbers.
  int32_t columns = 1;
  bool respelt = false;  // Whether numbers were converted from other forms, such as 007.
};

// Holds any int64, uint64 or float64 exactly. A time is in microseconds, and missing is NaN.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

// What a column holds, where float32 does not do for it.
struct ExactColumn {
  bool is_time = false;
  DayOrder order = DayOrder::unknown;  // Of its dates, if they are text.
  // Whether the numbers are known to range so widely that no one offset keeps them all apart.
  bool is_wide = false;
};

// Gets a column's place among those asked for, and its cells for some of the rows.
using CellVisitor = std::function<void(size_t, RowRange, const Cells&)>;

// Values arrive narrowed to float32, with NaN for missing. Categories and named classes arrive as
// the schema's codes. Only `deal_rows` communicates.
class RowSource {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual int64_t rows() const = 0;
  [[nodiscard]] virtual int32_t features() const = 0;
  [[nodiscard]] virtual bool has_weights() const = 0;
  [[nodiscard]] virtual bool has_queries() const { return false; }
  [[nodiscard]] virtual bool has_groups() const { return false; }
  [[nodiscard]] virtual int32_t offset_columns() const { return 0; }  // Of `base-margin`.

  // Empty if any rank can read any row. Otherwise each can read only the rows that it was handed,
  // and this has where each rank's start, and then the end.
  [[nodiscard]] virtual std::vector<int64_t> fixed_shards() const { return {}; }
  [[nodiscard]] virtual RowRange readable_rows() const { return {0, rows()}; }

  // Whether fixed shards can be dealt anew. `deal_rows` then divides the rows into `count` shards,
  // and gives this rank the one at `index`, which other ranks may take too. It is collective.
  [[nodiscard]] virtual bool can_deal_rows() const { return false; }
  virtual void deal_rows(const Communicator& /*ranks*/, int /*index*/, int /*count*/) {}

  // The rows that rank `index` of `count` takes in a pass that has no memory plan.
  [[nodiscard]] RowRange share(int index, int count) const {
    return fixed_shards().empty() ? equal_share(rows(), index, count) : readable_rows();
  }

  // The host's memory that reading takes, whatever the size of the reads.
  [[nodiscard]] virtual int64_t reader_bytes() const = 0;

  // Features are row-major. Labels and offsets come column by column.
  virtual void read_features(RowRange rows, float* values) = 0;
  virtual void read_labels(RowRange rows, float* labels) = 0;
  virtual void read_weights(RowRange rows, float* weights) = 0;
  virtual void read_offsets(RowRange /*rows*/, float* /*offsets*/) {}

  // Only a sparse table has a number of stored cells, and the two functions after this.
  [[nodiscard]] virtual std::optional<int64_t> stored_cells() const { return {}; }
  // About how many cells these rows store.
  virtual int64_t count_cells(RowRange /*rows*/) { fail("{} is not sparse", name()); }
  // Reads what `read_features` does, except the cells that hold `absent_value`, which it may leave
  // out. A row has at most one cell for each feature, in any order.
  virtual SparseBlock read_cells(RowRange /*rows*/) { fail("{} is not sparse", name()); }

  // The features that hold times, or large numbers that float32 rounds. It also lists
  // order_column if that holds times.
  [[nodiscard]] virtual std::map<int32_t, ExactColumn> exact_columns() const { return {}; }

  // Reads any feature, or order_column, without narrowing it. Refuses cells of another `kind`.
  virtual std::vector<Exact> read_exact(RowRange /*rows*/, int32_t /*column*/,
                                        ExactColumn /*kind*/) {
    return {};
  }

  // The type that the input gave a kept column, as a format string of Arrow's C data interface. It
  // is empty if the input has no such types.
  [[nodiscard]] virtual std::string kept_format(int32_t /*index*/) const { return {}; }

  // Gives up the memory for reading, until the next read.
  virtual void close() {}

  // Until a training set adopts one, its schema has only the features' names and kinds.
  [[nodiscard]] const Schema& schema() const { return schema_; }
  virtual void adopt(const Schema& schema) { schema_ = schema; }
  [[nodiscard]] virtual LabelTraits label_traits() const { return {}; }
  virtual void read_names(RowRange /*rows*/, std::span<const int32_t> /*columns*/,
                          const CellVisitor& /*visit*/) {}

  // For each feature that has categories, the cells read since the last call that were none of
  // them.
  virtual std::vector<Unseen> take_unseen() { return {}; }

  // Of float32 features, over all reads so far.
  [[nodiscard]] virtual double bytes_per_second() const = 0;

  // For messages: the files, and one row's place in them.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string locate(int64_t global_row) const = 0;

 private:
  Schema schema_;
};

}  // namespace pando
