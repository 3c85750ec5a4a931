// What the public classes hold.
#pragma once

#include "io/frame/frame.hpp"
#include "io/table/memory_table.hpp"
#include "pando/booster.hpp"
#include "train/history.hpp"

namespace pando {

struct TableState {
  MemoryTable memory = {};
  Names paths = {};        // If there are any, the table is these files and not `memory`.
  TableOpener files = {};  // It opens them.
  // If it is set, it has the features, of which `memory` has only the shape.
  std::shared_ptr<const Frame> frame = {};

  // Whether parameters such as `label` can name its columns.
  [[nodiscard]] bool has_own_columns() const { return files || frame; }
};

class FewRowsPredictor;

struct BoosterState {
  Model model;
  std::string name;  // What messages call it.
  // The text that it was read from, if it was. XGBoost's own holds more than pando would write.
  std::string text = {};
  std::vector<LearningCurve> history = {};
  Names columns = {};  // The names of the features, without those that pando derives from dates.
  std::shared_ptr<FewRowsPredictor> few_rows = {};
};

// The booster of a model that has just been trained.
Booster trained_booster(const Model& model, const History& history);

}  // namespace pando
