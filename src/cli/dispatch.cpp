#include "cli/dispatch.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/config_file.hpp"
#include "cli/flags.hpp"
#include "cli/help.hpp"
#include "cli/job.hpp"
#include "cli/launch.hpp"
#include "cli/process.hpp"
#include "cli/stop_signal.hpp"
#include "core/text.hpp"
#include "io/file/input_file.hpp"

namespace pando {
namespace {

using Arguments = std::vector<std::string>;

constexpr size_t largest_config = size_t{1} << 22;

std::string shell_line(const Arguments& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

const Command& find_command(const std::string& name) {
  Words names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  const std::string_view nearest = nearest_word(name.substr(0, 80), names);
  refuse_on_all("unknown command '{:.80}'; {}", name,
                nearest.empty() ? "see pando --help" : fmt::format("did you mean {}?", nearest));
}

// The text that the arguments ask for, or nothing if they ask for work.
std::string requested_text(const Arguments& arguments) {
  const auto is_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  if (arguments[0] == "--version") return versions() + '\n';
  if (arguments[0] == "help" || is_help(arguments[0])) {
    if (arguments.size() == 1) return general_help();
    return arguments[1] == "options" ? reference_tables()
                                     : command_help(find_command(arguments[1]));
  }
  return std::ranges::any_of(arguments, is_help) ? command_help(find_command(arguments[0])) : "";
}

Options read_options(const Communicator& ranks, const Command& command,
                     const Arguments& arguments) {
  std::optional<Options> options;
  ranks.together([&] { options = parse_flags(command.name, command.bit, arguments); });
  if (options->given("config")) {
    const std::string path = options->text("config");
    std::string text;
    ranks.on_first([&] {
      text = read_text(path, largest_config);
      if (text.empty()) refuse("{} is empty", path);
    });
    ranks.broadcast(text);
    ranks.together([&] { options->add_config(parse_config(text, path), path); });
  }
  ranks.together([&] { options->require_complete(); });
  return std::move(*options);
}

void require_connected(const Communicator& ranks) {
  const std::string_view copies = unconnected_copies();
  if (ranks.size() > 1 || copies.empty()) return;
  refuse_on_all("srun started {} copies that MPI has not connected; use srun --mpi=pmix", copies);
}

void dispatch(const Communicator& ranks, Watchdog& watchdog, const Arguments& words,
              Stopwatch since_start) {
  if (words.size() < 2) {
    if (ranks.is_first()) std::fputs(general_help().c_str(), stdout);
    refuse_on_all("no command was given");
  }
  if (const std::string text = requested_text({words.begin() + 1, words.end()}); !text.empty()) {
    return ranks.on_first([&] { print_result(text); });
  }
  require_connected(ranks);
  const Command& command = find_command(words[1]);
  const Options options = read_options(ranks, command, {words.begin() + 2, words.end()});
  if (options.has("comm-timeout")) watchdog.set_limit(options.number("comm-timeout"));
  command.run({ranks, options, shell_line(words), since_start});
}

}  // namespace

Status run_program(const std::vector<std::string>& words) {
  const Stopwatch since_start;
  // MPI takes seconds to start on many nodes, and a stop must not kill the job meanwhile.
  const auto checkpoints = [](const std::string& word) {
    return word == "--restartable" || word == "--checkpoint" || word.starts_with("--checkpoint=");
  };
  if (words.size() > 1 && (words[1] == "train" || words[1] == "tune" || words[1] == "auto") &&
      std::ranges::any_of(words, checkpoints))
    catch_stop_signals();
  Process process;
  const Communicator& world = process.world();
  try {
    dispatch(world, process.watchdog(), words, since_start);
    return Status::done;
  } catch (const SharedError& error) {
    if (world.is_first()) print_error(error);
    // MPI_Finalize would have HDF5 flush an output that it failed to write, and HDF5 then crashes.
    if (error.status() == Status::fault) {
      world.barrier();
      process.abort_silently(error.status());
    }
    return error.status();
  } catch (...) {
    const Error error = current_error();
    const std::string where = fmt::format("rank {} on {}: ", world.rank(), host_name());
    process.abort({error.status(), (world.size() > 1 ? where : "") + error.what()});
  }
}

}  // namespace pando
