// Ends the process if a call that cannot be interrupted takes too long.
#pragma once

#include <chrono>
#include <cstdlib>
#include <future>
#include <string>

#include "core/log.hpp"
#include "pando/error.hpp"

namespace pando {

// It watches from construction to destruction. The launcher ends the other ranks.
class Watchdog {
 public:
  Watchdog(std::chrono::milliseconds limit, std::string message)
      : watcher_(std::async(std::launch::async, [limit, message = std::move(message),
                                                 finished = finished_.get_future()] {
          if (finished.wait_for(limit) == std::future_status::ready) return;
          print_error(message);
          std::_Exit(static_cast<int>(Status::fault));
        })) {}

  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() { finished_.set_value(); }

 private:
  std::promise<void> finished_;
  std::future<void> watcher_;
};

}  // namespace pando
