// Opening the files that users name.
#pragma once

#include <array>
#include <optional>
#include <string>

namespace pando {

// Refuses a path that is absent, forbidden or a folder.
void require_readable(const std::string& path);

// The whole of a UTF-8 file, less any byte-order mark. Refuses one of over `most_bytes`. If
// `is_binary` is set and accepts the file's first bytes, the file need not be text.
std::string read_text(const std::string& path, size_t most_bytes,
                      bool (*is_binary)(std::string_view start) = nullptr);

// LightGBM and XGBoost keep some columns in files named after the data, as in train.svm.query.
// Returns the one with this ending, if it exists.
std::optional<std::string> file_beside(const std::string& data, std::string_view ending);

// The endings of those that give the sizes of queries, in the order in which they are tried.
inline constexpr std::array query_file_endings{".query", ".group"};

}  // namespace pando
