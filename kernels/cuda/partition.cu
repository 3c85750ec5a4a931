// Moves rows from nodes to their children, all nodes of a batch in one launch. It serves the
// TreeBuilder, whose batches the host chooses and which may hold only a few of the rows. The
// AheadBuilder uses route.cu instead.
//
// A block takes a tile of one node's rows and reserves space in each child with one atomic add. The
// order of the tiles within a child therefore varies from run to run, but that cannot change the
// histograms, which are integer sums.
#include "cuda/kernels.cuh"
#include "cuda/launch.cuh"

namespace pando::cuda {
namespace {

constexpr int rows_per_thread = partition_tile / block_threads;

struct TileCounts {
  SideCounts in_tile;
  SideCounts before_tile;
};

// Partitions the tile that starts at index `first` among a node's `count` rows. A warp takes
// consecutive rows, 32 at a time, and keeps their order.
template <class RowAt, class GoesLeft>
__device__ __forceinline__ void divide_tile(int32_t first, int32_t count, RowAt row_at,
                                            GoesLeft goes_left, uint32_t* out, SideCounts* sides) {
  TileCounts& counts = *shared_memory<TileCounts>();
  if (threadIdx.x == 0) counts.in_tile = {0, 0};
  __syncthreads();

  const int lane = lane_index();
  const int32_t warp_first = first + (static_cast<int32_t>(threadIdx.x) - lane) * rows_per_thread;
  uint32_t rows[rows_per_thread];
  unsigned left_lanes[rows_per_thread];
#pragma unroll
  for (int step = 0; step < rows_per_thread; ++step) {
    const int32_t place = warp_first + step * warp_lanes + lane;
    rows[step] = place < count ? row_at(place) : 0;
  }
  // All tests come before any vote, so that their scattered loads are in flight together.
#pragma unroll
  for (int step = 0; step < rows_per_thread; ++step) {
    const bool present = warp_first + step * warp_lanes + lane < count;
    left_lanes[step] = goes_left(rows[step]) && present ? 1 : 0;
  }
  int32_t lefts = 0;
#pragma unroll
  for (unsigned& lanes : left_lanes) {
    lanes = __ballot_sync(whole_warp, static_cast<int>(lanes));
    lefts += __popc(lanes);
  }

  SideCounts next{0, 0};
  if (lane == 0) {
    const int32_t present = clamped(count - warp_first, 0, rows_per_thread * warp_lanes);
    next = {atomicAdd(&counts.in_tile.left, lefts),
            atomicAdd(&counts.in_tile.right, present - lefts)};
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    counts.before_tile = {atomicAdd(&sides->left, counts.in_tile.left),
                          atomicAdd(&sides->right, counts.in_tile.right)};
  }
  __syncthreads();
  next = {counts.before_tile.left + __shfl_sync(whole_warp, next.left, 0),
          counts.before_tile.right + __shfl_sync(whole_warp, next.right, 0)};

#pragma unroll
  for (int step = 0; step < rows_per_thread; ++step) {
    const int32_t lefts_before = __popc(left_lanes[step] & ((1U << lane) - 1));
    if ((left_lanes[step] >> lane & 1) != 0) {
      out[next.left + lefts_before] = rows[step];
    } else if (warp_first + step * warp_lanes + lane < count) {
      out[count - 1 - (next.right + lane - lefts_before)] = rows[step];
    }
    next.left += __popc(left_lanes[step]);
    next.right += warp_lanes - __popc(left_lanes[step]);
  }
}

// Finds the job that this block belongs to, by binary search among jobs sorted by `first_block`.
__device__ __forceinline__ int32_t job_of_block(const PartitionJob* jobs, int32_t count) {
  int32_t index = 0;
  for (; count > 1; count -= count / 2) {
    const bool reached = jobs[index + count / 2].first_block <= static_cast<int32_t>(blockIdx.x);
    index += reached ? count / 2 : 0;
  }
  return index;
}

// Lists the root's rows by partitioning all of the page's rows. Those with a non-zero gradient pair
// go left, and make up the root.
__global__ void root_kernel(int32_t rows, const GradientPair* high, const GradientPair* low,
                            uint32_t* lists, SideCounts* sides) {
  divide_tile(
      static_cast<int32_t>(blockIdx.x) * partition_tile, rows,
      [](int32_t place) { return static_cast<uint32_t>(place); },
      [=](uint32_t row) { return (high[row] | low[row]) != 0; }, lists, sides);
}

__global__ void partition_kernel(Page page, const PartitionJob* jobs, int32_t job_count,
                                 const CodeSet* fine_sets, uint32_t* lists, SideCounts* sides) {
  const int32_t index = job_of_block(jobs, job_count);
  const PartitionJob& job = jobs[index];
  const uint32_t* rows = lists + job.from.begin;
  const BinTest test = job.test;
  const auto divide_by = [&](auto goes_left) {
    divide_tile((static_cast<int32_t>(blockIdx.x) - job.first_block) * partition_tile,
                job.from.count, [=](int32_t place) { return rows[place]; }, goes_left,
                lists + job.to, sides + index);
  };
  if (test.stored != Stored::byte) {
    const uint32_t operand = job.operand;
    divide_by([=](uint32_t row) { return page.goes_left(row, test, operand, fine_sets); });
  } else {
    const PageColumn cells = page.nearest_column(test.feature);
    const CodeSet* right = &job.right;
    divide_by([=](uint32_t row) { return test.goes_left(cells[row], right); });
  }
}

}  // namespace

void start_root(Stream& stream, const Page& page, RowGradients gradients, uint32_t* lists,
                SideCounts* sides) {
  const GradientPair* low = gradients.low != nullptr ? gradients.low : gradients.high;
  const auto blocks = static_cast<unsigned>(divide_up(page.rows, partition_tile));
  launch(stream, root_kernel, {blocks, block_threads, sizeof(TileCounts)}, page.rows,
         gradients.high + page.first_row, low + page.first_row, lists, sides);
}

void partition(Stream& stream, const Page& page, const PartitionJob* jobs, int32_t job_count,
               const CodeSet* fine_sets, int32_t blocks, uint32_t* lists, SideCounts* sides) {
  launch(stream, partition_kernel,
         {static_cast<unsigned>(blocks), block_threads, sizeof(TileCounts)}, page, jobs, job_count,
         fine_sets, lists, sides);
}

}  // namespace pando::cuda
