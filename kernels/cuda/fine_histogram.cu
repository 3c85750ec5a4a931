// Sums gradients by bin for fine features, whose bins are too many for shared memory. Each cell is
// added straight to the histogram in global memory. With so many bins, the threads seldom meet.
#include "cuda/kernels.cuh"
#include "cuda/launch.cuh"

namespace pando::cuda {
namespace {

// The blocks with one blockIdx.y share the rows of one node.
__global__ void fine_histogram_kernel(FineHistogramLaunch work, ListedRows rows) {
  const RowRange range = rows.jobs[blockIdx.y].range();
  GradientSum* sums = work.sums + blockIdx.y * work.bins;
  for (int64_t item = first_item(); item < range.count; item += item_stride()) {
    const uint32_t row = rows.lists[range.begin + item];
    const GradientSum gradient = whole_gradient(work.gradients.high, work.gradients.low, row);
    for (int32_t index = 0; index < work.column_count; ++index) {
      const FineColumn column = work.columns[index];
      const uint32_t bin = work.page.fine_cells(column.place)[row];
      if (bin == missing_fine_bin) continue;
      atomic_add(&sums[column.first_bin + bin].g, gradient.g);
      atomic_add(&sums[column.first_bin + bin].h, gradient.h);
    }
  }
}

}  // namespace

void build_fine_histograms(Stream& stream, const FineHistogramLaunch& work, ListedRows rows) {
  launch(stream, fine_histogram_kernel, for_each_node(stream, work.page.rows, work.nodes), work,
         rows);
}

}  // namespace pando::cuda
