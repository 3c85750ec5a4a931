#include "plan/rank_planner.hpp"

#include <cmath>
#include <numeric>

#include "data/event_times.hpp"
#include "metric/auc.hpp"
#include "metric/risk_sets.hpp"
#include "model/model.hpp"
#include "plan/spare_memory.hpp"

namespace pando {
namespace {

constexpr int64_t float_bytes = sizeof(float);
constexpr int64_t query_bytes = 8;  // For each row, to check the ids of queries of 8 rows or more.
constexpr int64_t least_page_rows = 64;
constexpr int64_t least_block_bytes = int64_t{1} << 18;
constexpr int64_t least_sample_bytes = int64_t{1} << 20;
constexpr int64_t least_tree_bytes = int64_t{4} << 20;
constexpr int64_t most_device_tree_nodes = int64_t{1} << 21;
constexpr int32_t most_device_fine_splits = 1024;
// A GPU takes DART's dropped trees in batches of this many nodes, which is 500 trees of depth 6.
constexpr int64_t dropped_batch_nodes = int64_t{1} << 16;
// Deeper trees are seldom full, so the model's size is estimated as if none went past this depth.
constexpr int32_t deepest_reckoned = 16;

int64_t window_bytes(const Footprint& footprint, const SchemeLimits& scheme_limits) {
  return std::min(scheme_limits.allowance, footprint.most_window_bytes);
}

int64_t full_tree_nodes(const JobShape& job, int32_t deepest) {
  const int32_t depth = job.max_depth == 0 ? deepest : std::min(job.max_depth, deepest);
  const int64_t leaves = job.max_leaves > 0 ? job.max_leaves : job.training.rows;
  return 2 * std::min({int64_t{1} << depth, job.training.rows, leaves}) - 1;
}

class RankPlanner {
 public:
  RankPlanner(const JobShape& job, const Footprint& footprint, const SchemeLimits& scheme_limits,
              RankPlan& plan)
      : job_(job),
        footprint_(footprint),
        scheme_limits_(scheme_limits),
        plan_(plan),
        rows_(plan.training.rows.size()),
        validation_rows_(plan.validation.rows.size()),
        row_bytes_(job.page_row_bytes()) {}

  // Everything else is counted first, and the bins take the memory that is left. The training set's
  // bins come before the validation set's, since they are read more often.
  void fill_in() {
    for (ShardPlan* shard : {&plan_.training, &plan_.validation}) {
      shard->pages.page_rows = page_rows(job_, footprint_, scheme_limits_, shard->rows.size());
      shard->is_sparse = job_.is_sparse();
    }
    count_rows();
    count_metrics();
    count_trees();
    count_fine_bins();
    count_sparse_bins();
    size_blocks();
    place_on_device(plan_.training, least_bytes(plan_.validation));
    place_on_device(plan_.validation, 0);
    if (!is_streamed(plan_.training) && !is_streamed(plan_.validation))
      buy_speed(job_, footprint_, plan_);
    count_loading();
    place_streamed(plan_.training, relay_bytes(plan_.validation));
    place_streamed(plan_.validation, 0);

    const Bytes total = plan_.total();
    if (is_streamed(plan_.training) || is_streamed(plan_.validation)) plan_.mode = Mode::host;
    if (total.disk > 0) plan_.mode = Mode::disk;
    if (total.device > plan_.budget.device || total.host > plan_.budget.host) {
      plan_.mode = Mode::impossible;
    }
  }

 private:
  int64_t& backend_bytes(Item item) { return plan_.own(item, footprint_); }
  [[nodiscard]] int64_t free_bytes() const { return plan_.room(footprint_); }

  static bool is_streamed(const ShardPlan& shard) {
    return shard.pages.resident_rows < shard.rows.size();
  }

  [[nodiscard]] int64_t page_bytes(const ShardPlan& shard) const {
    return shard.pages.page_rows * row_bytes_;
  }

  // What one builder takes, apart from its arrays by row.
  [[nodiscard]] int64_t builder_bytes() const {
    return scheme_limits_.pool.bytes_of(scheme_limits_.histograms) +
           job_.histogram_columns() * footprint_.per_column +
           (job_.vector_leaves ? footprint_.per_vector_output + rounding_bytes() : 0);
  }

