// Sorting that is faster than std::sort for the cases that pando has.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <vector>

namespace pando {

// Sorts unsigned integers by their top 32 bits.
template <class T>
void radix_sort(std::vector<T>& values) {
  constexpr int digit_bits = 11;
  constexpr size_t digits = 1 << digit_bits;
  constexpr int width = 8 * sizeof(T);
  std::vector<T> sorted(values.size());
  for (int shift = width - 32; shift < width; shift += digit_bits) {
    std::array<size_t, digits> next{};
    for (const T value : values) ++next[(value >> shift) % digits];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    for (const T value : values) sorted[next[(value >> shift) % digits]++] = value;
    values.swap(sorted);
  }
}

// Merges the sorted runs that begin at `starts`, in pairs.
template <class T, class Less>
void merge_runs(std::vector<T>& values, const std::vector<size_t>& starts, Less less) {
  const auto start_of = [&](size_t run) {
    return run < starts.size() ? values.begin() + starts[run] : values.end();
  };
  for (size_t width = 1; width < starts.size(); width *= 2) {
    for (size_t run = 0; run + width < starts.size(); run += 2 * width) {
      std::inplace_merge(start_of(run), start_of(run + width), start_of(run + 2 * width), less);
    }
  }
}

}  // namespace pando
