// A search's outcome as a table and as a summary.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/log.hpp"
#include "tune/search.hpp"

namespace pando {

struct SearchResults {
  const Search& search;
  const TrainParams& params;
  const TrainingSetup& setup;
  std::span<const Curves> curves;  // By fit.
  std::vector<CandidateScore> ranking;

  [[nodiscard]] std::string csv() const;
  void log_best(Log& log) const;
  [[nodiscard]] nlohmann::ordered_json summary() const;
};

}  // namespace pando
