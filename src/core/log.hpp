// The log, and progress within it. Whoever starts a run says where its lines go.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <utility>

#include "core/stopwatch.hpp"

namespace pando {

struct LogOutput {
  // Gets each line, with no newline and no control characters.
  std::function<void(const std::string& text, bool is_warning)> line;
  // Set only for a terminal. It draws a line that the next one replaces, and empty text clears it.
  std::function<void(const std::string& text)> bar = {};
};

class Log {
 public:
  // Ranks other than the first are silent.
  enum class Level : uint8_t { silent, warnings, everything };

  Log() = default;  // A silent one.
  Log(Level level, LogOutput output) : level_(level), output_(std::move(output)) {}
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() { clear_bar(); }

  template <class... Arguments>
  void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (is_talkative()) line(fmt::format(format, std::forward<Arguments>(arguments)...), false);
  }

  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (level_ == Level::silent) return;
    line(fmt::format(format, std::forward<Arguments>(arguments)...), true);
  }

  // Draws a line that the next one replaces. Only for a terminal.
  void bar(const std::string& text);
  void clear_bar();

  [[nodiscard]] bool is_talkative() const { return level_ == Level::everything; }
  [[nodiscard]] bool is_terminal() const { return output_.bar != nullptr; }
  [[nodiscard]] const LogOutput& output() const { return output_; }

 private:
  void line(const std::string& text, bool is_warning);

  Level level_ = Level::silent;
  LogOutput output_;
  bool bar_showing_ = false;
};

// Shows the rate and time left of a task: as a bar on a terminal, otherwise as plain lines that
// grow further apart, up to a minute.
class Progress {
 public:
  static constexpr int64_t unknown = -1;  // A total, for which only the rate is shown.

  // `unit` is a plural, such as "rounds". `already` were done before.
  Progress(Log& log, std::string task, int64_t total, std::string unit, int64_t already = 0);

  // With `always`, a plain line is written even if none is due.
  void update(int64_t done, const std::string& detail = {}, bool always = false);

  [[nodiscard]] int64_t total() const { return total_; }

 private:
  Log& log_;
  std::string task_;
  int64_t total_;
  std::string unit_;
  int64_t already_;
  Stopwatch watch_;
  double next_due_;
};

}  // namespace pando
