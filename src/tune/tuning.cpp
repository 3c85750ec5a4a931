#include "tune/tuning.hpp"

#include "core/text.hpp"
#include "io/model/model_file.hpp"

namespace pando {
namespace {

constexpr int32_t refit_task = 0;
constexpr int32_t out_of_fold_task = 1;

std::string fit_name(int32_t fit) { return fmt::format("fit-{:06}", fit); }

}  // namespace

Tuning::Tuning(const Context& context, const Device& device, TrainingRequest request,
               SearchParams search, const RunControl& control)
    : context_(context),
      world_(context.ranks),
      log_(context.log),
      request_(std::move(request)),
      params_(request_.params),
      search_params_(std::move(search)),
      schedule_(world_, params_.checkpoints, control),
      lock_(params_.checkpoints.folder.empty()
                ? nullptr
                : std::make_unique<CheckpointFolder>(context, params_.checkpoints.folder)),
      folder_(log_, lock_ ? lock_->path() : ""),
      setup_(set_up()),
      search_(plan_search()),
      curves_(search_->fits()),
      queues_(pending_fits()),
      groups_(count_groups()),
      group_(world_.group(static_cast<int>(int64_t{world_.rank()} * groups_ / world_.size()))) {
  if (groups_ > 1) deal_rows_to_groups();
  share_errors([&] {
    worker_ = std::make_unique<SearchGroup>(
        group_, SearchInputs{device, params_, search_params_, control, setup_}, log_,
        /*is_first_group=*/world_.rank() == group_.rank());
  });
}

// Each group needs all the rows of a table that was parsed in shards.
void Tuning::deal_rows_to_groups() {
  const auto deal = [&](RowSource* source, TableShape& shape) {
    if (source == nullptr || !source->can_deal_rows()) return;
    source->deal_rows(world_, group_.rank(), group_.size());
    shape.marks = source->fixed_shards();
  };
  deal(setup_.inputs.data.get(), setup_.shape.training);
  deal(setup_.inputs.valid.get(), setup_.shape.validation);
}

void Tuning::cross_validate() {
  watch_ = {};
  Progress progress(log_, "fit", search_->fits(), "fits", resumed_);
  for (const auto& [max_bins, fits] : queues_) {
    load(max_bins);
    run_fits(fits, progress);
  }
  choose_best();
  // Results that came from the folder count only once the data is known to be the same.
  if (search_params_.refits || !search_params_.out_of_fold_path.empty() || worker_->max_bins() == 0)
    load(best_params().max_bins);
  if (results_) results_->log_best(log_);
}

// The folds' predictions are made again, which costs less than keeping every candidate's.
void Tuning::finish_best(RowWriter write_rows) {
  const std::string& model_path = search_params_.model_path;
  std::vector<int32_t> tasks;
  if (!search_params_.out_of_fold_path.empty()) tasks.push_back(out_of_fold_task);
  if (search_params_.refits) tasks.push_back(refit_task);
  const auto record = [&](int32_t task, const TaskQueue::Bytes& result) {
    if (task == out_of_fold_task) return log_.info("wrote {}", search_params_.out_of_fold_path);
    refit_summary_ = Json::from_cbor(result);
    log_.info("{}: {}  {}", model_path.empty() ? "refitted" : "wrote " + model_path,
              counted(best_.mean_round(), "round"), refit_summary_.at("line").get<std::string>());
    refit_summary_.erase("line");
  };
  const auto run_task = [&](int32_t task, TaskQueue& queue) {
    if (task == refit_task) return Json::to_cbor(refit(queue));
    std::vector<FitRequest> requests;
    for (int32_t fold = 0; const int32_t rounds : best_.rounds) {
      requests.push_back({with_rounds(rounds), fold, folder_of(fmt::format("fold-{}", fold))});
      ++fold;
    }
    worker_->write_out_of_fold(requests, queue, write_rows);
    return Json::to_cbor(nullptr);
  };
  work_through({tasks, record, search_params_.timeout}, [&](TaskQueue& queue) {
    while (const std::optional<int32_t> task = queue.next())
      queue.deliver(*task, run_task(*task, queue));
  });
}

Tuning::Json Tuning::summary() const {
  Json summary = results_ ? results_->summary() : Json::object();
  summary.update(refit_summary_);
  summary.update({{"groups", groups_}, {"resumed_fits", resumed_}});
  summary["seconds"] = {{"load", load_seconds_}, {"train", watch_.seconds() - load_seconds_}};
  return summary;
}

TrainingSetup Tuning::set_up() {
  if (lock_ && params_.checkpoints.restartable) {
    require_progress(context_, *lock_, world_.largest(world_.is_first() ? folder_.progress() : 0),
                     "");
  }
  if (lock_) world_.on_first([&] { saved_ = folder_.identity(); });
  const bool is_earlier = world_.largest(saved_ && saved_->has_earlier_reading() ? 1 : 0) == 1;
  TrainingInputs inputs = open_training_tables(
      world_, log_, request_, [this] { schedule_.check_while_loading(); },
      is_earlier ? Reading::earlier : Reading::present);
  inputs.learns_categories = world_.largest(saved_ && !learnt_categories(*saved_) ? 1 : 0) == 0;
  if (world_.largest(saved_ ? 1 : 0) == 1)
    inputs.hashes_cells = world_.largest(saved_ && saved_->hashes_cells() ? 1 : 0) == 1;
  return set_up_training(context_, params_, std::move(inputs));
}

std::unique_ptr<Search> Tuning::plan_search() {
  std::unique_ptr<Search> search;
  world_.together([&] { search = std::make_unique<Search>(search_params_, params_, setup_); });
  identity_ = identity_of(params_, setup_);
  for (const auto& [name, value] : search_params_.settings) identity_.settings[name] = value;
  setup_.shape = search->shape();
  return search;
}

void Tuning::check_identity(IdentityStage known) const {
  if (saved_) require_same_run(identity_, known, *saved_, folder_.path(), params_);
}

std::map<int32_t, std::vector<int32_t>> Tuning::pending_fits() {
  std::vector<uint8_t> done(curves_.size());
  world_.on_first([&] {
    check_identity(IdentityStage::settings_and_shapes);
    for (int32_t fit = 0; saved_ && fit < search_->fits(); ++fit) {
      const auto result = folder_.result(fit_name(fit));
      if (result) curves_[fit] = Json::from_cbor(*result).get<Curves>();
      done[fit] = result ? 1 : 0;
    }
  });
  world_.broadcast(done);
  resumed_ = std::ranges::count(done, 1);
  std::map<int32_t, std::vector<int32_t>> queues = search_->queues();
  for (auto& [max_bins, fits] : queues)
    std::erase_if(fits, [&](int32_t fit) { return done[fit] != 0; });
  std::erase_if(queues, [](const auto& queue) { return queue.second.empty(); });
  return queues;
}

// There are as many groups as can each hold the data and have a fit to take. Ranks that can read
// only their own rows must all work together.
int Tuning::count_groups() {
  const Planner planner(context_, params_.data.memory);
  planner.require_fit(setup_.shape);
  int64_t fits = 1;
  for (const auto& [max_bins, queue] : queues_) fits = std::max(fits, std::ssize(queue));
  // Rows that a program handed to each rank can serve only one group.
  const RowSource& data = *setup_.inputs.data;
  const int least = !data.fixed_shards().empty() && !data.can_deal_rows()
                        ? world_.size()
                        : planner.ranks_to_stay_resident(setup_.shape).value_or(world_.size());
  const auto groups = static_cast<int>(std::clamp<int64_t>(world_.size() / least, 1, fits));
  setup_.host_share = planner.host_share();
  if (!search_params_.grid.names.empty())
    log_.info("grid, in place of those: {:.1000}", identity_.settings["grid"]);
  log_.info("search: {} in {} is {}{}, on {} of {}{}",
            counted(std::ssize(search_->grid().candidates), "candidate"),
            counted(search_->folds(), "fold"), counted(search_->fits(), "fit"),
            resumed_ > 0 ? fmt::format(", of which {} are done", with_commas(resumed_)) : "",
            counted(groups, "group"), world_.size() % groups == 0 ? "" : "at least ",
            counted(world_.size() / groups, "rank"));
  return groups;
}

// Makes an error that one group shares an error of all the ranks. `then` is called in between, and
// is told whether this group failed.
void Tuning::share_errors(const std::function<void()>& work,
                          const std::function<void(bool)>& then) const {
  std::exception_ptr failure;
  try {
    group_.sharing_failures(work);
  } catch (const Halted&) {  // NOLINT(bugprone-empty-catch): the group that failed has the error.
  } catch (const SharedError&) {
    failure = std::current_exception();
  }
  if (then) group_.sharing_failures([&] { then(failure != nullptr); });
  world_.attempt([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

void Tuning::load(int32_t max_bins) {
  if (worker_->max_bins() == max_bins) return;
  const bool is_first_load = worker_->max_bins() == 0;
  const Stopwatch watch;
  share_errors([&] { worker_->load(max_bins); });
  load_seconds_ += watch.seconds();
  log_.info("loaded in {}, with `max-bin` {}", as_duration(watch.seconds()), max_bins);
  if (!lock_ || !is_first_load) return;
  identity_.training = worker_->identity().training;
  identity_.validation = worker_->identity().validation;
  world_.on_first(
      [&] { saved_ ? check_identity(IdentityStage::features) : folder_.start(identity_); });
}

void Tuning::work_through(TaskQueue::Work work, const std::function<void(TaskQueue&)>& take_tasks) {
  TaskQueue queue(world_, group_, std::move(work));
  share_errors([&] { take_tasks(queue); },
               [&](bool failed) {
                 if (failed) queue.halt();
                 queue.finish();
               });
}

void Tuning::run_fits(const std::vector<int32_t>& fits, Progress& progress) {
  const auto record = [&](int32_t fit, const TaskQueue::Bytes& result) {
    curves_[fit] = Json::from_cbor(result).get<Curves>();
    if (lock_) folder_.write_result(fit_name(fit), result);
    ++finished_;
    progress.update(resumed_ + finished_, {},
                    finished_ == 1 || resumed_ + finished_ == search_->fits());
  };
  const auto request_for = [&](int32_t fit) {
    return FitRequest{search_params_.candidate(params_, search_->candidate_of(fit)),
                      fit % search_->folds(), folder_of(fit_name(fit))};
  };
  const auto name_of = [&](int32_t fit) {
    const std::string values = search_->grid().describe(search_->candidate_of(fit));
    return fmt::format("fold {}{}{}", fit % search_->folds(), values.empty() ? "" : " of ", values);
  };
  const auto result_of = [](const Fit& done) { return Json::to_cbor(done.state().record.curves); };
  work_through({fits, record, search_params_.timeout}, [&](TaskQueue& queue) {
    worker_->run_all(queue,
                     {request_for, name_of, result_of, std::max<size_t>(fits.size() / groups_, 1)});
  });
}

void Tuning::choose_best() {
  if (world_.is_first())
    best_ = results_.emplace(SearchResults{*search_, params_, setup_, curves_}).ranking.front();
  best_.candidate = world_.largest(static_cast<int64_t>(best_.candidate));
  world_.broadcast(best_.rounds);
}

Tuning::Json Tuning::refit(TaskQueue& queue) {
  const TrainParams params = best_params();
  const Context& context = worker_->context();
  Json found;
  const auto save = [&](const Model& model) {
    write_model(context.ranks, search_params_.model_path, model);
    found["importance"] = importance_json(model);
  };
  worker_->run({params, no_fold, folder_of("refit")}, queue, [&](Fit& fit) {
    const History& history = fit.history();
    if (!search_params_.model_path.empty())
      lend_final_model(context, params, fit, setup_.schema, history.rounds(), save);
    found["resumed_from_round"] = worker_->resumed_round();
    found["line"] = metrics_at(history, history.rounds());
    for (const Curve& curve : history.curves)
      found["refit"][std::string(curve.set)][curve.metric->name] = curve.values.back();
  });
  return found;
}

std::string Tuning::folder_of(const std::string& name) const {
  return lock_ ? folder_.folder_of(name) : "";
}

TrainParams Tuning::with_rounds(int32_t rounds) const {
  return search_params_.candidate(params_, best_.candidate).with_rounds(rounds);
}

}  // namespace pando
