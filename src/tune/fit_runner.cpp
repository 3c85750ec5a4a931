#include "tune/fit_runner.hpp"

#include <set>

#include "core/text.hpp"

namespace pando {
namespace {

std::string fit_name(int32_t fit) { return fmt::format("fit-{:06}", fit); }

size_t kept_after_a_fold(size_t candidates, size_t least_kept) {
  return std::max(divide_up<size_t>(candidates, 2), std::min(least_kept, candidates));
}

}  // namespace

int64_t Race::fits(int32_t folds) const {
  int64_t count = 0;
  for (size_t left = candidates.size(); folds-- > 0; left = kept_after_a_fold(left, least_kept))
    count += static_cast<int64_t>(left);
  return count;
}

FitRunner::FitRunner(const Context& context, const Device& device, TrainingRequest request,
                     SearchParams search, const RunControl& control, const Completion& complete)
    : context_(context),
      world_(context.ranks),
      log_(context.log),
      control_(control),
      request_(std::move(request)),
      params_(request_.params),
      search_params_(std::move(search)),
      schedule_(world_, params_.checkpoints, control),
      lock_(params_.checkpoints.folder.empty()
                ? nullptr
                : std::make_unique<CheckpointFolder>(context, params_.checkpoints.folder)),
      folder_(log_, lock_ ? lock_->path() : ""),
      setup_(set_up(complete)),
      search_(plan_search()),
      curves_(search_->fits()),
      folds_run_(search_->grid().candidates.size()),
      is_done_(find_saved_fits()),
      groups_(count_groups()),
      group_(world_.group(static_cast<int>(int64_t{world_.rank()} * groups_ / world_.size()))) {
  if (groups_ > 1) deal_rows_to_groups();
  share_errors([&] {
    worker_ = std::make_unique<SearchGroup>(
        group_, SearchInputs{device, params_, search_params_, control, setup_}, log_,
        /*is_first_group=*/world_.rank() == group_.rank());
  });
  watch_ = {};
}

// Each group needs all the rows of a table that was parsed in shards.
void FitRunner::deal_rows_to_groups() {
  const auto deal = [&](RowSource* source, TableShape& shape) {
    if (source == nullptr || !source->can_deal_rows()) return;
    source->deal_rows(world_, group_.rank(), group_.size());
    shape.marks = source->fixed_shards();
  };
  deal(setup_.inputs.data.get(), setup_.shape.training);
  deal(setup_.inputs.valid.get(), setup_.shape.validation);
}

TrainingSetup FitRunner::set_up(const Completion& complete) {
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
  if (complete) world_.together([&] { complete(*inputs.data, params_, search_params_); });
  return set_up_training(context_, params_, std::move(inputs));
}

std::unique_ptr<Search> FitRunner::plan_search() {
  std::unique_ptr<Search> search;
  world_.together([&] { search = std::make_unique<Search>(search_params_, params_, setup_); });
  identity_ = identity_of(params_, setup_);
  for (const auto& [name, value] : search_params_.settings) identity_.settings[name] = value;
  setup_.shape = search->shape();
  return search;
}

void FitRunner::check_identity(IdentityStage known) const {
  if (saved_) require_same_run(identity_, known, *saved_, folder_.path(), params_);
}

void FitRunner::replan(Grid grid) {
  search_params_.grid = std::move(grid);
  world_.together([&] { search_ = std::make_unique<Search>(search_params_, params_, setup_); });
}

std::vector<uint8_t> FitRunner::find_saved_fits() {
  std::vector<uint8_t> done(curves_.size());
  world_.on_first([&] {
    check_identity(IdentityStage::settings_and_shapes);
    for (int32_t fit = 0; saved_ && fit < search_->fits(); ++fit) {
      const auto result = folder_.result(fit_name(fit));
      if (result) take_result(fit, Json::from_cbor(*result));
      done[fit] = result ? 1 : 0;
    }
  });
  world_.broadcast(done);
  resumed_ = std::ranges::count(done, 1);
  return done;
}

// A result is the fit's curves, or an object that has those and its detail.
void FitRunner::take_result(int32_t fit, Json result) {
  curves_[fit] = (result.is_object() ? result.at("curves") : result).get<Curves>();
  if (result.is_object()) details_[fit] = std::move(result.at("detail"));
}

void FitRunner::forget_detail(int32_t fit) {
  if (details_.erase(fit) > 0) save_note(fit_name(fit), curves_[fit]);
}

void FitRunner::save_note(const std::string& name, const Json& note) const {
  if (lock_) folder_.write_result(name, Json::to_cbor(note));
}

std::optional<FitRunner::Json> FitRunner::saved_note(const std::string& name) const {
  const auto bytes = saved_ ? folder_.result(name) : std::nullopt;
  return bytes ? std::optional(Json::from_cbor(*bytes)) : std::nullopt;
}

// There are as many groups as can each hold the data and have a fit to take. Ranks that can read
// only their own rows must all work together.
int FitRunner::count_groups() {
  const Planner planner(context_, params_.data.memory);
  planner.require_fit(setup_.shape);
  int64_t fits = 1;
  std::vector<int32_t> pending;
  for (int32_t fit = 0; fit < search_->fits(); ++fit) {
    if (is_done_[fit] == 0) pending.push_back(fit);
  }
  for (const auto& [max_bins, queue] : search_->queues(pending))
    fits = std::max(fits, std::ssize(queue));
  // Rows that a program handed to each rank can serve only one group.
  const RowSource& data = *setup_.inputs.data;
  const int least = !data.fixed_shards().empty() && !data.can_deal_rows()
                        ? world_.size()
                        : planner.ranks_to_stay_resident(setup_.shape).value_or(world_.size());
  const auto groups = static_cast<int>(std::clamp<int64_t>(world_.size() / least, 1, fits));
  setup_.host_share = planner.host_share();
  return groups;
}

// Makes an error that one group shares an error of all the ranks. `then` is called in between, and
// is told whether this group failed.
void FitRunner::share_errors(const std::function<void()>& work,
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

void FitRunner::load(int32_t max_bins) {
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

void FitRunner::drain(TaskQueue::Work work, const std::function<void(TaskQueue&)>& take_tasks) {
  // A caller may be able to hear of a stop only on its own thread, whose group may have no fit
  // left.
  work.while_idle = [this] { control_.stop_cause(); };
  TaskQueue queue(world_, group_, std::move(work));
  share_errors([&] { take_tasks(queue); },
               [&](bool failed) {
                 if (failed) queue.halt();
                 queue.finish();
               });
}

void FitRunner::work_through(std::vector<int32_t> tasks,
                             const std::function<Json(int32_t, TaskQueue&)>& run_task,
                             const std::function<void(int32_t, Json)>& take_result) {
  const auto record = [&](int32_t task, const TaskQueue::Bytes& result) {
    take_result(task, Json::from_cbor(result));
  };
  drain({std::move(tasks), record, search_params_.timeout}, [&](TaskQueue& queue) {
    while (const std::optional<int32_t> task = queue.next())
      queue.deliver(*task, Json::to_cbor(run_task(*task, queue)));
  });
}

// Returns whether all the fits were finished.
bool FitRunner::run_fits(const std::vector<int32_t>& fits, const Race& race, Progress& progress,
                         const DetailOf& detail_of) {
  const auto record = [&](int32_t fit, const TaskQueue::Bytes& result) {
    take_result(fit, Json::from_cbor(result));
    is_done_[fit] = 1;
    if (lock_) folder_.write_result(fit_name(fit), result);
    ++finished_;
    progress.update(resumed_ + finished_, {},
                    finished_ == 1 || resumed_ + finished_ == progress.total());
  };
  const auto fold_of = [&](int32_t fit) {
    return search_params_.unscored_folds + fit % search_->folds();
  };
  const auto request_for = [&](int32_t fit) {
    return FitRequest{search_params_.candidate(params_, search_->candidate_of(fit)), fold_of(fit),
                      folder_of(fit_name(fit))};
  };
  const auto name_of = [&](int32_t fit) {
    const std::string values = search_->grid().describe(search_->candidate_of(fit));
    return fmt::format("fold {}{}{}", fit % search_->folds(), values.empty() ? "" : " of ", values);
  };
  const auto result_of = [&](int32_t fit, Fit& done) {
    const Json curves(done.state().record.curves);
    if (!detail_of) return Json::to_cbor(curves);
    return Json::to_cbor({{"curves", curves}, {"detail", detail_of(done, fold_of(fit))}});
  };
  drain({fits, record, search_params_.timeout, race.is_late}, [&](TaskQueue& queue) {
    worker_->run_all(queue,
                     {request_for, name_of, result_of, std::max<size_t>(fits.size() / groups_, 1)});
  });
  world_.broadcast(is_done_);
  return std::ranges::all_of(fits, [&](int32_t fit) { return is_done_[fit] != 0; });
}

bool FitRunner::run(const Race& race, Progress& progress, const DetailOf& detail_of) {
  const int32_t folds = search_->folds();
  std::vector<size_t> left = race.candidates;
  for (int32_t first = 0, end = 0; first < folds; first = end) {
    end = left.size() <= race.least_kept ? folds : first + 1;
    std::set<int32_t> pending;
    for (const size_t candidate : left) {
      folds_run_[candidate] = end;
      for (int32_t fit = search_->fit_of(candidate, first); fit < search_->fit_of(candidate, end);
           ++fit) {
        if (is_done_[fit] == 0) pending.insert(fit);
      }
    }
    for (const auto& [max_bins, fits] : search_->queues({pending.begin(), pending.end()})) {
      load(max_bins);
      if (run_fits(fits, race, progress, detail_of)) continue;
      for (const size_t candidate : race.candidates) folds_run_[candidate] = 0;
      return false;
    }
    if (end == folds) break;
    if (world_.is_first()) left = search_->best_of(left, curves_, end);
    left.resize(kept_after_a_fold(left.size(), race.least_kept));
    world_.broadcast(left);
  }
  return true;
}

std::string FitRunner::folder_of(const std::string& name) const {
  return lock_ ? folder_.folder_of(name) : "";
}

void FitRunner::add_to_summary(Json& summary) const {
  summary.update({{"fits", resumed_ + finished_}, {"groups", groups_}, {"resumed_fits", resumed_}});
  summary["seconds"] = {{"load", load_seconds_}, {"train", watch_.seconds() - load_seconds_}};
}

std::string FitRunner::describe_work(int64_t fits) const {
  return fmt::format(
      "{}{}, on {} of {}{}", counted(fits, "fit"),
      resumed_ > 0 ? fmt::format(", of which {} are done", with_commas(resumed_)) : "",
      counted(groups_, "group"), world_.size() % groups_ == 0 ? "" : "at least ",
      counted(world_.size() / groups_, "rank"));
}

}  // namespace pando
