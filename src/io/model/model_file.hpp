// Models as XGBoost's JSON, and their files, which may also be UBJSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "comm/communicator.hpp"
#include "data/row_source.hpp"
#include "model/model.hpp"

namespace pando {

// The newest version of pando's own attributes, stored as `pando_format`. A model is written in the
// oldest version that holds it: 2 brought categories and classes, 3 brought times in seconds
// and classes that float32 cannot hold, and 4 brought the statistics of categories.
constexpr int model_format = 4;

// Part `index` of `count`. Joined in order, the parts are the same text whatever their number.
std::string model_text(const Model& model, int index = 0, int count = 1);

// The same model with an empty list of trees, and one of the trees that belong in that list.
std::string text_without_trees(const Model& model);
std::string tree_text(StoredTree tree, int64_t id, int32_t features);

// Collective. Ranks can differ only through a fault, such as different builds or bad hardware.
void require_same_model(const Communicator& ranks, const Model& model);

// Collective. After that check, each rank formats its share of the trees. The file is UBJSON if its
// name ends in .ubj.
void write_model(const Communicator& ranks, const std::string& path, const Model& model);

// What will keep XGBoost from using a model of these features as it uses its own.
std::vector<std::string> xgboost_caveats(const Schema& schema);

// Each feature that the model uses, with its total gain and its splits, as a summary lists them.
nlohmann::ordered_json importance_json(const Model& model);

// Returns JSON, whichever form the file has.
std::string read_model_text(const std::string& path);

// Refuses, by name, whatever pando cannot score. `path` is for messages.
Model parse_model(const std::string& text, const std::string& path);

// Collective. The first rank reads the file.
Model read_model(const Communicator& ranks, const std::string& path);

}  // namespace pando
