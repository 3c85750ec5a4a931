// The one use of CUB, apart because it is slow to compile.
#include <cub/device/device_radix_sort.cuh>

#include "cuda/kernels.cuh"

namespace pando::cuda {

void sort_scores(Stream& stream, const uint64_t* scores, uint64_t* sorted, int32_t count,
                 Growing<std::byte>& scratch) {
  size_t bytes = 0;
  const auto sort = [&](void* space) {
    check(cub::DeviceRadixSort::SortKeys(space, bytes, scores, sorted, count, 32, 64,
                                         stream.handle()),
          "sort scores");
  };
  sort(nullptr);  // With no space, it only says how much it needs.
  sort(scratch.reserve(greater<size_t>(bytes, 1)));
}

}  // namespace pando::cuda
