// This header launches every kernel, and holds the helpers for shared memory and warps that the
// kernels have in common. It is the only file of the product that knows about the emulator.
#pragma once

#include <type_traits>

#include "cuda/stream.cuh"
#include "pando/error.hpp"

namespace pando::cuda {

constexpr int warp_lanes = 32;
constexpr unsigned whole_warp = 0xFFFFFFFFU;
constexpr int block_threads = 256;
constexpr int block_warps = block_threads / warp_lanes;

struct Shape {
  dim3 blocks;
  int threads = block_threads;
  size_t shared_bytes = 0;
};

// An empty grid launches nothing, so a rank with no rows needs no special case.
template <class... Parameters>
void launch(Stream& stream, void (*kernel)(Parameters...), Shape shape,
            std::type_identity_t<Parameters>... arguments) {
  if (shape.blocks.x == 0 || shape.blocks.y == 0) return;
#ifdef PANDO_EMULATED
  const cudaError_t status = emulator::launch(kernel, shape.blocks, shape.threads,
                                              shape.shared_bytes, stream.handle(), arguments...);
#else
  void* pointers[] = {static_cast<void*>(&arguments)...};
  const cudaError_t status =
      cudaLaunchKernel(reinterpret_cast<const void*>(kernel), shape.blocks, dim3(shape.threads),
                       pointers, shape.shared_bytes, stream.handle());
#endif
  check(status, "launch a kernel");
}

// A plug-in's library holds its own kernel, which the emulator cannot run. The emulator therefore
// queues the plug-in's CPU code in its place.
inline void launch_plugin(Stream& stream, [[maybe_unused]] int ordinal, const plugin::Offer& offer,
                          const plugin::Rows& rows) {
#ifdef PANDO_EMULATED
  emulator::check_argument(rows);
  const cudaError_t status = emulator::queue_kernel(nullptr, 1, 1, 0, stream.handle(),
                                                    [run = offer.on_cpu, rows] { run(&rows); });
#else
  const auto status = offer.on_gpu != nullptr
                          ? static_cast<cudaError_t>(offer.on_gpu(&rows, ordinal, stream.handle()))
                          : cudaErrorNoKernelImageForDevice;
#endif
  if (status == cudaSuccess) return;
  throw Error(
      Status::no_resources,
      std::string("the plug-in cannot run on this GPU: ") + cudaGetErrorString(status) +
          "; run pando-build-plugin with pando's own nvcc on the PATH, or use `device` cpu");
}

template <class T>
__device__ __forceinline__ T* shared_memory() {
#ifdef PANDO_EMULATED
  return static_cast<T*>(emulator::shared_memory());
#else
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
#endif
}

// Returns a grid for a kernel that strides over its items, small enough to be resident all at once.
// Every GPU holds 1,024 threads of up to 64 registers on each multiprocessor.
inline Shape striding(const Stream& stream, int64_t items) {
  const int64_t resident = int64_t{stream.processors()} * (1024 / block_threads);
  return {static_cast<unsigned>(lesser(divide_up<int64_t>(items, block_threads), resident))};
}

// Returns a grid in which the blocks with one blockIdx.y stride over one node's items. The host
// does not know the nodes' sizes, so each gets up to four times an equal share of the GPU.
inline Shape for_each_node(const Stream& stream, int64_t most_items, int32_t nodes) {
  const unsigned all = striding(stream, most_items).blocks.x;
  const auto count = static_cast<unsigned>(nodes);
  return {dim3(lesser(all, divide_up(4 * all, count)), count)};
}

// Returns a grid of as many blocks of this kernel as the GPU holds at once, or of `most` blocks if
// that is fewer.
template <class Kernel>
Shape one_wave(const Stream& stream, Kernel* kernel, int64_t most, int threads,
               size_t shared_bytes) {
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, shared_bytes),
        "size a kernel's grid");
  const int64_t resident = int64_t{stream.processors()} * greater(each, 1);
  return {static_cast<unsigned>(lesser(most, resident)), threads, shared_bytes};
}

__device__ __forceinline__ int64_t first_item() {
  return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ int64_t item_stride() { return int64_t{gridDim.x} * blockDim.x; }

__device__ __forceinline__ int lane_index() { return static_cast<int>(threadIdx.x % warp_lanes); }

// Reads threadIdx.x in a way that the compiler cannot see through. It then cannot hoist values that
// depend on it out of a long loop, where they would occupy registers throughout.
__device__ __forceinline__ int32_t reread_thread_index() {
  auto index = static_cast<int32_t>(threadIdx.x);
#ifndef PANDO_EMULATED
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
#endif
  return index;
}

// Combines a value over the warp. Every lane gets the result.
template <class T, class Combine>
__device__ __forceinline__ T warp_reduce(T value, Combine combine) {
  for (int distance = warp_lanes / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(whole_warp, value, distance));
  }
  return value;
}

__device__ __forceinline__ int64_t warp_sum(int64_t value) {
  return warp_reduce(value, [](int64_t a, int64_t b) { return a + b; });
}

// The sum over this lane and those below it.
template <class T>
__device__ __forceinline__ T warp_prefix(T sum) {
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const T below = __shfl_up_sync(whole_warp, sum, distance);
    if (lane_index() >= distance) sum += below;
  }
  return sum;
}

template <class T>
__device__ __forceinline__ T warp_max(T value) {
  return warp_reduce(value, [](T a, T b) { return greater(a, b); });
}

// Adds to a 64-bit integer in global memory. CUDA has only the unsigned add, which gives the same
// bits in two's complement.
template <class T>
__device__ __forceinline__ void atomic_add(T* sum, std::type_identity_t<T> amount) {
  static_assert(std::is_integral_v<T> && sizeof(T) == 8);
  if (amount == 0) return;
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(amount));
}

// Reads a word that other threads may be changing with atomics. PTX gives a volatile load the
// semantics of a relaxed atomic one.
__device__ __forceinline__ uint32_t peek(const uint32_t* word) {
#ifdef PANDO_EMULATED
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#else
  return *static_cast<const volatile uint32_t*>(word);
#endif
}

// Raises the gradient bounds in global memory to cover those of a block's threads, which must all
// call this. `scratch` is shared memory with one element for each warp.
__device__ __forceinline__ void raise_bounds(GradientBounds own, GradientBounds* scratch,
                                             GradientBounds* bounds) {
  own = {warp_max(own.g), warp_max(own.h)};
  if (lane_index() == 0) scratch[threadIdx.x / warp_lanes] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < block_warps; ++warp) own = covering(own, scratch[warp]);
  atomicMax(&bounds->g, own.g);
  atomicMax(&bounds->h, own.h);
}

}  // namespace pando::cuda
