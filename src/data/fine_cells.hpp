// Prepares rows that have fine features for a back end, which bins one byte at a time. Each row
// gets two more values for each such feature: the high and the low byte of its bin.
#pragma once

#include "data/cuts.hpp"

namespace pando {

// Returns the edges of all stored columns, as Backend::bin takes them. Those of the added columns
// put each byte in the bin of its own number.
std::vector<float> stored_edges(const Cuts& cuts);

// Copies whole rows of the paged features to `stored`, whose rows have all stored columns. A fine
// feature's own column becomes missing. Its categories must already be replaced by their bins.
void add_fine_cells(const Cuts& cuts, std::span<const float> values, float* stored);

}  // namespace pando