  // A GPU's driver maps large arrays in pages of 2 MiB. For one builder's three arrays by row and
  // two of histograms, the waste is within the memory that is left unplanned, but not for hundreds.
  [[nodiscard]] int64_t rounding_bytes() const {
    constexpr int64_t page = int64_t{2} << 20;
    if (footprint_.on_host) return 0;
    const int64_t pool = scheme_limits_.pool.bytes_of(scheme_limits_.histograms);
    return page * ((rows_ * footprint_.per_row > page ? 3 : 0) + (pool > page / 2 ? 2 : 0));
  }

  void count_rows() {
    // At worst, each row is a query.
    const auto targets = [&](const TableShape& table) {
      return float_bytes * job_.label_columns + (table.weighted ? 4 : 0) +
             (job_.has_queries ? 8 : 0);
    };
    backend_bytes(Item::targets) =
        rows_ * (targets(job_.training) + (job_.held_out_share > 0 ? 1 : 0)) +
        validation_rows_ * targets(job_.validation);
    backend_bytes(Item::targets) += job_.search_row_bytes > 0 ? rows_ : 0;
    plan_[Item::targets].host += (rows_ + validation_rows_) * job_.search_row_bytes;
    const int64_t normalisers = job_.has_normalisers ? rows_ : 0;
    backend_bytes(Item::margins) =
        float_bytes * ((rows_ + validation_rows_) * job_.outputs + normalisers);
    if (job_.drops_trees)  // The sums of the dropped trees.
      backend_bytes(Item::margins) +=
          float_bytes * std::max(rows_ * job_.outputs, validation_rows_);
    plan_.scratch_floats =
        std::max(rows_ * job_.objective_floats, longest_measured() * job_.metric_floats);
    backend_bytes(Item::gradients) =
        job_.builders() * rows_ * footprint_.per_row + plan_.scratch_floats * float_bytes;
    count_quantiles();
    count_risk_sets();
    backend_bytes(Item::histograms) = footprint_.fixed + job_.builders() * builder_bytes();
    if (footprint_.on_host) {
      backend_bytes(Item::histograms) +=
          mpi_sum_bytes(scheme_limits_.histograms, scheme_limits_.pool.wire.ranks);
    } else {  // The host holds two copies of a batch's records while they travel to the GPU.
      plan_[Item::histograms].host =
          2 * job_.builders() * scheme_limits_.pool.node_bytes * scheme_limits_.histograms.batch;
    }
    constexpr int64_t feature_bytes = (bin_codes + 16) * float_bytes;  // Mostly its edges.
    plan_[Item::program].host = plan_.budget.program + job_.paged_features() * feature_bytes;
  }

  // Counts the memory for refitting leaves to quantiles. On a CPU, each lane (each page that is
  // worked on at one time) has its own counts. A GPU's counts are copied to pinned host memory.
  void count_quantiles() {
    if (!job_.refits_leaves) return;
    constexpr int64_t leaf_bytes = picks_per_leaf * (sizeof(int64_t) * digit_values + 4);
    const int64_t most = std::clamp<int64_t>(scheme_limits_.allowance / 16 / leaf_bytes, 1, 1024);
    const int64_t leaves = std::min((full_tree_nodes(job_, 31) + 1) / 2, most);
    plan_.scoring.refit_leaves = static_cast<int32_t>(leaves);
    backend_bytes(Item::gradients) += leaves * leaf_bytes * footprint_.page_lanes;
    plan_[Item::gradients].host += 3 * leaves * leaf_bytes;
  }

  // The gradients have risk sets, and so has each set of rows that is measured. The plan reads no
  // labels, so it takes every row of every rank to have an event time of its own.
  void count_risk_sets() {
    if (!job_.has_risk_sets) return;
    const int64_t training = std::min(job_.training.rows, most_event_times);
    const bool holds_out = job_.held_out_share > 0 || job_.search_row_bytes > 0;
    const int64_t validation =
        std::max(holds_out ? training : 0, std::min(job_.validation.rows, most_event_times));
    const int64_t times = training * (job_.measures_training ? 2 : 1) + validation;
    backend_bytes(Item::gradients) +=
        times * RiskSetBytes::backend + training * int64_t{sizeof(RiskTerms)};
    plan_[Item::gradients].host +=
        times * RiskSetBytes::host + std::max(training, validation) * RiskSetBytes::passing;
  }

