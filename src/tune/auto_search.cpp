#include "tune/auto_search.hpp"

#include <numeric>
#include <set>

#include "core/text.hpp"
#include "data/reweighting.hpp"
#include "io/checkpoint/record_json.hpp"
#include "io/model/model_file.hpp"
#include "score/dependence.hpp"
#include "score/scoring.hpp"
#include "tune/blended_model.hpp"

namespace pando {
namespace {

constexpr size_t most_members = 6;
constexpr const char* budget_note = "budget";

// What is kept of a fit: its trees, and its margins for the rows that it held out.
AutoSearch::Json detail_of_fit(const FitRunner& runner, Fit& fit, int32_t fold) {
  const SearchGroup& worker = runner.worker();
  const FitRecord& own = fit.state().record;
  FitRecord record{own.intercept, {}, own.curves};
  lend_final_model(worker.context(), runner.params(), fit, {}, own.rounds(),
                   [&](const Model& model) { record.trees = model.trees; });
  return {{"record", AutoSearch::Json::binary(record_bytes(record))},
          {"margins", packed_json<AutoSearch::Json>(worker.held_out_margins(fit, fold))}};
}

}  // namespace

AutoSearch::AutoSearch(const Context& context, const Device& device, TrainingRequest request,
                       const AutoParams& params, const RunControl& control)
    : world_(context.ranks),
      log_(context.log),
      control_(control),
      params_(params),
      runner_(context, device, std::move(request), params.search, control, plan_auto),
      rounds_(auto_rounds(runner_.params().options, runner_.search_params())) {}

void AutoSearch::search() {
  runner_.load(runner_.params().max_bins);
  if (params_.budget) fit_rounds_to_budget();
  run_waves();
  make_model(gather_folds());
}

double AutoSearch::seconds_left() const {
  return params_.budget.value_or(HUGE_VAL) - earlier_seconds_ - control_.since_start.seconds();
}

// The first rounds of a fit also pay for its set-up, so this errs on the long side.
double AutoSearch::time_a_round() {
  constexpr int32_t rounds = 5;
  const SearchParams& search = runner_.search_params();
  const FitRequest request{search.candidate(runner_.params(), 0).with_rounds(rounds),
                           search.unscored_folds + search.folds - 1,
                           {}};
  double seconds = 0;
  const auto run = [&](int32_t /*task*/, TaskQueue& queue) {
    const Stopwatch watch;
    runner_.worker().run(request, queue, [](Fit&) {});
    return Json(watch.seconds() / rounds);
  };
  runner_.work_through({0}, run, [&](int32_t /*task*/, const Json& found) { seconds = found; });
  return seconds;
}

// The first candidate cannot be abandoned, so its rounds are limited to what half of the time
// allows. Long fits get only a sixth, since more candidates then gain more than more rounds do.
// A run that resumes keeps the limit that it began with.
void AutoSearch::fit_rounds_to_budget() {
  constexpr double least_rounds = 10;
  std::optional<Json> saved;
  world_.on_first([&] { saved = runner_.saved_note(budget_note); });
  int32_t rounds = 0;
  if (world_.largest(saved ? 1 : 0) == 0) {
    const double each = time_a_round() * divide_up(runner_.search().folds(), runner_.groups());
    const double in_half = seconds_left() / 2 / each;
    const double most =
        std::max({in_half / 3, std::min<double>(in_half, usual_auto_rounds), least_rounds});
    if (world_.is_first()) rounds = static_cast<int32_t>(std::min<double>(most, rounds_));
  } else if (saved) {
    rounds = saved->at("rounds");
    earlier_seconds_ = saved->at("seconds");
  }
  rounds = static_cast<int32_t>(world_.largest(rounds));
  if (rounds < rounds_) {
    log_.info("the budget allows a fit at most {}", counted(rounds, "round"));
    runner_.replan(auto_candidates(runner_.params().options, runner_.search_params(), rounds));
  }
  rounds_ = rounds;
  save_budget();
}

void AutoSearch::save_budget() const {
  if (!params_.budget) return;
  const double seconds = earlier_seconds_ + control_.since_start.seconds();
  world_.on_first([&] {
    runner_.save_note(budget_note, {{"rounds", rounds_}, {"seconds", seconds}});
  });
}

// Blending and writing take time in proportion to the members' trees, and a summary scores them
// too.
void AutoSearch::reserve_closing_time(double member_bytes) {
  constexpr double seconds_per_byte = 5e-8;  // This is generous.
  closing_seconds_ = 0.05 * params_.budget.value_or(0) + 0.2 +
                     member_bytes * seconds_per_byte * (params_.has_summary ? 3 : 1);
}

// Waves grow with the search, so that many groups have work, but an abandoned one wastes little.
Race AutoSearch::wave_from(size_t first) const {
  const size_t portfolio = portfolio_size(runner_.search_params());
  size_t end = first == 0 ? 1 : portfolio;
  if (first >= portfolio)
    end = first + std::max<size_t>(runner_.search().folds() > 1 ? 8 : 2, first / 4);
  end = std::min(end, runner_.search().grid().candidates.size());
  Race race{std::vector<size_t>(end - first),
            std::max<size_t>((end - first) / 8, first == 1 ? 2 : 1)};
  std::iota(race.candidates.begin(), race.candidates.end(), first);
  if (params_.budget && first > 0)
    race.is_late = [this] { return seconds_left() < closing_seconds_; };
  return race;
}

void AutoSearch::run_waves() {
  const Search& search = runner_.search();
  const size_t candidates = search.grid().candidates.size();
  int64_t fits = 0;
  for (size_t first = 0; first < candidates; first += wave_from(first).candidates.size())
    fits += wave_from(first).fits(search.folds());
  log_.info("search: {} {}, judged on {}, in at most {}", params_.budget ? "up to" : "all of",
            counted(std::ssize(search.grid().candidates), "setting"),
            search.folds() > 1 ? counted(search.folds(), "fold") : "one held-out set",
            runner_.describe_work(fits));
  Progress progress(log_, "fit", params_.budget ? Progress::unknown : fits, "fits",
                    runner_.resumed_fits());
  const auto detail_of = [this](Fit& fit, int32_t fold) {
    return detail_of_fit(runner_, fit, fold);
  };
  while (trials_ < candidates) {
    const Race wave = wave_from(trials_);
    const bool has_ended = runner_.run(wave, progress, detail_of);
    save_budget();
    if (!has_ended) break;
    trials_ += wave.candidates.size();
    world_.on_first([&] { keep_best(); });
  }
}

// The other candidates' trees are forgotten, since they can never be among the best again, unless a
// later candidate shares their fits. A resumed run passes through here again for each wave, when an
// early wave's best may have been forgotten already.
void AutoSearch::keep_best() {
  const Search& search = runner_.search();
  const SearchResults results = runner_.results();
  std::set<int32_t> kept;
  members_.clear();
  for (const CandidateScore& score : results.ranking) {
    if (std::ssize(score.scores) < search.folds() || members_.size() == most_members) break;
    if (kept.insert(search.fit_of(score.candidate, 0)).second) members_.push_back(score.candidate);
  }
  double bytes = 0;
  for (const int32_t first : kept) {
    for (int32_t fit = first; fit < first + search.folds() && runner_.has_detail(fit); ++fit)
      bytes += static_cast<double>(runner_.detail(fit).at("record").get_binary().size());
  }
  for (size_t later = trials_; later < search.grid().candidates.size(); ++later)
    kept.insert(search.fit_of(later, 0));
  for (const CandidateScore& score : results.ranking) {
    if (kept.contains(search.fit_of(score.candidate, 0))) continue;
    for (int32_t fold = 0; fold < search.folds(); ++fold)
      runner_.forget_detail(search.fit_of(score.candidate, fold));
  }
  reserve_closing_time(bytes);
  log_.info("after {}, the best has {} {:.6g}", counted(static_cast<int64_t>(trials_), "setting"),
            setup().learning_task.metrics.back().name, results.ranking.front().mean);
}

// Only the first rank gets them.
std::vector<BlendFold> AutoSearch::gather_folds() {
  const SearchParams& search = runner_.search_params();
  std::vector<BlendFold> folds(search.folds);
  std::vector<int32_t> tasks(search.folds);
  std::iota(tasks.begin(), tasks.end(), 0);
  const auto read = [&](int32_t fold, TaskQueue& /*queue*/) {
    const HeldOutRows rows = runner_.worker().held_out_rows(search.unscored_folds + fold);
    return Json::array({packed_json<Json>(rows.labels), packed_json<Json>(rows.weights),
                        packed_json<Json>(rows.start), packed_json<Json>(rows.query_sizes)});
  };
  runner_.work_through(tasks, read, [&](int32_t fold, const Json& rows) {
    folds[fold].rows = {unpacked_json<float>(rows[0]), unpacked_json<float>(rows[1]),
                        unpacked_json<float>(rows[2]), unpacked_json<int64_t>(rows[3])};
  });
  return folds;
}

void AutoSearch::make_model(std::vector<BlendFold> folds) {
  const Search& search = runner_.search();
  const Parameters& parameters = setup().parameters;
  std::vector<uint8_t> bytes;
  world_.on_first([&] {
    std::vector<std::vector<FitRecord>> records(folds.size());
    for (int32_t fold = 0; fold < search.folds(); ++fold) {
      for (const size_t member : members_) {
        const Json& detail = runner_.detail(search.fit_of(member, fold));
        records[fold].push_back(record_from(detail.at("record").get_binary()));
        folds[fold].members.push_back(unpacked_json<float>(detail.at("margins")));
      }
      if (parameters.has_offsets) continue;
      const std::vector<float> start = start_margins(parameters, records[fold].front().intercept);
      std::vector<float>& all = folds[fold].rows.start;
      for (int64_t row = 0; row < folds[fold].rows.rows(); ++row)
        all.insert(all.end(), start.begin(), start.end());
    }
    blend_ = choose_blend(std::move(folds), setup().learning_task, parameters.outputs);
    // Of folds in time, the earlier ones' fits saw too little of the rows, and only the oldest.
    if (runner_.search_params().folds_by_time) records.erase(records.begin(), records.end() - 1);
    bytes = record_bytes(blend_records(std::move(records), blend_, parameters));
    summarise();
  });
  world_.broadcast(bytes);
  FitRecord record = record_from(bytes);
  model_ = model_without_trees(parameters, setup().shape.features, record.intercept.base_score);
  model_.trees = std::move(record.trees);
  model_.schema = setup().schema;
  summary_["rounds"] = model_.rounds();
  summary_["importance"] = importance_json(model_);
}

void AutoSearch::summarise() {
  const Grid& grid = runner_.search().grid();
  summary_ = runner_.results().summary();
  summary_["trials"] = trials_;
  summary_["estimate"] = {{"value", blend_.estimate},
                          {"standard_error", blend_.standard_error},
                          {"constant", blend_.constant},
                          {"beats_constant", blend_.beats_constant},
                          {"held_out", blend_.held_out}};
  summary_["blend"] = {{"scale", blend_.scale}, {"members", Json::array()}};
  for (size_t member = 0; member < members_.size(); ++member) {
    if (blend_.weights[member] == 0) continue;
    const std::string settings = grid.describe(members_[member]);
    log_.info("blend: {:.0f}% of {}", 100 * blend_.weights[member], settings);
    summary_["blend"]["members"].push_back(
        {{"weight", blend_.weights[member]}, {"settings", settings}});
  }
  summary_["calibration"] = Json::array();
  for (const auto& [predicted, observed, deviation] : blend_.calibration) {
    summary_["calibration"].push_back(
        {{"predicted", predicted}, {"observed", observed}, {"deviation", deviation}});
  }
}

// One group does this, since each has its own copy of the rows.
void AutoSearch::examine() {
  const auto look = [&](int32_t /*task*/, TaskQueue& /*queue*/) {
    const Context& context = runner_.worker().context();
    const TrainingInputs& inputs = setup().inputs;
    Json found = Json::object();
    if (inputs.valid || setup().holdout) {
      const ScoreParams scoring{.data = runner_.params().data,
                                .model_name = "the blend",
                                .metrics = setup().learning_task.metrics};
      const std::unique_ptr<RowSource> held_out =
          setup().holdout ? only_held_out(*inputs.data, *setup().holdout) : nullptr;
      const std::vector<double> values =
          evaluate_model(context, held_out ? *held_out : *inputs.valid, model_, scoring);
      for (size_t index = 0; index < values.size(); ++index)
        found["test"][scoring.metrics[index].name] = values[index];
    }
    if (params_.has_summary) found["dependence"] = dependence_json(context, *inputs.data, model_);
    return found;
  };
  runner_.work_through({0}, look,
                       [&](int32_t /*task*/, const Json& found) { summary_.update(found); });
  runner_.add_to_summary(summary_);
}

}  // namespace pando
