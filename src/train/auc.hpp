// The exact area under the ROC curve of all ranks' rows, pooled.
#pragma once

#include <span>

#include "comm/communicator.hpp"

namespace pando {

// Collective. `scores` are this rank's Score values, in order of key. The result is NaN unless
// both classes occur. No rank receives much more than `scores_per_pass` at a time.
double pooled_auc(const Communicator& ranks, std::span<const uint64_t> scores,
                  int64_t scores_per_pass = int64_t{1} << 21);

}  // namespace pando
