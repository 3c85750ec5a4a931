// The class `Table` of the extension module.
#pragma once

#include "python/interpreter.hpp"

namespace pando::python {

void bind_table(nb::module_& module);

}  // namespace pando::python
