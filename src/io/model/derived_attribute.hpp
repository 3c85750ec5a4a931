// The attribute in which a model file records how its features are made from a table's columns.
// docs/models.md describes it.
#pragma once

#include "model/schema.hpp"

namespace pando {

std::string derived_features_text(const Schema& schema);

// Throws a std::exception if the text does not suit a model of so many features.
void read_derived_features(const std::string& text, int32_t features, Schema& schema);

// These two do the same for `pando_statistics`. The schema must have been given its other derived
// features and its categories first.
std::string statistics_text(const Schema& schema);
void read_statistics(const std::string& text, int32_t features, Schema& schema);

}  // namespace pando
