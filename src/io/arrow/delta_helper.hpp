// Runs delta_table.py, which reads a Delta Lake table's log with the Python package deltalake.
#pragma once

#include <functional>
#include <string>

namespace pando {

struct DeltaHelper {
  std::string python;
  std::string script;
};

// Each front end defines this in its own way.
DeltaHelper find_delta_helper();

// Calls `read` with the path of a pipe that has the script's output. `action` is one that the
// script describes.
void run_delta_helper(const char* action, const std::string& path,
                      const std::function<void(const std::string& pipe)>& read);

}  // namespace pando
