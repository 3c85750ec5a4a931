#include "core/times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <utility>

namespace pando {
namespace {

namespace chrono = std::chrono;

using Instant = chrono::sys_time<chrono::microseconds>;

constexpr std::array<std::string_view, 12> month_names{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

// Takes the parts of a date or a time from the front of a text, one at a time.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  // The number of digits at the front.
  [[nodiscard]] size_t digits() const {
    size_t count = 0;
    while (count < rest_.size() && rest_[count] >= '0' && rest_[count] <= '9') ++count;
    return count;
  }

  // Takes up to `most` digits. Returns -1 if there are fewer than `least`.
  int number(size_t least, size_t most) {
    const size_t count = std::min(digits(), most);
    if (count < least) return -1;
    int value = 0;
    for (const char digit : rest_.substr(0, count)) value = 10 * value + digit - '0';
    rest_.remove_prefix(count);
    return value;
  }

  // Takes one of the marks and returns it, or returns 0.
  char mark(std::string_view marks) {
    if (rest_.empty() || marks.find(rest_.front()) == std::string_view::npos) return 0;
    return std::exchange(rest_, rest_.substr(1)).front();
  }

  // Takes a word that is one of the lower-case names, or the first 3 or more letters of one, in any
  // case. Returns its number from 1, or 0.
  int word(std::span<const std::string_view> names) {
    const auto lower = [](char letter) { return static_cast<char>(letter | 0x20); };
    const auto is_letter = [&](char letter) {
      return lower(letter) >= 'a' && lower(letter) <= 'z';
    };
    const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
    for (size_t index = 0; index < names.size() && !found.empty(); ++index) {
      const std::string_view start = names[index].substr(0, std::max<size_t>(found.size(), 3));
      if (!std::ranges::equal(found, start, {}, lower)) continue;
      rest_.remove_prefix(found.size());
      return static_cast<int>(index) + 1;
    }
    return 0;
  }

  // Takes a year of four digits or, if allowed, of two. Those are from 1969 to 2068, as in POSIX.
  int year(bool may_be_short) {
    if (digits() == 4) return number(4, 4);
    if (digits() != 2 || !may_be_short) return -1;
    const int within_century = number(2, 2);
    return within_century + (within_century < 69 ? 2000 : 1900);
  }

 private:
  std::string_view rest_;
};

struct WrittenDate {
  int year = -1;
  int month = -1;
  int day = -1;
  bool may_swap = false;  // Whether the month and the day may be the other way round.
};

WrittenDate scan_date(TimeScanner& text) {
  if (text.digits() == 4) {
    const int year = text.number(4, 4);
    const char mark = text.mark("-/.");
    const int month = text.number(1, 2);
    return mark != 0 && text.mark("-/.") == mark ? WrittenDate{year, month, text.number(1, 2)}
                                                 : WrittenDate{};
  }
  if (text.word(weekday_names) > 0) {
    text.mark(",");
    text.mark(" ");
  }
  if (const int month = text.word(month_names); month > 0) {
    text.mark(" ");
    const int day = text.number(1, 2);
    text.mark(",");
    return text.mark(" ") != 0 ? WrittenDate{text.year(false), month, day} : WrittenDate{};
  }
  const int day = text.number(1, 2);
  const char mark = text.mark("-/. ");
  const int named = text.word(month_names);
  const int month = named > 0 ? named : text.number(1, 2);
  if (mark == 0 || text.mark("-/. ") != mark || (mark == ' ' && named == 0)) return {};
  // With other marks, three short numbers are more often a version or a code.
  return {text.year(named > 0 || mark == '/'), month, day, named == 0};
}

// Returns the microseconds by which a zone is ahead of UTC.
std::optional<int64_t> scan_zone(TimeScanner& text) {
  text.word(std::array<std::string_view, 3>{"z", "utc", "gmt"});
  const char sign = text.mark("+-");
  if (sign == 0) return 0;
  const int hours = text.number(1, 2);
  text.mark(":");
  const int minutes = text.at_end() ? 0 : text.number(2, 2);
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59) return {};
  return int64_t{sign == '-' ? -60 : 60} * (60 * hours + minutes) * microseconds_per_second;
}

// Returns the microseconds from midnight in UTC, which a zone may put outside the day.
std::optional<int64_t> scan_clock(TimeScanner& text) {
  int hour = text.number(1, 2);
  const int minute = text.mark(":") != 0 ? text.number(2, 2) : -1;
  const int second = text.mark(":") != 0 ? text.number(2, 2) : 0;
  int64_t fraction = 0;
  if (text.mark(".,") != 0) {
    for (int64_t unit = microseconds_per_second / 10; text.digits() > 0; unit /= 10)
      fraction += unit * text.number(1, 1);
  }
  text.mark(" ");
  if (const int half = text.word(std::array<std::string_view, 2>{"am", "pm"}); half > 0) {
    hour = hour >= 1 && hour <= 12 ? hour % 12 + 12 * (half - 1) : -1;
    text.mark(" ");
  }
  const std::optional<int64_t> zone = scan_zone(text);
  if (!zone || std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 60)
    return {};
  return ((hour * 60 + minute) * 60 + second) * microseconds_per_second + fraction - *zone;
}

std::optional<int64_t> instant_of(int year, int month, int day, int64_t clock) {
  const chrono::year_month_day date = chrono::year(year) / month / day;
  if (!date.ok()) return {};
  return Instant(chrono::sys_days(date)).time_since_epoch().count() + clock;
}

}  // namespace

