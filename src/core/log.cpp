#include "core/log.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.hpp"

namespace pando {
namespace {

constexpr double bar_interval = 0.1;
constexpr double first_line_interval = 2;
constexpr double longest_line_interval = 60;
constexpr int bar_width = 16;

}  // namespace

void Log::line(const std::string& text, bool is_warning) {
  clear_bar();
  output_.line(printable(text), is_warning);
}

void Log::bar(const std::string& text) {
  output_.bar(text);
  bar_showing_ = true;
}

void Log::clear_bar() {
  if (std::exchange(bar_showing_, false)) output_.bar({});
}

Progress::Progress(Log& log, std::string task, int64_t total, std::string unit, int64_t already)
    : log_(log),
      task_(std::move(task)),
      total_(total),
      unit_(std::move(unit)),
      already_(already),
      next_due_(log.is_terminal() ? 0 : first_line_interval) {}

void Progress::update(int64_t done, const std::string& detail, bool always) {
  const double elapsed = watch_.seconds();
  if (!log_.is_talkative() || done <= 0 || (elapsed < next_due_ && !always)) return;
  const double rate = static_cast<double>(done - already_) / elapsed;
  const std::string speed = fmt::format(
      "{} {}/s", rate < 1000 ? fmt::format("{:.3g}", rate) : with_commas(std::llround(rate)),
      unit_);
  const std::string state =
      total_ == unknown
          ? fmt::format("{}  {}", with_commas(done), speed)
          : fmt::format("{}/{}  {}{}{}, {} left", with_commas(done), with_commas(total_), detail,
                        detail.empty() ? "" : "  ", speed,
                        as_duration(static_cast<double>(total_ - done) / rate));
  if (log_.is_terminal()) {
    const auto filled = static_cast<size_t>(total_ == unknown ? 0 : done * bar_width / total_);
    log_.bar(fmt::format("{} [{:<{}}] {}", task_, std::string(filled, '#'), bar_width, state));
    next_due_ = elapsed + bar_interval;
  } else {
    log_.info("{} {}", task_, state);
    next_due_ = elapsed + std::clamp(elapsed / 4, first_line_interval, longest_line_interval);
  }
}

}  // namespace pando
