#include "comm/task_queue.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/text.hpp"

namespace pando {
namespace {

constexpr int32_t none = -1;
constexpr int32_t unanswered = -2;

}  // namespace

TaskQueue::TaskQueue(const Communicator& world, const Communicator& group, Work work)
    : world_(world), group_(group), work_(std::move(work)) {
  for (const std::vector<int>& own :
       world.gather_all(std::vector<int>(group.is_first() ? 1 : 0, world.rank())))
    leaders_.insert(leaders_.end(), own.begin(), own.end());
  for (const int rank : world.is_first() ? leaders_ : std::vector{0}) silences_[rank] = 0;
  // Each group's first task goes by its place, so that none waits for the first rank to start.
  const auto place = std::ranges::upper_bound(leaders_, world.rank()) - leaders_.begin() - 1;
  if (place < std::ssize(work_.tasks)) first_task_ = work_.tasks[place];
  given_ = leaders_.size();
}

// A message ends with its task and then its kind.
void TaskQueue::post(int rank, Kind kind, int32_t task, Bytes bytes) {
  bytes.resize(bytes.size() + sizeof task);
  std::memcpy(&bytes[bytes.size() - sizeof task], &task, sizeof task);
  bytes.push_back(static_cast<uint8_t>(kind));
  world_.send(rank, Channel::tasks, std::move(bytes));
}

void TaskQueue::post_to_groups(Kind kind) {
  for (const int rank : leaders_) {
    if (rank != 0) post(rank, kind);
  }
}

void TaskQueue::take(int rank, Kind kind, int32_t task, const Bytes& bytes) {
  if (silences_.contains(rank)) silences_[rank] = 0;
  if (kind == Kind::ask) {
    const bool has_more = !halted_ && given_ < work_.tasks.size();
    post(rank, Kind::task, has_more ? work_.tasks[given_++] : none);
  } else if (kind == Kind::task) {
    answer_ = task;
  } else if (kind == Kind::result) {
    try {
      work_.on_result(task, bytes);
    } catch (const SharedError& error) {  // Whoever shared it, the rest of the group did not.
      throw Error(error.status(), error.what());
    }
  } else if (kind == Kind::halt) {
    if (!std::exchange(halted_, true) && world_.is_first()) post_to_groups(Kind::halt);
  } else if (kind == Kind::goodbye) {
    silences_.erase(rank);
    if (silences_.empty()) post_to_groups(Kind::all_done);
  }
  if (kind == Kind::all_done || silences_.empty()) {
    all_done_ = true;
    answer_ = none;
  }
}

// Messages between two ranks arrive in order, so a goodbye or an all_done is the last.
void TaskQueue::poll() {
  world_.check_alarm();
  if (world_.is_first() && !halted_ && !all_done_ && work_.is_late && work_.is_late()) {
    halted_ = true;
    post_to_groups(Kind::halt);
  }
  const auto receive = [&] {
    const Watchdog::Wait wait = world_.expect("hear from the queue of fits");
    return world_.receive(Channel::tasks);
  };
  while (!all_done_) {
    std::optional<Message> message = receive();
    if (!message) break;
    Bytes& bytes = message->bytes;
    const auto kind = static_cast<Kind>(bytes.back());
    int32_t task = 0;
    std::memcpy(&task, &bytes[bytes.size() - 1 - sizeof task], sizeof task);
    bytes.resize(bytes.size() - 1 - sizeof task);
    take(message->sender, kind, task, bytes);
  }
  if (!all_done_) check_silences();
}

void TaskQueue::check_silences() {
  // A long gap is this rank's own doing, or the whole job's suspension, and counts for little.
  const double passed = std::min(since_poll_.lap(), work_.timeout / 8);
  for (auto& [rank, silence] : silences_) {
    silence += passed;
    if (rank == world_.rank() || silence <= work_.timeout) continue;
    fail(
        "no answer for {} from rank {}, which leads a group of the search; it may have frozen. If "
        "it is only slow, raise `comm-timeout`",
        as_duration(work_.timeout), rank);
  }
  if (since_alive_.seconds() < std::min(work_.timeout / 8, 10.0)) return;
  since_alive_ = {};
  if (world_.is_first()) return post_to_groups(Kind::alive);
  if (!said_goodbye_) post(0, Kind::alive);
}

// The group's other ranks hear from their first often, so that their own waits stay short.
int32_t TaskQueue::await_answer() {
  for (;;) {
    for (const Stopwatch watch; group_.is_first() && !answer_ && watch.seconds() < 0.1;) {
      poll();
      if (work_.while_idle) work_.while_idle();
      const Watchdog::Wait idle = world_.expect("hear from the queue of fits");
      if (!answer_) std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    const int64_t answer = group_.largest(std::exchange(answer_, {}).value_or(unanswered));
    if (answer != unanswered) return static_cast<int32_t>(answer);
  }
}

std::optional<int32_t> TaskQueue::next() {
  if (first_task_) return std::exchange(first_task_, {});
  if (group_.is_first()) post(0, Kind::ask);
  const int32_t task = await_answer();
  return task == none ? std::nullopt : std::optional(task);
}

void TaskQueue::deliver(int32_t task, Bytes result) {
  if (group_.is_first()) post(0, Kind::result, task, std::move(result));
}

void TaskQueue::halt() {
  if (group_.is_first()) post(0, Kind::halt);
}

bool TaskQueue::is_halted() {
  if (group_.is_first()) poll();
  return halted_;
}

void TaskQueue::finish() {
  if (group_.is_first()) post(0, Kind::goodbye);
  said_goodbye_ = true;
  await_answer();
  const Watchdog::Wait wait = world_.expect("close the queue of fits");
  world_.transport().finish_sending();
}

}  // namespace pando
