// Divides time among phases by the GPU's clock. The host only queues work, so its own clock would
// charge everything to whichever phase happens to wait. Each phase is also an NVTX range, for
// Nsight.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <deque>
#include <vector>

#include "cuda/stream.cuh"

namespace pando::cuda {

class PhaseClock {
 public:
  explicit PhaseClock(Stream& stream) : stream_(stream) { enter(Phase::setup); }
  PhaseClock(const PhaseClock&) = delete;
  PhaseClock& operator=(const PhaseClock&) = delete;

  ~PhaseClock() {
    nvtxRangePop();
    for (const Mark& mark : marks_) cudaEventDestroy(mark.event);
    for (cudaEvent_t event : spare_) cudaEventDestroy(event);
  }

  void enter(Phase phase) {
    if (!marks_.empty()) nvtxRangePop();
    nvtxRangePushA(phase_names[static_cast<size_t>(phase)].data());
    settle();
    if (spare_.empty()) check(cudaEventCreate(&spare_.emplace_back()), "create an event");
    marks_.push_back({spare_.back(), phase, stream_.waits()});
    spare_.pop_back();
    check(cudaEventRecord(marks_.back().event, stream_.handle()), "record an event");
  }

  PhaseSeconds seconds() {
    enter(marks_.back().phase);
    stream_.wait();
    settle();
    return seconds_;
  }

 private:
  struct Mark {
    cudaEvent_t event;
    Phase phase;
    int64_t recorded_at;
  };

  // Accounts for the phases that are known to have ended.
  void settle() {
    for (; marks_.size() > 1 && marks_[1].recorded_at < stream_.waits(); marks_.pop_front()) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks_[0].event, marks_[1].event), "read a timer");
      seconds_[static_cast<size_t>(marks_[0].phase)] += milliseconds / 1000.0;
      spare_.push_back(marks_[0].event);
    }
  }

  Stream& stream_;
  std::deque<Mark> marks_;
  std::vector<cudaEvent_t> spare_;
  PhaseSeconds seconds_{};
};

}  // namespace pando::cuda
