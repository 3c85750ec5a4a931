// A test-only CUDA runtime that runs kernels on the CPU; docs/testing.md says what it catches.
// It declares the part of CUDA that pando uses, with CUDA's own names and error codes.
#pragma once

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier,modernize-avoid-c-arrays)
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <type_traits>

#define PANDO_EMULATED 1
#define CUDART_VERSION 13000
#ifdef PANDO_EMULATOR_LOAD_HOOKS
// As under nvcc, a kernel's calls are all inlined, so that each load has its own place in the code.
#define __global__ __attribute__((flatten))
#else
#define __global__
#endif
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct alignas(4) uchar4 {
  unsigned char x, y, z, w;
};
struct alignas(8) ushort4 {
  unsigned short x, y, z, w;
};
struct alignas(8) uint2 {
  unsigned x, y;
};
struct uint3 {
  unsigned x, y, z;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct dim3 {
  unsigned x, y, z;
  dim3(unsigned a = 1, unsigned b = 1, unsigned c = 1) : x(a), y(b), z(c) {}
};

extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInsufficientDriver = 35,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorNotReady = 600,
  cudaErrorLaunchFailure = 719,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
constexpr unsigned cudaStreamNonBlocking = 1;
constexpr unsigned cudaEventDisableTiming = 2;

struct cudaUUID_t {
  char bytes[16];
};
struct cudaDeviceProp {
  char name[256];
  cudaUUID_t uuid;
  size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor;
  int major, minor, multiProcessorCount;
};
struct cudaFuncAttributes {};

namespace emulator {
struct Stream;
struct Event;
}  // namespace emulator
using cudaStream_t = emulator::Stream*;
using cudaEvent_t = emulator::Event*;

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal);
cudaError_t cudaSetDevice(int ordinal);
cudaError_t cudaGetDevice(int* ordinal);

cudaError_t cudaMalloc(void** start, size_t bytes);
cudaError_t cudaMallocHost(void** start, size_t bytes);
cudaError_t cudaMemGetInfo(size_t* available, size_t* total);
cudaError_t cudaFree(void* start);
cudaError_t cudaFreeHost(void* start);
cudaError_t cudaMemsetAsync(void* start, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaEventCreate(cudaEvent_t* event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);

namespace emulator {

enum class WarpOperation : uint8_t { shuffle, ballot };

extern const bool is_counting;
void note_atomic(const void* place);

cudaError_t find_kernel();
cudaError_t allow_shared_bytes(const void* kernel, int bytes);
cudaError_t count_resident_blocks(int* blocks, const void* kernel, int threads,
                                  size_t shared_bytes);
void check_argument(std::span<const std::byte> bytes);
cudaError_t queue_kernel(const void* kernel, dim3 blocks, dim3 threads, size_t shared_bytes,
                         cudaStream_t stream, std::function<void()> body);
void* shared_memory();
void barrier(int line);
uint64_t warp_operation(WarpOperation operation, unsigned lanes, uint64_t value, unsigned source);

template <class T>
void check_argument([[maybe_unused]] T value) {
  static_assert(std::is_trivially_copyable_v<T>, "kernel arguments are copied as bytes");
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&value);
  check_argument(std::span<const std::byte>(std::as_bytes(std::span(&value, 1))));
#endif
}

template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, size_t shared_bytes,
                   cudaStream_t stream, std::type_identity_t<Parameters>... arguments) {
  (check_argument(arguments), ...);
  return queue_kernel(reinterpret_cast<const void*>(kernel), blocks, threads, shared_bytes, stream,
                      [=] { kernel(arguments...); });
}

template <class T>
T shuffle(unsigned lanes, T value, unsigned source) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = warp_operation(WarpOperation::shuffle, lanes, bits, source);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// Threads take turns, so no locked instruction is needed; TSan needs only to see atomic accesses.
template <class T, class Update>
T update_atomically(T* place, Update update) {
  if (is_counting) note_atomic(place);
  const T old = __atomic_load_n(place, __ATOMIC_RELAXED);
  __atomic_store_n(place, update(old), __ATOMIC_RELAXED);
  return old;
}

}  // namespace emulator

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, Kernel* /*kernel*/) {
  return emulator::find_kernel();
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute /*attribute*/, int value) {
  return emulator::allow_shared_bytes(reinterpret_cast<const void*>(kernel), value);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel* kernel, int threads,
                                                          size_t shared_bytes) {
  return emulator::count_resident_blocks(blocks, reinterpret_cast<const void*>(kernel), threads,
                                         shared_bytes);
}

inline void __syncthreads(int line = __builtin_LINE()) { emulator::barrier(line); }

inline unsigned __ballot_sync(unsigned lanes, int vote) {
  return emulator::warp_operation(emulator::WarpOperation::ballot, lanes, vote != 0 ? 1 : 0, 0);
}

template <class T>
T __shfl_sync(unsigned lanes, T value, int source) {
  return emulator::shuffle(lanes, value, source & 31);
}

template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int distance) {
  return emulator::shuffle(lanes, value, (threadIdx.x ^ distance) & 31);
}

template <class T>
T __shfl_up_sync(unsigned lanes, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return emulator::shuffle(lanes, value, lane >= distance ? lane - distance : lane);
}

template <class T>
T __shfl_down_sync(unsigned lanes, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return emulator::shuffle(lanes, value, distance < 32 - lane ? lane + distance : lane);
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(static_cast<unsigned>(bits)); }

inline int __ffs(int bits) { return __builtin_ffs(bits); }

// Each of the selector's four low nibbles chooses one of the eight bytes by its three low bits.
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (unsigned place = 0; place < 4; ++place) {
    const unsigned chosen = selector >> 4 * place & 7;
    result |= static_cast<unsigned>(bytes >> 8 * chosen & 0xFF) << 8 * place;
  }
  return result;
}

// A GPU's signed sum would wrap. Here it is left to overflow, for UBSan to catch.
inline int atomicAdd(int* place, int amount) {
  return emulator::update_atomically(place, [=](int old) { return old + amount; });
}

inline unsigned atomicAdd(unsigned* place, unsigned amount) {
  return emulator::update_atomically(place, [=](unsigned old) { return old + amount; });
}

inline unsigned long long atomicAdd(unsigned long long* place, unsigned long long amount) {
  return emulator::update_atomically(place, [=](unsigned long long old) { return old + amount; });
}

inline unsigned atomicOr(unsigned* place, unsigned bits) {
  return emulator::update_atomically(place, [=](unsigned old) { return old | bits; });
}

inline unsigned atomicMax(unsigned* place, unsigned value) {
  return emulator::update_atomically(place,
                                     [=](unsigned old) { return old > value ? old : value; });
}

inline unsigned long long atomicMax(unsigned long long* place, unsigned long long value) {
  return emulator::update_atomically(
      place, [=](unsigned long long old) { return old > value ? old : value; });
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier,modernize-avoid-c-arrays)
