// Tasks that groups of ranks take in turn. The world's first rank keeps the queue, and answers
// between the steps of its own group's tasks, so no rank is set aside and no thread is needed.
#pragma once

#include <map>
#include <optional>

#include "comm/communicator.hpp"
#include "core/stopwatch.hpp"

namespace pando {

class TaskQueue {
 public:
  using Bytes = std::vector<uint8_t>;

  // `tasks` are the same on all ranks. Only the world's first calls `on_result`.
  struct Work {
    std::vector<int32_t> tasks;
    std::function<void(int32_t task, const Bytes& result)> on_result;
    double timeout;  // Seconds of silence after which a group is taken for dead.
    // If set, the world's first asks this as it polls, and halts all groups once it is true.
    std::function<bool()> is_late = {};
    std::function<void()> while_idle = {};  // If set, a group's first calls it while it waits.
  };

  // Collective over the world, whose groups are runs of its ranks.
  TaskQueue(const Communicator& world, const Communicator& group, Work work);

  // Collective over the group. Nothing once the tasks have run out, or any group has halted.
  std::optional<int32_t> next();

  // Only a group's first rank is heard, or gets an answer, in these three. The last is to be
  // called between the steps of a task.
  void deliver(int32_t task, Bytes result);
  void halt();
  bool is_halted();

  // Collective over the group. Waits for all others, however long they work.
  void finish();

 private:
  // The first three go to the first rank, the last two come from it, and the others go both ways.
  enum class Kind : uint8_t { ask, result, goodbye, halt, alive, task, all_done };

  void post(int rank, Kind kind, int32_t task = 0, Bytes bytes = {});
  void post_to_groups(Kind kind);
  void poll();
  void take(int rank, Kind kind, int32_t task, const Bytes& bytes);
  void check_silences();
  int32_t await_answer();

  const Communicator& world_;
  const Communicator& group_;
  Work work_;
  size_t given_ = 0;
  std::vector<int> leaders_;
  std::map<int, double> silences_;  // Seconds, of those that this rank depends on.
  std::optional<int32_t> first_task_;
  Stopwatch since_poll_;
  Stopwatch since_alive_;
  std::optional<int32_t> answer_;
  bool halted_ = false;
  bool said_goodbye_ = false;
  bool all_done_ = false;
};

}  // namespace pando
