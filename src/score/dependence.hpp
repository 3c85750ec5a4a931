// Partial dependence: how a model's mean prediction changes as one column is set to several values.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "comm/context.hpp"
#include "data/row_source.hpp"
#include "model/model.hpp"

namespace pando {

// Returns it for the columns of most gain, over a sample of the source's rows, as a summary lists
// it. This is collective, and only the first rank gets the result.
nlohmann::ordered_json dependence_json(const Context& context, RowSource& source,
                                       const Model& model);

}  // namespace pando
