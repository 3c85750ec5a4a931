// Marks and sums the sparse bins of a batch's nodes. The bins are too many for shared memory, so
// each entry goes straight to global memory. The commonest features are in the pages' columns, and
// not among the entries, so no one bin has a large share of the atomics.
#include "cuda/kernels.cuh"
#include "cuda/launch.cuh"

namespace pando::cuda {
namespace {

// This many lanes share a row, so that each load of theirs covers a 32-byte sector.
constexpr uint32_t lanes_per_sparse_row = 8;

// The blocks with one blockIdx.y share the rows of one node. Calls visit(row, first, end) for each
// row, where this thread's entries are those at `first`, and at every eighth index up to `end`.
template <class Visit>
__device__ __forceinline__ void for_each_sparse_row(SparseCells cells, ListedRows rows,
                                                    Visit visit) {
  const RowRange range = rows.jobs[blockIdx.y].range();
  for (int64_t item = first_item() / lanes_per_sparse_row; item < range.count;
       item += item_stride() / lanes_per_sparse_row) {
    const uint32_t row = rows.lists[range.begin + item];
    visit(row, cells.starts[row] + threadIdx.x % lanes_per_sparse_row, cells.starts[row + 1]);
  }
}

__global__ void sparse_mark_kernel(SparseCells cells, ListedRows rows, MarkWord* all_marks,
                                   int64_t words) {
  MarkWord* marks = all_marks + blockIdx.y * words;
  for_each_sparse_row(cells, rows, [=](uint32_t /*row*/, uint32_t first, uint32_t end) {
    for (uint32_t entry = first; entry < end; entry += lanes_per_sparse_row) {
      const uint32_t bin = cells.entries[entry];
      uint32_t* word = &marks[bin / marks_per_word].bits;
      const uint32_t bit = 1U << bin % marks_per_word;
      // Most marks are set already. A stale read only costs an atomic that changes nothing.
      if ((peek(word) & bit) == 0) atomicOr(word, bit);
    }
  });
}

__global__ void sparse_sum_kernel(SparseCells cells, ListedRows rows, RowGradients gradients,
                                  const SparseHistogram* histograms) {
  const SparseHistogram histogram = histograms[blockIdx.y];
  for_each_sparse_row(cells, rows, [=](uint32_t row, uint32_t first, uint32_t end) {
    const GradientSum gradient = whole_gradient(gradients.high, gradients.low, row);
    for (uint32_t entry = first; entry < end; entry += lanes_per_sparse_row) {
      GradientSum& sum = histogram.sums[histogram.place_of(cells.entries[entry])];
      atomic_add(&sum.g, gradient.g);
      atomic_add(&sum.h, gradient.h);
    }
  });
}

}  // namespace

void mark_sparse_bins(Stream& stream, const Page& page, ListedRows rows, int32_t nodes,
                      std::span<MarkWord> marks) {
  launch(stream, sparse_mark_kernel,
         for_each_node(stream, int64_t{page.rows} * lanes_per_sparse_row, nodes), page.sparse, rows,
         marks.data(), std::ssize(marks) / nodes);
}

void sum_sparse_bins(Stream& stream, const Page& page, ListedRows rows, RowGradients gradients,
                     std::span<const SparseHistogram> histograms) {
  const auto nodes = static_cast<int32_t>(histograms.size());
  launch(stream, sparse_sum_kernel,
         for_each_node(stream, int64_t{page.rows} * lanes_per_sparse_row, nodes), page.sparse, rows,
         gradients, histograms.data());
}

}  // namespace pando::cuda
