// pando inspect: what a data file or a model holds.
#include <filesystem>
#include <fstream>
#include <utility>

#include "cli/data_description.hpp"
#include "cli/job.hpp"
#include "device/devices.hpp"
#include "io/hdf5/input.hpp"
#include "io/inputs/read_table.hpp"
#include "io/parsed/table_review.hpp"
#include "params/data_params.hpp"
#include "report/model_description.hpp"

namespace pando {
namespace {

enum class FileKind : uint8_t { table, hdf5, model };

FileKind kind_of_file(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent))
    return FileKind::table;
  if (hdf5::is_hdf5(path)) return FileKind::hdf5;
  char first = 0;
  std::ifstream(path) >> first;
  return first == '{' || path.ends_with(".json") || path.ends_with(".ubj") ? FileKind::model
                                                                           : FileKind::table;
}

}  // namespace

void run_inspect(const Invocation& call) {
  const Communicator& ranks = call.ranks;
  share_threads(ranks, static_cast<int>(call.options.integer("threads")));
  for (const char* gap = ""; const std::string& path : call.options.texts("file")) {
    const auto kind = static_cast<FileKind>(
        ranks.largest(ranks.is_first() ? static_cast<int>(kind_of_file(path)) : 0));
    std::string text;
    if (kind == FileKind::table) {
      Log warnings(ranks.is_first() ? Log::Level::warnings : Log::Level::silent, standard_error());
      text = parsed::describe_columns(read_table(
          ranks, warnings, {path}, {.layout = read_data_layout(call.options), .converting = true}));
    }
    ranks.on_first([&] {
      if (kind != FileKind::table)
        text = kind == FileKind::hdf5 ? describe_data(path) : describe_model(path);
      print_result(std::exchange(gap, "\n") + text);
    });
  }
}

}  // namespace pando
