#include "score/scorer.hpp"

#include <utility>

#include "data/missing_markers.hpp"

namespace pando {
namespace {

bool are_same_rows(RowRange a, RowRange b) { return a.begin == b.begin && a.end == b.end; }

// Feature 0 always has a column, so that no block is empty.
std::vector<int32_t> places_of_tested(const RowSource& source, const Model& model,
                                      std::span<const Answer> answers) {
  const auto needs_all = [](Answer answer) {
    return answer == Answer::shap || answer == Answer::interactions || answer == Answer::features;
  };
  if (!source.stored_cells() || std::ranges::any_of(answers, needs_all)) return {};
  std::vector<int32_t> places(model.features, -1);
  int32_t columns = 1;
  places.front() = 0;
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      if (!node.is_leaf() && places[node.feature] < 0) places[node.feature] = columns++;
    }
  }
  return places;
}

// The most values that a row has at any stage. A stored cell of a sparse table counts as two.
int64_t widest_stage(const RowSource& source, const Model& model, std::span<const Answer> answers,
                     int64_t columns) {
  int64_t answered = 0;
  for (const Answer answer : answers) answered += working_width(model, answer);
  return std::max<int64_t>(
      {columns, 2 * source.stored_cells().value_or(0) / source.rows(), model.outputs(), answered});
}

}  // namespace

Scorer::Scorer(const Context& context, RowSource& source, const Model& model,
               std::span<const Answer> answers, int64_t block_bytes, int64_t least_rows)
    : backend_(context.backend),
      source_(source),
      outputs_(model.outputs()),
      places_(places_of_tested(source, model, answers)),
      width_(places_.empty() ? model.features : std::ranges::max(places_) + 1),
      block_rows_(
          std::clamp(rows_per_block(block_bytes, widest_stage(source, model, answers, width_)),
                     least_rows, source.rows())),
      values_(backend_, block_rows_ * width_, Memory::staging),
      ahead_(backend_, values_.size(), Memory::staging),
      predictor_(backend_, model, block_rows_, places_) {
  const bool with_pairs = std::ranges::count(answers, Answer::interactions) > 0;
  if (with_pairs || std::ranges::count(answers, Answer::shap) > 0)
    explainer_.emplace(backend_, model, block_rows_, with_pairs);
}

Margins Scorer::margins(RowRange rows, RowRange next) {
  const RowBlock block = read(rows);
  if (margins_.values == nullptr) {
    margins_ =
        predictor_.margins(block, read_offsets(source_, rows, outputs_), [&] { read_ahead(next); });
  }
  return margins_;
}

std::vector<float> Scorer::answers(RowRange rows, RowRange next, Answer answer,
                                   const AnswerRules& rules) {
  if (answer == Answer::features) {
    const RowBlock block = read(rows);
    return {block.values, block.values + block.rows * block.features};
  }
  if ((answer == Answer::shap || answer == Answer::interactions) && explainer_) {
    const std::vector<float> offsets = read_offsets(source_, rows, outputs_);
    return answer == Answer::shap ? explainer_->values(read(rows), offsets)
                                  : explainer_->interactions(read(rows), offsets);
  }
  return predictor_.answers(margins(rows, next), answer, rules);
}

void Scorer::read_ahead(RowRange rows) {
  if (rows.size() > 0 && !are_same_rows(rows, rows_ahead_)) {
    if (places_.empty()) {
      source_.read_features(rows, ahead_.data());
    } else {
      SparseBlock block = source_.read_cells(rows);
      block.renumber(places_);
      block.write_dense(width_, absent_value(source_.schema()), ahead_.data());
    }
  }
  rows_ahead_ = rows;
}

RowBlock Scorer::read(RowRange rows) {
  if (!are_same_rows(rows, rows_)) {
    backend_.enter(Phase::reading);
    read_ahead(rows);
    std::swap(values_, ahead_);
    rows_ = std::exchange(rows_ahead_, {});
    margins_ = {};
  }
  backend_.enter(Phase::prediction);
  return {values_.data(), rows.size(), width_};
}

}  // namespace pando