std::optional<int64_t> TimeReadings::in_order(DayOrder order) const {
  if (order != DayOrder::unknown) return order == DayOrder::day_first ? day_first : month_first;
  if (day_first && month_first && day_first != month_first) return {};
  return day_first ? day_first : month_first;
}

TimeReadings read_time(std::string_view text) {
  if (text.size() < 6 || text.find_first_of("-/. ") == std::string_view::npos) return {};
  TimeScanner scanner(text);
  const WrittenDate date = scan_date(scanner);
  if (std::min({date.year, date.month, date.day}) < 1) return {};
  std::optional<int64_t> clock = 0;
  if (!scanner.at_end()) {
    scanner.mark(",");
    clock = scanner.mark("T ") != 0 ? scan_clock(scanner) : std::nullopt;
  }
  if (!clock || !scanner.at_end()) return {};
  const std::optional<int64_t> written = instant_of(date.year, date.month, date.day, *clock);
  return {written, date.may_swap ? instant_of(date.year, date.day, date.month, *clock) : written};
}

std::string time_name(int64_t instant) {
  const Instant time{chrono::microseconds(instant)};
  const chrono::sys_days midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  std::string name = fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                                 unsigned{date.day()});
  if (time == midnight) return name;
  const chrono::hh_mm_ss clock(time - midnight);
  name += fmt::format(" {:02}:{:02}:{:02}.{:06}", clock.hours().count(), clock.minutes().count(),
                      clock.seconds().count(), clock.subseconds().count());
  name.erase(name.find_last_not_of('0') + 1);
  if (name.ends_with('.')) name.pop_back();
  return name;
}

std::optional<int64_t> as_instant(int64_t ticks, int64_t ticks_per_second) {
  constexpr int64_t start_of_year_1 = -62'135'596'800;
  constexpr int64_t end_of_year_9999 = 253'402'300'800;
  const int64_t seconds = ticks / ticks_per_second - (ticks % ticks_per_second < 0 ? 1 : 0);
  if (ticks == INT64_MIN || seconds < start_of_year_1 || seconds >= end_of_year_9999) return {};
  const int64_t rest = (ticks % ticks_per_second + ticks_per_second) % ticks_per_second;
  return seconds * microseconds_per_second + rest * microseconds_per_second / ticks_per_second;
}

float calendar_value(int64_t instant, CalendarPart part) {
  const Instant time{chrono::microseconds(instant)};
  const chrono::sys_days midnight = chrono::floor<chrono::days>(time);
  if (part == CalendarPart::hour)
    return static_cast<float>(static_cast<double>((time - midnight).count()) / 3.6e9);
  if (part == CalendarPart::weekday)
    return static_cast<float>(chrono::weekday(midnight).iso_encoding() - 1);
  const chrono::year_month_day date(midnight);
  if (part == CalendarPart::yearday)
    return static_cast<float>((midnight - chrono::sys_days(date.year() / 1 / 1)).count() + 1);
  return static_cast<float>(part == CalendarPart::month ? unsigned{date.month()}
                                                        : unsigned{date.day()});
}

}  // namespace pando
