// The subcommands, one file each. All are collective.
#pragma once

#include <array>

#include "cli/console.hpp"
#include "comm/communicator.hpp"
#include "core/stopwatch.hpp"
#include "params/options.hpp"

namespace pando {

struct Invocation {
  const Communicator& ranks;
  const Options& options;
  std::string command_line;  // Quoted for a shell.
  Stopwatch since_start;
};

void run_train(const Invocation& call);
void run_auto(const Invocation& given);
void run_tune(const Invocation& given);
void run_report(const Invocation& call);
void run_predict(const Invocation& call);
void run_evaluate(const Invocation& call);
void run_plan(const Invocation& call);
void run_doctor(const Invocation& call);
void run_convert(const Invocation& call);
void run_inspect(const Invocation& call);
void run_generate(const Invocation& call);

struct Command {
  std::string_view name;
  CommandSet bit;
  std::string_view purpose;
  std::string_view usage;
  void (*run)(const Invocation&);
};

constexpr std::array<Command, 11> commands{{
    {"auto", on::automatic, "find an accurate model for a table, with nothing to set",
     "--data FILE... --label COLUMN --model OUT.json [--budget 10m]", run_auto},
    {"train", on::train, "fit a model to a table", "--data FILE... --model OUT.json", run_train},
    {"tune", on::tune, "cross-validate a grid of parameters, and refit the best",
     "--data FILE... --folds 4 [--grid NAME=A,B,C]... --results R.csv [--model BEST.json]",
     run_tune},
    {"report", on::report, "turn the summary of a train, a tune or an auto into a web page",
     "SUMMARY.json --out REPORT.html", run_report},
    {"predict", on::predict, "write a model's predictions",
     "--data FILE... --model M.json --out P.h5|P.csv", run_predict},
    {"evaluate", on::evaluate, "print a model's metrics on labelled data",
     "--data FILE... --model M.json", run_evaluate},
    {"plan", on::plan, "say how much memory training takes, and which GPUs hold it",
     "--data FILE... | --rows N --columns M", run_plan},
    {"doctor", on::doctor, "check the ranks, GPUs and libraries, and time them", "[--data FILE...]",
     run_doctor},
    {"convert", on::convert, "turn CSV, LibSVM, Parquet, Arrow or Delta Lake into HDF5",
     "IN... --out DATA.h5 --label COLUMN", run_convert},
    {"inspect", on::inspect, "show how a table will be read, or a model and its feature importance",
     "FILE...", run_inspect},
    {"generate", on::generate, "write synthetic data with a learnable label", "--out DATA.h5",
     run_generate},
}};

}  // namespace pando
