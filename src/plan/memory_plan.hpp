// The memory plan says which rows each rank takes, where their bins are kept, and how large every
// buffer is. It is computed from shapes alone, so `pando plan` can show what `pando train` will do.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "data/dataset.hpp"
#include "tree/histogram_pool.hpp"

namespace pando {

struct TableShape {
  int64_t rows = 0;
  bool weighted = false;
  int64_t reader_bytes = 0;
  // If the ranks' shards are fixed, the first row of each, followed by the end of the last.
  std::vector<int64_t> marks = {};
  // How many cells a row stores, on average, if the table is sparse.
  std::optional<double> row_cells = {};

  // Whether storing only those cells saves enough. Narrower or fuller tables train faster as dense.
  [[nodiscard]] bool is_worth_sparse(int32_t features) const {
    return row_cells && features >= 256 && 10 * *row_cells <= features;
  }
};

// Everything that decides a job's memory use, besides the ranks and their back end.
struct JobShape {
  TableShape training;
  TableShape validation;
  int32_t features = 1;
  // The number of categories of each feature that has some, or `most_fine_bins` if that is less.
  std::vector<int32_t> category_counts = {};
  // If the tables are worth storing as sparse, how many features of numbers keep a column in the
  // pages. Otherwise it is 0.
  int32_t common_features = 0;
  double held_out_share = 0;
  int32_t outputs = 1;
  int32_t label_columns = 1;
  int32_t parallel_trees = 1;
  int32_t max_leaves = 0;  // 0 for no limit.
  // The floats of scratch memory that the objective needs for each training row, and that the
  // metrics need for each row that is evaluated.
  int32_t objective_floats = 0;
  int32_t metric_floats = 0;
  int32_t metrics_by_output = 0;  // The metrics that have sums for each output.
  // The host memory for each row that a search needs for its folds. If this is not 0, the back end
  // also holds a byte for each training row, to mask it.
  int32_t search_row_bytes = 0;
  bool has_normalisers = false;
  bool has_queries = false;
  bool refits_leaves = false;
  bool has_risk_sets = false;  // Whether the objective is Cox's.
  bool drops_trees = false;    // Whether the booster is DART.
  bool vector_leaves = false;
  int32_t tree_columns = 1;
  int32_t max_bins = bin_codes;
  int32_t max_depth = 0;  // 0 for no limit.
  int64_t rounds = 1;
  int32_t metrics = 1;
  // The most fits that a search would like to run at once.
  int32_t fits = 1;
  // Whether some metric is an area, for which scores are sorted.
  bool sorts_scores = false;
  bool measures_training = false;
  bool checkpoints = false;
  // The nodes of the initial model, from which boosting continues.
  int64_t initial_nodes = 0;
  int64_t block_bytes = 0;
  int64_t histogram_bytes = 0;  // 0 for the back end's default.

  // Sets `common_features` from the shapes of the tables.
  void choose_storage();
  [[nodiscard]] bool is_sparse() const { return common_features > 0 && !vector_leaves; }
  [[nodiscard]] int32_t paged_features() const;
  // The most columns that a tree's histograms have.
  [[nodiscard]] int32_t histogram_columns() const {
    return is_sparse() ? paged_features() : tree_columns;
  }
  // These are 0 unless the job is sparse. They are the most cells that a row of either table has
  // on average, the bytes that its entries take, and the most sparse bins that the cuts could have.
  [[nodiscard]] double row_cells() const;
  [[nodiscard]] int64_t row_entry_bytes() const;
  [[nodiscard]] int64_t sparse_bins() const;
  // The size of a row as it is read, in floats.
  [[nodiscard]] int64_t row_floats() const {
    return paged_features() + std::llround(2 * row_cells());
  }

  // The number of bins of each categorical feature.
  [[nodiscard]] std::vector<int32_t> category_bins() const;

  // A plan reads no values, so it takes every column of numbers to have as many bins as it may.
  [[nodiscard]] int32_t most_number_bins() const;
  [[nodiscard]] int32_t fine_features() const;
  [[nodiscard]] int64_t fine_bins() const;  // Of all the features together.
  [[nodiscard]] int32_t stored_columns() const { return paged_features() + 2 * fine_features(); }

