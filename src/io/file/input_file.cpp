#include "io/file/input_file.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace pando {

void require_readable(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) refuse("cannot read {}: {}", path, system_reason());
  if (std::filesystem::is_directory(path)) refuse("{} is a folder; name a file in it", path);
}

std::string read_text(const std::string& path, size_t most_bytes,
                      bool (*is_binary)(std::string_view start)) {
  require_readable(path);
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> piece{};
  while (file.read(piece.data(), piece.size()).gcount() > 0) {
    const std::string_view got(piece.data(), file.gcount());
    text += got;
    if (got.find('\0') != std::string_view::npos && (is_binary == nullptr || !is_binary(text)))
      refuse("{} is not UTF-8 text", path);
    if (text.size() > most_bytes) {
      refuse("{} is over the limit of {}", path, as_size(static_cast<double>(most_bytes)));
    }
  }
  if (!file.eof()) refuse("cannot read {}: {}", path, system_reason());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::optional<std::string> file_beside(const std::string& data, std::string_view ending) {
  const std::string plain = data.ends_with(".gz") ? data.substr(0, data.size() - 3) : data;
  for (std::string path : {data, plain}) {
    if (std::error_code absent; std::filesystem::is_regular_file(path.append(ending), absent))
      return path;
  }
  return {};
}

}  // namespace pando
