// A copy on the host of some scored rows, for the functions that a caller of the library supplies.
#pragma once

#include "pando/backend/backend.hpp"

namespace pando {

// Labels and weights are copied once, and the margins whenever they are asked for. Everything lies
// row by row.
class HostRows {
 public:
  // With `only_their_part`, the rows that a mask leaves out are left out here too.
  HostRows(Backend& backend, const ScoredRows& rows, bool only_their_part);

  // `answer` must ask for values or margins.
  [[nodiscard]] std::vector<float> scores(Answer answer) const;
  [[nodiscard]] const std::vector<float>& labels() const { return labels_; }
  [[nodiscard]] const std::vector<float>& weights() const { return weights_; }

 private:
  [[nodiscard]] bool takes(int64_t row) const {
    return parts_.empty() || parts_[row] == rows_.weights.part;
  }
  [[nodiscard]] std::vector<float> by_rows(const float* columns, int32_t count) const;

  Backend& backend_;
  ScoredRows rows_;
  std::vector<Part> parts_;  // Empty if every row is taken.
  std::vector<float> labels_;
  std::vector<float> weights_;  // Empty if all are 1.
};

}  // namespace pando
