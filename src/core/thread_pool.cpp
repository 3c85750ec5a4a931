#include "core/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "core/cgroup.hpp"
#include "core/environment.hpp"
#include "core/openmp_settings.hpp"
#include "core/stopwatch.hpp"

namespace pando {
namespace {

thread_local int own_number = 0;
thread_local bool in_loop = false;
thread_local int chosen_threads = 0;

// Lets threads wait until a condition holds. They spin for about as long as the gap between two
// loops of a round, since waking a thread takes tens of microseconds, and then sleep.
class Waiters {
 public:
  template <class Condition>
  void await(Condition holds) {
    constexpr double spin_seconds = 200e-6;
    for (const Stopwatch watch; watch.seconds() < spin_seconds;) {
      if (holds()) return;
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, holds);
    --sleepers_;
  }

  // Called after the condition has changed. Taking the lock ensures that no waiter is between its
  // last look at the condition and its sleep.
  void wake() {
    if (sleepers_ == 0) return;
    { const std::scoped_lock lock(mutex_); }
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_ = 0;
};

// With OMP_PROC_BIND, a new thread inherits the caller's binding to one place.
void bind_to_own_place(int number) {
  const std::vector<std::vector<int>> places = openmp_places();
  if (places.empty() || !openmp_binds_threads()) return;
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : places[number % places.size()]) CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

class Pool {
 public:
  explicit Pool(int threads) {
    try {
      for (int number = 1; number < threads; ++number)
        workers_.emplace_back([this, number] { serve(number); });
    } catch (...) {
      close();
      throw;
    }
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { close(); }

  [[nodiscard]] int threads() const { return static_cast<int>(workers_.size()) + 1; }

  void run(int64_t tasks, const std::function<void(int64_t)>& body,
           const std::function<void()>& meanwhile) {
    body_ = &body;
    tasks_ = tasks;
    unfinished_ = tasks;
    unclaimed_ = tasks;
    idle_workers_.wake();
    in_loop = true;
    guarded(meanwhile);
    take_tasks();
    in_loop = false;
    caller_.await([&] { return unfinished_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void serve(int number) {
    own_number = number;
    in_loop = true;
    bind_to_own_place(number);
    while (!closing_) {
      take_tasks();
      idle_workers_.await([&] { return unclaimed_ > 0 || closing_; });
    }
  }

  // A thread reads the loop's members only once it has claimed a task, which keeps the loop open.
  void take_tasks() {
    for (int64_t left = unclaimed_--; left > 0; left = unclaimed_--) {
      guarded([&] { (*body_)(tasks_ - left); });
      if (--unfinished_ == 0) caller_.wake();
    }
  }

  template <class Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      failure_ = std::current_exception();
    }
  }

  void close() {
    closing_ = true;
    idle_workers_.wake();
    for (std::thread& worker : workers_) worker.join();
  }

  const std::function<void(int64_t)>* body_ = nullptr;
  int64_t tasks_ = 0;
  std::atomic<int64_t> unclaimed_ = 0;  // Threads that come too late take it below 0.
  std::atomic<int64_t> unfinished_ = 0;
  std::atomic<bool> closing_ = false;
  Waiters idle_workers_;
  Waiters caller_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::thread> workers_;
};

thread_local std::unique_ptr<Pool> own_pool;

}  // namespace

void run_on_pool(int threads, int64_t tasks, const std::function<void(int64_t)>& body,
                 const std::function<void()>& meanwhile) {
  if (threads <= 1 || tasks <= 1 || in_loop) {
    const int outer_number = std::exchange(own_number, 0);
    meanwhile();
    for (int64_t task = 0; task < tasks; ++task) body(task);
    own_number = outer_number;
    return;
  }
  if (!own_pool || own_pool->threads() != threads) own_pool = std::make_unique<Pool>(threads);
  own_pool->run(tasks, body, meanwhile);
}

int thread_number() { return own_number; }

int default_threads() {
  static const int usual = environment("OMP_NUM_THREADS").empty()
                               ? std::min(openmp_threads(), cpu_quota())
                               : openmp_threads();
  return usual;
}

int host_threads() { return chosen_threads > 0 ? chosen_threads : default_threads(); }

void set_host_threads(int threads) { chosen_threads = threads; }

void release_threads() {
  own_pool.reset();
  chosen_threads = 0;
}

std::vector<int> allowed_cpus() {
  std::set<int> cpus;
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
    }
  }
  // With OMP_PROC_BIND, this thread is already bound to the first of OpenMP's places.
  for (const std::vector<int>& place : openmp_places()) cpus.insert(place.begin(), place.end());
  return {cpus.begin(), cpus.end()};
}

}  // namespace pando
