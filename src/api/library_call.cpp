#include "api/library_call.hpp"

#include <cfenv>
#include <cstdio>
#include <mutex>

#include "api/call_options.hpp"
#include "comm/thread_transport.hpp"
#include "core/thread_pool.hpp"
#include "io/frame/frame_source.hpp"
#include "params/data_params.hpp"
#include "params/grid.hpp"
#include "run/initial_model.hpp"

namespace pando {
namespace {

// A simulation may trap on NaN, or flush tiny numbers to zero, and either would change a model. For
// as long as this lives, the thread has the standard arithmetic, as do the threads that it starts.
// Those end with it.
class ThreadScope {
 public:
  ThreadScope() {
    ++depth;
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope() {
    if (--depth == 0) release_threads();
    std::fesetenv(&callers_);
  }

 private:
  // A callback may make a call of its own, which must leave the outer call its threads.
  static inline thread_local int depth = 0;
  std::fenv_t callers_{};
};

// Sets `first` to the first parameter that the text names.
std::string with_parameter_names(std::string_view text, std::string& first) {
  return respell_options(text, [&](const std::string& name) {
    if (first.empty()) first = column_name(name);
    return '`' + column_name(name) + '`';
  });
}

void require_valid(const Session& session) {
  if (session.gpus < 1 || session.gpus > 1024)
    refuse("the session asks for {} GPUs, but that must be from 1 to 1,024", session.gpus);
  if (session.first_gpu.value_or(0) < 0) refuse("the session's first GPU cannot be negative");
}

}  // namespace

void log_to_stderr(LogLevel level, std::string_view line) {
  const char* start = level == LogLevel::warning ? "warning: " : "";
  std::fputs(fmt::format("{}{}\n", start, line).c_str(), stderr);
}

Options LibraryCall::read_options(CommandSet command, std::string_view name, const Params& params,
                                  const CallInputs& inputs) {
  Options options(command, name, "docs/parameters.md");
  ranks_.together([&] {
    if (session_.transport) require_valid(session_);
    add_params(options, params, inputs);
    add_session(options, session_);
  });
  require_same_on_all(ranks_, options, inputs);
  return options;
}

TrainingRequest LibraryCall::training_request(const Options& options, const CallInputs& inputs) {
  std::optional<Model> initial;
  if (inputs.model != nullptr) initial = inputs.model->state().model;
  TrainingRequest request = prepare_training(ranks_, options, std::move(initial));
  request.data = opener(inputs.data, options.text("data"));
  if (inputs.valid != nullptr) request.valid = opener(*inputs.valid, options.text("valid"));
  return request;
}

TableOpener LibraryCall::opener(const Table& table, std::string name) const {
  const TableState& state = table.state();
  if (state.files) return state.files;
  const Holding holding = session_.transport ? Holding::own_rows : Holding::whole_table;
  if (state.frame) return frame_opener(*state.frame, state.memory, std::move(name), holding);
  return memory_opener(state.memory, std::move(name), holding);
}

Log& LibraryCall::open_log(bool is_quiet) {
  const Log::Level level = is_quiet ? Log::Level::warnings : Log::Level::everything;
  log_ = std::make_unique<Log>(ranks_.is_first() && session_.log ? level : Log::Level::silent,
                               output_);
  return *log_;
}

const Context& LibraryCall::open_device(const Options& options, bool sums_histograms) {
  open_log(is_quiet(options));
  DeviceRequest request{.device = session_.gpus > 1 ? "cuda" : wanted_device(options),
                        .threads = static_cast<int>(options.integer("threads")),
                        .sums_histograms = sums_histograms,
                        .gpu = session_.first_gpu};
  if (session_.gpus > 1) request.gpu = session_.first_gpu.value_or(0) + ranks_.rank();
  if (request.device != "cpu") callers_gpu_.emplace();
  device_ = choose_device(ranks_, *log_, request);
  context_ = std::make_unique<Context>(Context{ranks_, *device_.backend, *log_, *device_.reducer});
  return *context_;
}

RunControl LibraryCall::control() const {
  const auto cause = [&session = session_] {
    const bool stops =
        session.stop.stop_requested() || (session.should_stop && session.should_stop());
    return stops ? StopCause::request : StopCause::none;
  };
  return {.since_start = since_start_, .stop_cause = cause, .always_votes = true};
}

void run_call(const Session& session, const std::function<void(LibraryCall&)>& work) {
  std::mutex log_mutex;
  const LogOutput output{[&](const std::string& text, bool is_warning) {
    if (!session.log) return;
    const std::scoped_lock lock(log_mutex);
    std::string unused;
    session.log(is_warning ? LogLevel::warning : LogLevel::info,
                with_parameter_names(text, unused));
  }};
  const auto on_rank = [&](std::unique_ptr<Transport> transport) {
    const ThreadScope scope;
    const Communicator ranks(std::move(transport));
    std::exception_ptr failure;
    {
      // A GPU's memory is not freed while an exception is in flight, so the device is closed after
      // the exception has been caught.
      LibraryCall call(session, ranks, output);
      try {
        ranks.sharing_failures([&] { work(call); });
      } catch (...) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  };
  with_library_errors([&] {
    // Each call has a communicator of its own, so one that fails leaves no message for the next.
    if (session.transport) return on_rank(session.transport->group(0));
    require_valid(session);
    run_as_threads(session.gpus, on_rank);
  });
}

void with_library_errors(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    const Error error = current_error();
    std::string parameter;
    const std::string message = with_parameter_names(error.what(), parameter);
    throw Error(error.status(), message, parameter);
  }
}

}  // namespace pando
