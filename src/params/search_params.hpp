// The typed parameters of a search, beyond those of its fits.
#pragma once

#include "params/grid.hpp"
#include "params/train_params.hpp"

namespace pando {

struct SearchParams {
  Grid grid;
  int32_t folds = 0;
  // The rows are dealt to so many more folds, which come first, and are only ever trained on.
  int32_t unscored_folds = 0;
  bool folds_by_time = false;
  bool halves = false;           // Whether poor candidates are dropped after each fold.
  std::string model_path;        // Where the best candidate's model goes, if anywhere.
  std::string out_of_fold_path;  // Where its held-out predictions go, if anywhere.
  Names kept_names;              // What that file calls the columns of `keep`.
  bool refits = false;           // Whether it is fitted again on all rows.
  double timeout = 0;            // The seconds of silence after which a group is taken for dead.
  // The options that a search's checkpoint records, beyond those of a fit's.
  std::map<std::string, std::string> settings;

  // Refuses a candidate that could not be trained.
  [[nodiscard]] TrainParams candidate(const TrainParams& common, size_t index) const {
    return resolve_training(grid.applied(common.options, index));
  }
};

SearchParams resolve_search(const Options& options);

}  // namespace pando
