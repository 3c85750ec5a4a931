// Derives siblings' histograms and searches them. These kernels run per bin, not per row, and are
// the only ones that use float64.
#include "cuda/kernels.cuh"
#include "cuda/launch.cuh"

namespace pando::cuda {
namespace {

constexpr int search_threads = 128;
constexpr int bins_per_lane = bin_codes / warp_lanes;

// The sum over this lane and those below it.
__device__ __forceinline__ GradientSum warp_prefix(GradientSum sum) {
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const GradientSum below{__shfl_up_sync(whole_warp, sum.g, distance),
                            __shfl_up_sync(whole_warp, sum.h, distance)};
    if (lane_index() >= distance) sum = sum + below;
  }
  return sum;
}

// Stores the best of the lanes' candidates. Lanes that tie entirely hold the same one.
__device__ __forceinline__ void store_best(const SplitCandidate& own, SplitCandidate* out) {
  const double best = warp_reduce(own.score, [](double a, double b) { return greater(a, b); });
  const uint32_t order = own.score == best ? tie_order(own.test) : UINT32_MAX;
  const uint32_t first = warp_reduce(order, [](uint32_t a, uint32_t b) { return lesser(a, b); });
  const unsigned winners = __ballot_sync(whole_warp, order == first ? 1 : 0);
  if ((winners & (0U - winners)) == 1U << lane_index()) *out = own;
}

// A warp takes one column of one job, and each lane eight consecutive bins of it.
template <bool limited>
__global__ void __launch_bounds__(search_threads) column_kernel(SearchLaunch work) {
  const Histograms& all = work.histograms;
  const Shares shares = all.batch.shares;
  const int64_t task = first_item() / warp_lanes;
  if (task >= int64_t{work.job_count} * shares.own_columns) return;
  const int64_t job_index = task / shares.own_columns;
  const int64_t column_index = shares.first_own_column + task % shares.own_columns;
  const SearchJob job = work.jobs[job_index];
  const HistogramColumn column = all.columns[column_index];
  const uint64_t* built = all.batch.column_start(job.built, column);
  const int32_t first = lane_index() * bins_per_lane;
  const auto place = [&](int32_t slot, int i) { return shares.in_slot(slot, column) + first + i; };

  GradientSum bins[bins_per_lane];
  GradientSum own;
#pragma unroll
  for (int i = 0; i < bins_per_lane; ++i) {
    if (first + i >= column.bins) continue;
    bins[i] = all.batch.format.packed ? bin_sum<true>(built, first + i)
                                      : bin_sum<false>(built, first + i);
    if (job.parent_slot != no_slot) bins[i] = all.slots[place(job.parent_slot, i)] - bins[i];
    if (job.keep_slot != no_slot) all.slots[place(job.keep_slot, i)] = bins[i];
    own = own + bins[i];
  }
  SplitCandidate best;
  if (work.allowed != nullptr && work.allowed[job_index * all.column_count + column_index] == 0) {
    if (lane_index() == 0) work.by_column[task] = best;
    return;
  }

  const GradientSum through = warp_prefix(own);
  const GradientSum missing = job.sum - GradientSum{__shfl_sync(whole_warp, through.g, 31),
                                                    __shfl_sync(whole_warp, through.h, 31)};
  const auto node_g = static_cast<double>(job.sum.g);
  const auto node_h = static_cast<double>(job.sum.h);
  // Candidates come in tie order, so only a higher score replaces one.
  const auto consider = [&](GradientSum left, int32_t bin, bool missing_left) {
    const double score = split_score<limited>(work.rule, static_cast<double>(left.g),
                                              static_cast<double>(left.h), node_g, node_h);
    if (score > best.score) {
      best = {left, score, {column.feature, static_cast<uint8_t>(bin), missing_left}};
    }
  };
  GradientSum left = through - own;
#pragma unroll
  for (int i = 0; i < bins_per_lane; ++i) {
    if (first + i >= column.bins) continue;
    consider(left, first + i, false);
    if (missing.g != 0 || missing.h != 0) consider(left + missing, first + i, true);
    left = left + bins[i];
  }
  store_best(best, work.by_column + task);
}

// A warp merges one job's columns.
__global__ void merge_kernel(SearchLaunch work) {
  const int32_t columns = work.histograms.batch.shares.own_columns;
  const SplitCandidate* candidates = work.by_column + int64_t{blockIdx.x} * columns;
  SplitCandidate best;
  for (int32_t column = lane_index(); column < columns; column += warp_lanes) {
    const SplitCandidate candidate = candidates[column];
    if (beats(candidate, best)) best = candidate;
  }
  store_best(best, work.best + blockIdx.x);
}

}  // namespace

void find_splits(Stream& stream, const SearchLaunch& work) {
  const int64_t lanes =
      int64_t{work.job_count} * work.histograms.batch.shares.own_columns * warp_lanes;
  launch(stream, work.rule.max_delta_step > 0 ? column_kernel<true> : column_kernel<false>,
         {static_cast<unsigned>(divide_up<int64_t>(lanes, search_threads)), search_threads}, work);
  launch(stream, merge_kernel, {static_cast<unsigned>(work.job_count), warp_lanes}, work);
}

}  // namespace pando::cuda
