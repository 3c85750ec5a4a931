// The words and numbers that a user says mean missing.
#pragma once

#include <algorithm>
#include <span>

#include "core/text.hpp"
#include "data/cells.hpp"

namespace pando {

// Joins two lists of markers. The result is sorted, and has each number once, in pando's own form,
// so that a model does not depend on how they were written.
inline Names joined_markers(Names markers, const Names& more = {}) {
  markers.insert(markers.end(), more.begin(), more.end());
  for (std::string& marker : markers) {
    if (const auto number = whole_text_as<double>(marker)) marker = number_name(*number);
  }
  std::erase(markers, "");
  std::ranges::sort(markers);
  markers.erase(std::unique(markers.begin(), markers.end()), markers.end());
  return markers;
}

// The markers that are numbers, with which cells are compared as float32, or that are dates.
class MissingNumbers {
 public:
  MissingNumbers() = default;
  explicit MissingNumbers(const Names& markers) {
    for (const std::string& marker : markers) {
      if (const auto number = whole_text_as<double>(marker))
        numbers_.push_back(static_cast<float>(*number));
      if (const auto instant = read_time(marker).in_order(DayOrder::unknown))
        instants_.push_back(*instant);
    }
  }

  [[nodiscard]] bool contains(float value) const { return std::ranges::count(numbers_, value) > 0; }

  [[nodiscard]] bool contains_instant(int64_t instant) const {
    return std::ranges::count(instants_, instant) > 0;
  }

  // Replaces each marker among the values by NaN.
  void clear(std::span<float> values) const {
    for (const float number : numbers_) std::ranges::replace(values, number, NAN);
  }

 private:
  std::vector<float> numbers_;
  std::vector<int64_t> instants_;
};

// The value of a cell that a sparse table does not store: 0, unless that means missing.
inline float absent_value(const Schema& schema) {
  return MissingNumbers(schema.missing).contains(0) ? NAN : 0;
}

// The names of the categories that the markers make missing. A number is named both as it was given
// and as a float32 cell would hold it.
inline Names missing_categories(const Names& markers) {
  Names names = markers;
  for (const std::string& marker : markers) {
    if (const auto number = whole_text_as<double>(marker))
      names.push_back(number_name(static_cast<float>(*number)));
  }
  return names;
}

}  // namespace pando
