#include "python/python_call.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <utility>

#include "python/mpi4py_transport.hpp"

namespace pando::python {
namespace {

// Taking the GIL can cost milliseconds while other threads are busy, and a round may take less.
constexpr double seconds_between_polls = 0.02;

// The calls that are under way in the process, and the thread that is ending it, if any is.
std::atomic<int> open_calls = 0;
std::atomic<std::thread::id> exiting_thread;

bool must_make_way_for_exit(std::thread::id thread) {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != thread;
}

// A thread that raises SystemExit ends quietly.
void exit_thread_if_asked() {
  if (!must_make_way_for_exit(std::this_thread::get_id())) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

// A copy, since Python may keep the array.
nb::object as_numpy(std::span<const float> values) {
  return nb::ndarray<nb::numpy, const float>(values.data(), {values.size()})
      .cast(nb::rv_policy::copy);
}

nb::tuple as_arguments(const CustomRows& rows) {
  return nb::make_tuple(rows.count, as_numpy(rows.scores), as_numpy(rows.labels),
                        as_numpy(rows.weights));
}

void copy_result(nb::handle array, std::span<float> to) {
  const auto values = nb::cast<nb::ndarray<const float, nb::c_contig, nb::device::cpu>>(array);
  if (values.size() != to.size()) fail("the objective's result has the wrong size");
  std::copy_n(values.data(), to.size(), to.begin());
}

}  // namespace

PythonCall::PythonCall(nb::handle settings) : asks_to_stop_(settings.attr("asks_to_stop")) {
  exit_thread_if_asked();
  if (const nb::object ranks = settings.attr("comm"); !ranks.is_none())
    session_.transport = mpi4py_transport(ranks);
  session_.device = nb::cast<std::string>(settings.attr("device"));
  session_.gpus = nb::cast<int>(settings.attr("gpus"));
  session_.first_gpu = nb::cast<std::optional<int>>(settings.attr("first_gpu"));
  session_.threads = nb::cast<int>(settings.attr("threads"));
  session_.should_stop = [this] { return should_stop(); };
  session_.log = [this, settings, wants_all = nb::cast<bool>(settings.attr("logs_all"))](
                     LogLevel level, std::string_view line) {
    if (level != LogLevel::warning && !wants_all) return;
    guard("the log", [&] { settings.attr("log")(as_str(line), level == LogLevel::warning); });
  };
  ++open_calls;
}

PythonCall::~PythonCall() { --open_calls; }

void PythonCall::end_other_calls() {
  exiting_thread = std::this_thread::get_id();
  const nb::gil_scoped_release released;
  while (open_calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void PythonCall::guard(std::string_view function, const std::function<void()>& work) {
  const nb::gil_scoped_acquire gil;
  try {
    work();
  } catch (const nb::python_error& error) {
    if (!raised_) raised_ = std::current_exception();
    throw Error(error.matches(PyExc_KeyboardInterrupt) ? Status::stopped : Status::fault,
                fmt::format("{} raised {:.300}", function, nb::repr(error.value()).c_str()));
  }
}

// Python runs its signal handlers only on the main thread, so only the caller's thread asks for
// that.
bool PythonCall::should_stop() {
  if (must_make_way_for_exit(callers_thread_)) return true;
  if (std::this_thread::get_id() != callers_thread_ || is_stopping_ ||
      since_poll_.seconds() < seconds_between_polls)
    return is_stopping_;
  since_poll_ = {};
  try {
    guard("a signal's handler", [&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      is_stopping_ = nb::cast<bool>(asks_to_stop_());
    });
  } catch (const Error&) {
    is_stopping_ = true;
  }
  return is_stopping_;
}

void PythonCall::raise_own_exception() {
  if (interruption) std::rethrow_exception(std::exchange(interruption, nullptr));
  if (raised_) std::rethrow_exception(raised_);
  exit_thread_if_asked();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

CustomFunctions PythonCall::custom_functions(nb::handle custom) {
  CustomFunctions functions;
  const auto name_of = [](nb::handle function) {
    return nb::cast<std::string>(function.attr("name"));
  };
  if (const nb::object objective = custom.attr("objective"); !objective.is_none()) {
    const auto derive = [this, function = hold(objective)](const CustomRows& rows,
                                                           std::span<float> gradients,
                                                           std::span<float> hessians) {
      guard("the objective", [&] {
        const nb::object results = function->attr("derive")(*as_arguments(rows));
        copy_result(results[0], gradients);
        copy_result(results[1], hessians);
      });
    };
    functions.objective = {name_of(objective), derive};
  }
  for (const nb::handle metric : custom.attr("metrics")) {
    const auto value = [this, function = hold(nb::borrow(metric))](const CustomRows& rows) {
      double found = 0;
      guard("the metric",
            [&] { found = nb::cast<double>(function->attr("value")(*as_arguments(rows))); });
      return found;
    };
    functions.metrics.push_back(
        {name_of(metric), value, nb::cast<bool>(metric.attr("higher_is_better"))});
  }
  return functions;
}

// KeyboardInterrupt from a callback is a request to stop, so that a checkpoint is written.
RoundCallback PythonCall::round_callback(nb::handle function) {
  if (function.is_none()) return {};
  return [this, function](const Round& round) {
    bool goes_on = true;
    try {
      guard("a callback", [&] {
        nb::list metrics;
        for (const MetricValue& found : round.metrics)
          metrics.append(nb::make_tuple(found.set, found.metric, found.value));
        goes_on = nb::cast<bool>(function(round.number, round.planned, metrics));
      });
    } catch (const Error& error) {
      if (error.status() != Status::stopped) throw;
      is_stopping_ = true;
    }
    return goes_on;
  };
}

}  // namespace pando::python
