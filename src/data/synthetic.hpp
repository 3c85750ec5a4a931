// Synthetic rows with a label that trees can learn. A row depends only on the recipe and its
// number, so any rank can make any part. The rule for labels is the same for every seed.
#pragma once

#include "data/row_source.hpp"
#include "model/objective.hpp"

namespace pando {

struct Recipe {
  int32_t features;
  LabelKind labels;
  int32_t classes;
  double missing_fraction;
  uint64_t seed;
};

// `values` is row-major.
void make_rows(const Recipe& recipe, RowRange rows, float* values, float* labels);

}  // namespace pando
