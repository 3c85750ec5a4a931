// The rows of one fold, gathered in one place so that predictions for them can be judged.
#pragma once

#include <cstdint>
#include <vector>

namespace pando {

// Rows are in their global order, and arrays are row-major.
struct HeldOutRows {
  std::vector<float> labels;
  std::vector<float> weights;
  // The margins of the constant from which the fold's fits start, which may be the rows' offsets.
  std::vector<float> start;
  std::vector<int64_t> query_sizes;  // Empty unless rows are ranked.

  [[nodiscard]] int64_t rows() const { return static_cast<int64_t>(weights.size()); }
};

}  // namespace pando
