#include "tune/tuning.hpp"

#include <numeric>

#include "core/text.hpp"
#include "io/model/model_file.hpp"

namespace pando {
namespace {

constexpr int32_t refit_task = 0;
constexpr int32_t out_of_fold_task = 1;

}  // namespace

Tuning::Tuning(const Context& context, const Device& device, TrainingRequest request,
               SearchParams search, const RunControl& control)
    : world_(context.ranks),
      log_(context.log),
      runner_(context, device, std::move(request), std::move(search), control),
      search_(runner_.search_params()) {}

void Tuning::cross_validate() {
  const size_t count = search_.grid.candidates.size();
  Race race{std::vector<size_t>(count), search_.halves ? 1 : count};
  std::iota(race.candidates.begin(), race.candidates.end(), 0);
  const int64_t fits = std::min<int64_t>(runner_.search().fits(), race.fits(search_.folds));
  if (!search_.grid.names.empty())
    log_.info("grid, in place of those: {:.1000}", search_.settings.at("grid"));
  log_.info("search: {} in {} is {}{}", counted(std::ssize(race.candidates), "candidate"),
            counted(search_.folds, "fold"), search_.halves ? "at most " : "",
            runner_.describe_work(fits));
  Progress progress(log_, "fit", fits, "fits", runner_.resumed_fits());
  runner_.run(race, progress);

  if (world_.is_first()) best_ = results_.emplace(runner_.results()).ranking.front();
  best_.candidate = world_.largest(static_cast<int64_t>(best_.candidate));
  world_.broadcast(best_.rounds);
  // Results that came from the folder count only once the data is known to be the same.
  if (search_.refits || !search_.out_of_fold_path.empty() || runner_.worker().max_bins() == 0)
    runner_.load(best_params().max_bins);
  if (results_) results_->log_best(log_);
}

// The folds' predictions are made again, which costs less than keeping every candidate's.
void Tuning::finish_best(RowWriter write_rows) {
  std::vector<int32_t> tasks;
  if (!search_.out_of_fold_path.empty()) tasks.push_back(out_of_fold_task);
  if (search_.refits) tasks.push_back(refit_task);
  const auto run_task = [&](int32_t task, TaskQueue& queue) {
    if (task == refit_task) return refit(queue);
    std::vector<FitRequest> requests;
    for (int32_t fold = 0; const int32_t rounds : best_.rounds) {
      requests.push_back(
          {with_rounds(rounds), fold, runner_.folder_of(fmt::format("fold-{}", fold))});
      ++fold;
    }
    runner_.worker().write_out_of_fold(requests, queue, write_rows);
    return Json();
  };
  runner_.work_through(tasks, run_task, [&](int32_t task, Json result) {
    if (task == out_of_fold_task) return log_.info("wrote {}", search_.out_of_fold_path);
    refit_summary_ = std::move(result);
    log_.info("{}: {}  {}", search_.model_path.empty() ? "refitted" : "wrote " + search_.model_path,
              counted(best_.mean_round(), "round"), refit_summary_.at("line").get<std::string>());
    refit_summary_.erase("line");
  });
}

Tuning::Json Tuning::summary() const {
  Json summary = results_ ? results_->summary() : Json::object();
  summary.update(refit_summary_);
  runner_.add_to_summary(summary);
  return summary;
}

Tuning::Json Tuning::refit(TaskQueue& queue) {
  const TrainParams params = best_params();
  SearchGroup& worker = runner_.worker();
  const Context& context = worker.context();
  Json found;
  const auto save = [&](const Model& model) {
    write_model(context.ranks, search_.model_path, model);
    found["importance"] = importance_json(model);
  };
  worker.run({params, no_fold, runner_.folder_of("refit")}, queue, [&](Fit& fit) {
    const History& history = fit.history();
    if (!search_.model_path.empty())
      lend_final_model(context, params, fit, setup().schema, history.rounds(), save);
    found["resumed_from_round"] = worker.resumed_round();
    found["line"] = metrics_at(history, history.rounds());
    for (const Curve& curve : history.curves)
      found["refit"][std::string(curve.set)][curve.metric->name] = curve.values.back();
  });
  return found;
}

TrainParams Tuning::with_rounds(int32_t rounds) const {
  return search_.candidate(runner_.params(), best_.candidate).with_rounds(rounds);
}

}  // namespace pando
