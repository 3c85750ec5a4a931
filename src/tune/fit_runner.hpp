// Runs the fits of a search on groups of ranks, and keeps their results, in its checkpoints too.
// `tune` and `auto` each decide which candidates to run, and what to make of the results.
#pragma once

#include <nlohmann/json.hpp>

#include "io/checkpoint/search_folder.hpp"
#include "run/run_identity.hpp"
#include "tune/search_group.hpp"
#include "tune/search_results.hpp"

namespace pando {

// Successive halving: the candidates are fitted on one fold at a time, and after each the worse
// half is dropped, until only `least_kept` are left. Those are fitted on all the remaining folds.
struct Race {
  std::vector<size_t> candidates;
  size_t least_kept;
  // If set, the first rank asks this between rounds, and the race is abandoned once it is true.
  std::function<bool()> is_late = {};

  // The most fits that it takes.
  [[nodiscard]] int64_t fits(int32_t folds) const;
};

// Every member that is not const is collective, except `forget_detail`. Only the first rank has the
// fits' results.
class FitRunner {
 public:
  using Json = nlohmann::ordered_json;
  // Completes the parameters, once the training table is open.
  using Completion = std::function<void(const RowSource&, TrainParams&, SearchParams&)>;
  // Returns what to keep of a finished fit, besides its curves. It is collective over the group.
  using DetailOf = std::function<Json(Fit&, int32_t fold)>;

  // Opens the tables, plans the fits and forms the groups. `context` has all the ranks.
  FitRunner(const Context& context, const Device& device, TrainingRequest request,
            SearchParams search, const RunControl& control, const Completion& complete = {});
  FitRunner(const FitRunner&) = delete;
  FitRunner& operator=(const FitRunner&) = delete;

  [[nodiscard]] const TrainingSetup& setup() const { return setup_; }
  [[nodiscard]] const TrainParams& params() const { return params_; }
  [[nodiscard]] const SearchParams& search_params() const { return search_params_; }
  [[nodiscard]] const Search& search() const { return *search_; }
  [[nodiscard]] SearchGroup& worker() const { return *worker_; }
  [[nodiscard]] int groups() const { return groups_; }
  [[nodiscard]] int64_t resumed_fits() const { return resumed_; }

  // Replaces the candidates by others that need no more memory. No fit may have been run.
  void replan(Grid grid);

  // Makes every group hold the data with so many bins.
  void load(int32_t max_bins);

  // Runs the race's fits, apart from those that a checkpoint holds. Returns false if it was
  // abandoned, and its candidates then count as never tried.
  bool run(const Race& race, Progress& progress, const DetailOf& detail_of = {});

  // The candidates that have been tried. Only the first rank may ask.
  [[nodiscard]] SearchResults results() const {
    return {*search_, params_, setup_, curves_, search_->ranking(curves_, folds_run_)};
  }
  [[nodiscard]] const Json& detail(int32_t fit) const { return details_.at(fit); }
  [[nodiscard]] bool has_detail(int32_t fit) const { return details_.contains(fit); }
  void forget_detail(int32_t fit);

  // Has the groups take tasks of any kind, each until none is left.
  void work_through(std::vector<int32_t> tasks,
                    const std::function<Json(int32_t task, TaskQueue&)>& run_task,
                    const std::function<void(int32_t task, Json result)>& take_result);

  // The folder for the checkpoints of a fit of this name, or empty if there are none.
  [[nodiscard]] std::string folder_of(const std::string& name) const;

  // Keeps a note with the checkpoints, and reads it again. These are for the first rank alone.
  void save_note(const std::string& name, const Json& note) const;
  [[nodiscard]] std::optional<Json> saved_note(const std::string& name) const;

  // As in "24 fits, on 2 groups of 1 rank".
  [[nodiscard]] std::string describe_work(int64_t fits) const;

  // Adds what ran, and how long it took.
  void add_to_summary(Json& summary) const;

 private:
  TrainingSetup set_up(const Completion& complete);
  std::unique_ptr<Search> plan_search();
  std::vector<uint8_t> find_saved_fits();
  int count_groups();
  void deal_rows_to_groups();
  void check_identity(IdentityStage known) const;
  void share_errors(const std::function<void()>& work,
                    const std::function<void(bool)>& then = {}) const;
  void drain(TaskQueue::Work work, const std::function<void(TaskQueue&)>& take_tasks);
  void take_result(int32_t fit, Json result);
  bool run_fits(const std::vector<int32_t>& fits, const Race& race, Progress& progress,
                const DetailOf& detail_of);

  const Context& context_;
  const Communicator& world_;
  Log& log_;
  const RunControl& control_;
  TrainingRequest request_;
  TrainParams& params_;
  SearchParams search_params_;
  CheckpointSchedule schedule_;  // Only for stopping while loading.
  std::unique_ptr<CheckpointFolder> lock_;
  SearchFolder folder_;
  RunIdentity identity_;
  std::optional<RunIdentity> saved_;
  int64_t resumed_ = 0;
  int64_t finished_ = 0;
  double load_seconds_ = 0;
  TrainingSetup setup_;
  std::unique_ptr<Search> search_;
  std::vector<Curves> curves_;       // By fit.
  std::map<int32_t, Json> details_;  // Likewise.
  std::vector<int32_t> folds_run_;   // By candidate.
  std::vector<uint8_t> is_done_;     // By fit. Every rank has this.
  int groups_;
  Communicator group_;
  std::unique_ptr<SearchGroup> worker_;
  Stopwatch watch_;
};

}  // namespace pando
