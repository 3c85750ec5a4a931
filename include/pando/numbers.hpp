// A view of the caller's array of numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <ranges>
#include <span>
#include <variant>

namespace pando {

// It is made from a vector, an array or a span, and copies nothing. A temporary vector is refused
// by the compiler, since it would be gone before pando read it.
class Numbers {
 public:
  using View =
      std::variant<std::span<const float>, std::span<const double>, std::span<const int32_t>,
                   std::span<const int64_t>, std::span<const uint8_t>>;

  Numbers() = default;

  template <std::ranges::borrowed_range Array>
  requires std::constructible_from<View, std::span<const std::ranges::range_value_t<Array>>>
  Numbers(Array&& array)  // NOLINT(bugprone-forwarding-reference-overload): Numbers is no range.
      : view_(std::span<const std::ranges::range_value_t<Array>>(array)) {}

  [[nodiscard]] const View& view() const { return view_; }

  [[nodiscard]] size_t size() const {
    return std::visit([](auto numbers) { return numbers.size(); }, view_);
  }

 private:
  View view_;
};

// Supplies a matrix that pando cannot point into. It calls `use` once, with `count` rows from
// `first` on, row by row. With several GPUs, it is called on several threads at once.
using MatrixReader =
    std::function<void(int64_t first, int64_t count, const std::function<void(Numbers)>& use)>;

// How a matrix lies in memory: as in C, or as in Fortran.
enum class Order : uint8_t { row_major, column_major };

}  // namespace pando
