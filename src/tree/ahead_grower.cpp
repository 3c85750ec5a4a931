#include "tree/ahead_grower.hpp"

#include <utility>

#include "core/environment.hpp"
#include "pando/backend/precondition.hpp"
#include "tree/column_sampler.hpp"

namespace pando {
namespace {

// Returns the size from which a level's histograms are sent in two halves, so that each half
// travels while the other is built or searched. A smaller level would lose more to the extra
// collective and kernel launches than the overlap saves. PANDO_OVERLAP=0 or 1 forces the choice.
int64_t least_halved_bytes() {
  const std::string_view choice = environment("PANDO_OVERLAP");
  if (choice == "0") return INT64_MAX;
  return choice == "1" ? 0 : int64_t{16} << 20;
}

// The GPU grows whole levels to a fixed depth. It cannot apply a limit on leaves or interaction
// constraints, and the histograms of its last level must fit in one batch and in the pool's slots.
bool can_grow_ahead(const GrowerContext& inputs, AheadSizes sizes) {
  const TreeParameters& parameters = inputs.parameters;
  const int32_t depth = parameters.max_depth;
  if (depth == 0 || depth > sizes.deepest || parameters.max_leaves > 0 ||
      !parameters.interactions.empty())
    return false;
  const int64_t slots = inputs.capacity.slot_bins / inputs.wire.share_bins(sizes.most_bins);
  return histograms_at(depth - 1) <=
         std::min<int64_t>(inputs.capacity.batch, depth > 1 ? slots : 1);
}

AheadBuilder& ahead_builder_of(TreeBuilder& builder) {
  PANDO_EXPECT(builder.ahead() != nullptr);
  return *builder.ahead();
}

}  // namespace

std::unique_ptr<AheadGrower> AheadGrower::make(const GrowerContext& inputs, AheadSizes sizes) {
  const Communicator& ranks = inputs.context.ranks;
  const bool waits = environment("PANDO_RUN_AHEAD") == "0" || !can_grow_ahead(inputs, sizes);
  if (ranks.largest(waits ? 1 : 0) > 0) return nullptr;
  return std::make_unique<AheadGrower>(
      inputs, sizes, ranks.size() > 1 ? ranks.largest(least_halved_bytes()) : INT64_MAX);
}

AheadGrower::AheadGrower(const GrowerContext& inputs, AheadSizes sizes, int64_t least_halved_bytes)
    : inputs_(inputs),
      builder_(ahead_builder_of(inputs.builder)),
      least_halved_bytes_(least_halved_bytes),
      guesses_(sizes.outputs, {sizes.rows < least_narrow_rows}) {
  PANDO_EXPECT(inputs.parameters.max_depth > 0 && inputs.parameters.max_depth <= deepest_ahead);
}

void AheadGrower::prepare(TreeId tree_id) {
  if (prepared_.of == tree_id) return;
  ColumnSampler sampler(inputs_.cuts, inputs_.parameters, tree_id);
  prepared_ = {
      tree_id, sampler.columns(), {}, sampler.masks_by_position(inputs_.parameters.max_depth)};
  prepared_.shares = inputs_.wire.divide_columns(prepared_.columns, inputs_.context.ranks.rank());
  mark_crowded_columns(prepared_.columns, prepared_.shares);
  prepared_.shares.tail_words = tail_words_for(static_cast<int32_t>(prepared_.columns.size()));
}

// Queues every step of the tree: the gradients' bounds (unless the last tree found them), the
// rounding, each level in turn, and the copy of the log to the host.
void AheadGrower::start(TreeId tree_id, const GradientTask& task) {
  PANDO_EXPECT(!is_growing());
  PANDO_EXPECT(tree_id.output >= 0 && tree_id.output < std::ssize(guesses_));
  prepare(tree_id);
  if (!std::exchange(has_bounds_, false))
    builder_.bound_gradients(task, inputs_.context.ranks.rank());
  send(builder_.bounds(), Delivery::everywhere, false);

  const Guess& guess = guesses_[tree_id.output];
  const int32_t depth = inputs_.parameters.max_depth;
  inputs_.context.backend.enter(Phase::gradients);
  builder_.start_tree({task, growth_rule(inputs_.parameters), depth, guess.wide, prepared_.columns,
                       prepared_.shares, prepared_.allowed},
                      format_of(0, guess));
  for (int32_t level = 0; level < depth; ++level) queue_level(level, format_of(level, guess));
  builder_.post_log();
  growing_output_ = tree_id.output;
}

// Chooses how a level's histograms are sent. Packing puts a bin's g and h in one 64-bit word. It is
// chosen while the level's recent peaks are below three quarters of what a packed word can hold.
BatchFormat AheadGrower::format_of(int32_t level, const Guess& guess) const {
  const bool packed = guess.may_pack && !guess.wide && guess.peaks.at(level) < packed_range / 4 * 3;
  const HistogramBatch batch{nullptr, prepared_.shares, histograms_at(level), {1, packed}};
  const int64_t bytes =
      int64_t{sizeof(uint64_t)} * batch.nodes * batch.shares.count * batch.share_words();
  return {bytes >= least_halved_bytes_ ? divide_up(batch.nodes, 2) : batch.nodes, packed};
}

// Queues one level: partition the rows, build and sum the histograms, find and gather the best
// splits, and make them. If the level is halved, each step of one half is queued to overlap with a
// collective of the other.
void AheadGrower::queue_level(int32_t level, BatchFormat format) {
  Backend& backend = inputs_.context.backend;
  std::vector<LevelChunk> chunks{{level, format}};
  const bool halved = format.chunk_nodes < histograms_at(level);
  if (halved) chunks.push_back({level, format, format.chunk_nodes});

  backend.enter(Phase::partition);
  builder_.partition(level, format);
  const Delivery delivery = prepared_.shares.count > 1 ? Delivery::scattered : Delivery::everywhere;
  for (const LevelChunk chunk : chunks) {
    backend.enter(Phase::histograms);
    send(builder_.build_histograms(chunk), delivery, halved);
  }
  for (const LevelChunk chunk : chunks) {
    backend.enter(Phase::split_search);
    send(builder_.find_splits(chunk), Delivery::gathered, halved);
  }
  for (const LevelChunk chunk : chunks) {
    if (chunk.first > 0) send({}, Delivery::gathered, halved);
    backend.enter(Phase::split_search);
    builder_.advance(chunk);
  }
}

// Queues a collective. Work that is queued later waits for the previous collective, and also for
// this one unless it is `overlapped`. With no words, this only queues the wait for the previous
// one.
void AheadGrower::send(std::span<uint64_t> words, Delivery delivery, bool overlapped) {
  const Context& context = inputs_.context;
  if (context.ranks.size() == 1) return;
  context.backend.enter(Phase::allreduce);
  context.reducer.finish();
  if (words.empty()) return;
  overlapped ? context.reducer.start(words, delivery) : context.reducer.run(words, delivery);
  inputs_.traffic.add(words.size_bytes(), delivery, context.ranks.size());
}

void AheadGrower::add_to_margins(float* margins, const GradientTask* next) {
  PANDO_EXPECT(is_growing());
  PANDO_EXPECT(next == nullptr || is_simple(next->loss));
  inputs_.context.backend.enter(Phase::margins);
  builder_.add_to_margins(margins, next, inputs_.context.ranks.rank());
  has_bounds_ = next != nullptr;
}

// After a spoiled tree, the next guess is the width that the GPU found, with no packing, so the
// second attempt cannot be spoiled by a guess. A remembered peak decays by 1/16 with each 16-bit
// tree.
TreeLog AheadGrower::read_log() {
  PANDO_EXPECT(is_growing());
  const TreeLog log = builder_.read_log();
  const TreeRecord& record = log.record;
  Guess& guess = guesses_[std::exchange(growing_output_, -1)];
  guess.wide = record.needs_wide != 0;
  guess.may_pack = record.spoiled == 0 && !guess.wide;
  if (record.spoiled != 0) has_bounds_ = false;
  for (size_t level = 0; level < guess.peaks.size() && !record.scale.wide; ++level) {
    uint64_t& peak = guess.peaks.at(level);
    peak = std::max(record.peaks[level], peak - peak / 16);
  }
  return log;
}

}  // namespace pando