  [[nodiscard]] int64_t longest_measured() const {
    return std::max(job_.measures_training || job_.held_out_share > 0 ? rows_ : 0,
                    validation_rows_);
  }

  void count_metrics() {
    backend_bytes(Item::metrics) =
        (job_.metrics + int64_t{job_.metrics_by_output} * (job_.outputs - 1)) *
        footprint_.per_metric;
    if (!job_.sorts_scores) return;
    const auto affordable = std::clamp<int64_t>(
        scheme_limits_.allowance / 4 / footprint_.per_sorted_row, 256, footprint_.most_sorted_rows);
    const int64_t sorted = plan_.scoring.sorted_rows =
        std::clamp<int64_t>(longest_measured(), 1, affordable);
    backend_bytes(Item::metrics) +=
        sorted * footprint_.per_sorted_row + footprint_.fixed_for_sorting;
    const int64_t scores = job_.scores_of(rows_, validation_rows_);
    plan_.scores_per_pass = scores_per_pass_for(
        job_.scores_of(job_.training.rows, job_.validation.rows) / scheme_limits_.pool.wire.ranks);
    // On a CPU, the AUC's passes reuse the memory that sorting took. A GPU's sorted scores are
    // copied to pinned host memory.
    const int64_t pass =
        auc_pass_bytes(scores, plan_.scores_per_pass, scheme_limits_.pool.wire.ranks);
    int64_t& host = plan_[Item::metrics].host;
    host = 8 * scores + (footprint_.on_host ? std::max(host, pass) : 16 * sorted + pass);
  }

  void count_trees() {
    constexpr double text_bytes = 140;     // A node in the model file, in a string that doubles.
    constexpr double growing_bytes = 150;  // A node of the tree that is being grown.
    // Under a limit on leaves, the draft is taken to be this many times the size of the tree.
    constexpr double drafts = 8;
    constexpr double tree_bytes = 700;
    constexpr double page_bytes = 256;
    const auto nodes = static_cast<double>(full_tree_nodes(job_, deepest_reckoned));
    const auto pages =
        static_cast<double>(divide_up<int64_t>(rows_, plan_.training.pages.page_rows));
    const double trees = static_cast<double>(job_.rounds) * job_.outputs * job_.parallel_trees;
    // A checkpoint's head holds the nodes and the edges, first packed and then encoded as CBOR.
    const double written = std::max(text_bytes / scheme_limits_.pool.wire.ranks,
                                    job_.checkpoints ? 3.0 * sizeof(Node) : 0);
    // Half the nodes are splits, and a split on a categorical feature lists about half its
    // categories.
    const std::vector<int32_t> category_bins = job_.category_bins();
    const double categories =
        std::accumulate(category_bins.begin(), category_bins.end(), 0.0) / job_.features / 4;
    const double listed = categories * (4 + std::max(16.0 / scheme_limits_.pool.wire.ranks,
                                                     job_.checkpoints ? 12.0 : 0));
    // DART's model is a copy of the trees, and a round may copy them all in order to drop them.
    const double copied =
        job_.drops_trees ? sizeof(Node) + 2 * sizeof(BinNode) + 4 * categories : 0;
    const double full = trees * tree_bytes +
                        (trees * nodes + static_cast<double>(job_.initial_nodes)) *
                            (sizeof(Node) + written + listed + copied) +
                        static_cast<double>(job_.builders()) * nodes *
                            (growing_bytes + 16 * pages) * (job_.max_leaves > 0 ? drafts : 1);
    // Many jobs stop early, so a large `rounds` must not crowd the data out.
    const double most =
        static_cast<double>(std::max(plan_.budget.host - plan_.budget.program, least_tree_bytes)) /
        4;
    plan_[Item::trees].host = std::llround(std::min(full, most) + pages * page_bytes);
    if (job_.checkpoints) plan_[Item::trees].host += 3 * edge_bytes() + (int64_t{1} << 20);
    plan_.trees_may_outgrow =
        full > most || full_tree_nodes(job_, deepest_reckoned + 1) > static_cast<int64_t>(nodes);

    const int64_t on_device =
        std::min({full_tree_nodes(job_, 31), most_device_tree_nodes,
                  1 + scheme_limits_.allowance / 16 / job_.builders() / int64_t{sizeof(BinNode)}});
    plan_.builder = {scheme_limits_.histograms, job_.histogram_columns(),
                     static_cast<int32_t>(on_device), false};
    if (validation_rows_ > 0 || job_.refits_leaves || job_.parallel_trees > 1)
      plan_.scoring.tree_nodes = plan_.builder.tree_nodes;
    if (job_.drops_trees) {
      const int64_t batch =
          std::min(dropped_batch_nodes, scheme_limits_.allowance / 16 / int64_t{sizeof(BinNode)});
      plan_.scoring.tree_nodes = static_cast<int32_t>(std::max(on_device, batch));
    }
    backend_bytes(Item::trees) +=
        footprint_.per_tree_node * (job_.builders() * on_device + plan_.scoring.tree_nodes);
  }

