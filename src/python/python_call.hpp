// One call of the library from Python. It runs without the GIL. An exception in one of the user's
// functions, or from a signal's handler, stops it on all ranks and is then raised as it was.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "core/stopwatch.hpp"
#include "pando/train.hpp"
#include "python/interpreter.hpp"

namespace pando::python {

// Making and destroying one needs the GIL.
class PythonCall {
 public:
  // `settings` is a pandoboost._session.Session.
  explicit PythonCall(nb::handle settings);
  PythonCall(const PythonCall&) = delete;
  PythonCall& operator=(const PythonCall&) = delete;
  ~PythonCall();

  // For Python's exit. It stops the calls of other threads, waits for them, and lets those threads
  // start no more. One that asked for the GIL later would abort the process.
  static void end_other_calls();

  // Returns work(session), which is run without the GIL.
  template <class Work>
  auto run(Work work) {
    std::optional<decltype(work(session_))> result;
    try {
      const nb::gil_scoped_release released;
      result.emplace(work(session_));
    } catch (const Error&) {
      raise_own_exception();
      throw;
    }
    raise_own_exception();
    return std::move(*result);
  }

  // These turn Python's functions into the library's, which last as long as this call.
  // `custom` is a pandoboost._custom.Functions.
  CustomFunctions custom_functions(nb::handle custom);
  RoundCallback round_callback(nb::handle function);

 private:
  // Runs work that calls one of the user's functions, with the GIL. If that raises, the exception
  // is kept, and an Error that names the function is thrown for the other ranks to hear.
  void guard(std::string_view function, const std::function<void()>& work);

  bool should_stop();
  void raise_own_exception();

  Session session_;
  nb::object asks_to_stop_;
  std::thread::id callers_thread_ = std::this_thread::get_id();
  Stopwatch since_poll_;
  std::atomic<bool> is_stopping_ = false;
  std::exception_ptr raised_;  // The first. The GIL guards it.
};

}  // namespace pando::python
