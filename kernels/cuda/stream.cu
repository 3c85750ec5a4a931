// Implements Stream and Milestone, and turns CUDA's failures into pando's errors.
#include <string>
#include <thread>
#include <utility>

#include "core/text.hpp"
#include "cuda/stream.cuh"
#include "pando/error.hpp"

namespace pando::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // This clears the error. Otherwise, if the job goes on, CUB would later report it as its own.
  cudaGetLastError();
  throw Error(status == cudaErrorMemoryAllocation ? Status::no_resources : Status::fault,
              std::string("CUDA cannot ") + action + ": " + cudaGetErrorString(status));
}

size_t free_bytes() {
  size_t available = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&available, &total), "measure free memory");
  return available;
}

Stream::Stream(int ordinal, std::shared_ptr<MemoryUse> use) : use_(std::move(use)) {
  check(cudaSetDevice(ordinal), "open the GPU");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describe the GPU");
  processors_ = properties.multiProcessorCount;
  shared_bytes_ = std::max(properties.sharedMemPerBlockOptin, properties.sharedMemPerBlock);
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "create a stream");
  // Without priority, a collective would wait for every block of the kernel that it should overlap.
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "describe the GPU");
  check(cudaStreamCreateWithPriority(&side_, cudaStreamNonBlocking, highest), "create a stream");
  check(cudaEventCreateWithFlags(&link_, cudaEventDisableTiming), "create an event");
}

Stream::~Stream() {
  free_abandoned();
  cudaEventDestroy(link_);
  cudaStreamDestroy(side_);
  cudaStreamDestroy(handle_);
}

cudaStream_t Stream::fork() {
  order(handle_, side_);
  return side_;
}

void Stream::join() { order(side_, handle_); }

// Makes `later` wait for the work queued so far on `earlier`. A wait refers to the event as it was
// last recorded, so one event can be reused for every call.
void Stream::order(cudaStream_t earlier, cudaStream_t later) {
  check(cudaEventRecord(link_, earlier), "record an event");
  check(cudaStreamWaitEvent(later, link_, 0), "order two streams");
}

std::shared_ptr<void> Stream::allocate(size_t bytes, Memory memory) {
  free_abandoned();
  void* start = nullptr;
  const bool pinned = memory == Memory::staging;
  const cudaError_t status = pinned ? cudaMallocHost(&start, bytes) : cudaMalloc(&start, bytes);
  if (status != cudaSuccess) cudaGetLastError();
  if (status == cudaErrorMemoryAllocation && !pinned) {
    throw Error(Status::no_resources,
                "out of GPU memory: cannot allocate " + as_size(static_cast<double>(bytes)) +
                    " on top of " + as_size(static_cast<double>(use_->held_bytes)) +
                    "; if another program shares the GPU, set a lower `memory-limit`");
  }
  if (status != cudaSuccess && pinned) {
    throw Error(Status::no_resources,
                "CUDA cannot pin " + as_size(static_cast<double>(bytes)) +
                    " more of the host's memory: " + cudaGetErrorString(status) +
                    "; set a lower `host-memory-limit`");
  }
  check(status, "allocate memory");
  const size_t counted_bytes = pinned ? 0 : bytes;
  use_->held_bytes += counted_bytes;
  use_->peak_bytes = std::max(use_->peak_bytes, use_->held_bytes);
  return {start, [this, pinned, counted_bytes](void* allocation) {
            abandoned_.emplace_back([=, this] {
              pinned ? cudaFreeHost(allocation) : cudaFree(allocation);
              use_->held_bytes -= counted_bytes;
            });
            free_abandoned();
          }};
}

// Freeing memory waits for the device. While an exception unwinds the stack, the device may be
// stuck in a collective that another rank will never join. Memory that is released then is kept
// until a later call shows that the job goes on.
void Stream::free_abandoned() {
  if (std::uncaught_exceptions() > 0) return;
  for (const std::function<void()>& free : std::exchange(abandoned_, {})) free();
}

void Stream::copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, handle_), "copy memory");
}

void Stream::zero(void* start, size_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(start, 0, bytes, handle_), "clear memory");
}

void Stream::wait() {
  poll([this] { return cudaStreamQuery(handle_); });
  finished_epochs_ = ++epoch_;
}

void Stream::wait_for(cudaEvent_t event) {
  poll([event] { return cudaEventQuery(event); });
}

void Stream::poll(const std::function<cudaError_t()>& query) {
  cudaError_t status = cudaSuccess;
  const auto done = [&] {
    status = query();
    if (status == cudaErrorNotReady) std::this_thread::yield();
    return status != cudaErrorNotReady;
  };
  while (!done()) {
    if (!waiter_) continue;
    waiter_(done);
    break;
  }
  check(status, "finish its work");
}

Milestone::Milestone(Stream& stream) : stream_(stream) {
  check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "create an event");
}

void Milestone::set() {
  check(cudaEventRecord(event_, stream_.handle()), "record an event");
  epoch_ = stream_.epoch_++;
}

void Milestone::wait() {
  if (stream_.has_finished(epoch_)) return;
  stream_.wait_for(event_);
  stream_.finished_epochs_ = epoch_ + 1;
}

}  // namespace pando::cuda
