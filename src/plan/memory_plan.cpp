// Tries a list of schemes for the whole job, from the fastest to the one that needs least memory,
// and takes the first that fits on every rank.
#include "plan/memory_plan.hpp"

#include <numeric>

#include "plan/rank_planner.hpp"

namespace pando {
namespace {

struct Scheme {
  // The histogram pool may take the smallest rank's memory divided by this. 0 means no limit.
  int64_t pool_divisor;
  // Whether ranks take rows in proportion to their memory, rather than equally.
  bool by_memory;
  // Whether pages of bins that do not fit may be streamed from the host or the disk.
  bool streams;
};

constexpr std::array<Scheme, 7> schemes{{{0, false, false},
                                         {16, false, false},
                                         {16, true, false},
                                         {64, true, false},
                                         {16, true, true},
                                         {64, true, true},
                                         {512, true, true}}};

int64_t usable_bytes(const Footprint& footprint, Budget budget) {
  return std::max<int64_t>(footprint.on_host ? budget.host - budget.program : budget.device, 0);
}

// Returns the limits with the histogram pool sized. `pages` is the most pages that any rank has.
SchemeLimits with_pool(SchemeLimits scheme_limits, const JobShape& job, const Footprint& footprint,
                       int64_t pages) {
  constexpr int64_t largest_batch_bytes = int64_t{1} << 30;
  PoolPlan& pool = scheme_limits.pool;
  const int32_t levels = job.max_depth == 0 ? 31 : std::clamp(job.max_depth - 2, 0, 31);
  pool.parents = std::min(int64_t{1} << levels, job.training.rows);
  if (job.max_leaves > 0) pool.parents = std::min(pool.parents, int64_t{2} * job.max_leaves);
  pool.node_bytes = footprint.per_node + job.histogram_columns() * footprint.per_node_and_column +
                    pages * footprint.per_node_and_page;
  // Each histogram serves two jobs, each of which has a bit for every feature and a few records.
  if (job.is_sparse()) pool.node_bytes += 2 * (int64_t{job.features} / 8 + 160);
  const int64_t wanted =
      job.histogram_bytes > 0 ? job.histogram_bytes : footprint.usual_histogram_bytes;
  pool.all_bytes = std::min(wanted, scheme_limits.allowance) / job.builders();
  pool.batch_bytes = std::min(pool.all_bytes / 4, largest_batch_bytes);
  const auto usual = std::min<int64_t>({job.most_number_bins(), most_value_bins});
  int64_t all_bins = job.histogram_columns() * usual;
  for (const int32_t bins : job.category_bins()) all_bins += std::max<int64_t>(bins - usual, 0);
  scheme_limits.histograms =
      pool.capacity_for(std::min(all_bins, job.histogram_columns() * int64_t{most_value_bins}),
                        std::min(job.fine_bins(), int64_t{job.histogram_columns()} * job.max_bins),
                        job.sparse_bins());
  // Columns of few values must not let the pool grow past what is planned for it.
  pool.batch_bytes = std::min(pool.batch_bytes, pool.batch_bytes_of(scheme_limits.histograms));
  pool.all_bytes = std::min(pool.all_bytes, pool.bytes_of(scheme_limits.histograms));
  return scheme_limits;
}

// Divides rows among ranks in proportion to their weights, or equally if none are given, unless the
// table fixes the shards. The marks are the running sums of the weights: rank r takes the fraction
// of the rows between marks r and r + 1.
class RowDivision {
 public:
  explicit RowDivision(int ranks) : ranks_(ranks) {}

  void weigh(int64_t weight) { marks_.push_back(marks_.back() + weight); }

  [[nodiscard]] RowRange share(const TableShape& table, int rank) const {
    if (std::ssize(table.marks) == ranks_ + 1) return {table.marks[rank], table.marks[rank + 1]};
    const int64_t rows = table.rows;
    if (marks_.size() == 1) return equal_share(rows, rank, ranks_);
    const auto at = [&](int mark) {
      return static_cast<int64_t>(rows * marks_[mark] / marks_.back());
    };
    return {at(rank), at(rank + 1)};
  }