  // Counts what features with over 255 bins take, besides their cells and the pool of histograms.
  void count_fine_bins() {
    const HistogramCapacity capacity = scheme_limits_.histograms;
    if (capacity.fine_bins == 0) return;
    plan_[Item::program].host += float_bytes * job_.fine_bins() * (job_.checkpoints ? 4 : 1);
    // Only the cuts will show how the pool is divided between fine bins and others, so either kind
    // may take all of it.
    const PoolPlan& pool = scheme_limits_.pool;
    int64_t& host = plan_[Item::histograms].host;
    if (footprint_.on_host) {
      host += pool.wire.ranks > 1 ? pool.batch_bytes_of(capacity) : 0;  // For MPI to sum them.
      return;
    }
    host += pool.bytes_of(capacity);  // The host searches a copy of the batch, and keeps parents.
    backend_bytes(Item::histograms) += job_.histogram_columns() * int64_t{sizeof(FineColumn)};
    // A GPU holds the sets of categories for a partition, for the tree being grown, and for one
    // being scored.
    int32_t widest = 0;
    for (const int32_t bins : job_.category_bins()) widest = std::max(widest, bins);
    if (widest <= most_value_bins) return;
    const int32_t sets = std::min(plan_.builder.tree_nodes / 2, most_device_fine_splits) *
                         divide_up(widest, bin_codes);
    plan_.builder.fine_sets = plan_.scoring.fine_sets = sets;
    backend_bytes(Item::trees) += 3 * int64_t{sizeof(CodeSet)} * sets;
  }

  // Counts what sparse features take, besides their entries and the pool of histograms.
  void count_sparse_bins() {
    if (!job_.is_sparse()) return;
    const int64_t bins = job_.sparse_bins();
    const int64_t table = job_.features * int64_t{sizeof(SparseFeature)} + bins * 4 +
                          mark_words(bins) * int64_t{sizeof(WordFeatures)};
    const int64_t edges = float_bytes * (bins + 3 * int64_t{job_.features});
    // The host has the edges, the map of the features, and a tree's samples of them.
    plan_[Item::program].host += edges * (job_.checkpoints ? 4 : 1) + int64_t{job_.features} * 56;
    const PoolPlan& pool = scheme_limits_.pool;
    const int64_t batch = pool.batch_bytes_of(scheme_limits_.histograms);
    if (footprint_.on_host) {  // Each thread may have a histogram, and MPI a copy of the batch.
      plan_[Item::histograms].host +=
          table + footprint_.page_lanes * bins * 8 + (pool.wire.ranks > 1 ? batch : 0);
    } else {  // The host has the table while it is made, and then two copies of a batch's marks.
      plan_[Item::histograms].device += table + (int64_t{16} << 10);
      plan_[Item::histograms].host += table + batch / 32;
    }
  }

