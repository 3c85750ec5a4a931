#include "api/call_options.hpp"

#include "core/text.hpp"
#include "params/error_list.hpp"

namespace pando {
namespace {

struct Elsewhere {
  Words options;
  const char* instead;
};

void refuse_misplaced(const Options& options, const CallInputs& inputs) {
  std::vector<Elsewhere> places{
      {{"data"}, "pass a Table"},
      {{"valid"}, "pass a Table as TrainOptions::valid to train"},
      {{"init-model"}, "pass a Booster as TrainOptions::init_model to train"},
      {{"model"}, "use Booster::save and Booster::load"},
      {{"output"}, "pass an Output to predict"},
      {{"config", "summary", "out", "keep", "split-out", "results", "out-of-fold", "restartable",
        "comm-timeout"},
       "only the command line has it"}};
  places.push_back({{"importance-out"}, "use Booster::importance"});
  places.push_back({{"spreadsheet-guard"}, "only the command line has it"});
  if (options.has("grid"))
    places.push_back({{"valid-fraction", "valid-after"}, "the folds do the validating"});
  if (!inputs.data.state().has_own_columns() &&
      (inputs.valid == nullptr || !inputs.valid->state().has_own_columns())) {
    places.push_back({{"features", "transposed", "label", "label-upper-bound", "weight", "qid",
                       "fold-group", "base-margin", "io-hint"},
                      "it is for files, and a table in memory has functions such as with_label"});
  }
  for (const Elsewhere& place : places) {
    for (const std::string_view name : place.options) {
      if (options.given(name)) refuse("`{}` is not a parameter here: {}", name, place.instead);
    }
  }
}

// The column that the parameter names would otherwise become a feature.
void refuse_given_twice(const Options& options, const TableState& table) {
  const MemoryTable& beside = table.memory;
  for (const auto& [name, array] : {std::pair{"label", &beside.labels},
                                    {"weight", &beside.weights},
                                    {"base-margin", &beside.offsets},
                                    {"qid", &beside.queries},
                                    {"fold-group", &beside.groups}}) {
    if (table.frame && array->columns > 0 && options.given(name))
      refuse("`{}` names a column of the frame, but an array is given for it too; keep one", name);
  }
}

void require_whole(const CustomFunctions& custom) {
  const auto require = [](const std::string& name, bool has_function) {
    if (name.empty() || !is_utf8(name) || !has_function)
      refuse("a custom objective or metric needs a function, and a name in UTF-8");
  };
  if (custom.objective) require(custom.objective->name, custom.objective->derive != nullptr);
  for (const CustomMetric& metric : custom.metrics) {
    require(metric.name, metric.value != nullptr);
    if (std::ranges::count(custom.metrics, metric.name, &CustomMetric::name) > 1)
      refuse("two metrics are both named {:.60}; give each a name of its own", metric.name);
  }
}

// What the ranks must have in common besides their options, under the names that messages use.
std::map<std::string, std::string> describe_inputs(const Options& options,
                                                   const CallInputs& inputs) {
  const auto kind_of = [](const Table* table) {
    if (table == nullptr) return "absent";
    if (table->state().files) return "files";
    return table->state().frame ? "a frame" : "an array";
  };
  std::string metrics;
  for (const CustomMetric& metric : options.custom_metrics())
    metrics += fmt::format("{} ({}) ", metric.name, metric.higher_is_better ? "higher" : "lower");
  const CustomObjective* objective = options.custom_objective();
  return {
      {"the table", kind_of(&inputs.data)},
      {"the validation table", kind_of(inputs.valid)},
      {"the custom objective", objective != nullptr ? objective->name : "absent"},
      {"the custom metric", metrics.empty() ? "absent" : metrics.substr(0, metrics.size() - 1)}};
}

void add_table(Options& options, const std::string& option, const Table& table, const char* name) {
  const TableState& state = table.state();
  options.set({option, state.files ? state.paths : Names{name}}, "the list of files");
}

// The columns that a table in memory has are given as if by name. Those names then serve any file
// in the same call.
void add_columns(Options& options, const MemoryTable& table) {
  if (table.offsets.columns > 0) options.set_default("base-margin", "/base_margin");
  if (table.queries.columns > 0) options.set_default("qid", "/qid");
  if (table.groups.columns > 0) options.set_default("fold-group", "/fold_group");
}

}  // namespace

void add_params(Options& options, const Params& params, const CallInputs& inputs) {
  const std::set<std::string> keys = options.keys();
  ErrorList errors;
  for (const Param& param : params.all()) {
    const std::string key = with_hyphens(param.name);
    if (param.value.words().empty() && keys.contains(key)) continue;
    errors.run([&] {
      options.set({key, param.value.words()}, options.has(key) ? '`' + key + '`' : param.name);
    });
  }
  errors.refuse_if_any();
  options.require_known_choices();
  refuse_misplaced(options, inputs);
  refuse_given_twice(options, inputs.data.state());
  if (inputs.custom != nullptr) {
    require_whole(*inputs.custom);
    options.set_functions(*inputs.custom);
  }

  const bool trains = options.has("rounds");
  add_table(options, "data", inputs.data, trains ? "the training table" : "the table");
  add_columns(options, inputs.data.state().memory);
  if (inputs.valid != nullptr) add_table(options, "valid", *inputs.valid, "the validation table");
  if (inputs.model != nullptr)
    options.set_default(trains ? "init-model" : "model", inputs.model->state().name);
}

void add_session(Options& options, const Session& session) {
  if (session.device != "auto") options.set_default("device", session.device);
  options.set_default("threads", std::to_string(session.threads));
  if (session.gpus == 1) return;
  if (session.transport) refuse("under MPI a rank has one GPU; start a rank for each");
  if (options.text("device") == "cpu")
    refuse("the session asks for {} GPUs, but `device` is cpu", session.gpus);
}

void require_same_on_all(const Communicator& ranks, const Options& options,
                         const CallInputs& inputs) {
  if (ranks.size() == 1) return;
  const Words may_differ{"threads", "quiet", "verbosity", "memory-limit", "host-memory-limit"};
  std::map<std::string, std::string> values = describe_inputs(options, inputs);
  for (const auto& [spelling, option] : spellings_for(on::jobs)) {
    const std::string& name = option->name;
    if (std::ranges::count(may_differ, name) == 0)
      values['`' + name + '`'] = options.given(name) ? options.shown(name) : "unset";
  }
  // Paths of these may differ from node to node.
  for (const std::string name : {"scratch", "plugin", "model", "init-model"})
    values['`' + name + '`'] = options.given(name) ? "given" : "unset";
  if (inputs.model != nullptr) {
    values[options.has("rounds") ? "`init-model`" : "`model`"] =
        fmt::format("a model of hash {:016x}", fingerprint(inputs.model->state().model));
  }
  Names own;
  for (const auto& [name, value] : values) own.push_back(value);
  const Names first = ranks.from_first(own);
  ranks.together([&] {
    for (size_t place = 0; const auto& [name, value] : values) {
      const std::string& expected = first.at(place++);
      if (value == expected) continue;
      refuse("the ranks disagree: {} is {:.200} on rank {}, but {:.200} on rank 0", name, value,
             ranks.rank(), expected);
    }
  });
}

}  // namespace pando