  // The bytes that a row takes in a page.
  [[nodiscard]] int64_t page_row_bytes() const {
    return Page{.features = stored_columns()}.padded_features() + row_entry_bytes();
  }

  // With vector leaves, each output has its own gradients, lists of rows and histograms.
  [[nodiscard]] int64_t builders() const { return vector_leaves ? outputs : 1; }

  // Returns the most scores that one AUC covers, given this many training and validation rows.
  [[nodiscard]] int64_t scores_of(int64_t rows, int64_t validation_rows) const {
    const double share = measures_training ? 1 : held_out_share;
    return std::max<int64_t>(std::llround(share * static_cast<double>(rows)), validation_rows);
  }
};

constexpr int64_t unlimited_bytes = int64_t{1} << 60;

// The memory that one rank may use, in bytes.
struct Budget {
  int64_t device = unlimited_bytes;  // Only for a back end that has memory of its own.
  int64_t host = unlimited_bytes;
  int64_t program = 0;  // The part of `host` that pando and its libraries take with no data.
};

// The uses of memory that a plan lists separately.
enum class Item : uint8_t {
  bins,
  copies,
  windows,
  targets,
  margins,
  gradients,
  histograms,
  metrics,
  trees,
  program,
  loading,
};

constexpr std::array<std::string_view, 11> item_names{
    "bins",    "copies for speed",        "streaming buffers", "labels and weights",
    "margins", "gradients and row lists", "histograms",        "metrics",
    "trees",   "program and libraries",   "more while loading"};

struct Bytes {
  int64_t device = 0;
  int64_t host = 0;
  int64_t disk = 0;
};

// Where the slowest of a rank's pages are kept.
enum class Mode : uint8_t { resident, host, disk, impossible };

constexpr std::array<std::string_view, 4> mode_names{"resident", "host", "disk", "impossible"};

struct RankPlan {
  Mode mode = Mode::resident;
  Budget budget;
  ShardPlan training;
  ShardPlan validation;
  int64_t sample_bytes = 0;
  int64_t scratch_floats = 0;
  PoolPlan pool;
  // For each of the job's builders. The histograms here are sized for the most bins that the cuts
  // could have.
  BuilderCapacity builder{};
  ScoringCapacity scoring{};
  int64_t scores_per_pass = 0;  // For the AUC, as pooled_auc takes it.
  int32_t fits_at_once = 1;
  bool trees_may_outgrow = false;  // Whether full trees would take more than is set aside.
  std::array<Bytes, item_names.size()> items;

  [[nodiscard]] Bytes& operator[](Item item) { return items[static_cast<size_t>(item)]; }
  [[nodiscard]] const Bytes& operator[](Item item) const {
    return items[static_cast<size_t>(item)];
  }
  [[nodiscard]] Bytes total() const;
  // Returns the memory that is allocated only once loading is over.
  [[nodiscard]] Bytes training_state() const;
  [[nodiscard]] double resident_share() const;

  // These two refer to the back end's memory, which is the host's for a CPU and the device's for a
  // GPU. `own` is what an item takes of it, and `room` is what is left of the budget.
  int64_t& own(Item item, const Footprint& footprint) {
    return footprint.on_host ? (*this)[item].host : (*this)[item].device;
  }
  [[nodiscard]] int64_t room(const Footprint& footprint) const {
    return footprint.on_host ? budget.host - total().host : budget.device - total().device;
  }
};

// Returns a plan for each of `budgets`, which belong to the last ranks of the job. Pass the budgets
// of all ranks or, if they are all alike, only that of the last, which has the most rows.
std::vector<RankPlan> plan_memory(const JobShape& job, const Footprint& footprint,
                                  std::span<const Budget> budgets, int ranks);

inline RankPlan plan_alike(const JobShape& job, const Footprint& footprint, Budget budget,
                           int ranks) {
  return plan_memory(job, footprint, {&budget, 1}, ranks).front();
}

constexpr int most_planned_ranks = 1 << 16;

// Returns the fewest ranks, each with this budget, for which the mode is `mode` or better. Returns
// nothing if even `most_planned_ranks` are too few.
std::optional<int> ranks_needed(const JobShape& job, const Footprint& footprint, Budget budget,
                                Mode mode);

}  // namespace pando
