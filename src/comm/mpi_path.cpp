#include "comm/mpi_path.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

namespace pando {

MpiPath::MpiPath(const std::string& path) : text_(path) {
  const std::filesystem::path whole = path;
  const std::string folder = whole.parent_path();
  if (folder.find(':') == std::string::npos) return;
  folder_ = open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder_ >= 0) text_ = fmt::format("/proc/self/fd/{}/{}", folder_, whole.filename().string());
}

MpiPath::~MpiPath() {
  if (folder_ >= 0) close(folder_);
}

}  // namespace pando
