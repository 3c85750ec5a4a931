// Copies streamed pages to the GPU on a CUDA stream of their own. The pages alternate between two
// places in device memory, so that one is copied while kernels work on the other.
#pragma once

#include <array>

#include "core/scratch_file.hpp"
#include "cuda/stream.cuh"

namespace pando::cuda {

class PageStreamer {
 public:
  explicit PageStreamer(Stream& stream) : stream_(stream) {
    check(cudaStreamCreateWithFlags(&copies_, cudaStreamNonBlocking), "create a stream");
    for (Place& place : places_) {
      check(cudaEventCreateWithFlags(&place.filled, cudaEventDisableTiming), "create an event");
      check(cudaEventCreateWithFlags(&place.used, cudaEventDisableTiming), "create an event");
    }
  }
  PageStreamer(const PageStreamer&) = delete;
  PageStreamer& operator=(const PageStreamer&) = delete;
  ~PageStreamer() {
    for (const Place& place : places_) {
      cudaEventDestroy(place.filled);
      cudaEventDestroy(place.used);
    }
    cudaStreamDestroy(copies_);
  }

  // Calls visit(index) for every page, to queue the kernels that read it. Resident pages are spread
  // among the others, so that their kernels also overlap copies.
  template <class Visit>
  void for_each_page(const PageSet& set, Visit visit) {
    const size_t streamed = set.pages.size() - set.resident;
    size_t resident = 0;
    for (size_t turn = 0; turn < streamed; ++turn) {
      const Place& place = places_[turn % 2];
      fetch(set, turn);
      while (resident * streamed < (turn + 1) * set.resident) visit(resident++);
      check(cudaStreamWaitEvent(stream_.handle(), place.filled, 0), "order two streams");
      visit(set.resident + turn);
      check(cudaEventRecord(place.used, stream_.handle()), "record an event");
    }
    while (resident < set.resident) visit(resident++);
  }

 private:
  // The events that mark when a place was last filled, and when its kernels last finished with it.
  // A wait for an event that was never recorded ends at once, so the first use is no special case.
  struct Place {
    cudaEvent_t filled = nullptr;
    cudaEvent_t used = nullptr;
  };

  void fetch(const PageSet& set, size_t turn) {
    const Place& place = places_[turn % 2];
    const size_t index = set.resident + turn;
    const bool on_disk = index >= set.on_disk;
    uint8_t* from = on_disk ? set.relay + turn % 2 * set.page_stride : set.held[index];
    if (on_disk) {
      // The previous copy out of this half of the relay must finish before the half is refilled.
      stream_.wait_for(place.filled);
      set.file->read(set.offset_of(index), from, set.bytes_of(index));
      set.file->expect(set.offset_of(index + 1), set.page_stride);
    }
    check(cudaStreamWaitEvent(copies_, place.used, 0), "order two streams");
    check(cudaMemcpyAsync(set.pages[index].groups, from, set.bytes_of(index),
                          cudaMemcpyHostToDevice, copies_),
          "copy memory");
    check(cudaEventRecord(place.filled, copies_), "record an event");
  }

  Stream& stream_;
  cudaStream_t copies_ = nullptr;
  std::array<Place, 2> places_;
};

}  // namespace pando::cuda
