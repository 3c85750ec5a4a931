// Reads a float64 from the start of some text.
#pragma once

#include <charconv>
#include <string_view>

#ifndef PANDO_WITHOUT_FAST_FLOAT
#include <fast_float/fast_float.h>
#endif

namespace pando::text {

// Returns where the number ends, or null if there is none. A wheel is built without fast_float,
// which pip cannot supply. It stops at a decimal comma, and leaves such cells to the slower rules.
inline const char* read_double(const char* at, const char* end, [[maybe_unused]] char decimal_mark,
                               double& value) {
#ifdef PANDO_WITHOUT_FAST_FLOAT
  const auto [stop, error] = std::from_chars(at, end, value);
  if (decimal_mark != '.' && std::string_view(at, stop).find('.') != std::string_view::npos)
    return nullptr;
#else
  const auto [stop, error] = fast_float::from_chars_advanced(
      at, end, value, fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
#endif
  return error == std::errc{} ? stop : nullptr;
}

}  // namespace pando::text
