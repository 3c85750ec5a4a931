#include "io/hdf5/files_read.hpp"

#include <filesystem>

#include "io/file/input_file.hpp"
#include "io/hdf5/storage.hpp"

namespace pando {
namespace {

namespace fs = std::filesystem;

bool are_one_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

bool folder_holds(const fs::path& folder, const fs::path& file, const PathFilter& counts = {}) {
  constexpr int deepest = 32;  // Links to folders may lead in a circle.
  constexpr auto options = fs::directory_options::follow_directory_symlink |
                           fs::directory_options::skip_permission_denied;
  std::error_code trouble;
  for (fs::recursive_directory_iterator entry(folder, options, trouble), end;
       !trouble && entry != end; entry.increment(trouble)) {
    if (are_one_file(entry->path(), file) && (!counts || counts(entry->path()))) return true;
    if (entry.depth() == deepest) entry.disable_recursion_pending();
  }
  return false;
}

}  // namespace

bool data_leads_to(const std::string& data, const std::string& path,
                   const PathFilter& is_read_in_folder) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return false;
  if (data == "-") return are_one_file("/dev/stdin", path);
  if (fs::is_directory(data, absent)) return folder_holds(data, path, is_read_in_folder);
  Names files = hdf5::linked_files(data);
  for (const char* ending : query_file_endings) {
    if (const auto beside = file_beside(data, ending)) files.push_back(*beside);
  }
  return std::ranges::any_of(files,
                             [&](const std::string& file) { return are_one_file(file, path); });
}

bool is_checkpoint_file(const std::string& folder, const std::string& path) {
  std::error_code absent;
  const fs::path real = fs::canonical(path, absent);
  const bool is_ours = real.extension() == ".pando" || real.filename() == "pando.lock" ||
                       real.filename() == "pando.restarts";
  return is_ours && folder_holds(folder, real);
}

}  // namespace pando