 private:
  int ranks_;
  std::vector<__int128_t> marks_{0};
};

std::vector<RankPlan> try_scheme(const JobShape& job, const Footprint& footprint,
                                 std::span<const Budget> budgets, int ranks, Scheme scheme) {
  int64_t least = unlimited_bytes;
  int64_t most = 0;
  for (const Budget budget : budgets) {
    least = std::min(least, usable_bytes(footprint, budget));
    most = std::max(most, usable_bytes(footprint, budget));
  }
  SchemeLimits scheme_limits{
      scheme.pool_divisor == 0 ? unlimited_bytes : least / scheme.pool_divisor,
      scheme.streams,
      {.wire = {ranks, footprint.least_scattered_bins}},
      {}};

  RowDivision division(ranks);
  if (scheme.by_memory && least < most) {
    const SchemeLimits bare = with_pool(scheme_limits, job, footprint, 1);
    const int64_t pool = job.builders() * bare.pool.bytes_of(bare.histograms);
    for (const Budget budget : budgets) {
      division.weigh(std::max<int64_t>(usable_bytes(footprint, budget) - pool, 1));
    }
  }
  const int first = ranks - static_cast<int>(budgets.size());
  int64_t pages = 0;
  for (int rank = first; rank < ranks; ++rank) {
    const int64_t rows = division.share(job.training, rank).size();
    pages =
        std::max(pages, divide_up<int64_t>(rows, page_rows(job, footprint, scheme_limits, rows)));
  }
  scheme_limits = with_pool(scheme_limits, job, footprint, pages);

  std::vector<RankPlan> plans;
  for (int rank = first; rank < ranks; ++rank) {
    plans.push_back(plan_rank(job, footprint, scheme_limits, budgets[rank - first],
                              division.share(job.training, rank),
                              division.share(job.validation, rank)));
  }
  return plans;
}

// Returns by how many bytes the ranks exceed their budgets, in total.
double shortfall(std::span<const RankPlan> plans) {
  double bytes = 0;
  for (const RankPlan& plan : plans) {
    const Bytes total = plan.total();
    bytes += static_cast<double>(std::max<int64_t>(total.device - plan.budget.device, 0) +
                                 std::max<int64_t>(total.host - plan.budget.host, 0));
  }
  return bytes;
}

}  // namespace

// Most splits test common features, and a column is the fastest to test. With as many columns as a
// row has cells, they take less memory than the entries do.
void JobShape::choose_storage() {
  const bool is_worthwhile = training.is_worth_sparse(features) &&
                             (validation.rows == 0 || validation.is_worth_sparse(features));
  const auto cells = static_cast<int32_t>(training.row_cells.value_or(0));
  common_features = is_worthwhile ? std::max(cells / 4 * 4, 4) : 0;
}

int32_t JobShape::paged_features() const {
  if (!is_sparse()) return features;
  return std::min(features, common_features + static_cast<int32_t>(category_counts.size()));
}

double JobShape::row_cells() const {
  if (!is_sparse()) return 0;
  return std::max(training.row_cells.value_or(0), validation.row_cells.value_or(0)) +
         static_cast<double>(category_counts.size());
}

int64_t JobShape::row_entry_bytes() const {
  const double words = SparseCells::filter_words + 1 + row_cells();
  return is_sparse() ? std::llround(std::ceil(sizeof(uint32_t) * words)) : 0;
}

// A feature has a sparse bin for each value in its sample, at most, and for its two extremes and
// missing values.
int64_t JobShape::sparse_bins() const {
  if (!is_sparse()) return 0;
  const int64_t all_cells = std::llround(static_cast<double>(training.rows) * row_cells());
  return std::min(sampled_cells(training.rows, features, max_bins, row_cells()) +
                      std::min(2 * int64_t{features}, all_cells) + features,
                  int64_t{features} * max_bins);
}

std::vector<int32_t> JobShape::category_bins() const {
  std::vector<int32_t> bins = category_counts;
  for (int32_t& count : bins) count = std::min(count, most_category_bins(max_bins));
  return bins;
}

int32_t JobShape::most_number_bins() const {
  return static_cast<int32_t>(std::min<int64_t>(most_bins_of_numbers(max_bins), training.rows));
}

int32_t JobShape::fine_features() const {
  if (max_bins <= bin_codes) return 0;
  const auto numbers =
      most_number_bins() > most_value_bins ? paged_features() - std::ssize(category_counts) : 0;
  return static_cast<int32_t>(numbers + std::ranges::count_if(category_counts, [](int32_t count) {
                                return count > most_value_bins;
                              }));
}

int64_t JobShape::fine_bins() const {
  const auto if_fine = [](int64_t bins) { return bins > most_value_bins ? bins : 0; };
  int64_t all = (paged_features() - std::ssize(category_counts)) * if_fine(most_number_bins());
  for (const int32_t bins : category_bins()) all += if_fine(bins);
  return all;
}

Bytes RankPlan::total() const {
  return std::accumulate(items.begin(), items.end(), Bytes{}, [](Bytes sum, Bytes item) {
    return Bytes{sum.device + item.device, sum.host + item.host, sum.disk + item.disk};
  });
}

Bytes RankPlan::training_state() const {
  Bytes state;
  for (const Item item :
       {Item::margins, Item::gradients, Item::histograms, Item::metrics, Item::trees}) {
    state = {state.device + (*this)[item].device, state.host + (*this)[item].host};
  }
  return state;
}

double RankPlan::resident_share() const {
  const int64_t rows = training.rows.size() + validation.rows.size();
  const int64_t resident = training.pages.resident_rows + validation.pages.resident_rows;
  return rows > 0 ? static_cast<double>(resident) / static_cast<double>(rows) : 1;
}

// If no scheme fits, the result is the one that comes nearest.
std::vector<RankPlan> plan_memory(const JobShape& job, const Footprint& footprint,
                                  std::span<const Budget> budgets, int ranks) {
  std::vector<RankPlan> best;
  for (const Scheme scheme : schemes) {
    std::vector<RankPlan> plans = try_scheme(job, footprint, budgets, ranks, scheme);
    if (best.empty() || shortfall(plans) < shortfall(best)) best = std::move(plans);
    if (shortfall(best) == 0) break;
  }
  return best;
}

std::optional<int> ranks_needed(const JobShape& job, const Footprint& footprint, Budget budget,
                                Mode mode) {
  const auto suffice = [&](int ranks) {
    return plan_alike(job, footprint, budget, ranks).mode <= mode;
  };
  int enough = 1;
  for (; !suffice(enough); enough *= 2) {
    if (enough == most_planned_ranks) return {};
  }
  for (int too_few = enough / 2; enough - too_few > 1;) {
    const int middle = (too_few + enough) / 2;
    (suffice(middle) ? enough : too_few) = middle;
  }
  return enough;
}

}  // namespace pando