  // The host holds each row of a block twice as float32 (one block is read while another is used),
  // once more as float64 while it is converted, and also keeps indices to it. A row with fine
  // features has one more copy, with their cells added.
  [[nodiscard]] int64_t block_row_bytes() const {
    return 4 * float_bytes * (job_.row_floats() + job_.label_columns - 1) + 24 +
           (job_.fine_features() > 0 ? float_bytes * job_.stored_columns() : 0);
  }

  // Chooses the size of the blocks in which rows are read, so that they fit in the memory that the
  // training state will take later.
  void size_blocks() {
    const int64_t state =
        footprint_.on_host ? plan_.training_state().host : plan_.training_state().device;
    const auto affordable =
        std::max<int64_t>(std::max(state - edge_bytes(), least_block_bytes) / block_row_bytes(), 1);
    const int64_t rows = std::min({rows_per_block(job_.block_bytes, job_.row_floats()), affordable,
                                   std::max<int64_t>({rows_, validation_rows_, 1})});
    plan_.training.block_rows = plan_.validation.block_rows = rows;
    const int64_t on_device =
        edge_bytes() + (footprint_.on_host ? 0 : rows * job_.stored_columns() * float_bytes);
    const int64_t reading = footprint_.on_host ? reading_bytes() : 0;
    // An initial model is used to predict the starting margins, block by block, before the rest of
    // the training state is allocated.
    const int64_t forest =
        job_.initial_nodes * int64_t{sizeof(ValueNode)} * (footprint_.on_host ? 4 : 2);
    const int64_t scoring =
        forest > 0 ? backend_bytes(Item::margins) + forest +
                         3 * rows * std::max<int64_t>(job_.row_floats(), job_.outputs) * float_bytes
                   : 0;
    backend_bytes(Item::loading) =
        std::max<int64_t>(std::max(on_device, scoring) + reading - state, 0);
  }

  [[nodiscard]] int64_t edge_bytes() const {
    return float_bytes * bin_codes * job_.stored_columns();
  }

  [[nodiscard]] int64_t reading_bytes() const {
    return plan_.training.block_rows * block_row_bytes() + rows_ / 8 +
           (job_.has_queries ? query_bytes * rows_ : 0) + job_.training.reader_bytes +
           job_.validation.reader_bytes;
  }

  [[nodiscard]] int32_t window_pages(const ShardPlan& shard) const {
    const int64_t lanes = footprint_.page_lanes;
    const auto fitting =
        std::max<int64_t>(window_bytes(footprint_, scheme_limits_) / page_bytes(shard) / lanes, 1);
    return static_cast<int32_t>(footprint_.on_host ? fitting * lanes : 2);
  }

  // A GPU's page tables for pinned memory take up to 8 bytes for each 4 KiB.
  [[nodiscard]] int64_t mapping_bytes(const ShardPlan& shard) const {
    return footprint_.on_host ? 0
                              : std::min(shard.rows.size() * row_bytes_, plan_.budget.host) / 512;
  }

  // Returns the least back-end memory in which a shard's bins can be used, by streaming if need be.
  [[nodiscard]] int64_t least_bytes(const ShardPlan& shard) const {
    return std::min(shard.rows.size() * row_bytes_,
                    window_pages(shard) * page_bytes(shard) + mapping_bytes(shard));
  }

  void place_on_device(ShardPlan& shard, int64_t set_aside) {
    PagePlan& pages = shard.pages;
    const int64_t all = shard.rows.size() * row_bytes_;
    pages.resident_rows = shard.rows.size();
    if (scheme_limits_.streams && all > std::max(free_bytes() - set_aside, least_bytes(shard))) {
      pages.window_pages = window_pages(shard);
      backend_bytes(Item::windows) += pages.window_pages * page_bytes(shard) + mapping_bytes(shard);
      pages.resident_rows =
          std::max<int64_t>(free_bytes() - set_aside, 0) / page_bytes(shard) * pages.page_rows;
    }
    backend_bytes(Item::bins) += pages.resident_rows * row_bytes_;
  }

