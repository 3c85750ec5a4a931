#include "run/training.hpp"

#include "core/text.hpp"
#include "run/run_identity.hpp"

namespace pando {
namespace {

std::string describe_rates(const std::vector<double>& rates) {
  if (rates.size() == 1) return fmt::format("read {}/s", as_size(rates.front()));
  const auto slowest =
      std::ranges::min_element(rates, {}, [](double rate) { return rate > 0 ? rate : INFINITY; });
  return fmt::format("each rank read from {}/s (rank {}) to {}/s", as_size(*slowest),
                     slowest - rates.begin(), as_size(std::ranges::max(rates)));
}

const char* what_metric_decides(const TrainParams& params) {
  if (params.patience > 0) return "drive early stopping";
  return params.keeps_best ? "choose the best round" : nullptr;
}

}  // namespace

Training::Training(const Context& context, TrainingRequest request, const RunControl& control)
    : context_(context),
      request_(std::move(request)),
      params_(request_.params),
      control_(control),
      schedule_(context.ranks, params_.checkpoints, control) {
  load();
  load_seconds_ = watch_.lap();
  context_.log.info("loaded in {}; {}", as_duration(load_seconds_),
                    describe_rates(data_.read_rates));
  fit_ = start_fit(context_, params_, setup_, data_);
  first_round_ = fit_->history().rounds();
  if (!params_.initial_model.empty()) log_initial_model();
}

void Training::boost() {
  Boosting boosting(context_, *fit_,
                    {.rounds = params_.rounds,
                     .patience = params_.patience,
                     .decides = what_metric_decides(params_),
                     .schedule = folder_ || control_.always_votes ? &schedule_ : nullptr,
                     .save = [this] { save_checkpoint(); },
                     .on_round = control_.on_round});
  while (boosting.step()) {
  }
  stop_reason_ = boosting.stop_reason();
  train_seconds_ = watch_.lap();
}

SharedError Training::stop_error() const {
  return {Status::stopped,
          fmt::format("stopped {} at round {} of {}{}", stop_reason_, fit_->history().rounds(),
                      params_.rounds, control_.how_to_resume)};
}

int32_t Training::kept_rounds() const {
  return params_.keeps_best ? fit_->history().best_round : fit_->history().rounds();
}

void Training::lend_model(const std::function<void(const Model&)>& use) {
  lend_final_model(context_, params_, *fit_, setup_.schema, kept_rounds(), use);
  if (kept_rounds() == 0)
    context_.log.warn("no new round was better than {}, so none was added", params_.initial_model);
}

void Training::checkpoint_last_round() {
  if (fit_->history().rounds() > checkpointed_round_) save_checkpoint();
}

std::string Training::describe_model() const {
  const int64_t before = initial_rounds();
  return fmt::format("{}{}  {}", counted(before + kept_rounds(), "round"),
                     before > 0 ? fmt::format(", {} of them new", with_commas(kept_rounds())) : "",
                     metrics_at(fit_->history(), kept_rounds()));
}

void Training::load() {
  std::unique_ptr<CheckpointFile> checkpoint;
  if (!params_.checkpoints.folder.empty()) checkpoint = open_checkpoints();
  const bool is_earlier = checkpoint && checkpoint->identity().has_earlier_reading();
  TrainingInputs inputs = open_training_tables(
      context_.ranks, context_.log, request_, [this] { schedule_.check_while_loading(); },
      is_earlier ? Reading::earlier : Reading::present);
  inputs.learns_categories = !checkpoint || learnt_categories(checkpoint->identity());
  if (checkpoint) inputs.hashes_cells = checkpoint->identity().hashes_cells();
  setup_ = set_up_training(context_, params_, std::move(inputs));
  data_ = load_training_data(context_, params_, setup_, checkpoint.get());
  setup_.inputs.initial_model.reset();

  // A checkpoint that is past `rounds` holds that shorter run too. Its margins then go unused.
  FitRecord& record = data_.start.record;
  if (record.rounds() <= params_.rounds) return;
  const auto extra_rounds = static_cast<size_t>(record.rounds() - params_.rounds);
  record.trees.resize(record.trees.size() - extra_rounds * setup_.parameters.round_trees());
  for (std::vector<double>& curve : record.curves) curve.resize(params_.rounds);
}

std::unique_ptr<CheckpointFile> Training::open_checkpoints() {
  context_.backend.enter(Phase::checkpoints);
  folder_ = std::make_unique<CheckpointFolder>(context_, params_.checkpoints.folder);
  std::unique_ptr<CheckpointFile> newest = folder_->open_newest();
  if (newest) {
    checkpointed_round_ = newest->rounds();
    context_.log.info("resuming from round {}, in {}", newest->rounds(), newest->path());
  } else {
    context_.log.info("starting afresh, with checkpoints in {}", folder_->path());
  }
  if (params_.checkpoints.restartable) {
    require_progress(context_, *folder_, checkpointed_round_,
                     fmt::format(" since round {}", checkpointed_round_));
  }
  context_.backend.enter(Phase::setup);
  return newest;
}

void Training::save_checkpoint() {
  if (!folder_) return;
  context_.backend.enter(Phase::checkpoints);
  const Stopwatch watch;
  const std::string path = folder_->write(data_.identity, data_.cuts, fit_->state());
  context_.log.info("checkpoint: {}, in {}", path, as_duration(watch.seconds()));
  checkpointed_round_ = fit_->history().rounds();
}

int64_t Training::initial_rounds() const {
  return std::ssize(fit_->state().record.trees) / fit_->parameters().round_trees() -
         fit_->history().rounds();
}

void Training::log_initial_model() const {
  const History& history = fit_->history();
  context_.log.info("going on from {}: {}  {}", params_.initial_model,
                    counted(initial_rounds(), "round"),
                    history.start_values.empty() ? "" : metrics_at(history, 0));
  context_.log.info(
      "the new rounds have eta {}{}", setup_.parameters.tree.eta,
      params_.has_given_eta
          ? ""
          : ", the default: a model does not record its own, so give `eta` to keep it");
}

}  // namespace pando
