#include "cli/plan_report.hpp"

#include "core/text.hpp"
#include "core/thread_pool.hpp"
#include "cpu/footprint.hpp"
#include "cuda/footprint.hpp"
#include "params/data_params.hpp"
#include "params/gpu_types.hpp"

namespace pando {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t gibibyte = int64_t{1} << 30;
constexpr int gpus_on_a_node = 8;
constexpr int cpus_per_gpu = 4;  // They read, sample and drive the GPU.

// The driver, CUDA and NCCL are allowed up to 1 GiB of the card, and as much of the host.
Budget budget_on(int64_t card_bytes) {
  return {.device = usable_on_gpu(card_bytes - std::min(gibibyte, card_bytes / 8)),
          .program = gibibyte};
}

// The ranks that the item table is for.
struct Machine {
  Footprint footprint = cuda::gpu_footprint;
  Budget budget{.program = gibibyte};
  std::string device = "a GPU";
  bool has_card = false;
};

Machine read_machine(const Options& options) {
  Machine machine;
  if (options.text("device") == "cpu") {
    const auto asked = static_cast<int>(options.integer("threads"));
    const int threads = asked > 0 ? asked : host_threads();
    const int64_t ranks = options.given("ranks") ? options.integer("ranks") : 1;
    machine = {cpu::footprint(threads),
               {.program = program_bytes(1) + messaging_bytes(ranks)},
               counted(threads, "CPU thread")};
  } else if (options.given("gpu") || options.given("gpu-memory")) {
    const int64_t bytes =
        options.given("gpu")
            ? std::ranges::find(gpu_types, options.text("gpu"), &GpuType::name)->bytes()
            : options.integer("gpu-memory");
    machine = {cuda::gpu_footprint, budget_on(bytes), "a GPU of " + as_size(bytes), true};
  }
  machine.budget =
      within_limits(machine.budget, read_data_params(options).memory, machine.footprint);
  return machine;
}

int choose_ranks(const Options& options, const JobShape& job, const Machine& machine) {
  if (options.given("ranks")) return static_cast<int>(options.integer("ranks"));
  if (!machine.has_card) return 1;
  const auto needed = [&](Mode mode) {
    return ranks_needed(job, machine.footprint, machine.budget, mode);
  };
  return needed(Mode::resident).value_or(needed(Mode::disk).value_or(1));
}

Json as_json(Bytes bytes) {
  return {{"device", bytes.device}, {"host", bytes.host}, {"disk", bytes.disk}};
}

std::string item_table(const RankPlan& plan, const Footprint& footprint) {
  const auto line = [&](std::string_view name, const std::string& device, const std::string& host,
                        const std::string& disk) {
    std::string text =
        fmt::format("{:<24}{:>{}}{:>12}{:>12}", name, footprint.on_host ? "" : device,
                    footprint.on_host ? 0 : 12, host, disk);
    return text.erase(text.find_last_not_of(' ') + 1) + '\n';
  };
  const auto sizes = [&](std::string_view name, Bytes bytes) -> std::string {
    const auto shown = [](int64_t size) { return size % unlimited_bytes > 0 ? as_size(size) : ""; };
    if ((shown(bytes.device) + shown(bytes.host) + shown(bytes.disk)).empty()) return {};
    return line(name, shown(bytes.device), shown(bytes.host), shown(bytes.disk));
  };
  std::string text =
      line("memory of a rank", "GPU", "host", plan.total().disk > 0 ? "scratch" : "");
  for (size_t item = 0; item < item_names.size(); ++item) {
    text += sizes(item_names[item], plan.items[item]);
  }
  return text + sizes("total", plan.total()) +
         sizes("available", {plan.budget.device, plan.budget.host});
}

std::string describe_mode(const JobShape& job, const Machine& machine, const RankPlan& plan) {
  if (plan.mode == Mode::resident) return "resident";
  if (plan.mode == Mode::impossible) return "does not fit";
  std::string text = fmt::format("streamed from {}, with {}% of the bins resident",
                                 plan.mode == Mode::host ? "the host" : "scratch",
                                 static_cast<int>(100 * plan.resident_share()));
  if (const auto ranks = ranks_needed(job, machine.footprint, plan.budget, Mode::resident)) {
    text += fmt::format("; {} would hold them all", counted(*ranks, "such rank"));
  }
  return text;
}

// Whether the options ask for several GPUs of this type.
bool asks_for_several(const Options& options, const GpuType& type) {
  return options.given("gpu") && options.text("gpu") == type.name && options.given("ranks") &&
         options.integer("ranks") > 1;
}

std::string gpu_table(const Options& options, const JobShape& job, Json& summary) {
  bool needs_older_nccl = false;
  std::string text = fmt::format("{:<10}{:<11}{:>10}{:>8}  {}\n", "GPU", "--gpu", "memory",
                                 "needed", "ask Slurm for, to stay resident");
  for (const GpuType& type : gpu_types) {
    const Budget budget = budget_on(type.bytes());
    const std::optional<int> gpus = ranks_needed(job, cuda::gpu_footprint, budget, Mode::resident);
    Json& entry = summary["gpus"][std::string(type.name)];
    entry = {{"bytes", type.bytes()}, {"needed", nullptr}};
    std::string request = "no number of them holds it";
    if (gpus) {
      const int64_t host = plan_alike(job, cuda::gpu_footprint, budget, *gpus).total().host;
      const int64_t node = std::min(*gpus, gpus_on_a_node) * (host + host / 8);
      request = fmt::format("--gpus={} --mem={}G --cpus-per-task={} --ntasks={}", *gpus,
                            divide_up(node, gibibyte), cpus_per_gpu, *gpus);
      entry["needed"] = *gpus;
      entry["slurm"] = request;
    }
    if (type.predates_nccl && (gpus.value_or(1) > 1 || asks_for_several(options, type))) {
      needs_older_nccl = true;
    }
    text += fmt::format("{:<10}{:<11}{:>10}{:>8}  {}\n", type.label, type.name,
                        as_size(type.bytes()), gpus ? with_commas(*gpus) : "-", request);
  }
  if (needs_older_nccl) {
    text += "Several M40s or Maxwell Titan Xs need an NCCL built for them; current ones are not.\n";
  }
  return text;
}

}  // namespace

