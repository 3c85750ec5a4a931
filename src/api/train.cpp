#include "pando/train.hpp"

#include "api/library_call.hpp"
#include "io/model/model_file.hpp"
#include "run/training.hpp"

namespace pando {
namespace {

Round last_round(const History& history, int planned) {
  Round round{history.rounds(), {}, planned};
  for (const Curve& curve : history.curves)
    round.metrics.push_back({std::string(curve.set), curve.metric->name, curve.values.back()});
  return round;
}

}  // namespace

Booster train(const Session& session, const Params& params, const Table& data,
              const TrainOptions& options) {
  std::optional<Booster> result;
  std::exception_ptr from_callback;
  const auto on_round = [&](const History& history, int planned) {
    try {
      return options.on_round.goes_on_after(last_round(history, planned));
    } catch (...) {
      from_callback = std::current_exception();
      return false;
    }
  };
  const auto work = [&](LibraryCall& call) {
    const CallInputs inputs{data, options.valid, options.init_model, &options.custom};
    TrainingRequest request =
        call.training_request(call.read_options(on::train, "train", params, inputs), inputs);
    request.params.wants_classes = options.labels_are_classes;
    const Context& context = call.open_device(request.params.options, /*sums_histograms=*/true);
    RunControl control = call.control();
    if (call.is_callers()) {
      control.on_round = [&, planned = request.params.rounds](const History& history) {
        return on_round(history, planned);
      };
    }
    Training training(context, std::move(request), control);
    training.boost();
    call.ranks().together([&] {
      if (call.is_callers() && from_callback) std::rethrow_exception(from_callback);
    });
    if (training.was_stopped()) throw training.stop_error();
    training.lend_model([&](const Model& model) {
      require_same_model(call.ranks(), model);
      if (call.is_callers()) result = trained_booster(model, training.fit().history());
    });
    context.log.info("trained {}", training.describe_model());
    training.checkpoint_last_round();
  };
  try {
    run_call(session, work);
  } catch (const Error&) {
    if (from_callback) std::rethrow_exception(from_callback);
    throw;
  }
  return std::move(result).value();
}

}  // namespace pando
