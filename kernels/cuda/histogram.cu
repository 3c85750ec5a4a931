// Sums gradients by bin, all nodes of a batch in one launch.
//
// A block takes some of one node's rows, over one group of features, and sums them in shared
// memory as int32[g or h][256 bins][32 places]. Shared 32-bit atomics are native on every GPU,
// and since a place is a bank, lanes at different places never conflict, whatever the data.
// A lane loads a word of four bins. Lanes l, l + 8, l + 16 and l + 24 serve the same four places,
// and start at different bytes. A group of few features is laid out several times over the
// places, so that no lane is idle. GPUs with 48 KiB a block use 16 places.
#include "cuda/kernels.cuh"
#include "cuda/launch.cuh"

namespace pando::cuda {
namespace {

// 64 KiB a block lets one to three share a processor; they need this many threads to hide loads.
constexpr int histogram_threads = 512;
constexpr int rows_in_flight = 4;  // For each thread.
// Clearing and flushing a block's sums costs about as much as adding so many rows.
constexpr int32_t least_block_rows = 2048;

constexpr size_t sums_bytes(int32_t shift) { return (2 * sizeof(int32_t) * bin_codes) << shift; }

// The number of lanes that share a row: its words, rounded up to a power of two.
__device__ __forceinline__ int32_t lanes_for(int32_t words) {
  return words > 4 ? 8 : (words > 2 ? 4 : words);
}

struct BlockRows {
  const uint32_t* rows;
  int32_t count;
};

__device__ __forceinline__ BlockRows rows_of_block(const HistogramJob& job, const uint32_t* lists) {
  const int32_t lefts = job.sides->left;
  const int32_t count = job.right_side != 0 ? job.parent.count - lefts : lefts;
  const int32_t share = greater(divide_up(count, job.blocks), least_block_rows);
  const int32_t first = (static_cast<int32_t>(blockIdx.x) - job.first_block) * share;
  return {lists + job.parent.begin + (job.right_side != 0 ? lefts : 0) + lesser(first, count),
          lesser(share, count - first)};
}

template <int32_t places>
__device__ __forceinline__ void add_rows(BlockRows block, const uint32_t* words, int32_t row_words,
                                         uint32_t features, const GradientPair* gradients,
                                         int32_t* sums) {
  const auto thread = static_cast<int32_t>(threadIdx.x);
  const int32_t row_lanes = lanes_for(row_words);
  const int32_t word = thread & (row_lanes - 1);
  const uint32_t wanted = features >> (4 * word) & 0xFU;
  if (wanted == 0) return;
  // Columns that the tree did not sample are made to look missing.
  const uint32_t unwanted = ((~wanted & 0xFU) * 0x00204081U & 0x01010101U) * missing_bin;
  const int32_t first_place = 4 * (thread % (places / 4));
  const int32_t turn = thread / (places / 4);
  const int32_t stride = histogram_threads / row_lanes;

  for (int32_t first = thread / row_lanes; first < block.count; first += rows_in_flight * stride) {
    uint32_t rows[rows_in_flight];
    uint32_t bins[rows_in_flight];
    GradientPair pairs[rows_in_flight];
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
      rows[i] = block.rows[lesser(first + i * stride, block.count - 1)];
    }
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
      const bool present = first + i * stride < block.count;
      bins[i] = words[int64_t{rows[i]} * row_words + word] | (present ? unwanted : ~0U);
      pairs[i] = present ? gradients[rows[i]] : 0;
    }
    // Missing cells are summed like any other, in a bin that is never flushed: skipping them
    // would cost a branch for each cell.
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
#pragma unroll
      for (int step = 0; step < 4; ++step) {
        const int32_t byte = (step + turn) & 3;
        const auto bin = static_cast<int32_t>(bins[i] >> (8 * byte) & 0xFFU);
        const int32_t cell = bin * places + first_place + byte;
        atomicAdd(&sums[cell], g_of(pairs[i]));
        atomicAdd(&sums[bin_codes * places + cell], h_of(pairs[i]));
      }
    }
  }
}

