// Calling Python from the engine, which runs without the GIL and on several threads.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <memory>

#include "core/fail.hpp"

namespace pando::python {

namespace nb = nanobind;

// A Python object that may be copied and dropped without the GIL. Using it still needs the GIL.
using Held = std::shared_ptr<nb::object>;

inline Held hold(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

// Messages may quote a file's name or cells, which need not be UTF-8.
inline nb::str as_str(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

template <class Byte>
nb::object as_memoryview(std::span<Byte> bytes) {
  static char nothing = 0;  // Python wants an address even for no bytes.
  char* start =
      bytes.empty() ? &nothing : const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
  return nb::steal(PyMemoryView_FromMemory(start, std::ssize(bytes),
                                           std::is_const_v<Byte> ? PyBUF_READ : PyBUF_WRITE));
}

// What a signal's handler raised to end the program, such as KeyboardInterrupt, while this thread
// was in a library. PythonCall raises it again once the engine's call has ended.
inline thread_local std::exception_ptr interruption;

// Runs work that calls a Python library, with the GIL. An exception from there becomes an Error
// that starts with `trouble`.
template <class Work>
auto calling_python(Status status, std::string_view trouble, Work work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    if (!error.matches(PyExc_Exception)) {
      interruption = std::current_exception();
      throw Error(Status::stopped, "stopped on request");
    }
    throw Error(status, fmt::format("{}: {:.500}", trouble, nb::str(error.value()).c_str()));
  }
}

}  // namespace pando::python
