// Reading and checking labels and weights.
#pragma once

#include <vector>

#include "data/row_source.hpp"
#include "model/objective.hpp"

namespace pando {

struct LabelRule {
  LabelKind kind = LabelKind::any;
  std::string_view needed_by;      // The objective or metric, for messages.
  int32_t classes = most_classes;  // Class labels are below this.
};

struct Targets {
  std::vector<float> labels;
  std::vector<float> weights;  // Empty if all are 1.

  [[nodiscard]] bool has_weight(size_t row) const { return weights.empty() || weights[row] > 0; }
};

// Refuses the first bad label or weight, by file and row. A row of weight 0 may have any finite
// label, which is replaced by 0.
Targets read_targets(RowSource& source, RowRange rows, const LabelRule& rule);

// For all ranks to call when they find that no row has weight.
[[noreturn]] void refuse_weightless(const RowSource& source);

}  // namespace pando
