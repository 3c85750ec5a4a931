// Reads blocks of rows and hands them to a model, for predict and evaluate.
#pragma once

#include "comm/context.hpp"
#include "data/targets.hpp"
#include "model/explainer.hpp"
#include "model/predictor.hpp"

namespace pando {

class Scorer {
 public:
  // Blocks are sized so that neither their features nor all their `answers` exceed `block_bytes`,
  // unless they need `least_rows`.
  Scorer(const Context& context, RowSource& source, const Model& model,
         std::span<const Answer> answers, int64_t block_bytes, int64_t least_rows = 1);
  Scorer(const Context& context, RowSource& source, const Model& model, Answer answer,
         int64_t block_bytes, int64_t least_rows = 1)
      : Scorer(context, source, model, {&answer, 1}, block_bytes, least_rows) {}

  [[nodiscard]] int64_t block_rows() const { return block_rows_; }

  // These read `next`, the rows that will be asked for next, while the back end works. A block that
  // is asked for several times in a row is read once, and its margins are computed once.
  Margins margins(RowRange rows, RowRange next);
  std::vector<float> answers(RowRange rows, RowRange next, Answer answer,
                             const AnswerRules& rules = {});

  std::vector<int32_t> leaves(RowRange rows) { return predictor_.leaves(read(rows)); }

 private:
  void read_ahead(RowRange rows);
  RowBlock read(RowRange rows);

  Backend& backend_;
  RowSource& source_;
  int32_t outputs_;
  // Where it can, a block of a sparse table has only the features that the model tests. This then
  // has each feature's column, or -1. Otherwise it is empty.
  std::vector<int32_t> places_;
  int32_t width_;
  int64_t block_rows_;
  Buffer<float> values_;
  Buffer<float> ahead_;
  RowRange rows_;  // Those in `values_`.
  RowRange rows_ahead_;
  Margins margins_;  // Those of `rows_`, or none if they have not been computed.
  Predictor predictor_;
  std::optional<Explainer> explainer_;
};

}  // namespace pando
