// Predicts for a few rows at once, as a service does. Reading parameters, choosing a device and
// loading the trees onto it would take far longer than the rows themselves, so this keeps what it
// can between calls and walks the trees on the calling thread. The answers are the same.
#pragma once

#include <mutex>

#include "api/library_call.hpp"
#include "params/score_params.hpp"

namespace pando {

// One serves all the copies of a booster, on any number of threads.
class FewRowsPredictor {
 public:
  // Whether a call is small and plain enough.
  static bool suits(const Session& session, const CallInputs& inputs, Output output,
                    const Params& params);

  // `resolve` gives the call's parameters. It is called only once for each kind of output.
  Predictions predict(LibraryCall& call, const CallInputs& inputs, Output output,
                      const std::function<ScoreParams()>& resolve);

 private:
  std::mutex preparing_;
  std::optional<FlatForest> forest_;
  std::map<Output, ScoreParams> params_;
};

}  // namespace pando
