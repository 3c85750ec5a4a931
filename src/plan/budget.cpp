#include "plan/budget.hpp"

#include "core/environment.hpp"
#include "core/host_memory.hpp"
#include "core/text.hpp"

namespace pando {
namespace {

// Not every cluster enforces it through a cgroup. 0 is no limit.
int64_t slurm_node_bytes() {
  const auto product = [](const char* each, const char* count) {
    return environment_number(each) * environment_number(count);
  };
  const int64_t mebibytes = std::max({environment_number("SLURM_MEM_PER_NODE"),
                                      product("SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"),
                                      product("SLURM_MEM_PER_GPU", "SLURM_GPUS_ON_NODE")});
  return mebibytes << 20;
}

// The rank with the worst mode, and among those the one that streams most.
size_t worst_rank(const std::vector<RankPlan>& plans) {
  const auto badness = [](const RankPlan& plan) {
    return std::tuple(plan.mode, -plan.resident_share(), plan.total().device, plan.total().host);
  };
  return std::ranges::max_element(plans, {}, badness) - plans.begin();
}

bool lacks_host(const RankPlan& plan) { return plan.total().device <= plan.budget.device; }

}  // namespace

int64_t program_bytes(int ranks) {
  constexpr int64_t growth = int64_t{4} << 20;  // Later buffers, and code that has not yet run.
  // This is kept a few MiB above what is measured, which differs from one process to the next.
  // Otherwise `pando plan` and `pando train` could keep different numbers of pages in memory.
  const int64_t usual = (int64_t{33} << 20) + messaging_bytes(ranks);
  return std::max(usual, resident_bytes() + growth);
}

Budget within_limits(Budget budget, const MemoryLimits& limits, const Footprint& footprint) {
  int64_t& of_backend = footprint.on_host ? budget.host : budget.device;
  of_backend = std::min(of_backend, limits.backend_bytes);
  budget.host = std::min(budget.host, limits.host_bytes);
  return budget;
}

std::string describe_shortfall(const JobShape& job, const Footprint& footprint,
                               const RankPlan& plan) {
  const bool host = lacks_host(plan);
  const std::optional<int> streamed = ranks_needed(job, footprint, plan.budget, Mode::disk);
  const std::optional<int> resident = ranks_needed(job, footprint, plan.budget, Mode::resident);
  std::string remedy = "more ranks would not help, so give each more memory";
  if (streamed) remedy = counted(*streamed, "such rank") + " would do";
  if (streamed && resident > streamed) {
    remedy += fmt::format(", and {} would not need to stream", with_commas(*resident));
  }
  // So that the figure also serves the next run, whose process may be a little larger.
  constexpr int64_t spare = int64_t{1} << 20;
  return fmt::format("even streamed, it needs at least {} of {} memory and has {}; {}",
                     as_size(host ? plan.total().host + spare : plan.total().device),
                     host ? "host" : "GPU", as_size(host ? plan.budget.host : plan.budget.device),
                     remedy);
}

std::string MemoryLimits::scratch_folder() const {
  if (!scratch.empty()) return scratch;
  return std::string(environment("TMPDIR").empty() ? "/tmp" : environment("TMPDIR"));
}

Planner::Planner(const Context& context, MemoryLimits limits, int64_t host_share)
    : context_(context), limits_(std::move(limits)), footprint_(context.backend.footprint()) {
  for (const std::vector<Capacity>& capacity :
       context.ranks.gather_all(std::vector{measure(host_share)})) {
    capacities_.push_back(capacity.front());
  }
  if (!limits_.scratch.empty()) {
    context.ranks.together([&] { const ScratchFile probe(limits_.scratch_folder(), 0); });
  }
}

Planner::Capacity Planner::measure(int64_t host_share) const {
  const Communicator node = context_.ranks.on_this_node();
  // Ranks that are threads of one process each count their part of its memory.
  const int sharers = node.transport().ranks_in_process();
  const int64_t in_use = node.summed(resident_bytes() / sharers);
  const HostCapacity host = host_capacity();
  int64_t node_bytes = in_use - node.largest(-host.bytes);
  Capacity capacity{{}, 0, host.set_by_cgroup ? Bound::cgroup : Bound::node, Bound::gpu};
  if (const int64_t granted = slurm_node_bytes(); granted > 0 && granted < node_bytes) {
    node_bytes = granted;
    capacity.host_bound = Bound::slurm;
  }
  capacity.host_share =
      host_share < unlimited_bytes ? host_share : usable_on_host(node_bytes) / node.size();
  Budget free{.host = capacity.host_share,
              .program = program_bytes(context_.ranks.size()) / sharers};
  if (!footprint_.on_host) {
    free.device = usable_on_gpu(static_cast<int64_t>(context_.backend.free_device_bytes()));
  }
  capacity.budget = within_limits(free, limits_, footprint_);
  if (capacity.budget.device < free.device) capacity.device_bound = Bound::option;
  if (capacity.budget.host < free.host) {
    const bool own_option = limits_.host_bytes == capacity.budget.host;
    capacity.host_bound = own_option ? Bound::host_option : Bound::option;
  }
  return capacity;
}

std::string Planner::describe_bound(size_t rank, bool of_host) const {
  constexpr std::array names{"its share of the node's free memory",
                             "its share of the cgroup's limit",
                             "its share of the memory that Slurm granted",
                             "its GPU's free memory",
                             "`memory-limit`",
                             "`host-memory-limit`"};
  const Capacity& capacity = capacities_[rank];
  return names.at(static_cast<size_t>(of_host ? capacity.host_bound : capacity.device_bound));
}

std::vector<RankPlan> Planner::feasible_plans(const JobShape& job) const {
  std::vector<Budget> budgets;
  for (const Capacity& capacity : capacities_) budgets.push_back(capacity.budget);
  std::vector<RankPlan> plans = plan_memory(job, footprint_, budgets, context_.ranks.size());
  const size_t rank = worst_rank(plans);
  if (plans[rank].mode != Mode::impossible) return plans;
  throw SharedError(Status::no_resources,
                    fmt::format("the job does not fit in {} on rank {}: {}; see pando plan",
                                describe_bound(rank, lacks_host(plans[rank])), rank,
                                describe_shortfall(job, footprint_, plans[rank])));
}

void Planner::require_fit(const JobShape& job) const { std::ignore = feasible_plans(job); }

std::vector<RankPlan> Planner::plan(const JobShape& job) const {
  std::vector<RankPlan> plans = feasible_plans(job);
  context_.ranks.together([&] { check_scratch(plans[context_.ranks.rank()]); });
  log_mode(job, plans);
  const auto rows = [](const RankPlan& plan) { return plan.training.rows.size(); };
  const auto [fewest, most] = std::ranges::minmax_element(plans, {}, rows);
  if (rows(*most) > rows(*fewest) + 1) {
    context_.log.info("ranks take from {} to {}, in proportion to their memory",
                      with_commas(rows(*fewest)), counted(rows(*most), "row"));
  }
  return plans;
}

void Planner::check_scratch(const RankPlan& plan) const {
  const Bytes total = plan.total();
  if (total.disk == 0 || total.host + total.disk <= capacities_[context_.ranks.rank()].host_share)
    return;
  if (!ScratchFile(limits_.scratch_folder(), 0).is_in_memory()) return;
  throw Error(Status::no_resources,
              fmt::format("{} of bins must go to a disk, but {} is itself in memory; name a folder "
                          "on a disk with `scratch`",
                          as_size(total.disk), limits_.scratch_folder()));
}

void Planner::log_mode(const JobShape& job, const std::vector<RankPlan>& plans) const {
  const size_t rank = worst_rank(plans);
  const RankPlan& plan = plans[rank];
  const bool on_host = footprint_.on_host;
  const auto bound = [&](bool of_host) {
    return fmt::format("{} ({})", as_size(of_host ? plan.budget.host : plan.budget.device),
                       describe_bound(rank, of_host));
  };
  if (plan.mode == Mode::resident) {
    return context_.log.info("memory: resident, since rank {} needs {} and has {}", rank,
                             as_size(on_host ? plan.total().host : plan.total().device),
                             bound(on_host));
  }
  std::string line =
      fmt::format("memory: streamed from {}, since rank {} has {}, which holds {}% of its bins",
                  plan.mode == Mode::host ? "the host" : limits_.scratch_folder(), rank,
                  bound(on_host), static_cast<int>(100 * plan.resident_share()));
  if (plan.mode == Mode::disk && !on_host) line += ", and on the host " + bound(true);
  if (const auto ranks = ranks_needed(job, footprint_, plan.budget, Mode::resident)) {
    line += fmt::format("; {} would hold them all", counted(*ranks, "such rank"));
  }
  // Streaming that nobody asked for is a surprise that even a quiet run must mention.
  const Bound cause = on_host ? capacities_[rank].host_bound : capacities_[rank].device_bound;
  cause >= Bound::option ? context_.log.info("{}", line) : context_.log.warn("{}", line);
}

std::optional<int> Planner::ranks_to_stay_resident(const JobShape& job) const {
  Budget least;
  for (const Capacity& capacity : capacities_) {
    least = {std::min(least.device, capacity.budget.device),
             std::min(least.host, capacity.budget.host),
             std::max(least.program, capacity.budget.program)};
  }
  least.device -= std::min(least.device / 16, int64_t{1} << 30);
  least.program += (int64_t{4} << 20) + least.host / 32;
  return ranks_needed(job, footprint_, least, Mode::resident);
}

int64_t Planner::block_bytes(std::optional<int64_t> wanted) const {
  constexpr int64_t copies = 32;  // Of a block, as features, answers, sorted scores and text.
  int64_t bytes = wanted.value_or(footprint_.usual_scoring_bytes);
  for (size_t rank = 0; rank < capacities_.size(); ++rank) {
    const Budget budget = capacities_[rank].budget;
    if (budget.host <= budget.program) {
      throw SharedError(
          Status::no_resources,
          fmt::format("the job does not fit in {} on rank {}: the program and the model alone "
                      "need {}, and it has {}",
                      describe_bound(rank, true), rank, as_size(budget.program),
                      as_size(budget.host)));
    }
    bytes = std::min({bytes, budget.device / copies, (budget.host - budget.program) / copies});
  }
  return bytes;
}

}  // namespace pando
