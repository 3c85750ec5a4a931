// Derives and searches the sparse histograms of a batch's nodes. The blocks with one blockIdx.y
// share a job, and a thread takes one sparse bin at a time. A warp thus reads one word of marks,
// and then the consecutive sums of the bins that it marks.
#include "cuda/kernels.cuh"
#include "cuda/launch.cuh"

namespace pando::cuda {
namespace {

__global__ void sparse_derive_kernel(const SparseJob* jobs, int64_t bins) {
  const SparseJob job = jobs[blockIdx.y];
  if (job.slot.marks == nullptr) return;
  // The loop covers one bin more than there are, so that a copy gets the last word of marks.
  for (int64_t item = first_item(); item <= bins; item += item_stride()) {
    const auto bin = static_cast<uint32_t>(item);
    if (job.built.has(bin)) job.derive(bin, job.built.place_of(bin));
    if (!job.subtracts && bin % marks_per_word == 0)
      job.slot.marks[bin / marks_per_word] = job.built.marks[bin / marks_per_word];
  }
}

// Each block writes its best candidate, and the host chooses among those.
template <bool limited>
__global__ void __launch_bounds__(block_threads)
    sparse_search_kernel(const SparseJob* jobs, SparseTable table, SplitRule rule,
                         SparseCandidate* by_block) {
  const SparseJob job = jobs[blockIdx.y];
  const SparseHistogram histogram = job.own();
  SparseSearcher<limited> searcher(table, job, rule);
  for (int64_t item = first_item(); item < table.bins; item += item_stride()) {
    const auto bin = static_cast<uint32_t>(item);
    if (!histogram.has(bin)) continue;
    const uint32_t place = histogram.place_of(bin);
    searcher.visit(bin, place, place);
  }
  auto* best = shared_memory<SparseCandidate>();
  const unsigned own = threadIdx.x;
  best[own] = searcher.best();
  for (unsigned distance = block_threads / 2; distance > 0; distance /= 2) {
    __syncthreads();
    if (own >= distance) continue;
    const SparseCandidate other = best[own + distance];
    if (best[own].loses_to(other.score, other.feature)) best[own] = other;
  }
  if (own == 0) by_block[blockIdx.y * gridDim.x + blockIdx.x] = best[0];
}

}  // namespace

void search_sparse_bins(Stream& stream, std::span<const SparseJob> jobs, SparseTable table,
                        const SplitRule& rule, std::span<SparseCandidate> by_block) {
  const dim3 blocks(static_cast<unsigned>(by_block.size() / jobs.size()),
                    static_cast<unsigned>(jobs.size()));
  launch(stream, sparse_derive_kernel, {blocks}, jobs.data(), table.bins);
  launch(stream, rule.limits_weights() ? sparse_search_kernel<true> : sparse_search_kernel<false>,
         {blocks, block_threads, block_threads * sizeof(SparseCandidate)}, jobs.data(), table, rule,
         by_block.data());
}

}  // namespace pando::cuda