// Four lanes write four neighbouring words, which is one 32-byte sector, of the node's histogram.
template <int32_t places>
__device__ __forceinline__ void flush(const int32_t* sums, int32_t row_words, GroupColumns group,
                                      const Histograms& all, int32_t node, int shift) {
  const auto thread = static_cast<int32_t>(threadIdx.x);
  const int32_t feature = thread / 4 % places;
  if ((group.features >> feature & 1) == 0) return;
  const HistogramColumn column =
      all.columns[group.first_column + __popc(group.features & ((1U << feature) - 1))];
  uint64_t* out = all.batch.column_start(node, column);
  const int32_t copy_stride = 4 * lanes_for(row_words);
  const auto total = [&](int32_t half, int32_t bin) {
    int32_t sum = 0;
    for (int32_t place = feature; place < places; place += copy_stride) {
      sum += sums[(half * bin_codes + bin) * places + place];
    }
    return int64_t{sum};
  };
  for (int32_t word = thread / (4 * places) * 4 + thread % 4;
       word < column.bins * all.batch.bin_words(); word += histogram_threads / places) {
    const uint64_t value = all.batch.format.packed
                               ? packed_sum(total(0, word), total(1, word))
                               : static_cast<uint64_t>(total(word & 1, word / 2));
    atomic_add(out + word, value << shift);
  }
}

// Without the bound of two blocks, ptxas saves registers by moving the loads in among the atomics.
template <int32_t places>
__global__ void __launch_bounds__(histogram_threads, 2)
    histogram_kernel(HistogramLaunch work, const GradientPair* gradients, int shift) {
  const HistogramJob job = work.jobs[job_of_block(work.jobs, work.job_count)];
  const BlockRows block = rows_of_block(job, work.lists);
  if (block.count <= 0) return;

  auto* sums = shared_memory<int32_t>();
  constexpr unsigned quads = 2 * bin_codes * places / 4;
  for (unsigned i = threadIdx.x; i < quads; i += histogram_threads) {
    shared_memory<uint4>()[i] = {0, 0, 0, 0};
  }
  __syncthreads();
  const GroupColumns group = work.groups[blockIdx.y];
  const int32_t row_words = work.page.row_bytes(group.group) / 4;
  add_rows<places>(block, reinterpret_cast<const uint32_t*>(work.page.group_start(group.group)),
                   row_words, group.features, gradients, sums);
  __syncthreads();
  flush<places>(sums, row_words, group, work.histograms, job.histogram, shift);
}

}  // namespace

int32_t prepare_histograms(const Stream& stream) {
  if (stream.shared_bytes() < sums_bytes(5)) return 4;
  check(cudaFuncSetAttribute(histogram_kernel<32>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(sums_bytes(5))),
        "reserve shared memory");
  return 5;
}

// A batch gets about six blocks a processor, dealt by the size of its nodes' parents.
int32_t histogram_blocks(const Stream& stream, int32_t rows, int64_t batch_rows, int32_t groups) {
  const int64_t even = batch_rows * groups / (int64_t{6} * stream.processors());
  const auto block_rows = clamped<int64_t>(even + 1, least_block_rows, rows_per_flush);
  return static_cast<int32_t>(divide_up<int64_t>(rows, block_rows));
}

void build_histograms(Stream& stream, const HistogramLaunch& work, RowGradients gradients) {
  const int32_t shift = work.page.group_shift;
  const auto kernel = shift == 5 ? histogram_kernel<32> : histogram_kernel<16>;
  const Shape shape{dim3(work.blocks, work.group_count), histogram_threads, sums_bytes(shift)};
  const bool wide = gradients.low != nullptr;
  const int64_t first = work.page.first_row;
  launch(stream, kernel, shape, work, gradients.high + first, wide ? half_bits : 0);
  if (wide) launch(stream, kernel, shape, work, gradients.low + first, 0);
}

}  // namespace pando::cuda
