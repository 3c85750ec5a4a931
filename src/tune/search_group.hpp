// One group of ranks in a search: its copy of the data, and the fits that it runs on it.
#pragma once

#include <deque>

#include "comm/task_queue.hpp"
#include "data/folds.hpp"
#include "device/devices.hpp"
#include "io/results/row_output.hpp"
#include "params/search_params.hpp"
#include "tune/held_out_rows.hpp"
#include "tune/search_fit.hpp"

namespace pando {

// The fits that a queue's tasks stand for.
struct FitWork {
  std::function<FitRequest(int32_t task)> request_for;
  std::function<std::string(int32_t task)> name_of;  // For errors.
  std::function<TaskQueue::Bytes(int32_t task, Fit&)> result_of;
  size_t most_at_once;  // More would leave other groups idle.
};

// Thrown on all of a group's ranks when it stops because another has.
struct Halted : SharedError {
  Halted() : SharedError(Status::stopped, "another group has stopped") {}
};

// What all the groups of a search have in common.
struct SearchInputs {
  const Device& device;
  const TrainParams& params;
  const SearchParams& search;
  const RunControl& control;
  TrainingSetup& setup;
};

// It is write_rows, which the caller supplies so that a search needs no HDF5 of its own.
using RowWriter = void (*)(const Context&, const RowOutput&, const RowProducer<float>&);

// Every member is collective over the group.
class SearchGroup {
 public:
  // The first group writes to the job's `log`. The others send only their warnings to its output.
  SearchGroup(const Communicator& ranks, const SearchInputs& inputs, Log& log, bool is_first_group);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] int32_t max_bins() const { return max_bins_; }

  [[nodiscard]] int32_t resumed_round() const { return resumed_round_; }  // Of the last fit.

  // Replaces the data that it has.
  void load(int32_t max_bins);

  [[nodiscard]] const RunIdentity& identity() const { return data_.identity; }

  // Runs a fit, or what is left of it, and then calls `use`. Its last round is checkpointed too.
  // Here and below, a stop is thrown.
  void run(const FitRequest& request, TaskQueue& queue, const std::function<void(Fit&)>& use);

  // Takes the queue's tasks until none is left, several at a time where the plan has room for that.
  void run_all(TaskQueue& queue, const FitWork& work);

  // Runs a fit for each fold, and writes `out-of-fold`.
  void write_out_of_fold(std::span<const FitRequest> requests, TaskQueue& queue, RowWriter write);

  // These two give every rank of the group all of a fold's rows. `start` is left empty unless the
  // rows have offsets.
  [[nodiscard]] HeldOutRows held_out_rows(int32_t fold) const;
  [[nodiscard]] std::vector<float> held_out_margins(const Fit& fit, int32_t fold) const;

 private:
  // What a fit needs of its own while it runs.
  struct Lane {
    std::unique_ptr<Backend> own_backend;  // The first lane uses the group's.
    Backend& backend;
    Buffer<Part> parts;
    CheckpointSchedule schedule;
  };

  [[noreturn]] void stop(const std::string& reason) const;
  void deal_folds();
  [[nodiscard]] std::vector<float> gather_fold(std::span<const float> columns, int32_t fold) const;
  [[nodiscard]] KeptColumns keys_and_folds() const;
  [[nodiscard]] FitData data_for(int32_t fold, const Lane& lane) const;
  [[nodiscard]] FitState start_for(int32_t fold, Backend& backend,
                                   CheckpointFile* checkpoint) const;
  std::unique_ptr<SearchFit> begin(const FitRequest& request, Lane& lane,
                                   std::function<bool()> is_halted);

  SearchInputs inputs_;
  TrainingSetup& setup_;
  Log warnings_;
  Log silence_;
  Log& log_;
  std::unique_ptr<HistogramReducer> reducer_;
  Context context_;
  bool has_fitted_ = false;
  int32_t resumed_round_ = 0;
  int32_t max_bins_ = 0;
  TrainingData data_;
  std::array<std::vector<float>, 2> start_margins_;  // Empty if fits start from a base score.
  std::vector<uint8_t> folds_;
  std::deque<Lane> lanes_;
};

}  // namespace pando
