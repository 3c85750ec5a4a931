// The ranks of an mpi4py communicator. The module then links no MPI, and works with whichever one
// mpi4py was built for.
#pragma once

#include "comm/transport.hpp"
#include "python/interpreter.hpp"

namespace pando::python {

// It needs the GIL. The engine sends nothing on this communicator itself: each of its calls starts
// by splitting off one of its own.
std::unique_ptr<Transport> mpi4py_transport(nb::object communicator);

}  // namespace pando::python
