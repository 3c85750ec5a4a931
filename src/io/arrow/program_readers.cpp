// Where the program finds the readers of Arrow's formats and of Delta tables: beside itself.
#include <unistd.h>

#include <filesystem>

#include "core/environment.hpp"
#include "io/arrow/arrow_module.hpp"
#include "io/arrow/batch_reader.hpp"
#include "io/arrow/delta_helper.hpp"

namespace pando {

std::unique_ptr<BatchReader> open_batch_reader(const std::string& path, ArrowFormat format,
                                               const std::string& name) {
  return std::unique_ptr<BatchReader>(
      PANDO_ARROW_FUNCTION(pando_open_batches, name)(path.c_str(), format));
}

// The Python that the build was given may have gone, if the program has been moved.
DeltaHelper find_delta_helper() {
  std::string python(environment("PANDO_PYTHON"));
  if (python.empty())
    python = access(PANDO_BUILD_PYTHON, X_OK) == 0 ? PANDO_BUILD_PYTHON : "python3";
  return {python, std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                      "libexec/pando/delta_table.py"};
}

}  // namespace pando
