// Reads blocks of rows and hands them to a model, for predict and evaluate.
#pragma once

#include "comm/context.hpp"
#include "data/row_source.hpp"
#include "model/predictor.hpp"

namespace pando {

class Scorer {
 public:
  // Blocks are sized so that neither their features nor their `answer` exceed `block_bytes`.
  Scorer(const Context& context, RowSource& source, const Model& model, Answer answer,
         int64_t block_bytes)
      : backend_(context.backend),
        source_(source),
        block_rows_(std::min(
            source.rows(),
            rows_per_block(block_bytes, std::max<int64_t>({model.features, model.outputs(),
                                                           answer_width(model, answer)})))),
        values_(backend_, block_rows_ * model.features, Memory::staging),
        predictor_(backend_, model, block_rows_) {}

  [[nodiscard]] int64_t block_rows() const { return block_rows_; }
  Predictor& predictor() { return predictor_; }

  // Valid until the next call.
  RowBlock read(RowRange rows) {
    backend_.enter(Phase::reading);
    source_.read_features(rows, values_.data());
    backend_.enter(Phase::prediction);
    return {values_.data(), rows.size(), source_.features()};
  }

 private:
  Backend& backend_;
  RowSource& source_;
  int64_t block_rows_;
  Buffer<float> values_;
  Predictor predictor_;
};

}  // namespace pando
