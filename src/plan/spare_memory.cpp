#include "plan/spare_memory.hpp"

#include "pando/backend/ahead_builder.hpp"

namespace pando {
namespace {

// With more features, a GPU spends almost all of a round on histograms, and a column-major copy of
// the bins would gain nothing.
constexpr int32_t most_copied_features = 256;
// For an AUC on the GPU, every rank sorts the scores of all ranks. With this many, that takes about
// as long as a round.
constexpr int64_t most_pooled_scores = int64_t{1} << 26;
// A fit of more cells than this keeps a GPU busy by itself.
constexpr int64_t most_small_fit_cells = int64_t{1} << 27;
constexpr int32_t most_fits_at_once = 4;

class SpareMemoryPlanner {
 public:
  SpareMemoryPlanner(const JobShape& job, const Footprint& footprint, RankPlan& plan)
      : job_(job),
        footprint_(footprint),
        plan_(plan),
        rows_(plan.training.rows.size()),
        columns_(job.stored_columns()) {}

  // Partitioning is faster from a column-major copy of the bins. The compact copy of a tree's
  // sampled columns is also made from it.
  void plan_for_cpu() {
    if (!try_reserve(Item::copies, (rows_ + plan_.validation.rows.size()) * columns_)) return;
    plan_.training.pages.column_copy = plan_.validation.pages.column_copy = true;
    add_compact_copy();
    add_alignment();
  }

  // The buffers are tried in order of how much each gains for its size.
  void plan_for_gpu() {
    add_running_ahead();
    add_pooled_scores();
    add_compact_copy();
    add_alignment();
    PagePlan& pages = plan_.training.pages;
    pages.column_copy = job_.paged_features() <= most_copied_features &&
                        try_reserve(Item::copies, rows_ * columns_);
    add_concurrent_fits();
    add_raw_values();
  }

 private:
  static int64_t padded(int32_t features) { return Page{.features = features}.padded_features(); }

  bool try_reserve(Item item, int64_t bytes) {
    if (bytes > plan_.room(footprint_)) return false;
    plan_.own(item, footprint_) += bytes;
    return true;
  }

  [[nodiscard]] int64_t compact_bytes() const { return rows_ * padded(job_.histogram_columns()); }

  void add_compact_copy() {
    plan_.builder.compacts = !job_.vector_leaves &&
                             worth_compacting(job_.histogram_columns(), job_.paged_features()) &&
                             try_reserve(Item::copies, compact_bytes());
  }

  void add_alignment() {
    const Page aligned{.features = columns_, .aligned = true};
    plan_.training.pages.aligned =
        try_reserve(Item::copies, rows_ * (aligned.padded_features() - padded(columns_)));
  }

  // Adds the buffers with which a GPU grows whole trees by itself. A search is planned for its
  // largest trees, but gets these buffers for its shallower ones even if the largest cannot use
  // them.
  void add_running_ahead() {
    if (job_.vector_leaves || job_.is_sparse()) return;
    const int32_t wanted = job_.max_depth > 0 ? job_.max_depth : INT32_MAX;
    int32_t depth = std::min(wanted, deepest_ahead);
    while (histograms_at(depth - 1) > plan_.builder.histograms.batch) --depth;
    if (job_.fits == 1 && (wanted > deepest_ahead || job_.max_leaves > 0)) return;
    // Columns of few values leave room for larger batches than are planned.
    if (job_.fits == 1) depth = wanted;

    const Wire wire = plan_.pool.wire;
    const AheadCapacity capacity{depth, wire.ranks,
                                 wire.share_count(plan_.builder.histograms.bins)};
    const auto pages = divide_up<int64_t>(rows_, plan_.training.pages.page_rows);
    const int64_t per_node = footprint_.per_ahead_node + job_.histogram_columns() +
                             pages * footprint_.per_ahead_node_and_page +
                             capacity.shares * footprint_.per_ahead_node_and_share;
    const int64_t tail_words = int64_t{histograms_at(depth - 1)} * capacity.shares *
                               tail_words_for(job_.histogram_columns());
    const int64_t bytes = rows_ * footprint_.per_ahead_row + (per_node << depth) +
                          (tail_words + capacity.ranks) * int64_t{sizeof(uint64_t)};
    // The host holds two copies of the log, and two of a tree's column masks while they travel.
    const int64_t on_host = 2 * (footprint_.per_ahead_node + job_.histogram_columns()) << depth;
    if (on_host > free_host_bytes() || !try_reserve(Item::gradients, bytes)) return;
    plan_[Item::gradients].host += on_host;
    plan_.builder.ahead = capacity;
  }

  // Adds the memory to sort all ranks' scores for the AUC. It allows a margin, because every rank's
  // part is padded to the longest, and the number of held-out rows is random.
  void add_pooled_scores() {
    if (!job_.sorts_scores) return;
    const int64_t ranks = plan_.pool.wire.ranks;
    const int64_t all = job_.scores_of(job_.training.rows, job_.validation.rows);
    const int64_t most = std::max(job_.training.rows, job_.validation.rows);
    const int64_t scores = std::min(all + all / 8 + 256 * ranks, ranks == 1 ? most : INT64_MAX);
    const int64_t more = scores - plan_.scoring.sorted_rows;
    if (more > 0 && scores <= most_pooled_scores &&
        try_reserve(Item::metrics, more * footprint_.per_sorted_row))
      plan_.scoring.pooled_scores = scores;
  }

  // Lets a search run several fits at once. Each needs a fit's whole training state, and its own
  // mask of the rows.
  void add_concurrent_fits() {
    if (plan_.pool.wire.ranks > 1 ||
        rows_ * (job_.histogram_columns() + job_.row_entry_bytes()) > most_small_fit_cells)
      return;
    const Bytes state = plan_.training_state();
    const int64_t bytes = state.device + rows_ + (plan_.builder.compacts ? compact_bytes() : 0);
    while (plan_.fits_at_once < std::min(job_.fits, most_fits_at_once) &&
           state.host <= free_host_bytes() && try_reserve(Item::copies, bytes)) {
      plan_[Item::copies].host += state.host;
      ++plan_.fits_at_once;
    }
  }

  // Keeps the raw feature values on the GPU after the first pass, so that the file is read only
  // once. They and the bins' edges use the memory that the training state will take later.
  void add_raw_values() {
    const auto may_share = [](int32_t count) { return count >= most_value_bins; };
    if (job_.is_sparse() || job_.fine_features() > 0 ||
        std::ranges::any_of(job_.category_counts, may_share))
      return;
    const int64_t values = (rows_ + bin_codes) * job_.paged_features() * int64_t{sizeof(float)};
    const int64_t more = values - plan_.training_state().device - plan_[Item::loading].device;
    plan_.training.keeps_values = try_reserve(Item::loading, std::max<int64_t>(more, 0));
  }

  [[nodiscard]] int64_t free_host_bytes() const { return plan_.budget.host - plan_.total().host; }

  const JobShape& job_;
  const Footprint& footprint_;
  RankPlan& plan_;
  int64_t rows_;
  int32_t columns_;  // Of the binned matrix.
};

}  // namespace

void buy_speed(const JobShape& job, const Footprint& footprint, RankPlan& plan) {
  SpareMemoryPlanner planner(job, footprint, plan);
  footprint.on_host ? planner.plan_for_cpu() : planner.plan_for_gpu();
}

}  // namespace pando