PlanReport report_plan(const Options& options, const JobShape& job) {
  const Machine machine = read_machine(options);
  const int ranks = choose_ranks(options, job, machine);
  const RankPlan plan = plan_alike(job, machine.footprint, machine.budget, ranks);

  Json summary{{"rows", job.training.rows},
               {"features", job.features},
               {"ranks", ranks},
               {"mode", mode_names[static_cast<size_t>(plan.mode)]},
               {"total_bytes", as_json(plan.total())}};
  for (size_t item = 0; item < item_names.size(); ++item) {
    summary["item_bytes"][std::string(item_names[item])] = as_json(plan.items[item]);
  }
  std::string text = fmt::format(
      "data: {} of {}{}{}\nranks: {}, each with {}\nmode: {}\n\n{}",
      counted(job.training.rows, "row"), counted(job.features, "feature"),
      job.is_sparse() ? ", stored as sparse" : "",
      job.validation.rows > 0 ? ", and " + with_commas(job.validation.rows) + " to validate on"
                              : "",
      with_commas(ranks), machine.device, describe_mode(job, machine, plan),
      item_table(plan, machine.footprint));
  if (plan.trees_may_outgrow) {
    text += "If the trees grow as large as the parameters allow, they take more than this.\n";
  }
  text += '\n' + gpu_table(options, job, summary);
  return {text, summary,
          plan.mode == Mode::impossible ? describe_shortfall(job, machine.footprint, plan) : ""};
}

}  // namespace pando
