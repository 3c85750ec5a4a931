// The ranks of a job: typed collectives, and errors on which all ranks agree.
//
// Work that is expected to fail on some ranks, such as reading a file, runs inside `together`. Any
// other exception leaves one rank on its way out while the rest wait for it in a collective. Under
// a Supervisor the job is then aborted. The library may not do that, so there the ranks take a
// short vote before every collective, and a rank that has failed joins the next vote to say so.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "comm/supervisor.hpp"
#include "comm/transport.hpp"
#include "core/environment.hpp"
#include "core/fail.hpp"

namespace pando {

// An error that every rank throws at the same point, so the job can end in good order.
class SharedError : public Error {
 public:
  using Error::Error;
};

// `refuse`, for a verdict that all ranks reach from the same figures.
template <class... Arguments>
[[noreturn]] void refuse_on_all(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw SharedError(Status::bad_input, fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Narrows a count to MPI's type, or throws.
int as_count(size_t count);

// The reduction that replaces each item by merged(theirs, ours).
template <class T, auto merged>
constexpr Reduction reduction_by(Reduction::Builtin builtin = Reduction::Builtin::none) {
  // NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature.
  const auto combine = [](void* from, void* into, int* count, void* /*unused*/) {
    for (size_t offset = 0; offset < *count * sizeof(T); offset += sizeof(T)) {
      T theirs;
      T ours;
      std::memcpy(&theirs, static_cast<char*>(from) + offset, sizeof(T));
      std::memcpy(&ours, static_cast<char*>(into) + offset, sizeof(T));
      ours = merged(theirs, ours);
      std::memcpy(static_cast<char*>(into) + offset, &ours, sizeof(T));
    }
  };
  return {sizeof(T), combine, builtin};
}

// Returns what was gathered from each rank, end to end.
template <class T>
std::vector<T> joined(const std::vector<std::vector<T>>& parts) {
  std::vector<T> all;
  for (const std::vector<T>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

class Communicator {
 public:
  // A job of one rank.
  Communicator();
  explicit Communicator(std::unique_ptr<Transport> transport, Supervisor* supervisor = nullptr);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  [[nodiscard]] Transport& transport() const { return *transport_; }
  [[nodiscard]] Supervisor* supervisor() const { return supervisor_; }

  // The ranks that share this one's memory.
  [[nodiscard]] Communicator on_this_node() const;

  // The ranks that give the same number.
  [[nodiscard]] Communicator group(int number) const;

  // Waiting.

  // Times a wait for the other ranks, for as long as the result lives. `action` completes "trying
  // to ...". Idle waits must not nest.
  [[nodiscard]] Watchdog::Wait expect(const char* action, Watchdog::WaitLimits limits = {}) const {
    return {size_ > 1 && supervisor_ != nullptr ? &supervisor_->watchdog() : nullptr, action,
            limits};
  }

  // The same for a collective that is made on the transport itself, which needs the vote too.
  [[nodiscard]] Watchdog::Wait enter_collective(const char* action,
                                                Watchdog::WaitLimits limits = {}) const {
    vote({});
    return expect(action, limits);
  }

  // The time spent in idle waits so far.
  [[nodiscard]] double idle_seconds() const {
    return supervisor_ != nullptr ? supervisor_->watchdog().idle_seconds() : 0;
  }

  // Errors.

  // Runs `work`, which must not communicate. If it throws on any rank, all throw the error of the
  // lowest such rank, as a SharedError. If the others are still at work some seconds later, a
  // supervisor aborts the job instead.
  void together(const std::function<void()>& work) const { agree_on(work, Work::shared); }

  // `together`, for an error that the caller may recover from, and which so never aborts.
  void attempt(const std::function<void()>& work) const { agree_on(work, Work::optional); }

  // `together`, with work for the first rank alone.
  void on_first(const std::function<void()>& work) const {
    agree_on([&] { is_first() ? work() : void(); }, Work::for_all);
  }

  // Whether the ranks vote before each collective, for want of a supervisor.
  [[nodiscard]] bool votes() const { return supervisor_ == nullptr && size_ > 1; }

  // Runs `work`, which may communicate. If the ranks vote, any exception on one of them ends the
  // work on all. Unless it was a SharedError, these ranks can then make no more collectives.
  void sharing_failures(const std::function<void()>& work) const;
  [[nodiscard]] bool has_failed() const { return failure_.has_value(); }

  // Throws if another rank has failed and is waiting to vote. It is for loops that wait for
  // something other than a collective, such as a GPU.
  void check_alarm() const;

  // Messages between two ranks, as Transport has them. They are counted, so that none is left in
  // flight after a failure.
  void send(int rank, Channel channel, std::vector<uint8_t> bytes) const;
  [[nodiscard]] std::optional<Message> receive(Channel channel) const;

  // Collectives.

  void barrier() const;

  // Reductions in place.
  void sum(std::span<int64_t> values) const;
  void maximum(std::span<uint32_t> values) const;
  void maximum(std::span<double> values) const;

  // Replaces each value by merged(theirs, ours), whose order must not matter.
  template <auto merged, class T>
  void merge(std::span<T> values) const {
    reduce(std::as_writable_bytes(values), reduction_by<T, merged>());
  }

  // Keeps, in each place, the value that beats the other ranks'. `beats` is a total order.
  template <auto beats, class T>
  void keep_best(std::span<T> values) const {
    merge<better_of<beats, T>>(values);
  }

  // For an int64, or a struct that holds nothing else.
  template <class T>
  [[nodiscard]] T summed(T value) const {
    static_assert(std::has_unique_object_representations_v<T> && alignof(T) == 8);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(&value, 1));
    sum({reinterpret_cast<int64_t*>(bytes.data()), bytes.size() / sizeof(int64_t)});
    return value;
  }

  [[nodiscard]] uint64_t summed_hash(uint64_t value) const { return summed(value); }
  [[nodiscard]] int64_t largest(int64_t value) const;
  [[nodiscard]] int64_t sum_over_lower_ranks(int64_t value) const;

  // Gives every rank the first rank's string or vector.
  template <class Container>
  void broadcast(Container& values) const {
    values.resize(largest(is_first() ? std::ssize(values) : 0));
    broadcast_bytes(std::as_writable_bytes(std::span(values)));
  }

  // The first rank's list of strings.
  [[nodiscard]] std::vector<std::string> from_first(const std::vector<std::string>& own) const;

  // Every rank's string or vector, by rank.
  template <class Container>
  [[nodiscard]] std::vector<Container> gather_all(const Container& own) const {
    return unpack<Container>(gather_bytes(std::as_bytes(std::span(own))));
  }

  // Sends rank r the next `counts[r]` of `values`, and returns what arrived, by rank.
  template <class Container, class T = typename Container::value_type>
  [[nodiscard]] std::vector<std::vector<T>> exchange(const Container& values,
                                                     std::vector<size_t> counts) const {
    if (size_ == 1) {
      std::vector<std::vector<T>> own;
      own.emplace_back(values.begin(), values.end());
      return own;
    }
    for (size_t& count : counts) count *= sizeof(T);
    return unpack<std::vector<T>>(exchange_bytes(std::as_bytes(std::span(values)), counts));
  }

 private:
  // The ranks' parts, end to end, and the size of each.
  struct Received {
    std::vector<std::byte> bytes;
    std::vector<int> sizes;
  };

  enum class Work : uint8_t { shared, optional, for_all };

  template <auto beats, class T>
  static T better_of(const T& theirs, const T& ours) {
    return beats(theirs, ours) ? theirs : ours;
  }

  template <class Container>
  static std::vector<Container> unpack(const Received& received) {
    using Value = typename Container::value_type;
    static_assert(std::is_trivially_copyable_v<Value>);
    std::vector<Container> parts;
    for (const std::byte* next = received.bytes.data(); const int size : received.sizes) {
      Container& part = parts.emplace_back(size / sizeof(Value), Value{});
      std::copy_n(next, size, reinterpret_cast<std::byte*>(part.data()));
      next += size;
    }
    return parts;
  }

  void agree_on(const std::function<void()>& work, Work kind) const;
  void vote(const std::optional<Error>& own_failure) const;
  void drain_messages() const;
  void reduce(std::span<std::byte> items, const Reduction& reduction) const;
  void broadcast_bytes(std::span<std::byte> bytes) const;
  [[nodiscard]] Received gather_bytes(std::span<const std::byte> own) const;
  [[nodiscard]] Received gather_without_vote(std::span<const std::byte> own) const;
  [[nodiscard]] Received exchange_bytes(std::span<const std::byte> bytes,
                                        std::span<const size_t> sizes) const;

  std::unique_ptr<Transport> transport_;
  Supervisor* supervisor_;
  int rank_;
  int size_;
  mutable std::optional<Error> failure_;  // What a vote has found, if any has.
  mutable std::vector<int64_t> sent_;     // By receiving rank.
  mutable int64_t received_ = 0;
  mutable bool heard_alarm_ = false;
};

}  // namespace pando
