// Loads a model onto a back end, and predicts for blocks of raw rows.
#pragma once

#include "model/model.hpp"
#include "pando/backend/buffer.hpp"

namespace pando {

// Changes to the usual answers.
struct AnswerRules {
  // If set, a binary model's class is positive where its probability is above this.
  std::optional<float> threshold = {};
  // If set, each row's values are sorted, and given to these outputs from the lowest up.
  std::vector<int32_t> rising_outputs = {};
};

// A model's trees on the host, in the form that prediction walks.
struct FlatForest {
  // If `places` is not empty, it gives the column of a block that holds each feature.
  explicit FlatForest(const Model& model, std::span<const int32_t> places = {});

  std::vector<ValueNode> nodes;
  std::vector<TreeSpan> trees;
  std::vector<TreeSpan> distinct_trees;  // Those that do not repeat another's splits.
  std::vector<int32_t> lists;
  std::vector<float> base_margins;
};

class Predictor {
 public:
  // No block may have more than `block_rows`. If `places` is not empty, a block has only the
  // features that the trees test, and `places` gives the column of each.
  Predictor(Backend& backend, const Model& model, int64_t block_rows,
            std::span<const int32_t> places = {});

  // Returns the block's margins, which stay in the back end's memory until the next call.
  // `meanwhile` runs on the calling thread during the work. If `offsets` is not empty, it replaces
  // the base margins, and has all the rows' values for each output in turn.
  Margins margins(RowBlock block, std::span<const float> offsets,
                  const std::function<void()>& meanwhile);

  // Returns the predictions, row-major. `answer` must ask for a value, a margin or a class.
  std::vector<float> answers(Margins of_block, Answer answer, const AnswerRules& rules = {});

  // Returns the leaf that each row reaches in each tree, row-major.
  std::vector<int32_t> leaves(RowBlock block);

 private:
  Backend& backend_;
  Link link_;
  int64_t block_rows_;
  Buffer<ValueNode> nodes_;
  Buffer<TreeSpan> trees_;
  Buffer<TreeSpan> distinct_trees_;  // Empty unless some trees repeat another's splits.
  Buffer<int32_t> lists_;
  Buffer<float> base_margins_;
  Forest forest_;
  Buffer<float> margins_;
  Buffer<float> answers_;
  Buffer<int32_t> leaves_;
};

// How many values a row's answer has.
int64_t answer_width(const Model& model, Answer answer);

// The most values that it has while it is being found. That can be more, since SHAP values are
// found for every feature before some are added to their columns'.
int64_t working_width(const Model& model, Answer answer);

}  // namespace pando
