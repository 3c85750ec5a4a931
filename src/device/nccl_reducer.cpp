#include "device/nccl_reducer.hpp"

#include <utility>

#include "pando/backend/buffer.hpp"

namespace pando {
namespace {

class NcclReducer final : public HistogramReducer {
 public:
  NcclReducer(const Communicator& ranks, cuda::GpuBackend& backend, std::unique_ptr<NcclGroup> gpus)
      : ranks_(ranks), backend_(backend), gpus_(std::move(gpus)) {
    backend_.watch([this](const std::function<bool()>& done) {
      const Watchdog::Wait wait = expect_sums();
      while (!done()) {
        gpus_->check_health();
        ranks_.check_alarm();
      }
    });
  }

  NcclReducer(const NcclReducer&) = delete;
  NcclReducer& operator=(const NcclReducer&) = delete;
  ~NcclReducer() override {
    backend_.watch({});
    const Watchdog::Wait wait = expect_sums();
    // The library must give the GPU back after an error, where the command line simply exits.
    if (ranks_.votes() && (ranks_.has_failed() || std::uncaught_exceptions() > 0)) gpus_->abort();
    gpus_.reset();
  }

  void start(std::span<uint64_t> words, Delivery delivery) override {
    const Watchdog::Wait wait = expect_sums();
    launch(words, delivery, backend_.fork());
    forked_ = true;
  }

  void finish() override {
    if (std::exchange(forked_, false)) backend_.join();
  }

  void run(std::span<uint64_t> words, Delivery delivery) override {
    const Watchdog::Wait wait = expect_sums();
    launch(words, delivery, backend_.stream());
  }

  void abort() override { gpus_->abort(); }

  // The GPU may be at its own work, so this is not counted as idle.
  [[nodiscard]] Watchdog::Wait expect_sums() const override {
    return ranks_.expect("sum histograms through NCCL", {.idle = false});
  }

  [[nodiscard]] int32_t most_chunks() const override { return 4; }  // Each costs a launch.

 private:
  // Within one process, allocating or freeing memory can wait for every GPU, and block other
  // threads' launches meanwhile. That deadlocks if one GPU has begun a sum that another has yet to
  // launch, so threads launch together, and none goes on until all have.
  void launch(std::span<uint64_t> words, Delivery delivery, void* stream) {
    const bool has_threads = ranks_.transport().ranks_in_process() > 1;
    if (has_threads) ranks_.barrier();
    gpus_->sum(words, delivery, stream);
    if (has_threads) ranks_.barrier();
  }

  const Communicator& ranks_;
  cuda::GpuBackend& backend_;
  std::unique_ptr<NcclGroup> gpus_;
  bool forked_ = false;
};

// Every word of rank r starts as r + 1. Returns whether it then holds what it should.
bool try_sum(const Communicator& ranks, Backend& backend, HistogramReducer& reducer,
             Delivery delivery, size_t part) {
  const uint64_t count = ranks.size();
  const Buffer<uint64_t> words(backend, std::vector<uint64_t>(part * count, ranks.rank() + 1));
  reducer.start({words.data(), words.size()}, delivery);
  reducer.finish();
  const std::vector<uint64_t> got = words.download(backend, words.size());
  const size_t first = delivery == Delivery::scattered ? ranks.rank() * part : 0;
  const size_t end = delivery == Delivery::scattered ? first + part : got.size();
  for (size_t i = first; i < end; ++i) {
    if (got[i] != (delivery == Delivery::gathered ? i / part + 1 : count * (count + 1) / 2))
      return false;
  }
  return true;
}

// NCCL takes other algorithms and links for each kind of collective, and for large messages.
void try_sums(const Communicator& ranks, Backend& backend, HistogramReducer& reducer) {
  const int64_t spare = -ranks.largest(-static_cast<int64_t>(backend.free_device_bytes() / 2));
  for (const int64_t bytes : {int64_t{32} << 10, std::min(int64_t{4} << 20, spare)}) {
    const size_t part = std::max<size_t>(bytes / sizeof(uint64_t) / ranks.size(), 1);
    for (const Delivery kind : {Delivery::everywhere, Delivery::scattered, Delivery::gathered}) {
      if (!try_sum(ranks, backend, reducer, kind, part))
        fail("NCCL gave a wrong trial sum; see NCCL in docs/troubleshooting.md");
    }
  }
}

}  // namespace

std::unique_ptr<HistogramReducer> make_nccl_reducer(const Communicator& ranks,
                                                    cuda::GpuBackend& backend,
                                                    std::unique_ptr<NcclGroup> gpus) {
  const Watchdog::Wait wait = ranks.expect("connect the GPUs (see NCCL in docs/troubleshooting.md)",
                                           {.idle = false, .limit = 300});
  gpus->connect(ranks);
  auto reducer = std::make_unique<NcclReducer>(ranks, backend, std::move(gpus));
  // NCCL must be aborted on all ranks at once, so all hear of a failure before the reducer ends.
  ranks.sharing_failures([&] { try_sums(ranks, backend, *reducer); });
  backend.forget_peak();  // The trials' memory is part of what the plan allows for NCCL.
  return reducer;
}

}  // namespace pando
