#include "tune/search_group.hpp"

#include <utility>

namespace pando {
namespace {

// Bad input that `work` finds is said to be in the fit of this name.
template <class Work>
auto in_fit(const std::string& name, Work work) {
  try {
    return work();
  } catch (const SharedError& error) {
    if (error.status() != Status::bad_input) throw;
    refuse_on_all("{}: {}", name, error.what());
  }
}

}  // namespace

SearchGroup::SearchGroup(const Communicator& ranks, const SearchInputs& inputs, Log& log,
                         bool is_first_group)
    : inputs_(inputs),
      setup_(inputs.setup),
      warnings_(ranks.is_first() ? Log::Level::warnings : Log::Level::silent, log.output()),
      log_(is_first_group ? log : warnings_),
      reducer_(connect_group(ranks, log_, inputs.device)),
      context_{ranks, *inputs.device.backend, log_, *reducer_} {}

void SearchGroup::stop(const std::string& reason) const {
  if (reason == CheckpointSchedule::halted_reason) throw Halted();
  throw SharedError(Status::stopped,
                    fmt::format("stopped {}{}", reason, inputs_.control.how_to_resume));
}

void SearchGroup::load(int32_t max_bins) {
  lanes_.clear();
  data_ = {};
  context_.backend.reserve_scoring({});
  max_bins_ = setup_.shape.max_bins = max_bins;
  data_ = load_training_data(context_, inputs_.params, setup_);
  const bool has_start = setup_.parameters.has_offsets || setup_.inputs.initial_model;
  context_.ranks.together([&] {
    for (size_t set = 0; ShardMargins & margins : data_.start.margins) {
      const Buffer<float> values = std::move(margins.values);
      start_margins_.at(set++) = values.download(context_.backend, has_start ? values.size() : 0);
    }
    const int32_t count = data_.plans[context_.ranks.rank()].fits_at_once;
    while (std::ssize(lanes_) < count) {
      std::unique_ptr<Backend> own = lanes_.empty() ? nullptr : context_.backend.sibling();
      Backend& backend = own ? *own : context_.backend;
      lanes_.push_back(
          {std::move(own), backend, Buffer<Part>(backend, data_.training.shard.size()),
           CheckpointSchedule(context_.ranks, inputs_.params.checkpoints, inputs_.control)});
    }
  });
  context_.backend.enter(Phase::setup);
  deal_folds();
}

void SearchGroup::deal_folds() {
  const Communicator& ranks = context_.ranks;
  const RowRange shard = data_.training.shard;
  FoldRequest request{inputs_.search.folds + inputs_.search.unscored_folds, setup_.parameters.seed,
                      setup_.classes(), setup_.labels, setup_.holdout};
  if (inputs_.search.folds_by_time)
    request.order.emplace(*setup_.inputs.data, "time-folds",
                          inputs_.params.data.layout.order.value_or(""));
  folds_ = assign_folds(ranks, log_, *setup_.inputs.data, shard, request);
  // The column need not be a feature, so a checkpoint would not otherwise notice a change in it.
  if (request.order) {
    data_.identity.training.labels +=
        ranks.summed_hash(hash_marks(std::as_bytes(std::span(folds_)), shard.begin));
  }
  setup_.inputs.data->close();
}

FitData SearchGroup::data_for(int32_t fold, const Lane& lane) const {
  FitData data = whole_data(context_, setup_, data_);
  if (fold == no_fold) return data;
  std::vector<Part> parts(folds_.size());
  std::ranges::transform(folds_, parts.begin(), [&](uint8_t own) {
    return part_in_fit(own, fold, inputs_.search.folds_by_time);
  });
  lane.parts.upload(lane.backend, parts);
  data.parts = lane.parts.data();
  data.holds_out = true;
  data.validation = nullptr;
  return data;
}

FitState SearchGroup::start_for(int32_t fold, Backend& backend, CheckpointFile* checkpoint) const {
  FitMargins margins;
  context_.ranks.together([&] {
    for (size_t set = 0; set < (fold == no_fold ? 2 : 1); ++set) {
      const ShardMargins& like = data_.start.margins.at(set);
      margins.at(set) = {Buffer<float>(backend, like.shard.size() * setup_.shape.outputs),
                         like.shard, like.all_rows};
      margins.at(set).values.upload(backend, start_margins_.at(set));
    }
  });
  if (checkpoint != nullptr) return checkpoint->take_state(backend, std::move(margins));
  return {data_.start.record, std::move(margins)};
}

std::unique_ptr<SearchFit> SearchGroup::begin(const FitRequest& request, Lane& lane,
                                              std::function<bool()> is_halted) {
  // Only the refit shows its rounds, and what the data calls for is said once.
  Log& fold_log = std::exchange(has_fitted_, true) || &log_ == &warnings_ ? silence_ : warnings_;
  const Context context{context_.ranks, lane.backend, request.fold == no_fold ? log_ : fold_log,
                        *reducer_};
  context.backend.enter(Phase::setup);
  return std::make_unique<SearchFit>(
      request,
      FitEnvironment{context, log_, setup_, data_, data_for(request.fold, lane), lane.schedule,
                     [&](CheckpointFile* checkpoint) {
                       return start_for(request.fold, lane.backend, checkpoint);
                     },
                     std::move(is_halted)});
}

void SearchGroup::run(const FitRequest& request, TaskQueue& queue,
                      const std::function<void(Fit&)>& use) {
  Lane& lane = lanes_.front();
  if (const std::string reason = lane.schedule.stop_reason(); !reason.empty()) stop(reason);
  const std::unique_ptr<SearchFit> running =
      begin(request, lane, [&] { return queue.is_halted(); });
  resumed_round_ = running->fit().history().rounds();
  while (running->step()) {
  }
  if (!running->stop_reason().empty()) stop(running->stop_reason());
  use(running->fit());
  if (running->fit().history().rounds() > resumed_round_) running->save();
  lane.backend.enter(Phase::setup);
}

// The lanes take turns, a round each. Each leaves its GPU growing a tree, so their trees overlap.
// Once one has stopped, the others stop after their next rounds, each with its checkpoint.
void SearchGroup::run_all(TaskQueue& queue, const FitWork& work) {
  struct Turn {
    int32_t task = 0;
    std::string name;
    std::unique_ptr<SearchFit> running;
  };
  std::vector<Turn> turns(std::min<size_t>(lanes_.size(), work.most_at_once));
  std::string stop_reason;
  bool has_tasks = true;
  const auto refill = [&](Turn& turn, Lane& lane) {
    const std::optional<int32_t> task = queue.next();
    has_tasks = task.has_value();
    if (has_tasks) stop_reason = lane.schedule.stop_reason();
    if (!has_tasks || !stop_reason.empty()) return;
    const auto is_halted = [&] { return queue.is_halted() || !stop_reason.empty(); };
    turn = {*task, work.name_of(*task), nullptr};
    turn.running =
        in_fit(turn.name, [&] { return begin(work.request_for(*task), lane, is_halted); });
  };
  const auto finish = [&](Turn& turn, Lane& lane) {
    const std::unique_ptr<SearchFit> ended = std::move(turn.running);
    if (ended->stop_reason().empty())
      queue.deliver(turn.task, work.result_of(turn.task, ended->fit()));
    if (stop_reason.empty()) stop_reason = ended->stop_reason();
    lane.backend.enter(Phase::setup);
  };
  for (bool busy = true; busy;) {
    busy = false;
    for (size_t index = 0; index < turns.size(); ++index) {
      Turn& turn = turns[index];
      if (!turn.running && has_tasks && stop_reason.empty()) refill(turn, lanes_[index]);
      if (!turn.running) continue;
      busy = true;
      if (!in_fit(turn.name, [&] { return turn.running->step(); })) finish(turn, lanes_[index]);
    }
  }
  if (!stop_reason.empty()) stop(stop_reason);
}

// Takes the shard's values column by column, and returns the fold's row by row.
std::vector<float> SearchGroup::gather_fold(std::span<const float> columns, int32_t fold) const {
  std::vector<float> own;
  for (size_t row = 0; row < folds_.size(); ++row) {
    for (size_t cell = row; folds_[row] == fold && cell < columns.size(); cell += folds_.size())
      own.push_back(columns[cell]);
  }
  return joined(context_.ranks.gather_all(own));
}

HeldOutRows SearchGroup::held_out_rows(int32_t fold) const {
  Backend& backend = context_.backend;
  const Dataset& data = data_.training;
  std::vector<float> weights = data.weights.download(backend, data.weights.size());
  weights.resize(folds_.size(), 1);
  const Queries queries = data.queries.view();
  std::vector<int64_t> starts(queries.count > 0 ? queries.count + 1 : 0);
  backend.download(queries.starts, std::as_writable_bytes(std::span(starts)));
  std::vector<int64_t> sizes;
  for (int64_t query = 0; query < queries.count; ++query) {
    if (folds_[starts[query] - starts.front()] == fold)
      sizes.push_back(starts[query + 1] - starts[query]);
  }
  return {gather_fold(data.labels.download(backend, data.labels.size()), fold),
          gather_fold(weights, fold), gather_fold(start_margins_.front(), fold),
          joined(context_.ranks.gather_all(sizes))};
}

std::vector<float> SearchGroup::held_out_margins(const Fit& fit, int32_t fold) const {
  const Buffer<float>& margins = fit.state().margins[0].values;
  return gather_fold(margins.download(context_.backend, margins.size()), fold);
}

KeptColumns SearchGroup::keys_and_folds() const {
  Names names = inputs_.search.kept_names;
  std::vector<int32_t> keys(names.size());
  for (int32_t index = 0; int32_t & key : keys) key = kept_column(index++);
  names.emplace_back("fold");
  Names numbers(no_fold + 1, "-1");
  for (int fold = 0; fold < most_folds; ++fold) numbers[fold] = std::to_string(fold);
  const auto read = [this, keys, fold_names = std::make_shared<const Names>(numbers)](
                        RowRange rows, const CellVisitor& visit) {
    if (!keys.empty()) setup_.inputs.data->read_names(rows, keys, visit);
    const auto own =
        std::span(folds_).subspan(rows.begin - data_.training.shard.begin, rows.size());
    visit(keys.size(), rows, {fold_names, {own.begin(), own.end()}});
  };
  Names formats;
  for (int32_t index = 0; index < std::ssize(keys); ++index)
    formats.push_back(setup_.inputs.data->kept_format(index));
  return {names, read, formats};
}

void SearchGroup::write_out_of_fold(std::span<const FitRequest> requests, TaskQueue& queue,
                                    RowWriter write) {
  const RowRange shard = data_.training.shard;
  const int32_t outputs = setup_.shape.outputs;
  std::vector<float> answers(shard.size() * outputs, NAN);
  for (const FitRequest& request : requests) {
    run(request, queue, [&](const Fit& fit) {
      const std::vector<float> values =
          fit.state().margins[0].values.download(context_.backend, answers.size());
      const Margins margins{values.data(), shard.size(), outputs,
                            setup_.learning_task.objective->link};
      for (int64_t row = 0; row < shard.size(); ++row) {
        if (folds_[row] == request.fold) write_answer(margins, row, Answer::value, answers.data());
      }
    });
  }
  const RowOutput output{.path = inputs_.search.out_of_fold_path,
                         .name = "prediction",
                         .rows = data_.training.rows,
                         .width = outputs > 1 ? outputs : 0,
                         .block_rows = rows_per_block(setup_.shape.block_bytes, outputs + 1),
                         .column_names = output_names(*setup_.learning_task.objective,
                                                      setup_.learning_task.settings, setup_.schema),
                         .kept = keys_and_folds(),
                         .shard = shard,
                         .scratch = inputs_.params.data.layout.scratch};
  write(context_, output, [&](RowRange rows, RowRange /*next*/) {
    const auto own =
        std::span(answers).subspan((rows.begin - shard.begin) * outputs, rows.size() * outputs);
    return std::vector<float>(own.begin(), own.end());
  });
}

}  // namespace pando
