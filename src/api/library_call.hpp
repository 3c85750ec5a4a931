// What every call of the library does around its work: it forms the ranks, reads the parameters,
// opens the device, and afterwards leaves the caller's process as it found it.
#pragma once

#include "api/state.hpp"
#include "cuda/backend.hpp"
#include "device/devices.hpp"
#include "params/options.hpp"
#include "run/run_control.hpp"
#include "run/training_tables.hpp"

namespace pando {

// What a call is given besides its parameters.
struct CallInputs {
  const Table& data;
  const Table* valid = nullptr;
  const Booster* model = nullptr;  // To score with, or to go on from.
  const CustomFunctions* custom = nullptr;
};

// One rank's part in a call. Every member that is not const is collective.
class LibraryCall {
 public:
  LibraryCall(const Session& session, const Communicator& ranks, LogOutput output)
      : session_(session), ranks_(ranks), output_(std::move(output)) {}

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }

  // Whether this rank runs on the caller's own thread, and so delivers the result.
  [[nodiscard]] bool is_callers() const { return session_.transport || ranks_.is_first(); }

  // The options of `command` that the parameters and the inputs come to. Refuses ranks that
  // disagree. `name` is that of the library's function.
  Options read_options(CommandSet command, std::string_view name, const Params& params,
                       const CallInputs& inputs);

  // The request of a call that trains, from the options that `read_options` gave.
  TrainingRequest training_request(const Options& options, const CallInputs& inputs);

  // `name` is what messages call a table that is in memory.
  [[nodiscard]] TableOpener opener(const Table& table, std::string name) const;

  // These last until the call ends. The second opens the log too.
  Log& open_log(bool is_quiet);
  const Context& open_device(const Options& options, bool sums_histograms);
  [[nodiscard]] const Device& device() const { return device_; }

  // It stops the run when the session asks for that.
  [[nodiscard]] RunControl control() const;

 private:
  const Session& session_;
  const Communicator& ranks_;
  LogOutput output_;
  Stopwatch since_start_;
  std::unique_ptr<Log> log_;
  std::optional<cuda::CurrentGpuGuard> callers_gpu_;
  Device device_;
  std::unique_ptr<Context> context_;
};

// Runs `work` once for each of the session's ranks in this process. If it throws on any rank, an
// Error is thrown on all.
void run_call(const Session& session, const std::function<void(LibraryCall&)>& work);

// Runs `work`, and turns what it throws into an Error that spells parameters as the library does.
void with_library_errors(const std::function<void()>& work);

}  // namespace pando
