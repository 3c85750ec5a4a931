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
        ahead_(backend_, values_.size(), Memory::staging),
        predictor_(backend_, model, block_rows_) {}

  [[nodiscard]] int64_t block_rows() const { return block_rows_; }

  // These read `next`, the rows that will be asked for next, while the back end works.
  Margins margins(RowRange rows, RowRange next) {
    return predictor_.margins(read(rows), [&] { read_ahead(next); });
  }

  std::vector<float> answers(RowRange rows, RowRange next, Answer answer) {
    return predictor_.answers(read(rows), answer, [&] { read_ahead(next); });
  }

  std::vector<int32_t> leaves(RowRange rows) { return predictor_.leaves(read(rows)); }

 private:
  void read_ahead(RowRange rows) {
    source_.read_features(rows, ahead_.data());
    rows_ahead_ = rows;
  }

  RowBlock read(RowRange rows) {
    backend_.enter(Phase::reading);
    if (rows.begin != rows_ahead_.begin || rows.end != rows_ahead_.end) read_ahead(rows);
    std::swap(values_, ahead_);
    rows_ahead_ = {};
    backend_.enter(Phase::prediction);
    return {values_.data(), rows.size(), source_.features()};
  }

  Backend& backend_;
  RowSource& source_;
  int64_t block_rows_;
  Buffer<float> values_;
  Buffer<float> ahead_;
  RowRange rows_ahead_;
  Predictor predictor_;
};

}  // namespace pando
