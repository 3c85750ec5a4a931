#include "io/text/text_input.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace pando::text {
namespace {

constexpr size_t room_ahead = size_t{1} << 16;

// Formats that are not text: the bytes that each starts with, and what to tell the user.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> other_formats{{
    {"\x89HDF", "HDF5 already; give it to pando train or pando inspect, with no other formats"},
    {"PAR1", "Parquet, which cannot be read from a pipe or through gzip"},
    {"PK\x03\x04", "a zip file or a workbook; save it as CSV, or pipe it in from unzip -p"},
    {"\xD0\xCF\x11\xE0", "a workbook; save it as CSV"},
    {"BZh9", "compressed with bzip2; pipe it in from bzcat"},
    {"\xFD\x37zXZ", "compressed with xz; pipe it in from xzcat"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it in from zstdcat"},
}};

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

}  // namespace

std::string long_row_message() {
  return fmt::format(": the row is longer than the limit of {}; is a closing quote missing?",
                     as_size(double{longest_row}));
}

TextInput::TextInput(int descriptor, std::string name, size_t window_bytes, ByteRange range)
    : stream_(open_bytes(descriptor, name, range.begin)),
      name_(std::move(name)),
      window_bytes_(window_bytes),
      limit_(range.end),
      position_(range.begin),
      line_(range.begin == 0 ? 1 : 0) {
  fill();
  if (range.begin > 0) return;
  // The layout is inferred from the window, which so needs at least two lines.
  const auto has_few_lines = [&] {
    int ends = 0;
    return std::ranges::none_of(window(),
                                [&](char letter) { return is_line_end(letter) && ++ends == 4; });
  };
  while (!at_end_ && has_few_lines()) fill();
  if (window().starts_with("\xEF\xBB\xBF")) consume(3, 0);
}

size_t TextInput::bytes_before_limit() const {
  return std::max<int64_t>(limit_ - position_ - std::ssize(window()), 0);
}

void TextInput::read_next(size_t wanted) {
  ahead_.resize(std::max(ahead_.size(), room_ahead + wanted));
  bytes_ahead_ = stream_->read({&ahead_[room_ahead], wanted});
  ends_ahead_ = bytes_ahead_ < wanted;
  has_read_ahead_ = true;
  const std::string_view got(&ahead_[room_ahead], bytes_ahead_);
  if (got.find('\0') == std::string_view::npos) return;
  for (const auto& [start, advice] : other_formats) {
    if (position_ == 0 && got.starts_with(start)) refuse("{} is {}", name_, advice);
  }
  refuse("{} is not UTF-8 text, for it has zero bytes, as UTF-16 does; save it as UTF-8", name_);
}

// A little more than the range is read, since its last row most likely ends beyond it.
void TextInput::read_ahead() {
  if (has_read_ahead_ || at_end_ || bytes_before_limit() == 0) return;
  read_next(std::min(window_bytes_, bytes_before_limit() + room_ahead));
}

void TextInput::fill() {
  const std::string_view kept = window();
  if (kept.size() >= longest_row) refuse("{}, line {}{}", name_, line_, long_row_message());
  if (!has_read_ahead_)
    read_next(std::max(kept.size(), std::min(window_bytes_, bytes_before_limit() + room_ahead)));
  has_read_ahead_ = false;
  at_end_ = ends_ahead_;
  if (kept.size() <= room_ahead) {
    start_ = room_ahead - kept.size();
    end_ = room_ahead + bytes_ahead_;
    kept.copy(&ahead_[start_], kept.size());
    bytes_.swap(ahead_);
  } else {
    bytes_.resize(end_);
    bytes_.erase(0, std::exchange(start_, 0));
    end_ = bytes_.append(ahead_, room_ahead, bytes_ahead_).size();
  }
}

bool TextInput::next_line(std::string_view& line) {
  for (;; fill()) {
    const std::string_view text = window();
    const auto end = static_cast<size_t>(std::ranges::find_if(text, is_line_end) - text.begin());
    if (!at_end_ && end + 1 >= text.size()) continue;
    if (text.empty()) return false;
    line = text.substr(0, end);
    consume(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)), 1);
    return true;
  }
}

}  // namespace pando::text
