// Where the library's calls run, where they log, and how they are stopped.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace pando {

class Transport;

enum class LogLevel : uint8_t { info, warning };

// Gets each line of the log, with no newline. One call never runs it on two threads at once.
using LogSink = std::function<void(LogLevel, std::string_view)>;

// A LogSink that writes to standard error.
void log_to_stderr(LogLevel level, std::string_view line);

// A session holds only settings. Each call takes its threads and GPUs when it starts and gives them
// back when it ends, so an error leaves the session as usable as it was.
struct Session {
  // The ranks of an MPI job, from mpi_transport. Without it, this process works alone. With it,
  // every call is collective: all the ranks make the same calls, in the same order.
  std::shared_ptr<Transport> transport = {};

  // "cpu", "cuda", or "auto", which takes GPUs if every rank can have one.
  std::string device = "auto";

  // How many GPUs this process uses, with a thread for each. Under MPI a rank has one.
  int gpus = 1;

  // The first of them, as CUDA numbers them. By default, the ranks of a node share its GPUs out.
  std::optional<int> first_gpu = {};

  // For each rank or GPU. With 0 it is OMP_NUM_THREADS, or else a fair share of the cores.
  int threads = 0;

  // Without a sink nothing is logged. Under MPI the first rank's gets the log.
  LogSink log = {};

  // A request on any rank stops all of them within a round or a block of rows. The call writes a
  // checkpoint, if it has a folder for them, and throws an Error with Status::stopped.
  std::stop_token stop = {};

  // For a caller that must poll. It is asked whenever the token is, and true has the same effect.
  // With several GPUs, it is asked on several threads at once.
  std::function<bool()> should_stop = {};
};

}  // namespace pando
