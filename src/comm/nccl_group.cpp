#include "comm/nccl_group.hpp"

#include <dlfcn.h>
#include <nccl.h>

#include <exception>
#include <utility>

namespace pando {
namespace {

constexpr std::string_view action = "sum histograms";

[[noreturn]] void fail_to_load() {
  throw Error(Status::no_resources,
              fmt::format("several GPUs need NCCL, which cannot be loaded ({}); load its module "
                          "or add its folder to LD_LIBRARY_PATH",
                          dlerror()));
}

void* open_library() {
  void* library = dlopen(PANDO_NCCL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail_to_load();
  return library;
}

class LoadedNccl final : public NcclGroup {
 public:
  LoadedNccl() = default;
  LoadedNccl(const LoadedNccl&) = delete;
  LoadedNccl& operator=(const LoadedNccl&) = delete;

  ~LoadedNccl() override {
    // After an error, peers may never finish their part, and even ncclCommAbort can hang. The
    // process then ends without running the handlers that NCCL's threads could crash in.
    if (group_ != nullptr && std::uncaught_exceptions() == 0) destroy_(group_);
  }

  [[nodiscard]] std::string version() const override {
    int code = 0;
    check(get_version_(&code), "tell its version");
    return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
  }

  void connect(const Communicator& ranks) override {
    rank_ = ranks.rank();
    size_ = ranks.size();
    std::vector<ncclUniqueId> id(1);
    ranks.on_first([&] { check(get_unique_id_(id.data()), "start"); });
    ranks.broadcast(id);
    const Watchdog::Wait wait = ranks.enter_collective(
        "connect the GPUs (see NCCL in docs/troubleshooting.md)", {.idle = false});
    check(init_rank_(&group_, ranks.size(), id.front(), ranks.rank()), "connect the GPUs");
  }

  void sum(std::span<uint64_t> words, Delivery delivery, void* stream) override {
    auto* queue = static_cast<cudaStream_t>(stream);
    const size_t part = words.size() / size_;
    uint64_t* all = words.data();
    uint64_t* own = all + rank_ * part;
    if (delivery == Delivery::everywhere) {
      check(all_reduce_(all, all, words.size(), ncclUint64, ncclSum, group_, queue), action);
    } else if (delivery == Delivery::scattered) {
      check(reduce_scatter_(all, own, part, ncclUint64, ncclSum, group_, queue), action);
    } else {
      check(all_gather_(own, all, part, ncclUint64, group_, queue), action);
    }
  }

  void abort() override {
    if (group_ != nullptr) abort_(std::exchange(group_, nullptr));
  }

  void check_health() const override {
    ncclResult_t state = ncclSuccess;
    check(get_async_error_(group_, &state), "tell its state");
    if (state != ncclInProgress) check(state, action);
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) fail_to_load();
    return reinterpret_cast<Function*>(address);
  }

  void check(ncclResult_t result, std::string_view what) const {
    if (result == ncclSuccess) return;
    fail("NCCL cannot {}: {} ({}); see NCCL in docs/troubleshooting.md", what,
         error_string_(result), last_error_(group_));
  }

#define PANDO_NCCL_FUNCTION(member, name) \
  decltype(&(name)) const member = find<decltype(name)>(#name)  // NOLINT(*-macro-parentheses)
  void* library_ = open_library();
  PANDO_NCCL_FUNCTION(get_version_, ncclGetVersion);
  PANDO_NCCL_FUNCTION(get_unique_id_, ncclGetUniqueId);
  PANDO_NCCL_FUNCTION(init_rank_, ncclCommInitRank);
  PANDO_NCCL_FUNCTION(all_reduce_, ncclAllReduce);
  PANDO_NCCL_FUNCTION(reduce_scatter_, ncclReduceScatter);
  PANDO_NCCL_FUNCTION(all_gather_, ncclAllGather);
  PANDO_NCCL_FUNCTION(get_async_error_, ncclCommGetAsyncError);
  PANDO_NCCL_FUNCTION(error_string_, ncclGetErrorString);
  PANDO_NCCL_FUNCTION(last_error_, ncclGetLastError);
  PANDO_NCCL_FUNCTION(destroy_, ncclCommDestroy);
  PANDO_NCCL_FUNCTION(abort_, ncclCommAbort);
  ncclComm_t group_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

std::unique_ptr<NcclGroup> load_nccl() { return std::make_unique<LoadedNccl>(); }

}  // namespace pando
