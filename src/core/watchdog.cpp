#include "core/watchdog.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/text.hpp"

namespace pando {

Watchdog::Watchdog(std::string who, Handler on_timeout)
    : watcher_(
          std::async(std::launch::async,
                     [this, who = std::move(who), on_timeout = std::move(on_timeout),
                      finished = finished_.get_future()] { watch(who, on_timeout, finished); })) {}

// It counts its own ticks and not the clock's, so a job that was suspended is not taken for stuck.
void Watchdog::watch(const std::string& who, const Handler& on_timeout,
                     const std::future<void>& finished) const {
  constexpr std::chrono::duration<double> tick(0.1);
  uint64_t seen = 0;
  double waited = 0;
  while (finished.wait_for(tick) == std::future_status::timeout) {
    const char* action = action_;
    const uint64_t changes = changes_;
    waited =
        std::exchange(seen, changes) == changes && action != nullptr ? waited + tick.count() : 0;
    const double limit = std::min<double>(limit_, wait_limit_);
    if (waited < limit) continue;
    return on_timeout(
        {Status::fault,
         fmt::format("{}: no answer for {} while trying to {}; another rank is dead or "
                     "frozen, or the network has failed{}",
                     who, as_duration(limit), action,
                     limit == limit_ ? ". If it is only slow, raise `comm-timeout`" : "")});
  }
}

Watchdog::Wait::Wait(Watchdog* watchdog, const char* action, WaitLimits limits)
    : watchdog_(watchdog), idle_(limits.idle) {
  if (watchdog == nullptr) return;
  ++watchdog->changes_;
  outer_action_ = watchdog->action_.exchange(action);
  outer_limit_ = watchdog->wait_limit_;
  watchdog->wait_limit_ = std::min(outer_limit_, limits.limit);
}

Watchdog::Wait::~Wait() {
  if (watchdog_ == nullptr) return;
  ++watchdog_->changes_;
  watchdog_->action_ = outer_action_;
  watchdog_->wait_limit_ = outer_limit_;
  if (idle_) watchdog_->idle_seconds_ += watch_.seconds();
}

}  // namespace pando
