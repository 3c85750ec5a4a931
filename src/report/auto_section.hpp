// The parts of the report that only `auto` has.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace pando::report {

// The estimate of the test loss, and the members of the blend.
std::string estimate_section(const nlohmann::ordered_json& summary);

// Calibration or residuals, and how the prediction depends on the leading columns.
std::string prediction_section(const nlohmann::ordered_json& summary);

}  // namespace pando::report
