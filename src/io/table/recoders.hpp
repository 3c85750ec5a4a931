// Turns a table's names of categories and classes into the codes of a schema.
#pragma once

#include "data/missing_markers.hpp"
#include "data/row_source.hpp"

namespace pando {

// By feature, or under label_column for the classes.
using Recoders = std::map<int32_t, Recoder>;

// `missing` lists the values that mean missing. With `accepts_codes`, a column may hold the
// schema's codes in place of its names.
inline Recoders make_recoders(const Schema& schema, const Names& missing, bool accepts_codes) {
  Recoders recoders;
  for (const auto& [feature, names] : schema.categories) {
    Recoder& recoder =
        recoders.try_emplace(feature, names, NAN, missing_categories(missing)).first->second;
    if (accepts_codes) recoder.accept_codes();
  }
  if (schema.classes.empty()) return recoders;
  Recoder& labels = recoders.try_emplace(label_column, schema.classes, unknown_class).first->second;
  if (schema.classes_may_be_rounded) labels.accept_rounding();
  return recoders;
}

// Replaces the features of categories in a sparse block by their codes. write(feature, recoder,
// values) must write one feature's code for each row.
template <class Write>
void recode_cells(SparseBlock& block, Recoders& recoders, Write write) {
  std::map<int32_t, std::vector<float>> codes;
  for (auto& [feature, recoder] : recoders) {
    if (feature >= 0)
      write(feature, recoder, codes.try_emplace(feature, block.rows()).first->second.data());
  }
  block.replace_columns(codes);
}

// As RowSource::take_unseen gives them.
inline std::vector<Unseen> take_unseen_categories(Recoders& recoders) {
  std::vector<Unseen> unseen;
  for (auto& [column, recoder] : recoders) {
    if (column != label_column) unseen.push_back(recoder.take_unseen());
  }
  return unseen;
}

}  // namespace pando