  // The sample for the cuts uses the memory that the bins and the training state will take later.
  // If that is too little, finding the cuts takes several passes over the data.
  void count_loading() {
    const SampleNeeds needs =
        job_.is_sparse() ? sparse_sample_needs(job_.training.rows, job_.features, job_.max_bins,
                                               job_.row_cells())
                         : sample_needs(job_.training.rows, rows_, job_.features, job_.max_bins,
                                        scheme_limits_.pool.wire.ranks, footprint_.page_lanes);
    const int64_t later = plan_.training_state().host + plan_[Item::bins].host +
                          plan_[Item::copies].host + plan_[Item::windows].host +
                          plan_[Item::loading].host;
    // The cuts are computed from the sample after the blocks have been freed.
    const int64_t blocks = plan_.training.block_rows * block_row_bytes();
    const int64_t others = reading_bytes() + std::max<int64_t>(needs.cutting - blocks, 0);
    const int64_t unused = plan_.budget.host - plan_.total().host;
    const int64_t spare = later - others + (footprint_.on_host ? 0 : unused / 4);
    plan_.sample_bytes = std::min(needs.cells, std::max(spare, least_sample_bytes));
    plan_[Item::loading].host += std::max<int64_t>(plan_.sample_bytes + others - later, 0);
  }

  // Pages travel from the disk to a GPU through a host buffer of two pages.
  [[nodiscard]] int64_t relay_bytes(const ShardPlan& shard) const {
    return is_streamed(shard) && !footprint_.on_host ? 2 * page_bytes(shard) : 0;
  }

  // Places the pages that are not resident. A GPU's go in host memory as far as they fit. All
  // others go on the disk.
  void place_streamed(ShardPlan& shard, int64_t set_aside) {
    PagePlan& pages = shard.pages;
    const int64_t rows = shard.rows.size() - pages.resident_rows;
    const int64_t host_capacity = plan_.budget.host - plan_.total().host - set_aside;
    if (!footprint_.on_host) {
      pages.held_rows = rows;
      if (rows * row_bytes_ > std::max(host_capacity, relay_bytes(shard))) {
        plan_[Item::windows].host += relay_bytes(shard);
        pages.held_rows = std::max<int64_t>(host_capacity - relay_bytes(shard), 0) /
                          page_bytes(shard) * pages.page_rows;
      }
    }
    plan_[Item::bins].host += pages.held_rows * row_bytes_;
    plan_[Item::bins].disk += (rows - pages.held_rows) * row_bytes_;
  }

  const JobShape& job_;
  const Footprint& footprint_;
  const SchemeLimits& scheme_limits_;
  RankPlan& plan_;
  int64_t rows_;
  int64_t validation_rows_;
  int64_t row_bytes_;
};

}  // namespace

// A lane is one of the pages that the back end works on at one time. Where there are enough rows,
// each lane gets the same number of pages, all of the same size.
int32_t page_rows(const JobShape& job, const Footprint& footprint,
                  const SchemeLimits& scheme_limits, int64_t rows) {
  constexpr int64_t worth_a_lane = 2048;
  const int64_t lanes = footprint.page_lanes;
  const int64_t bytes = scheme_limits.streams ? window_bytes(footprint, scheme_limits) /
                                                    (footprint.on_host ? lanes : 2)
                                              : footprint.most_page_bytes;
  const int64_t most = std::clamp(bytes / job.page_row_bytes() / least_page_rows * least_page_rows,
                                  least_page_rows, footprint.most_page_rows);
  const int64_t pages = lanes * std::max<int64_t>(divide_up(rows, lanes * most), 1);
  const int64_t even = divide_up(divide_up(rows, pages), least_page_rows) * least_page_rows;
  return static_cast<int32_t>(std::max(even, std::min(worth_a_lane, most)));
}

RankPlan plan_rank(const JobShape& job, const Footprint& footprint,
                   const SchemeLimits& scheme_limits, Budget budget, RowRange training,
                   RowRange validation) {
  RankPlan plan;
  plan.budget = budget;
  plan.training.rows = training;
  plan.validation.rows = validation;
  plan.pool = scheme_limits.pool;
  RankPlanner(job, footprint, scheme_limits, plan).fill_in();
  return plan;
}

}  // namespace pando
