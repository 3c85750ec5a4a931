#include "comm/thread_transport.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <numeric>
#include <thread>
#include <utility>

#include "comm/histogram_reducer.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"

namespace pando {
namespace {

// What the threads of one transport share.
struct SharedState {
  explicit SharedState(int ranks) : shown(ranks), mailboxes(ranks) {}

  // The threads of GPUs usually arrive within microseconds, which is less than sleeping would take.
  void barrier() {
    constexpr int polls_before_sleeping = 200;
    const uint64_t entered = barriers;
    const auto has_passed = [&] { return barriers != entered; };
    if (++arrived == shown.size()) {
      const std::scoped_lock lock(mutex);
      arrived = 0;
      ++barriers;
      return all_arrived.notify_all();
    }
    for (int poll = 0; poll < polls_before_sleeping; ++poll) {
      if (has_passed()) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex);
    all_arrived.wait(lock, has_passed);
  }

  std::mutex mutex;
  std::condition_variable all_arrived;
  std::atomic<size_t> arrived = 0;
  std::atomic<uint64_t> barriers = 0;
  std::vector<const void*> shown;  // By rank, during a collective.
  std::vector<std::array<std::deque<Message>, channel_count>> mailboxes;  // By rank and channel.
};

class PlainFile final : public RankFile {
 public:
  PlainFile(const std::string& path, std::string action)
      : action_(std::move(action)), descriptor_(open(path.c_str(), O_WRONLY | O_CLOEXEC)) {
    require(descriptor_ >= 0);
  }
  PlainFile(const PlainFile&) = delete;
  PlainFile& operator=(const PlainFile&) = delete;
  ~PlainFile() override {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  bool write_at(int64_t offset, std::span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
      if (written < 0 && errno == EINTR) continue;
      require(written > 0);
      bytes = bytes.subspan(written);
      offset += written;
    }
    return true;
  }

  void write_together(int64_t offset, std::span<const std::byte> bytes) override {
    write_at(offset, bytes);
  }
  void sync() override { require(fsync(descriptor_) == 0); }
  void close() override { require(::close(std::exchange(descriptor_, -1)) == 0); }

 private:
  void require(bool succeeded) const {
    if (!succeeded) fail("cannot {}: {}", action_, system_reason());
  }

  std::string action_;
  int descriptor_;
};

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(std::shared_ptr<SharedState> state, int rank, int all_threads)
      : state_(std::move(state)), rank_(rank), all_threads_(all_threads) {}

  [[nodiscard]] int ranks_in_process() const override { return all_threads_; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(state_->shown.size()); }

  void reduce(std::span<std::byte> items, const Reduction& reduction,
              const std::function<void()>& /*while_waiting*/) override {
    auto count = static_cast<int>(items.size() / reduction.item_bytes);
    read_from_all(items, [&](int rank, std::span<std::byte> theirs) {
      if (rank_ == 0 && rank != 0) reduction.combine(theirs.data(), items.data(), &count, nullptr);
    });
    broadcast_from_first(items);
  }

  void broadcast_from_first(std::span<std::byte> bytes) override {
    read_from_all(bytes, [&](int rank, std::span<std::byte> theirs) {
      if (rank == 0 && rank_ != 0) std::ranges::copy(theirs, bytes.begin());
    });
  }

  void gather(std::span<const std::byte> own, std::span<std::byte> all,
              std::span<const int> /*sizes*/) override {
    auto next = all.begin();
    read_from_all(own, [&](int /*rank*/, std::span<const std::byte> theirs) {
      next = std::ranges::copy(theirs, next).out;
    });
  }

  void exchange(std::span<const std::byte> sent, std::span<const int> sent_sizes,
                std::span<std::byte> received, std::span<const int> /*received_sizes*/) override {
    auto next = received.begin();
    read_from_all(std::pair(sent, sent_sizes), [&](int /*rank*/, const auto& theirs) {
      const auto& [bytes, sizes] = theirs;
      const size_t first = std::reduce(sizes.begin(), sizes.begin() + rank_, size_t{0});
      next = std::ranges::copy(bytes.subspan(first, sizes[rank_]), next).out;
    });
  }

  std::unique_ptr<Transport> group(int number) override {
    std::vector<int> members;
    members.reserve(size());
    read_from_all(number, [&](int rank, int theirs) {
      if (theirs == number) members.push_back(rank);
    });
    const auto place = static_cast<int>(std::ranges::find(members, rank_) - members.begin());
    const auto made = place == 0 ? std::make_shared<SharedState>(members.size()) : nullptr;
    std::shared_ptr<SharedState> joined;
    read_from_all(made, [&](int rank, const std::shared_ptr<SharedState>& theirs) {
      if (rank == members.front()) joined = theirs;
    });
    return std::make_unique<ThreadTransport>(joined, place, all_threads_);
  }

  std::unique_ptr<Transport> on_this_node() override { return group(0); }

  std::unique_ptr<RankFile> open_file(const std::string& path, const std::string& action) override {
    return std::make_unique<PlainFile>(path, action);
  }

  void send(int rank, Channel channel, std::vector<uint8_t> bytes) override {
    const std::scoped_lock lock(state_->mutex);
    mailbox(rank, channel).push_back({rank_, std::move(bytes)});
  }

  std::optional<Message> receive(Channel channel) override {
    const std::scoped_lock lock(state_->mutex);
    std::deque<Message>& own = mailbox(rank_, channel);
    if (own.empty()) return {};
    Message oldest = std::move(own.front());
    own.pop_front();
    return oldest;
  }

  void finish_sending() override {}

  std::unique_ptr<HistogramReducer> own_reducer(const Communicator& /*ranks*/) override {
    return nullptr;
  }

 private:
  // Calls visit(rank, that rank's `own`) for every rank in order. `visit` must not throw.
  template <class T, class Visit>
  void read_from_all(const T& own, Visit visit) {
    state_->shown[rank_] = &own;
    state_->barrier();
    for (int rank = 0; rank < size(); ++rank)
      visit(rank, *static_cast<const T*>(state_->shown[rank]));
    state_->barrier();
  }

  [[nodiscard]] std::deque<Message>& mailbox(int rank, Channel channel) const {
    return state_->mailboxes[rank].at(static_cast<size_t>(channel));
  }

  std::shared_ptr<SharedState> state_;
  int rank_;
  int all_threads_;
};

}  // namespace

std::unique_ptr<Transport> lone_transport() {
  return std::make_unique<ThreadTransport>(std::make_shared<SharedState>(1), 0, 1);
}

void run_as_threads(int ranks, const std::function<void(std::unique_ptr<Transport>)>& work) {
  const auto state = std::make_shared<SharedState>(ranks);
  std::vector<std::future<void>> others;  // Each waits for its thread when it is destroyed.
  // If some thread cannot be started, this promise is broken, and those that were end at once.
  std::promise<void> all_started;
  const std::shared_future<void> start = all_started.get_future();
  others.reserve(ranks);
  for (int rank = 1; rank < ranks; ++rank) {
    others.push_back(std::async(std::launch::async, [&work, state, start, rank, ranks] {
      start.get();
      work(std::make_unique<ThreadTransport>(state, rank, ranks));
    }));
  }
  all_started.set_value();
  work(std::make_unique<ThreadTransport>(state, 0, ranks));
  for (std::future<void>& other : others) other.get();
}

}  // namespace pando
